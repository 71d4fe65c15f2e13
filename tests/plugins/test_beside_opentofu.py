"""Real plugins, run by both tools: the plans are equal, and each tool plans no change from the other's state."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.blocks import config_map
from tests.support.commands import run
from tests.support.comparing import assert_plans_are_equal, hand_back
from tests.support.plugins import SMALL, plugin_flags
from tests.support.web import pages, serving


@pytest.fixture
def every_plugin(plain, cli):
    with serving(pages({"/": b"hello"})) as url:
        plain.write(Path(__file__).with_name("every_plugin.tf").read_text()).write(
            f'url = "{url}/"', "terraform.tfvars"
        )
        cli(plain.path, "init", *plugin_flags(SMALL)).checked()
        yield plain.path


def test_from_our_first_plan_to_opentofus_state_and_back(every_plugin, cli, tofu):
    path, lock = every_plugin, (every_plugin / ".terraform.lock.hcl").read_text()
    tofu(path, "init", "-lockfile=readonly")
    assert len(assert_plans_are_equal(path, cli, tofu)) == 9
    applied = cli(path, "apply", "ours.plan").checked()
    assert "year = 2031" in applied.out
    password = cli(path, "output", "-raw", "password").checked().out
    assert (path / "note.txt").read_text().endswith("café hello")
    assert cli(path, "plan", "-detailed-exitcode").code == 0

    hand_back(path, cli, tofu)
    changes = assert_plans_are_equal(path, cli, tofu, "-var=round=2")
    assert {" ".join(each["actions"]) for each in changes.values()} == {"no-op", "update", "delete", "delete create"}
    shown = [
        cli(path, *words.split()).checked().out
        for words in (
            "show ours.plan",
            "show -json ours.plan",
            "show",
            "show -json",
            "show --format=markdown ours.plan",
        )
    ]
    assert "length      = 21 -> 22 # forces replacement" in shown[0]
    for secret in (json.dumps(password)[1:-1], "hunter2", "PRIVATE KEY"):
        assert not [text for text in (*shown, applied.out) if secret in text]
    cli(path, "apply", "ours.plan").checked()
    hand_back(path, cli, tofu, "-var=round=2")
    cli(path, "destroy", "-auto-approve").checked()
    assert not (path / "note.txt").exists()
    assert (path / ".terraform.lock.hcl").read_text() == lock


def test_what_opentofu_made_is_ours_to_change_and_destroy(every_plugin, cli, tofu):
    path = every_plugin
    shutil.rmtree(path / ".terraform")
    (path / ".terraform.lock.hcl").unlink()
    tofu(path, "apply", "-auto-approve")
    password = tofu(path, "output", "-raw", "password").out
    cli(path, "plan", "-detailed-exitcode").checked()
    assert cli(path, "output", "-raw", "password").checked().out == password

    cli(path, "apply", "-auto-approve", "-var=round=2").checked()
    tofu(path, "plan", "-detailed-exitcode", "-var=round=2")
    assert password != tofu(path, "output", "-raw", "password").out == cli(path, "output", "-raw", "password").out
    cli(path, "destroy", "-auto-approve").checked()
    assert (tofu(path, "state", "list").out, (path / "note.txt").exists()) == ("", False)


def test_schemas_are_printed_as_opentofu_prints_them(every_plugin, cli, tofu):
    def essentials(tree):
        if isinstance(tree, list):
            return list(map(essentials, tree))
        left_out = ("description_kind", "summary", "resource_identity_schemas", "functions")
        return (
            {name: essentials(each) for name, each in tree.items() if name not in left_out}
            if isinstance(tree, dict)
            else tree
        )

    theirs = json.loads(run([tofu.program, "providers", "schema", "-json"], folder=every_plugin).out)
    assert essentials(cli(every_plugin, "providers", "schema", "-json").json()) == essentials(theirs)
    assert "provider[registry.opentofu.org/hashicorp/time] ~> 0.14" in cli(every_plugin, "providers").checked().out


NATIVE = """
resource "kubernetes_secret_v1" "password" {
  metadata {
    name      = "password"
    namespace = "NS"
    labels    = { "app.kubernetes.io/name" = "shop" }
  }
  data = { password = random_password.a.result }
}
resource "random_password" "a" { length = 12 }
resource "kubernetes_deployment_v1" "web" {
  metadata {
    name      = "web"
    namespace = "NS"
  }
  wait_for_rollout = false
  spec {
    selector { match_labels = { app = "web" } }
    template {
      metadata { labels = { app = "web" } }
      spec {
        container {
          name  = "web"
          image = "web:1"
          env {
            name  = "PASSWORD"
            value = random_password.a.result
          }
        }
      }
    }
  }
}
resource "kubernetes_manifest" "service" {
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "web", namespace = "NS", labels = { a = sensitive("b") } }
    spec       = { selector = { app = "web" }, ports = [{ port = 80, protocol = "TCP" }] }
  }
}
resource "kubernetes_labels" "patch" {
  api_version = "v1"
  kind        = "Namespace"
  metadata { name = "NS" }
  labels = { team = "shop" }
}
resource "terraform_data" "note" { input = { a = [1, "b"] } }
"""


def test_native_resources_go_back_too(folder, cli, tofu):
    tofu(folder.write(NATIVE + config_map()).path, "init")
    folder.settle()
    hand_back(folder.path, cli, tofu)
    schemas = cli(folder.path, "providers", "schema", "-json").json()["provider_schemas"]
    assert "kubernetes_deployment_v1" in schemas["registry.opentofu.org/hashicorp/kubernetes"]["resource_schemas"]
