variable "release" { default = 2 }

resource "kubernetes_config_map_v1" "updated" {
  metadata { name = "${var.prefix}-updated" }
  data = { release = var.release }
}

resource "kubernetes_config_map_v1" "overlapped" {
  metadata { name = "${var.prefix}-overlapped-${var.release}" }
  lifecycle { create_before_destroy = true }
}

resource "kubernetes_secret_v1" "password" {
  metadata { name = "${var.prefix}-password" }
  data = { password = "example" }
}

resource "terraform_data" "kept" { input = "as it was" }

variable "prefix" {}

output "kept" { value = terraform_data.kept.id }
