"""Native resources in a state that OpenTofu uses too. `make parity` takes every type through the same."""

import base64
import hashlib
import json
import re

import pytest

from tests.parity.turns import Turns
from tests.support.commands import Tofu
from tests.support.plugins import KUBECTL

WORD = "saltedcaramel"
HEADER = """
terraform {
  required_providers {
    kubectl = { source = "hashicorp/kubectl" }
  }
}
variable "word" {
  default   = "saltedcaramel"
  sensitive = true
}
"""
WORKLOADS = """
locals {
  workload = { for name in ["manifest", "client", "server"] : name => {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = name, namespace = "NS", labels = local.labels }
    spec = merge({
      selector = { matchLabels = { app = name } }
      template = {
        metadata = { labels = { app = name } }
        spec     = { containers = [{ name = "app", image = "web:1", args = [join(" ", [for n in range(40) : n])] }] }
      }
    }, local.settings)
  } }
}
resource "kubernetes_manifest" "manifest" {
  manifest = local.workload.manifest
}
resource "kubectl_manifest" "client" {
  yaml_body        = yamlencode(local.workload.client)
  wait_for_rollout = false
  timeouts { create = "3m" }
}
resource "kubectl_manifest" "server" {
  yaml_body         = yamlencode(local.workload.server)
  server_side_apply = true
  force_conflicts   = false
  wait_for_rollout  = false
}
resource "kubernetes_deployment_v1" "typed" {
  wait_for_rollout = false
  metadata {
    name      = "typed"
    namespace = "NS"
    labels    = local.labels
  }
  spec {
    min_ready_seconds = lookup(local.settings, "minReadySeconds", null)
    selector { match_labels = { app = "typed" } }
    template {
      metadata { labels = { app = "typed" } }
      spec {
        container {
          name  = "app"
          image = "web:1"
        }
      }
    }
  }
}
"""
SECRETS = """
resource "kubernetes_secret_v1" "typed" {
  metadata {
    name      = "typed"
    namespace = "NS"
  }
  data        = { plain = "saltedcaramel", marked = var.word }
  binary_data = { binary = base64encode("saltedcaramel") }
}
resource "kubernetes_config_map_v1" "typed" {
  metadata {
    name        = "typed"
    namespace   = "NS"
    annotations = sensitive({ all = "saltedcaramel" })
  }
  data = { open = "text", marked = var.word }
}
resource "kubernetes_service_account_v1" "set" {
  metadata {
    name      = "set"
    namespace = "NS"
  }
  image_pull_secret { name = var.word }
}
resource "kubernetes_service_v1" "echo" {
  metadata {
    name      = "echo"
    namespace = "NS"
  }
  spec {
    port { port = sensitive(54329) }
  }
}
resource "kubernetes_secret_v1_data" "patch" {
  metadata {
    name      = "theirs"
    namespace = "NS"
  }
  data = { patched = "saltedcaramel" }
}
resource "kubernetes_manifest" "secret" {
  manifest = {
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "manifest", namespace = "NS" }
    data       = { plain = base64encode("saltedcaramel") }
  }
}
resource "kubernetes_manifest" "ignored" {
  manifest = {
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "ignored-manifest", namespace = "NS" }
    data       = { marked = base64encode(var.word) }
  }
  lifecycle { ignore_changes = [manifest] }
}
resource "kubernetes_manifest" "marked" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "manifest", namespace = "NS" }
    data       = { open = "text", marked = var.word }
  }
}
resource "kubectl_manifest" "secret" {
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "kubectl", namespace = "NS" }
    stringData = { plain = "saltedcaramel" }
  })
}
resource "kubectl_manifest" "ignored" {
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "ignored", namespace = "NS" }
    stringData = { marked = var.word }
  })
  lifecycle { ignore_changes = [yaml_body] }
}
resource "terraform_data" "other" {}
"""
BLANKED_MANIFESTS = dict.fromkeys(
    ("kubernetes_manifest.secret", "kubernetes_manifest.marked", "kubectl_manifest.secret"), "update"
)


@pytest.fixture
def turns(tmp_path, cli, kubeconfig):
    return Turns(tmp_path, cli, Tofu(kubeconfig, KUBECTL), kubeconfig)


def test_either_tool_changes_and_drops_what_the_other_applied_and_no_pod_restarts(turns, namespace, live):
    def apply(tool, labels, **settings):
        given = f"locals {{\nlabels = {json.dumps(labels)}\nsettings = {json.dumps(settings)}\n}}\n"
        turns.write(HEADER + WORKLOADS.replace("NS", namespace) + given)
        tool("apply", "-auto-approve")
        found = [live("deployment", name) for name in ("manifest", "client", "server", "typed")]
        assert [each["metadata"]["labels"] for each in found] == [labels] * 4
        assert [each["spec"].get("minReadySeconds") for each in found] == [settings.get("minReadySeconds")] * 4
        return [each["spec"]["template"] for each in found]

    templates = apply(turns.ours, {"a": "1", "ours": "yes"}, minReadySeconds=1)
    assert turns.their_plan() == {}
    assert apply(turns.theirs, {"a": "2", "theirs": "yes"}, minReadySeconds=2) == templates
    assert turns.our_plan() == ""
    assert apply(turns.ours, {"a": "3", "again": "yes"}) == templates
    assert apply(turns.ours, {"a": "3", "later": "yes"}, minReadySeconds=4) == templates
    assert turns.their_plan() == {}
    assert apply(turns.theirs, {"a": "5"}) == templates
    assert turns.our_plan() == ""


