variable "name" { type = string }
variable "namespace" { default = "default" }
variable "image" {}
variable "replicas" { default = "1" }
variable "labels" { default = null }
variable "template_annotations" { default = null }
variable "command" { default = [] }
variable "env" { default = {} }
variable "env_field" { default = { POD_IP = "status.podIP" } }
variable "env_secret" { default = [] }
variable "ports" { default = [] }
variable "resources" { default = { request_cpu = 0.1, limit_memory = "256Mi" } }
variable "volume_config_map" { default = [] }
variable "volume_mount" { default = [] }
variable "strategy" { default = { type = "RollingUpdate", rolling_update = { max_surge = 1, max_unavailable = "25%" } } }
variable "security_context" { default = [{ run_as_user = "1000", run_as_non_root = "true", supplemental_groups = ["5", 4] }] }
variable "capabilities" { default = { drop = ["ALL"] } }
variable "liveness_probe" { default = [] }
variable "toleration" { default = [{ key = "spot", operator = "Exists" }, { key = "gpu", value = true, effect = "NoExecute", toleration_seconds = 30 }] }
variable "prevent_deploy_on_the_same_node" { default = "true" }

variable "node_selector" {
  type    = map(string)
  default = null
}

variable "sidecars" {
  type = map(object({
    image = string
    args  = optional(list(string))
    port  = optional(number)
    limits = optional(object({
      cpu    = optional(string)
      memory = optional(string, "64Mi")
    }), {})
  }))
  default = {}
}
