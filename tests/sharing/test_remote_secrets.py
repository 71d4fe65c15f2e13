"""A sensitive output of another state is hidden everywhere, and is otherwise the plain value that OpenTofu sees."""

import json

import pytest

from tests.support.commands import Tofu
from tests.support.plugins import SMALL, plugin_flags

#: Every secret has this word in it.
WORD = "hunter"
READER = """
terraform {
  backend "local" {}
}
data "terraform_remote_state" "other" {
  backend = "local"
  config  = { path = "other.tfstate" }
}
locals {
  other    = data.terraform_remote_state.other.outputs
  password = local.other.password
}
"""
LANGUAGE = """
module "inner" {
  source   = "./inner"
  for_each = local.other.users
  text     = each.value
}
resource "terraform_data" "each" {
  for_each = local.other.users
  input    = { user = each.key, password = each.value }
}
resource "terraform_data" "named" { for_each = toset(keys(local.other.users)) }
resource "terraform_data" "switched" {
  lifecycle { enabled = local.password != "" }
}
provider "local" {
  alias    = "each"
  for_each = toset(["ann", "bob"])
}
resource "local_file" "note" {
  provider = local.each[local.other.user]
  filename = "note.txt"
  content  = "The word is ${local.password}"
}
data "local_file" "nearby" { filename = "${local.other.user == "" ? "" : "./"}name.txt" }
output "plain" { value = local.other.plain }
output "password" { value = local.password }
output "declared" {
  value     = local.password
  sensitive = true
}
output "derived" {
  value = {
    module   = { for name, each in module.inner : name => each.text }
    builtin  = terraform_data.each["ann"].input.password
    hosted   = local_file.note.content
    data     = data.local_file.nearby.filename
    function = lower("${local.password}!")
  }
}
output "asked" { value = [issensitive(local.password), issensitive(local_file.note.content)] }
output "freed" { value = nonsensitive(local.other.user) }
"""
INNER = 'variable "text" { type = string }\noutput "text" { value = var.text }\n'
OBJECTS = """
resource "kubernetes_config_map_v1" "typed" {
  metadata {
    name      = "typed"
    namespace = "NS"
  }
  data = { password = local.password, plain = local.other.plain }
}
resource "kubernetes_manifest" "whole" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "whole", namespace = "NS" }
    data       = { password = local.password }
  }
}
resource "terraform_data" "counted" {
  for_each = toset([tostring(length(kubernetes_config_map_v1.typed.data.password))])
}
output "sizes" {
  value = [length(kubernetes_config_map_v1.typed.data.password), length(kubernetes_manifest.whole.object.data.password)]
}
"""


class Reader:
    """A folder that reads the other state. Whatever hclk8s prints in it is searched for the secrets."""

    def __init__(self, path, cli, tofu):
        self.path, self._cli, self._tofu = path, cli, tofu

    def write(self, text):
        (self.path / "main.tf").write_text(READER + text)
        if not (self.path / ".terraform").exists():
            self.tofu("init")
            self.ours("init", *plugin_flags(SMALL))

    def rotate(self, password):
        secrets = {
            "password": (password, "string"),
            "user": ("ann", "string"),
            "users": ({"ann": f"{password}a", "bob": f"{password}b"}, ["map", "string"]),
        }
        outputs = {name: {"value": value, "type": of, "sensitive": True} for name, (value, of) in secrets.items()}
        outputs["plain"] = {"value": "in sight", "type": "string"}
        state = {"version": 4, "terraform_version": "1.11.5", "serial": 1, "lineage": "other", "outputs": outputs}
        (self.path / "other.tfstate").write_text(json.dumps(state))

    def ours(self, *words, code=0):
        result = self._cli(self.path, *words)
        assert result.code == code, result.out + result.err
        assert WORD not in result.out + result.err, result.out + result.err
        return result.out + result.err

    def output(self, *words):
        return self._cli(self.path, "output", *words).checked().out

    def tofu(self, *words):
        return self._tofu(self.path, *words).out

    def plan_and_show(self, *flags):
        """The plan as the terminal has it. It is saved, and shown in the other formats too."""
        shown = self.ours("plan", "-out=saved", *flags)
        self.ours("show", "-json", "saved")
        self.ours("show", "--format=markdown", "saved")
        return shown

    @property
    def state(self):
        return json.loads((self.path / "terraform.tfstate").read_text())

    @property
    def sensitive_attributes(self):
        managed = (each for each in self.state["resources"] if each["mode"] == "managed")
        return {
            (each["type"], each["name"], instance.get("index_key")): instance["sensitive_attributes"]
            for each in managed
            for instance in each["instances"]
        }


