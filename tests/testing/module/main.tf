variable "namespace" {}

variable "size" {
  type    = number
  default = 1
  validation {
    condition     = var.size > 0
    error_message = "Too small."
  }
}

resource "random_password" "a" {
  length = 12
}

resource "kubernetes_config_map_v1" "web" {
  metadata {
    name      = "web"
    namespace = var.namespace
  }
  data = { size = var.size, greeting = module.greeting.text }
  lifecycle {
    precondition {
      condition     = var.size != 13
      error_message = "Unlucky."
    }
  }
}

resource "kubernetes_service_v1" "web" {
  metadata {
    name      = "web"
    namespace = var.namespace
  }
  spec {
    port {
      port = 80
    }
  }
}

resource "terraform_data" "a" {
  input = var.size
}

data "kubernetes_namespace_v1" "own" {
  metadata {
    name = var.namespace
  }
}

module "greeting" {
  source = "./greeting"
}

check "small" {
  assert {
    condition     = var.size < 100
    error_message = "Too large."
  }
}

output "size" {
  value = var.size
}
