"""hclk8s and OpenTofu take turns with a folder that has objects in a cluster."""

import base64
import json
import signal
from pathlib import Path

import pytest

from tests.model.checkout import shows_a_secret
from tests.support.clusters import eventually
from tests.support.commands import SharedFolder
from tests.support.plugins import HELM_3, KUBECTL, SMALL
from tests.support.proxy import Before

APPLY = ("apply", "-auto-approve")
CHART = Path(__file__).parents[1] / "model" / "chart"
LOCAL = 'terraform {\nbackend "local" {}\n}\n'
IN_THE_CLUSTER = """
terraform {
  backend "kubernetes" {
    namespace     = "NS"
    secret_suffix = "shop"
  }
}
"""
PASSWORD = """
variable "edition" { default = 1 }
resource "random_password" "db" {
  length  = 20
  special = false
  keepers = { edition = var.edition }
}
resource "kubernetes_secret_v1" "db" {
  metadata {
    name      = "db"
    namespace = "NS"
  }
  data = { password = random_password.db.result, token = var.token }
}
variable "token" {
  default   = "hunter-no-1"
  sensitive = true
}
"""
MIXED = (
    PASSWORD
    + """
resource "kubernetes_deployment_v1" "typed" {
  metadata {
    name      = "typed"
    namespace = "NS"
    labels    = { edition = var.edition }
  }
  spec {
    replicas = 0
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
  wait_for_rollout = false
}
resource "kubernetes_manifest" "whole" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "whole", namespace = "NS" }
    spec = {
      replicas        = 0
      minReadySeconds = var.edition
      selector        = { matchLabels = { app = "whole" } }
      template = {
        metadata = { labels = { app = "whole" } }
        spec     = { containers = [{ name = "app", image = "web:1" }] }
      }
    }
  }
}
resource "helm_release" "shop" {
  name      = "shop"
  namespace = "NS"
  chart     = "CHART"
  values    = [yamlencode({ image = "web:${var.edition}" })]
  wait      = false
}
resource "local_file" "note" {
  filename = "note.txt"
  content  = "edition ${var.edition}"
}
"""
)
LATE = """
terraform {
  required_providers {
    kubectl = { source = "hashicorp/kubectl" }
  }
}
variable "word" { default = "first" }
resource "terraform_data" "late" { input = var.word }
locals {
  data = { word = terraform_data.late.output }
  maps = { for name in ["whole", "text"] : name => {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = name, namespace = "NS" }
    data       = local.data
  } }
}
resource "kubernetes_config_map_v1" "typed" {
  metadata {
    name      = "typed"
    namespace = "NS"
  }
  data = local.data
}
resource "kubernetes_manifest" "whole" { manifest = local.maps.whole }
resource "kubectl_manifest" "text" { yaml_body = yamlencode(local.maps.text) }
"""
CLAIM = """
resource "kubernetes_persistent_volume_claim_v1" "data" {
  metadata {
    name      = "data"
    namespace = "NS"
  }
  spec {
    access_modes       = ["ReadWriteOnce"]
    storage_class_name = "none"
    resources { requests = { storage = "1Gi" } }
  }
  wait_until_bound = false
}
"""
NOTE = """
resource "kubernetes_config_map_v1" "note" {
  metadata {
    name      = "note"
    namespace = "NS"
  }
  data = { text = "a" }
}
"""


@pytest.fixture
def shared(tmp_path, kubeconfig, namespace):
    def make(text, name="folder"):
        text = text.replace("NS", namespace).replace("CHART", str(CHART))
        return SharedFolder(tmp_path / name, text, SMALL, HELM_3, KUBECTL, kubeconfig=kubeconfig)

    return make


@pytest.fixture
def live_password(live):
    return lambda: base64.b64decode(live("secret", "db")["data"]["password"]).decode()


@pytest.fixture
def deployments(kubectl, namespace):
    def by_name():
        listed = json.loads(kubectl("get", "deployments", "--output=json", "-n", namespace))
        return {each["metadata"]["name"]: each for each in listed["items"]}

    return by_name


def assert_at_edition(number, folder, deployments):
    assert (
        deployments["typed"]["metadata"]["labels"]["edition"],
        deployments["whole"]["spec"]["minReadySeconds"],
        deployments["shop"]["spec"]["template"]["spec"]["containers"][0]["image"],
        (folder.path / "note.txt").read_text(),
    ) == (str(number), number, f"web:{number}", f"edition {number}")


def pods_of(deployments):
    """What restarts the pods if it changes, for the workloads whose pods no edition edits."""
    return [
        (deployments[name]["metadata"]["uid"], deployments[name]["spec"]["template"]) for name in ("typed", "whole")
    ]


def test_we_change_and_destroy_all_that_opentofu_applied(shared, deployments, live, live_password):
    folder = shared(MIXED)
    folder.tofu(*APPLY)
    first_password, first_pods, theirs = live_password(), pods_of(deployments()), folder.files()
    assert shows_a_secret(theirs["terraform.tfstate"])
    folder.ours("plan", "-detailed-exitcode")

    folder.ours(*APPLY, "-var=edition=2")
    assert_at_edition(2, folder, deployments())
    assert (live_password() != first_password, pods_of(deployments())) == (True, first_pods)
    folder.assert_settled("-var=edition=2")
    written = {name: content for name, content in folder.files().items() if content != theirs.get(name)}
    assert "terraform.tfstate" in written
    assert [name for name, content in written.items() if shows_a_secret(content)] == []

    folder.write((folder.path / "main.tf").read_text().partition('resource "local_file"')[0])
    folder.ours(*APPLY, "-var=edition=2")
    assert not (folder.path / "note.txt").exists()
    folder.ours("destroy", "-auto-approve")
    assert (deployments(), live("secret", "db"), folder.tofu("state", "list").out) == ({}, None, "")


