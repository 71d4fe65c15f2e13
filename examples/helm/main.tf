# A local chart. Edit a value or a template, or change the live Deployment, and see what the plan says.
# Run "hclk8s init" first.

terraform {
  required_providers {
    helm = { source = "hashicorp/helm", version = "~> 3.0" }
  }
}

variable "image" {
  default = "nginx:1.27"
}

resource "random_password" "session" {
  length  = 24
  special = false
}

resource "helm_release" "web" {
  name             = "web"
  namespace        = "helm-example"
  create_namespace = true
  chart            = "${path.module}/chart"

  set           = [{ name = "image", value = var.image }]
  set_sensitive = [{ name = "sessionKey", value = random_password.session.result }]
}
