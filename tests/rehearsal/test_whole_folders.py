"""A folder rehearses with nothing written by hand, and its real mistakes still fail."""

import json
import re

import pytest

from tests.support.plugins import SMALL, plugin_flags

FOLDER = """
variable "env" {
  validation {
    condition     = contains(["dev", "prod"], var.env)
    error_message = "No such stage."
  }
}
variable "team" { type = object({ name = string, size = optional(number, 3) }) }
variable "mode" { type = string }
variable "amount" { type = string }
variable "wait" { type = string }
variable "passed" { default = "0600" }
data "terraform_remote_state" "net" {
  backend = "http"
  config  = { address = "http://127.0.0.1:1/" }
}
data "external" "secret" {
  program = ["false"]
  lifecycle {
    postcondition {
      condition     = self.result.state == "ready"
      error_message = "It is not ready."
    }
  }
}
locals {
  outputs = data.terraform_remote_state.net.outputs
  modes   = { made_up = upper(var.mode), written = var.passed }
}
resource "local_file" "each" {
  for_each        = local.modes
  filename        = each.key
  content         = file("~/.ssh/id_rsa.pub")
  file_permission = each.value
}
resource "time_sleep" "long" { create_duration = "1h" }
resource "time_offset" "made_up" {
  base_rfc3339 = var.wait
  offset_days  = 1
}
resource "random_pet" "real" { keepers = { mode = var.mode } }
data "http" "download" {
  url        = "${local.outputs.site}/operator.yaml"
  depends_on = [random_pet.real]
}
resource "kubectl_manifest" "downloaded" { yaml_body = data.http.download.response_body }
module "network" {
  source = "./network"
  vpc    = local.outputs.vpc.id
}
resource "kubernetes_resource_quota_v1" "web" {
  metadata {
    name      = "web"
    namespace = "NS"
  }
  spec { hard = { pods = var.amount } }
}
resource "kubernetes_config_map_v1" "web" {
  metadata {
    name      = "web"
    namespace = "NS"
  }
  data = {
    stage    = "${var.env} ${var.team.size}"
    host     = local.outputs.db.host
    password = jsondecode(data.external.secret.result.json).password
  }
}
"""
NETWORK = """
variable "vpc" {
  validation {
    condition     = startswith(var.vpc, "vpc-")
    error_message = "That is no VPC."
  }
}
"""


@pytest.fixture
def rehearse(folder, offline_cli, sandbox):
    def run(*words):
        return offline_cli(folder.path, "--sandbox", *words, env={"HCLK8S_SANDBOX": sandbox.folder})

    (folder.path / "network").mkdir()
    folder.write(FOLDER).write(NETWORK, "network/main.tf")
    run("init", *plugin_flags(SMALL)).checked()
    return run


def test_it_reaches_the_end_and_lists_all_that_it_pretended(rehearse, live):
    rehearse("plan", "-out=saved").checked()
    pretended = rehearse("apply", "saved").checked().out.partition("Mocked in this rehearsal")[2]
    for each in (
        "var.mode",
        "var.team",
        "the file ~/.ssh/id_rsa.pub",
        "time_sleep.long",
        "kubectl_manifest.downloaded",
    ):
        assert f"\n  {each}\n" in pretended
    assert "the validation at network/main.tf:4" in pretended
    assert "random_pet" not in pretended and "var.passed" not in pretended
    assert "The rehearsal passed.\n  Really checked:    2 Kubernetes objects, 1 other resource, applied" in pretended
    data = live("configmap")["data"]
    assert (data["stage"], data["host"].endswith(".mock.invalid")) == ("dev 3", True)
    rehearse("plan", "-detailed-exitcode").checked()
    rehearse("destroy", "-auto-approve").checked()


def test_what_the_user_wrote_is_still_judged(folder, rehearse):
    folder.edit("local.outputs.vpc.id", '"subnet-1"').edit("local.outputs.db.host", "local.modes.writen")
    failed = rehearse("plan", "-var=passed=rw", "-var=env=test")
    assert failed.code == 1
    assert all(each in failed.err for each in ("That is no VPC", "No such stage", 'local_file.each["written"]'))
    assert 'each["made_up"]' not in failed.err and "made up" not in failed.err
    assert "The rehearsal failed." in failed.out


def test_no_variable_is_made_up_outside_a_rehearsal(folder, rehearse, cli):
    assert "No value for required variable" in cli(folder.path, "plan", "-input=false").err


def test_one_error_names_the_made_up_value_and_prints_an_override_that_works(folder, rehearse, live):
    folder.write(
        FOLDER
        + 'locals { share = 10 / length(regexall(",", local.outputs.db.replicas[1].zones_text)) }\n'
        + 'output "a" { value = local.share }\noutput "b" { value = 1 / length(regexall(",", var.team.name)) }\n'
    )
    said = rehearse("plan").err
    assert said.count("the rehearsal made up") == 2
    assert "-var team=..." in said
    block = re.search(r"override_data \{.*?\n *\}\n", said, re.DOTALL)[0]
    folder.write(block.replace('"..."', json.dumps("a,b")), "sandbox.tfmock.hcl")
    rehearse("plan", '-var=team={ name = "a,b" }').checked()
