"""The `store` block of `terraform_data`, after builtin/providers/terraform/resource_data.go of Terraform 1.16."""

import json
import os

import pytest

from hclk8s.hcl.values import unmark_deep
from tests.support.folders import Folder

TEXT = """
variable "word" {
  ephemeral = true
  default   = "first-secret"
}
resource "terraform_data" "a" {
  store {
    input = var.word
    %s
  }
}
output "kept" {
  sensitive = true
  value     = [terraform_data.a.store.output, terraform_data.a.store.sensitive_output]
}
"""


@pytest.fixture
def plain(tmp_path):
    return Folder(tmp_path, os.devnull, "")


def kept(folder):
    return unmark_deep(folder.settle().outputs["kept"])[0]


@pytest.mark.parametrize(
    ("setting", "actions", "word"),
    [
        ("", ["update"], "second-secret"),
        ("replace = true", ["replace"], "second-secret"),
        ("version = 1", [], "first-secret"),
    ],
)
def test_a_new_input_is_stored_and_is_in_no_plan(plain, setting, actions, word):
    assert kept(plain.write(TEXT % setting)) == ["first-secret", None]
    (change,) = plain.edit("first", "second").plan().changes
    assert "second-secret" not in str(unmark_deep([change.after, change.arguments, change.attributes])[0])
    assert list(plain.actions().values()) == actions
    assert kept(plain) == [word, None]


def test_it_follows_its_version_and_is_terraforms_in_state(plain):
    plain.write(TEXT % "version = 1").settle()
    assert kept(plain.edit("first", "second").edit("= 1", "= 1\n sensitive = true")) == [None, "first-secret"]
    assert kept(plain.edit("= 1", "= 2")) == [None, "second-secret"]
    state = plain.state
    (instance,) = state["resources"][0]["instances"]
    assert instance["attributes"]["store"] == {
        **dict.fromkeys(("input", "output", "replace")),
        "sensitive": True,
        "sensitive_output": {"value": "second-secret", "type": "string"},
        "version": {"value": 2, "type": "number"},
    }
    assert [[step["value"] for step in path] for path in instance["sensitive_attributes"]] == [
        ["store", "sensitive_output"]
    ]
    del state["hclk8s"]
    (plain.path / "state" / "default.json").write_text(json.dumps(state))
    assert plain.edit("second", "third").plan().is_empty
    plain.write('resource "terraform_data" "a" {}').settle()
    assert "store" not in plain.state["resources"][0]["instances"][0]["attributes"]
