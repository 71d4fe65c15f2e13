# A password and a certificate that plugins generate, kept in Secrets. Run "hclk8s init" first.

resource "random_password" "database" {
  length = 24
}

resource "tls_private_key" "web" {
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}

resource "tls_self_signed_cert" "web" {
  private_key_pem       = tls_private_key.web.private_key_pem
  dns_names             = ["web.generated-secrets.svc"]
  allowed_uses          = ["server_auth"]
  validity_period_hours = 90 * 24

  # A plan in the last month replaces it.
  early_renewal_hours = 30 * 24
}

resource "kubernetes_namespace_v1" "this" {
  metadata {
    name = "generated-secrets"
  }
}

resource "kubernetes_secret_v1" "database" {
  metadata {
    name      = "database"
    namespace = kubernetes_namespace_v1.this.metadata[0].name
  }

  data = {
    password = random_password.database.result
  }
}

resource "kubernetes_secret_v1" "web" {
  metadata {
    name      = "web-tls"
    namespace = kubernetes_namespace_v1.this.metadata[0].name
  }

  type = "kubernetes.io/tls"
  data = {
    "tls.crt" = tls_self_signed_cert.web.cert_pem
    "tls.key" = tls_private_key.web.private_key_pem
  }
}
