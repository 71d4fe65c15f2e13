"""Whoever reads a folder's outputs gets the newest, whichever tool wrote them."""

import json

from hclk8s.sandbox.programs import install
from hclk8s.sandbox.toolsets import Toolset
from tests.support.commands import SharedFolder, environment, run

APPLY = ("apply", "-auto-approve")
TERRAGRUNT = Toolset("terragrunt", {"terragrunt": "1.0.6"})
WRITER = """
variable "word" { default = "first" }
resource "terraform_data" "word" { input = var.word }
output "word" { value = terraform_data.word.output }
output "secret" {
  value     = "${var.word}!"
  sensitive = true
}
output "typed" {
  value = {
    set    = toset([var.word, "a"])
    list   = tolist([1, 2.5])
    map    = tomap({ "a b" = true })
    tuple  = [1, "é", null, []]
    absent = tostring(null)
    exact  = 12345678901234567890
  }
}
output "nothing" { value = null }
"""


def reader_of(backend, config):
    return f"""
data "terraform_remote_state" "other" {{
  backend = "{backend}"
  config  = {json.dumps(config)}
}}
output "word" {{ value = data.terraform_remote_state.other.outputs.word }}
output "typed" {{ value = data.terraform_remote_state.other.outputs.typed }}
"""


def test_state_pull_and_output_print_what_opentofus_do(tmp_path):
    theirs, ours = SharedFolder(tmp_path / "theirs", WRITER), SharedFolder(tmp_path / "ours", WRITER)
    theirs.tofu(*APPLY)
    ours.ours(*APPLY)
    assert ours.ours("output", "-json").json() == theirs.tofu("output", "-json").json()
    pulled, expected = ours.ours("state", "pull").json(), theirs.tofu("state", "pull").json()
    for document in (pulled, expected):
        del document["resources"][0]["instances"][0]["attributes"]["id"]
    for key in ("version", "outputs", "resources"):
        assert pulled[key] == expected[key]


def test_either_tool_reads_the_newest_outputs_of_the_other(tmp_path):
    writer = SharedFolder(tmp_path / "writer", WRITER)
    reader = SharedFolder(tmp_path / "reader", reader_of("local", {"path": "../writer/terraform.tfstate"}))
    writer.tofu(*APPLY)
    for word, write, read in (("second", writer.ours, reader.tofu), ("third", writer.tofu, reader.ours)):
        write(*APPLY, f"-var=word={word}")
        read(*APPLY)
        written = writer.tofu("output", "-json").json()
        assert reader.document()["outputs"] == {
            name: {"value": written[name]["value"], "type": written[name]["type"]} for name in ("word", "typed")
        }
        assert written["word"]["value"] == word
    reader.assert_settled()


def test_a_folder_with_no_backend_is_read_by_the_name_of_terraforms_file(tmp_path):
    writer = SharedFolder(tmp_path / "writer", WRITER)
    reader = SharedFolder(tmp_path / "reader", reader_of("local", {"path": "../writer/terraform.tfstate"}))
    writer.ours(*APPLY)
    assert '"first"' in reader.ours("plan").out

    (writer.path / "terraform.tfstate").write_text(writer.ours("state", "pull").out)
    writer.tofu(*APPLY, "-var=word=second")
    assert '"second"' in reader.ours("plan").out


def test_terragrunt_and_opentofu_read_our_outputs_from_the_bucket(new_place, tmp_path):
    place = new_place("s3")
    writer = SharedFolder(tmp_path / "first", place.block + WRITER)
    writer.tofu(*APPLY)
    writer.ours(*APPLY, "-var=word=second")
    assert '"second"' in SharedFolder(tmp_path / "reader", reader_of("s3", place.arguments)).tofu("plan").out

    (writer.path / "terragrunt.hcl").write_text(
        f'remote_state {{\nbackend = "s3"\nconfig = {json.dumps(place.arguments)}\n}}\n'
    )
    (unit := tmp_path / "second").mkdir()
    (unit / "terragrunt.hcl").write_text(
        'dependency "first" { config_path = "../first" }\ninputs = dependency.first.outputs\n'
    )
    keys = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "made-up")
    # With a program that always fails, the outputs can come only from the bucket.
    variables = {"TG_TF_PATH": "false", "AWS_ENDPOINT_URL": place.arguments["endpoints"]["s3"], **keys}
    command = [install(TERRAGRUNT) / "bin" / "terragrunt", "render", "--json", "--dependency-fetch-output-from-state"]
    inputs = run(command, folder=unit, env=environment(variables)).json()["inputs"]
    assert (inputs["word"], inputs["secret"], inputs["typed"]["set"]) == ("second", "second!", ["a", "second"])


def test_stacks_that_differ_only_in_their_workspace_prefix_have_two_states(new_place, tmp_path):
    place = new_place("s3")

    def stack(name):
        text = place.but(workspace_key_prefix=name).block + f'resource "terraform_data" "{name}" {{}}\n'
        return SharedFolder(tmp_path / name, text)

    stacks = {name: stack(name) for name in ("shop", "blog")}
    for folder in stacks.values():
        folder.ours("workspace", "new", "prod")
        assert "1 added, 0 changed, 0 destroyed" in folder.ours(*APPLY).out
    for name, folder in stacks.items():
        folder.tofu("init", env={"TF_WORKSPACE": "prod"})
        assert folder.tofu("state", "list", env={"TF_WORKSPACE": "prod"}).out == f"terraform_data.{name}\n"
