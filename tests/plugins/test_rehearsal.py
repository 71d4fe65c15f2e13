"""`--sandbox` changes nothing real."""

import json

import pytest

from tests.support.plugins import SMALL, plugin_flags

FOLDER = """
resource "random_password" "a" { length = 12 }
resource "local_file" "a" {
  filename = "written"
  content  = random_password.a.result
  provisioner "local-exec" { command = "touch provisioned" }
  provisioner "remote-exec" { inline = ["true"] }
}
data "local_file" "real" { filename = "main.tf" }
data "local_file" "unwritten" { filename = local_file.a.filename }
data "external" "a" { program = ["sh", "-c", "touch run; echo '{\\"word\\": \\"real\\"}'"] }
data "http" "a" {
  url    = "http://127.0.0.1:1/"
  method = "POST"
}
data "terraform_remote_state" "a" {
  backend = "http"
  config  = { address = "http://127.0.0.1:1/" }
}
resource "kubernetes_config_map_v1" "web" {
  metadata {
    name      = "web"
    namespace = "NS"
  }
  data = {
    word   = data.external.a.result.word
    first  = substr(data.local_file.real.content, 1, 8)
    other  = data.local_file.unwritten.content
    status = data.http.a.status_code
    subnet = data.terraform_remote_state.a.outputs.subnet_ids[2]
    host   = data.terraform_remote_state.a.outputs.db_host
  }
}
"""


@pytest.fixture
def rehearse(folder, offline_cli, sandbox):
    def run(*words, **variables):
        return offline_cli(folder.path, "--sandbox", *words, env={"HCLK8S_SANDBOX": sandbox.folder, **variables})

    folder.write(FOLDER)
    run("init", *plugin_flags(SMALL)).checked()
    return run


def test_no_provisioner_runs_no_file_is_written_and_a_second_plan_is_empty(folder, rehearse, live):
    before = sorted(folder.path.iterdir())
    said = rehearse("apply", "-auto-approve").checked().out
    assert "  local_file.a\n\nSkipped in this rehearsal:\n  2 provisioners of local_file.a\n" in said
    assert "random_password" not in said.partition("Mocked in this rehearsal")[2]
    data = live("configmap")["data"]
    assert (data["first"], data["host"].endswith(".mock.invalid")) == ("resource", True)
    rehearse("plan", "-detailed-exitcode").checked()
    rehearse("destroy", "-auto-approve").checked()
    assert sorted(folder.path.iterdir()) == before


def test_values_come_from_the_mock_file(folder, rehearse, live):
    folder.edit("data.http.a.status_code", "jsondecode(data.http.a.response_body).status")
    body = json.dumps('{"status": "given"}')
    folder.write(
        f"override_data {{\ntarget = data.http.a\nvalues = {{ response_body = {body} }}\n}}", "sandbox.tfmock.hcl"
    )
    rehearse("apply", "-auto-approve").checked()
    assert live("configmap")["data"]["status"] == "given"


def test_a_mocked_plugin_is_never_configured(fake, offline_cli, sandbox):
    fake.write(
        'provider "fake" { region = "eu" }\nephemeral "fake_token" "a" {}\nresource "fake_thing" "a" {\n'
        'name = "a"\nkey_wo = ephemeral.fake_token.a.token\n}'
    )
    for words in ("apply -auto-approve", "plan -detailed-exitcode", "destroy -auto-approve"):
        offline_cli(fake.path, "--sandbox", *words.split(), env={"HCLK8S_SANDBOX": sandbox.folder}).checked()
    assert [each for each in set(fake.calls) if not each.startswith(("Get", "Validate", "Shutdown"))] == []
    assert "ValidateResourceConfig" in fake.calls
