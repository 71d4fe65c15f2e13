"""Blocks and arguments that the peer lacks.

Terraform 1.15.5 gave the results for `type`, `const` and nulls. The rest follows internal/configs/language.go of
OpenTofu 1.12, and internal/refactoring/import_statement.go of Terraform 1.16.
"""

import os

import pytest

from tests.support.folders import Folder


@pytest.fixture
def plain(tmp_path):
    (tmp_path / "m").mkdir()
    return Folder(tmp_path, os.devnull, "")


CHILD = """
variable "any" {}
variable "fixed" {
  const   = true
  default = 1
}
output "typed" {
  type  = object({ a = string, b = optional(number, 2) })
  value = { a = var.fixed, c = 3 }
}
output "nothing" {
  type  = string
  value = null
}
output "passed" { value = var.any }
output "chosen" { value = true ? 1 : var.any }
"""
CALL = 'module "m" {\n source = "./m"\n any = tostring(null)\n %s\n}\n'


def test_outputs_have_their_types_and_nulls_keep_theirs(plain):
    plain.write(CHILD, "m/main.tf").write(
        CALL % "ignore_nested_deprecations = true"
        + """output "all" {
          value = [module.m.typed, true ? 1 : module.m.nothing, true ? 1 : module.m.passed, module.m.chosen]
        }"""
    )
    assert plain.settle().outputs == {"all": [{"a": "1", "b": 2}, "1", "1", "1"]}


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ('output "o" {\n type = number\n value = "a"\n}', "Invalid output value"),
        (CALL % "fixed = terraform_data.a.id" + 'resource "terraform_data" "a" {}', "not known early enough"),
        ('variable "s" {\n const = false\n default = "./m"\n}\nmodule "m" { source = var.s }', "const = false"),
        ('terraform { required_version = ">= 1.18" }', "up to 1.17"),
        ('terraform { required_version = "> 1.5, < 1.4" }', "no such release"),
        ('terraform { required_version = "new" }', "Invalid version constraint"),
        ("terraform { experiments = [unknown_instances] }", "Unsupported experiment"),
        ("terraform { language = TF2038 }", "Unsupported language edition"),
        ('language {\n compatible_with { opentofu = ">= 1.14" }\n}', "up to 1.13"),
        ('language { edition = "tofu2024" }', "Unsupported language edition"),
        ('resource "terraform_data" "a" {\n lifecycle { destroy = null }\n}', "true or false"),
    ],
)
def test_it_is_refused_at_its_line(plain, text, refusal):
    said = plain.write(CHILD, "m/main.tf").write(text).refusal()
    assert refusal in said
    assert "main.tf:" in said


@pytest.mark.parametrize(
    "text",
    [
        *(f'terraform {{ required_version = "{each}" }}' for each in ("= 1.5.7", "~> 0.14.0", "> 1.16, != 1.17.0")),
        'terraform { required_version = ">= 99" }\nlanguage {\n compatible_with { opentofu = ">= 1.12" }\n}',
        "terraform { experiments = [module_variable_optional_attrs] }",
        'language {\n edition = tofu2024\n compatible_with {\n opentofu = ">= 1.12"\n other = ["any"]\n }\n}',
    ],
)
def test_a_module_for_a_known_release_runs(plain, text):
    assert plain.write(text).warnings() == ""


def test_an_override_file_replaces_the_required_version(plain):
    plain.write('terraform { required_version = ">= 2" }').write(
        'terraform { required_version = "~> 1" }', "override.tf"
    )
    assert plain.plan().is_empty


def test_what_neither_program_would_take_back_gets_a_warning(plain):
    plain.write('variable "a" {\n default = 1\n validation {\n condition = true\n error_message = "No."\n }\n}')
    assert "A condition must refer to something" in plain.warnings()


def test_an_import_block_acts_in_each_instance_of_its_module(plain):
    child = 'variable "id" {}\nimport {\n to = terraform_data.a\n id = var.id\n}\n'
    plain.write('module "m" {\n source = "./m"\n for_each = { x = "one", y = "two" }\n id = each.value\n}')
    assert "Import has no resource block" in plain.write(child, "m/main.tf").refusal()
    changes = plain.write(child + 'resource "terraform_data" "a" {}', "m/main.tf").plan().changes
    assert {each.address.module[0].key: each.import_id for each in changes} == {"x": "one", "y": "two"}
    assert plain.settle().counts.imported == 2


def test_the_null_provider_can_be_named(plain):
    plain.write('resource "null_resource" "b" { provider = null }', "m/main.tf").write("""
        provider "null" { alias = "other" }
        resource "null_resource" "a" { provider = null.other }
        module "m" {
          source    = "./m"
          providers = { null = null.other }
        }""")
    assert plain.settle().counts.added == 2


def test_negative_zero_keeps_its_sign_in_a_number_variable(plain):
    plain.write('variable "n" { type = number }\noutput "o" { value = "${var.n} ${format("%v", var.n)}" }', "m/main.tf")
    plain.write('module "m" {\n source = "./m"\n n = 0 * -1\n}\noutput "o" { value = module.m.o }')
    assert plain.apply().outputs == {"o": "-0 -0"}
