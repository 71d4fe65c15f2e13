"""Other providers' resources, whose values are read from Terraform's state."""

from dataclasses import replace

import pytest

from hclk8s.engine.model.options import Mode
from tests.support.blocks import config_map
from tests.support.terraform_states import resource, terraform_state

PASSWORD = 'resource "random_password" "a" { length = 8 }\n'
USER = config_map(data="{ a = random_password.a.result }")


def their_state(folder, result="first", **keywords):
    held = resource("random_password.a", {"length": 8, "result": result})
    return folder.write(terraform_state(held, **keywords), "terraform.tfstate")


@pytest.mark.parametrize("backend", ['backend "s3" {}', "cloud {}"])
def test_a_state_file_beside_another_backend_is_not_trusted(folder, run, backend):
    their_state(folder).write(f"terraform {{\n {backend}\n}}\n" + PASSWORD + USER)
    folder.settings = replace(folder.settings, environ=folder.settings.environ | {"HCLK8S_BACKEND": "local"})
    assert "state import-terraform" in folder.refusal()
    assert "state import-terraform" in folder.refusal(mode=Mode.DESTROY)
    run("state", "import-terraform", "terraform.tfstate", env={"HCLK8S_BACKEND": "local"}).checked()
    assert "HCLK8S_TERRAFORM_STATE" in folder.refusal()


def test_a_serial_that_went_back_is_refused(folder, live):
    their_state(folder, serial=5).write(PASSWORD + USER).settle()
    assert "has gone back" in their_state(folder, "older", serial=4).refusal()
    their_state(folder, "newest", serial=9).settle()
    assert "has gone back" in their_state(folder, "newer", serial=7).refusal()
    assert live("configmap")["data"] == {"a": "newest"}
    assert "another lineage" in their_state(folder, serial=1, lineage="other").warnings()


def test_a_value_is_read_through_a_move(folder, live):
    moved = "moved {\n from = random_password.a\n to = random_password.b\n}\n"
    their_state(folder).write(
        PASSWORD.replace('"a"', '"b"') + USER.replace("password.a", "password.b") + moved
    ).settle()
    assert live("configmap")["data"] == {"a": "first"}


RELEASE = """
locals { values = "a: 1" }
data "aws_region" "here" {}
resource "helm_release" "a" {
  values  = [local.values]
  timeout = "300"
  policy  = jsonencode({ b = 1, a = 2 })
  region  = data.aws_region.here.name
  set {
    name  = "replicas"
    value = 2
  }
  lifecycle { ignore_changes = [version] }
  version = "1"
}
"""


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("a: 1", "a: 2", "values"),
        ("value = 2", "value = 3", "set"),
        ('"300"', "301", "timeout"),
        ("b = 1", "b = 2", "policy"),
    ],
)
def test_an_edit_that_terraform_has_not_applied_is_named(folder, run, old, new, name):
    attributes = {"values": ["a: 1"], "timeout": 300, "policy": '{"b": 1, "a": 2}', "region": "eu", "version": "2"}
    attributes["set"] = [{"name": "replicas", "value": "2", "type": ""}]
    folder.write(terraform_state(resource("helm_release.a", attributes)), "terraform.tfstate")
    assert folder.write(RELEASE).warnings() == ""
    assert f"The block sets {name} to" in folder.edit(old, new).warnings()
    printed = run("plan").checked().out
    assert "helm_release.a (its block differs from Terraform's state)" in printed
    assert "No changes" not in printed


def test_validate_names_what_it_cannot_check(folder, run):
    folder.write(PASSWORD)
    result = run("validate").checked()
    assert "random_password.a is not checked" in result.out + result.err
