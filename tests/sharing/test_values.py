"""Terraform stores the type of an output or of a terraform_data's argument, and plans a change if that differs."""

import json
from pathlib import Path

import pytest

from tests.support.commands import SharedFolder
from tests.support.plugins import SMALL

CASES = Path(__file__).parents[1] / "hcl" / "functions" / "expressions.jsonl"
DECLARATIONS = """
terraform {
  backend "local" {}
}
variable "nothing" {
  type    = string
  default = null
}
variable "no_names" {
  type    = list(string)
  default = []
}
variable "no_list" {
  type    = list(string)
  default = null
}
variable "no_tags" {
  type    = map(number)
  default = {}
}
variable "app" {
  type = object({
    name = string, port = optional(number), tags = optional(map(string)), on = optional(set(bool), [])
  })
  default = { name = "web" }
}
variable "apps" {
  type    = map(object({ port = optional(number), hosts = optional(list(string)) }))
  default = { a = {}, b = { port = 80 } }
}
variable "loose" {
  type    = map(any)
  default = { a = [1], b = [2, 3] }
}
variable "secret" {
  sensitive = true
  default   = { word = "plain-word", count = 2 }
}
resource "random_password" "p" {
  length = 8
}
resource "random_shuffle" "s" {
  input = ["a", "b"]
}
resource "tls_private_key" "k" {
  algorithm = "ED25519"
}
resource "tls_cert_request" "r" {
  private_key_pem = tls_private_key.k.private_key_pem
}
resource "terraform_data" "empty" {}
resource "terraform_data" "app" {
  input = var.app
}
"""
TYPED = [
    *("var.nothing", "var.no_names", "var.no_list", "var.no_tags", "var.app", "var.apps", "var.loose", "var.secret"),
    *("[var.nothing]", "{ a = var.no_list, b = var.no_names }", "[for each in var.apps : each.port]", "var.app.tags"),
    *("{ a = [1, var.secret.word] }", "tomap({ a = var.secret.word })", "toset([var.secret.word])", "values(var.apps)"),
    *("merge(var.no_tags, { a = 1 })", "merge(var.app, { a = 1 })", "concat(var.no_names, [])", "[tostring(null)]"),
    *("[true ? null : 1]", "1 / 3", "0.1 + 0.2", "pow(2, 0.5)", "12345678901234567890123", '{ value = 1, type = "a" }'),
    *("random_password.p", "random_password.p.result", "random_shuffle.s", "random_shuffle.s.result"),
    *("[random_shuffle.s.keepers]", "tls_cert_request.r", "terraform_data.empty", "terraform_data.app"),
    *("terraform_data.app.output", "values(var.apps)[*].port", "{ for name, each in var.apps : name => each.hosts }"),
    *("[var.app][*].port", "[var.nothing][0]", "[var.secret.word, var.nothing]", "try(var.app.port, 1)"),
]


def configuration(expressions):
    blocks = (
        f"locals {{\nv{number} = {text}\n}}\n"
        f'resource "terraform_data" "v{number}" {{\ninput = local.v{number}\ntriggers_replace = local.v{number}\n}}\n'
        f'output "v{number}" {{\nvalue = local.v{number}\nsensitive = true\n}}\n'
        for number, text in enumerate(expressions)
    )
    return DECLARATIONS + "".join(blocks)


def planned_changes(tool, expressions):
    tool("plan", "-out=saved")
    plan = tool("show", "-json", "saved").json()
    changes = {each["address"]: each["change"] for each in plan["resource_changes"]} | plan["output_changes"]
    changed = (name for name, change in changes.items() if change["actions"] != ["no-op"])
    named = {f"v{number}": text for number, text in enumerate(expressions)}
    return [(name, named.get(name.rpartition(".")[2])) for name in changed]


@pytest.mark.parametrize("first", ["ours", "tofu"])
def test_neither_tool_plans_a_change_to_a_value_that_the_other_stored(tmp_path, first):
    cases = map(json.loads, CASES.read_text().splitlines())
    expressions = [*TYPED, *(each["expr"] for each in cases if "json" in each)]
    folder = SharedFolder(tmp_path, configuration(expressions), SMALL)
    folder.tofu("init")
    getattr(folder, first)("apply", "-auto-approve")
    assert planned_changes(folder.ours, expressions) == []
    folder.ours("apply", "-auto-approve")
    assert planned_changes(folder.tofu, expressions) == []