@pytest.fixture
def reader(tmp_path, offline_cli):
    reader = Reader(tmp_path, offline_cli, Tofu(None, SMALL))
    reader.rotate(f"{WORD}1")
    (tmp_path / "name.txt").write_text("text")
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "main.tf").write_text(INNER)
    return reader


def test_the_language_gives_opentofus_results_and_neither_tool_plans_a_change_after_the_other(reader):
    reader.write(LANGUAGE)
    assert '"in sight"' in reader.plan_and_show()
    assert 'freed = "ann"' in reader.ours("apply", "saved")
    reader.ours("show")
    reader.ours("show", "-json")
    reader.tofu("plan", "-detailed-exitcode")
    assert reader.output("-raw", "password") == f"{WORD}1"
    assert "password = <sensitive>" in reader.ours("output")
    ours = json.loads(reader.output("-json")), reader.sensitive_attributes

    reader.tofu("destroy", "-auto-approve")
    reader.tofu("apply", "-auto-approve")
    assert ours == (json.loads(reader.tofu("output", "-json")), reader.sensitive_attributes)
    reader.plan_and_show("-detailed-exitcode")


@pytest.mark.parametrize("last_writer", ["ours", "tofu"])
def test_the_earlier_value_is_hidden_when_it_changes_or_goes(reader, last_writer):
    reader.write(LANGUAGE)
    getattr(reader, last_writer)("apply", "-auto-approve")
    reader.plan_and_show("-destroy")
    reader.rotate(f"{WORD}2")
    assert "local_file.note must be replaced" in reader.plan_and_show()
    reader.ours("apply", "-json", "saved")
    reader.write('provider "local" {\n alias = "each"\n for_each = toset(["ann", "bob"])\n}\n')
    assert "local_file.note will be destroyed" in reader.plan_and_show()


def test_messages_do_not_quote_it(reader):
    rule = 'condition = local.password == ""\n error_message = "It is ${local.password}."'
    reader.write(f'output "a" {{\n value = 1\n precondition {{\n {rule}\n }}\n}}\n')
    assert "not shown, as it holds sensitive values" in reader.ours("plan", code=1)
    reader.write('output "a" { value = tonumber(local.password) }')
    assert "cannot convert" in reader.ours("plan", code=1)


def test_what_is_also_sensitive_stays_so(reader):
    reader.write('output "a" { value = "${local.password}${sensitive("b")}" }')
    assert "Output refers to sensitive values" in reader.ours("plan", code=1)


def test_it_can_be_an_import_id(reader):
    reader.write(
        'resource "random_password" "a" {\n for_each = local.other.users\n length = 8\n}\n'
        "import {\n for_each = local.other.users\n to = random_password.a[each.key]\n id = each.value\n}\n"
        'resource "terraform_data" "b" {}\nimport {\n to = terraform_data.b\n id = local.password\n}\n'
    )
    assert "3 to import" in reader.plan_and_show()
    reader.ours("apply", "-json", "saved")
    reader.tofu("plan", "-detailed-exitcode")
    assert reader.state["resources"][0]["instances"][0]["attributes"]["result"] == f"{WORD}1a"


def test_kubernetes_objects_get_it_and_their_state_does_not(tmp_path, cli, tofu, namespace, kubectl):
    reader = Reader(tmp_path, cli, tofu)
    reader.rotate(f"{WORD}1")
    reader.write(OBJECTS.replace("NS", namespace))
    for password in (f"{WORD}1", f"{WORD}2"):
        reader.rotate(password)
        reader.plan_and_show()
        reader.ours("apply", "saved")
        for name in ("typed", "whole"):
            assert kubectl.get("configmap", name, "-n", namespace)["data"]["password"] == password
        assert WORD not in json.dumps(reader.state)
    assert json.loads(reader.output("-json"))["sizes"]["value"] == [7, 7]
    reader.ours("show", "-json")
    reader.tofu("plan", "-detailed-exitcode", "-exclude=kubernetes_manifest.whole")
    ours = reader.sensitive_attributes
    reader.tofu("apply", "-auto-approve")
    assert ours == reader.sensitive_attributes
    reader.plan_and_show("-detailed-exitcode")
    reader.ours("destroy", "-auto-approve")