def assert_no_secret_in(text):
    spellings = [WORD, base64.b64encode(WORD.encode()).decode()]
    digests = [hashlib.sha256(each.encode()).hexdigest() for each in spellings]
    assert [each for each in (*spellings, *digests) if each in text] == []


def test_secrets_are_blank_whoever_stored_them_and_opentofu_keeps_the_live_ones(turns, namespace, by_hand, live):
    def their_actions():
        return {address: action for address, (action, _) in turns.their_plan().items()}

    by_hand("create", "secret", "generic", "theirs")
    turns.write(HEADER + SECRETS.replace("NS", namespace)).ours("apply", "-auto-approve")
    assert_no_secret_in(turns.state_text)
    assert turns.instance("kubernetes_config_map_v1.typed")["attributes"]["data"] == {"open": "text", "marked": ""}
    assert their_actions() == BLANKED_MANIFESTS

    turns.theirs("apply", "-auto-approve")
    assert WORD in turns.state_text
    for name in ("ignored", "ignored-manifest"):
        assert base64.b64decode(live("secret", name)["data"]["marked"]).decode() == WORD
    assert turns.our_plan() == ""

    turns.ours("state", "rm", "terraform_data.other")
    assert_no_secret_in(turns.state_text)
    assert their_actions() == BLANKED_MANIFESTS | {"terraform_data.other": "create"}

    turns.ours("apply", "-auto-approve")
    assert_no_secret_in(turns.state_text)
    # The server copies the port to targetPort, which only the block shows to be sensitive.
    assert not re.search(r"\b54329\b", turns.state_text)

    turns.write(turns.ours("state", "export-terraform", "--format=state").out, "terraform.tfstate")
    assert turns.their_plan() == {}


LISTED_SECRET = """
resource "kubernetes_manifest" "listed" {
  manifest = {
    apiVersion = "v1"
    kind       = "PodTemplate"
    metadata   = { name = "edited", namespace = "NS" }
    template = {
      spec = { containers = [{ name = "a", image = "a:1", env = [{ name = "WORD", value = var.word }] }] }
    }
  }
}
"""


def test_opentofu_gives_a_listed_secret_to_no_item_that_takes_its_index(turns, namespace, live):
    text = HEADER + LISTED_SECRET.replace("NS", namespace)
    turns.write(text).ours("apply", "-auto-approve")
    assert_no_secret_in(turns.state_text)
    turns.write(text.replace("env = [", 'env = [{ name = "FIRST" }, ')).theirs("apply", "-auto-approve")
    (container,) = live("podtemplate", "edited")["template"]["spec"]["containers"]
    assert container["env"] == [{"name": "FIRST"}, {"name": "WORD", "value": WORD}]


REFERRED_TO = """
resource "kubernetes_namespace_v1" "a" {
  metadata { name = "NS-a" }
}
resource "kubernetes_service_v1" "a" {
  metadata {
    name      = "a"
    namespace = "NS"
    labels    = { a = "1" }
  }
  spec {
    port { port = 80 }
  }
}
resource "kubernetes_service_account_v1" "a" {
  metadata {
    name      = "a"
    namespace = "NS"
  }
}
resource "kubernetes_secret_v1" "a" {
  metadata {
    name      = "a"
    namespace = "NS"
  }
  data = { a = "1" }
}
resource "kubernetes_role_v1" "a" {
  metadata {
    name      = "a"
    namespace = "NS"
  }
  rule {
    api_groups = [""]
    resources  = ["pods", "events"]
    verbs      = ["list", "get"]
  }
}
data "kubernetes_service_v1" "a" {
  metadata {
    name      = kubernetes_service_v1.a.metadata[0].name
    namespace = "NS"
  }
}
locals {
  labels   = { a = "1" }
  settings = {}
}
"""
REFERENCES = [
    *(f"kubernetes_{kind}_v1.a" for kind in ("namespace", "service", "service_account", "secret", "role")),
    *(f"kubernetes_service_v1.a.{path}" for path in ("metadata", "metadata[0].labels", "spec[0].port", "status")),
    *(f"data.kubernetes_service_v1.a.{path}" for path in ("metadata[0].labels", "spec[0].port", "status")),
    *(f"kubernetes_manifest.manifest.{path}" for path in ("manifest", "object.metadata.labels", "object.kind")),
    *("kubernetes_deployment_v1.typed.spec", "kubernetes_deployment_v1.typed.metadata[0].annotations"),
    "[kubectl_manifest.client.uid, kubectl_manifest.client.name, kubectl_manifest.client.namespace]",
]


def test_references_have_the_values_and_types_that_the_provider_gives(turns, namespace):
    outputs = (f'output "v{n}" {{\nvalue = {text}\nsensitive = true\n}}\n' for n, text in enumerate(REFERENCES))
    turns.write((HEADER + WORKLOADS + REFERRED_TO).replace("NS", namespace) + "".join(outputs))
    turns.ours("apply", "-auto-approve")
    assert turns.their_plan() == {}
    turns.theirs("apply", "-auto-approve")
    assert turns.our_plan() == ""
