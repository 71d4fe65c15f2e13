"""Data sources and ephemeral resources are read though nothing refers to them, in the plans where OpenTofu does so."""

import re

import pytest

from tests.support.commands import Tofu
from tests.support.plugins import SMALL, mirror_of, plugin_flags

BASE = 'terraform {\n backend "local" {}\n}\nresource "terraform_data" "a" {}\n'
FALSE = 'lifecycle {\n postcondition {\n condition = self.%s == ""\n error_message = "It is not empty."\n }\n}'
MISSING = 'data "local_file" "f" { filename = "missing" }'


@pytest.mark.parametrize(
    ("block", "codes"),
    [
        (MISSING, {"": 1, "-target=terraform_data.a": 0, "-destroy": 1, "-destroy -refresh=false": 0}),
        (f'data "local_file" "f" {{\n filename = "main.tf"\n {FALSE % "content"}\n}}', {"": 1, "-destroy": 0}),
        (f'ephemeral "random_password" "p" {{\n length = 4\n {FALSE % "result"}\n}}', {"": 1}),
    ],
    ids=["failed read", "condition", "ephemeral"],
)
def test_a_failure_stops_the_same_plans_as_in_opentofu(plain, offline_cli, block, codes):
    tofu = Tofu(None, SMALL)
    plain.write(BASE + block)
    tofu(plain.path, "apply", "-auto-approve", "-target=terraform_data.a")
    offline_cli(plain.path, "init", *plugin_flags(SMALL)).checked()
    assert {flags: tofu(plain.path, "plan", *flags.split(), check=False).code for flags in codes} == codes
    assert {flags: offline_cli(plain.path, "plan", *flags.split()).code for flags in codes} == codes


def test_what_opentofu_stored_never_stands_in_for_a_failed_read(plain, offline_cli):
    plain.write("a", "names").write('{"version": 4, "lineage": "l", "serial": 1, "outputs": {}}', "other.tfstate")
    plain.write(
        'data "local_file" "f" { filename = "names" }\n'
        'data "terraform_remote_state" "r" {\n backend = "local"\n config = { path = "other.tfstate" }\n}\n'
        'resource "terraform_data" "a" { for_each = toset(split(",", data.local_file.f.content)) }\n'
        'output "r" { value = data.terraform_remote_state.r.outputs }\n'
    )
    Tofu(None, SMALL)(plain.path, "apply", "-auto-approve")
    offline_cli(plain.path, "init", *plugin_flags(SMALL)).checked()
    for name in ("names", "other.tfstate"):
        (plain.path / name).unlink()
    refused = offline_cli(plain.path, "plan")
    assert refused.code == 1
    assert "data.local_file.f" in refused.err and "Unable to find remote state" in refused.err


def test_a_data_source_whose_resource_was_never_made_does_not_stop_a_destroy(plain):
    plain.write(BASE).apply()
    made = 'resource "local_file" "f" {\n filename = "missing"\n content = ""\n}\n'
    plain.write(BASE + made + MISSING.replace("}", "\n depends_on = [local_file.f]\n}").replace("{", "{\n"))
    assert plain.init(mirror_of(SMALL)).destroy().counts.destroyed == 1


def test_the_same_reads_are_put_off_as_in_opentofu(plain, offline_cli):
    def reader(name, body='filename = "main.tf"'):
        return f'data "local_file" "{name}" {{\n {body}\n}}\n'

    def call(name, source, body):
        return f'module "{name}" {{\n source = "./{source}"\n {body}\n}}\n'

    for name in ("reads", "nests", "stays", "owns"):
        (plain.path / name).mkdir()
    named = "filename = terraform_data.%s.input\n"
    plain.write(reader("f"), "reads/main.tf").write(call("inner", "../reads", ""), "nests/main.tf")
    plain.write('variable "v" {}\nresource "terraform_data" "same" { input = var.v }\n', "stays/main.tf")
    own = 'variable "v" {}\nresource "terraform_data" "own" {\n input = "main.tf"\n triggers_replace = var.v\n}\n'
    plain.write(own + reader("f", named % "own"), "owns/main.tf")
    plain.write(
        BASE
        + 'variable "v" { default = 1 }\nlocals { name = terraform_data.edited.input }\n'
        + 'resource "terraform_data" "edited" {\n input = "main.tf"\n triggers_replace = var.v\n}\n'
        + reader("direct", named % "edited")
        + reader("through_local", "filename = local.name")
        + reader("after_data", "filename = data.local_file.direct.filename")
        + reader("after_module", 'filename = "main.tf"\n depends_on = [module.stays]')
        + reader("uses_module", 'filename = length(module.stays) == 0 ? "main.tf" : ""')
        + call("stays", "stays", "v = local.name")
        + call("repeated", "nests", "for_each = { a = terraform_data.edited.id }")
        + call("ordered", "nests", "depends_on = [terraform_data.edited]")
        + call("siblings", "owns", "for_each = { edited = var.v, same = 1 }\n v = each.value")
    )
    tofu = Tofu(None, SMALL)
    tofu(plain.path, "apply", "-auto-approve")
    offline_cli(plain.path, "init", *plugin_flags(SMALL)).checked()
    plans = tofu(plain.path, "plan", "-var=v=2"), offline_cli(plain.path, "plan", "-var=v=2").checked()
    theirs, ours = (set(re.findall(r"# (\S+) will be read during apply", each.out)) for each in plans)
    assert ours == theirs
    assert len(ours) == 4