def test_opentofu_changes_all_that_we_applied_without_force_or_restarts(shared, deployments, live_password):
    folder = shared(IN_THE_CLUSTER + MIXED)
    folder.ours("init")
    folder.ours(*APPLY)
    first_password, first_pods = live_password(), pods_of(deployments())
    folder.tofu("init")
    folder.tofu("plan", "-detailed-exitcode")

    folder.tofu(*APPLY, "-var=edition=2")
    assert_at_edition(2, folder, deployments())
    assert (live_password() != first_password, pods_of(deployments())) == (True, first_pods)
    folder.ours("plan", "-detailed-exitcode", "-var=edition=2")


def test_we_apply_values_known_only_at_apply_to_what_opentofu_wrote_last(shared, live):
    folder = shared(LATE)
    folder.tofu(*APPLY)
    folder.ours(*APPLY, "-var=word=second")
    names = ("typed", "whole", "text")
    assert [live("configmap", name)["data"] for name in names] == [{"word": "second"}] * len(names)
    folder.assert_settled("-var=word=second")


def test_a_rotated_password_stays_whoever_runs_next(shared, live_password):
    ours, theirs = shared(IN_THE_CLUSTER + PASSWORD, "ours"), shared(IN_THE_CLUSTER + PASSWORD, "theirs")
    theirs.tofu(*APPLY)
    ours.ours("init")
    seen = [live_password()]
    for rotate, follow in ((ours.ours, theirs.tofu), (theirs.tofu, ours.ours)):
        rotate(*APPLY, "-replace=random_password.db")
        assert live_password() not in seen
        seen.append(live_password())
        follow(*APPLY)
        assert live_password() == seen[-1]


def test_the_guards_hold_after_opentofu_has_dropped_our_notes(shared, live, second_sandbox):
    folder = shared(LOCAL + CLAIM)
    folder.ours(*APPLY)
    uid = live("pvc", "data")["metadata"]["uid"]
    assert "hclk8s" in folder.document()
    folder.tofu("init")
    folder.tofu(*APPLY)
    assert "hclk8s" not in folder.document()
    folder.ours("plan", "-detailed-exitcode")

    text, state = (folder.path / "main.tf").read_text(), folder.document()
    for old, new in (('name      = "data"', 'name = "other"'), ("ReadWriteOnce", "ReadWriteMany")):
        folder.write(text.replace(old, new))
        refused = folder.ours(*APPLY, check=False)
        assert (refused.code, "-replace" in refused.err) == (1, True), refused
    folder.write(text)
    elsewhere = folder.ours(*APPLY, f"--kubeconfig={second_sandbox.kubeconfig}", check=False)
    assert (elsewhere.code, "-accept-cluster" in elsewhere.err) == (1, True), elsewhere
    assert (live("pvc", "data")["metadata"]["uid"], folder.document()) == (uid, state)


def test_a_killed_run_is_carried_on_in_another_copy_and_leaves_no_orphan(shared, cli, proxy, live):
    first, second = shared(IN_THE_CLUSTER + NOTE, "first"), shared(IN_THE_CLUSTER + CLAIM, "second")

    def kill(_request):
        run.kill()
        run.wait()

    proxy.inject(Before(kill), path="/configmaps", when=lambda request: request.is_write)
    with cli.start(first.path, *APPLY, env={"KUBECONFIG": proxy.kubeconfig}) as run:
        said = run.communicate()
    assert run.returncode == -signal.SIGKILL, said
    assert eventually(lambda: live("configmap", "note"))

    second.ours(*APPLY)
    assert (live("configmap", "note"), bool(live("pvc", "data"))) == (None, True)
    second.tofu("init")
    second.tofu("plan", "-detailed-exitcode")


@pytest.mark.parametrize("state", ["state/default.json", "terraform.tfstate"], ids=["beside ours", "over ours"])
def test_an_older_or_foreign_state_file_stops_the_run_and_the_secret_stays(state, shared, live_password):
    folder = shared(PASSWORD if state.endswith(".json") else LOCAL + PASSWORD)
    folder.ours("init")
    folder.ours(*APPLY)
    older = {key: value for key, value in folder.document(state).items() if key != "hclk8s"}
    foreign = older | {"lineage": "5f1c1d7e-0000-4000-8000-000000000000", "serial": 99}
    folder.ours(*APPLY, "-var=edition=2")
    password = live_password()
    for stray in (older, foreign):
        (folder.path / "terraform.tfstate").write_text(json.dumps(stray))
        before = folder.files()
        refused = folder.ours(*APPLY, "-var=edition=2", check=False)
        assert (refused.code, "terraform.tfstate" in refused.err) == (1, True), refused
        assert (live_password(), folder.files()) == (password, before)
