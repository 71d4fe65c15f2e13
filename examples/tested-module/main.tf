# A module with tests. Run them with: hclk8s --sandbox test

variable "name" {
  type    = string
  default = "tested-web"
}

variable "port" {
  type    = number
  default = 80

  validation {
    condition     = var.port > 0 && var.port < 65536
    error_message = "A port is from 1 to 65535."
  }
}

resource "kubernetes_service_v1" "web" {
  metadata {
    name = var.name
  }
  spec {
    selector = { app = var.name }
    port {
      port = var.port
    }
  }
}

output "address" {
  value = "${kubernetes_service_v1.web.spec[0].cluster_ip}:${var.port}"
}
