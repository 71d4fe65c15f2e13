terraform {
  required_providers {
    time = { source = "hashicorp/time", version = "~> 0.14" }
    tls  = { source = "hashicorp/tls", version = ">= 4, < 5.0, != 4.0.1" }
  }
}

variable "url" {}
variable "round" { default = 1 }
variable "pepper" {
  default   = "hunter2-pepper"
  sensitive = true
}

resource "random_password" "database" {
  length  = 20 + var.round
  keepers = { pepper = var.pepper, plain = "yes" }
}

resource "random_integer" "port" {
  count = 3 - var.round
  min   = 1024
  max   = 9007199254740993
  lifecycle { create_before_destroy = true }
}

resource "random_pet" "name" {
  for_each = toset(["a", "b"])
  keepers  = { round = var.round, key = each.key }
  lifecycle { ignore_changes = [keepers["round"]] }
}

resource "tls_private_key" "authority" { algorithm = "ECDSA" }

resource "tls_self_signed_cert" "authority" {
  private_key_pem       = tls_private_key.authority.private_key_pem
  validity_period_hours = 1000
  early_renewal_hours   = var.round
  allowed_uses          = ["cert_signing"]
  dynamic "subject" {
    for_each = ["shop"]
    content { common_name = "${subject.value}-${random_pet.name["a"].id}" }
  }
}

resource "time_static" "made" { triggers = { length = random_password.database.length } }

resource "local_file" "note" {
  filename = "${path.module}/note.txt"
  content  = "${time_static.made.rfc3339} ${data.external.echo.result.word} ${data.http.page.response_body}"
}

data "external" "echo" {
  program = ["cat"]
  query   = { word = "café" }
}

data "http" "page" { url = var.url }

data "tls_public_key" "authority" { private_key_pem = tls_private_key.authority.private_key_pem }

output "year" { value = provider::time::rfc3339_parse("2031-02-03T04:05:06Z").year }
output "fingerprint" { value = data.tls_public_key.authority.public_key_fingerprint_md5 }
output "password" {
  value     = random_password.database.result
  sensitive = true
}
