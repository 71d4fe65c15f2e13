"""What `validate` accepts and refuses. Each verdict is that of OpenTofu 1.11.5."""

import json

import pytest

from hclk8s import Project
from hclk8s.hcl.diagnostics import Severity
from tests.support.plugins import SMALL, plugin_flags

CHILD = 'output "secret" {\nvalue = "x"\nsensitive = true\n}\noutput "none" { value = [] }\n'


def resource(body=""):
    return f'resource "terraform_data" "a" {{\n{body}\n}}\n'


def call(body=""):
    return f'module "m" {{\nsource = "./m"\n{body}\n}}\n'


def output(value):
    return f'output "o" {{ value = {value} }}\n'


def condition(kind, test, message='"No."'):
    return resource(f"lifecycle {{\n{kind} {{\ncondition = {test}\nerror_message = {message}\n}}\n}}")


def dynamic(of, content):
    block = f'dynamic "metadata" {{\nfor_each = var.v\ncontent {{ {content} }}\n}}'
    return f'variable "v" {{ type = {of} }}\nresource "kubernetes_config_map_v1" "a" {{\n{block}\n}}\n'


ALIASED = """
terraform {
  required_providers {
    kubernetes = { source = "hashicorp/kubernetes", configuration_aliases = [kubernetes.x] }
  }
}
resource "kubernetes_namespace_v1" "a" {
  provider = kubernetes.x
  metadata { name = "a" }
}
"""
#: By name: a root module, and the error that it has, if any.
CASES = {
    "a module's sensitive output": (call() + output("module.m.secret"), None),
    "a module's output is unknown": (call() + output("module.m.none[0]"), None),
    "a resource's sensitive value": (resource('input = sensitive("x")') + output("terraform_data.a.input"), None),
    "a counted module's output": (call("count = 1") + output("module.m[0].nope"), "Unsupported attribute"),
    "a counted module with no key": (call("count = 1") + output("module.m.none"), "Unsupported attribute"),
    "a counted attribute": (resource("count = 1") + output("terraform_data.a[0].nope"), "Unsupported attribute"),
    "an attribute in try": (resource() + output("try(terraform_data.a.nope, 1)"), "Unsupported attribute"),
    "a value probed by try": (resource("input = {}") + output("try(terraform_data.a.input.b, 1)"), None),
    "for_each with no key": (resource("for_each = {}") + output("terraform_data.a.id"), "Missing instance key"),
    "for_each of any type": ('variable "v" {}\n' + resource("for_each = var.v"), None),
    "for_each of a string": (
        'variable "v" { type = string }\n' + resource("for_each = var.v"),
        "Invalid for_each argument",
    ),
    "a false precondition": (condition("precondition", 'path.module == ""'), None),
    "a postcondition": (condition("postcondition", "nofn(self.id)"), "Call to unknown function"),
    "a message": (condition("precondition", 'path.module != ""', "nofn()"), "Call to unknown function"),
    "dynamic content's values": (dynamic("any", 'name = file("missing")'), None),
    "dynamic content's names": (dynamic("any", "nope = 1"), "Unsupported argument"),
    "dynamic of a string": (dynamic("string", ""), "Invalid dynamic for_each value"),
    "an alias that a caller passes": (ALIASED, None),
    "an unused provider": ('provider "kubernetes" { nope = 1 }', None),
}


@pytest.mark.parametrize(("text", "summary"), CASES.values(), ids=CASES)
def test_the_verdict_is_opentofus(tmp_path, text, summary):
    (tmp_path / "m").mkdir()
    (tmp_path / "m" / "main.tf").write_text(CHILD)
    (tmp_path / "main.tf").write_text(text)
    with Project(tmp_path) as project:
        found = [each.summary for each in project.validate() if each.severity is Severity.ERROR]
    assert found == ([summary] if summary else [])


def test_an_alias_that_nobody_passes_stops_a_plan(tmp_path, offline_cli):
    (tmp_path / "main.tf").write_text(ALIASED)
    assert "Provider configuration not present" in offline_cli(tmp_path, "plan").err


def test_test_files_are_read_too(tmp_path, offline_cli):
    (tmp_path / "a.tftest.hcl").write_text('run "a" { nope = 1 }')
    assert [offline_cli(tmp_path, "validate", *flags).code for flags in ([], ["-no-tests"])] == [1, 0]


def test_a_plugins_resource_has_no_type_but_its_attributes_are_checked(tmp_path, offline_cli):
    text = 'variable "v" {}\nresource "random_shuffle" "a" { input = [] }\n'
    text += "locals {\nloose = var.v ? random_shuffle.a : {}\nwrong = random_shuffle.a.result[0].nope\n}"
    (tmp_path / "main.tf").write_text(text)
    offline_cli(tmp_path, "init", *plugin_flags(SMALL)).checked()
    found = json.loads(offline_cli(tmp_path, "validate", "-json").out)["diagnostics"]
    assert [each["range"]["start"]["line"] for each in found] == [5]
