# A Secret: opaque, basic auth, Docker config, TLS or SSH.

locals {
  # Which inputs are given is no secret, though their values are.
  types = [
    for type, given in {
      "kubernetes.io/basic-auth"       = nonsensitive(var.basic_auth != null)
      "kubernetes.io/dockerconfigjson" = nonsensitive(var.docker_config != null)
      "kubernetes.io/tls"              = nonsensitive(var.tls != null)
      "kubernetes.io/ssh-auth"         = nonsensitive(var.ssh_key != null)
    } : type if given
  ]

  typed_data = merge(concat(
    [for auth in var.basic_auth[*] : { username = auth.username, password = auth.password }],
    [for tls in var.tls[*] : { "tls.crt" = tls.certificate, "tls.key" = tls.key }],
    [for key in var.ssh_key[*] : { "ssh-privatekey" = key }],
    [
      for registries in var.docker_config[*] : {
        ".dockerconfigjson" = jsonencode({
          auths = { for host, auth in registries : host => merge(auth, { auth = base64encode("${auth.username}:${auth.password}") }) }
        })
      }
    ],
  )...)

  keys = nonsensitive(concat(keys(var.data), keys(var.binary_data), keys(local.typed_data)))
}

resource "kubernetes_secret_v1" "this" {
  # BEGIN generated from _shared/metadata.hcl
  metadata {
    name        = var.name
    namespace   = var.namespace
    labels      = var.labels
    annotations = var.annotations
  }
  # END generated

  type        = coalesce(var.type, concat(local.types, ["Opaque"])[0])
  data        = merge(var.data, local.typed_data)
  binary_data = var.binary_data
  immutable   = var.immutable

  lifecycle {
    precondition {
      condition     = length(local.types) <= 1
      error_message = "A Secret has one type. Give only one of basic_auth, docker_config, tls and ssh_key."
    }
    precondition {
      condition     = length(local.keys) == length(distinct(local.keys))
      error_message = "Give each key once. One is in both data and binary_data, or is one that basic_auth, docker_config, tls or ssh_key sets."
    }
  }
}
