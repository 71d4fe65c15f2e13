variable "namespace" {
  description = "The namespace to make, and to put the app in."
  type        = string
  default     = "web-app"
}

variable "image" {
  description = "An image that serves HTTP on port 8080 as a user other than root."
  type        = string
  default     = "nginxinc/nginx-unprivileged:1.27"
}

variable "greeting" {
  description = "A setting for the app. Changing it replaces the pods."
  type        = string
  default     = "Hello"
}

variable "api_key" {
  description = "A secret for the app. Set a real one with TF_VAR_api_key."
  type        = string
  default     = "example-only"
  sensitive   = true
}

variable "replicas" {
  description = "The range that the autoscaler keeps to."
  type        = object({ min = number, max = number })
  default     = { min = 2, max = 5 }
}
