resource "kubernetes_namespace_v1" "own" {
  for_each = toset(["NS-minimal", "NS-rich"])
  metadata {
    name = each.key
  }
  wait_for_default_service_account = true
}

resource "kubernetes_default_service_account" "minimal" {
  metadata {
    namespace = kubernetes_namespace_v1.own["NS-minimal"].id
  }
}

resource "kubernetes_default_service_account_v1" "rich" {
  metadata {
    namespace = kubernetes_namespace_v1.own["NS-rich"].id
    labels    = { updated = local.updated }
  }
  automount_service_account_token = local.updated
  image_pull_secret {
    name = local.updated ? "second" : "first"
  }
}

resource "kubernetes_token_request_v1" "minimal" {
  metadata {
    name      = "default"
    namespace = kubernetes_default_service_account.minimal.metadata[0].namespace
  }
}

resource "kubernetes_token_request_v1" "rich" {
  metadata {
    name      = "default"
    namespace = kubernetes_default_service_account_v1.rich.metadata[0].namespace
  }
  spec {
    audiences          = [local.updated ? "second" : "first"]
    expiration_seconds = 900
  }
}

resource "kubernetes_certificate_signing_request_v1" "web" {
  metadata {
    name = "NS"
  }
  spec {
    request            = local.request
    signer_name        = "kubernetes.io/kube-apiserver-client"
    usages             = ["client auth"]
    expiration_seconds = local.updated ? 7200 : 3600
  }
}

output "accounts" {
  value = [kubernetes_default_service_account.minimal.id, kubernetes_default_service_account_v1.rich.id]
}

output "tokens" {
  sensitive = true
  value     = [kubernetes_token_request_v1.minimal, kubernetes_token_request_v1.rich]
}

output "certificate" {
  value = kubernetes_certificate_signing_request_v1.web.certificate
}
