"""`hclk8s test`, with OpenTofu as the judge wherever it accepts the file."""

import json
import shutil
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from hclk8s.config.loader import LIBRARY
from tests.support.clusters import eventually, unique_name
from tests.support.commands import Tofu
from tests.support.plugins import SMALL, plugin_flags

FIXTURE = Path(__file__).with_name("module")
EXAMPLE = Path(__file__).parents[2] / "examples" / "tested-module"
SLOW = """
resource "kubernetes_config_map_v1" "a" {
  metadata {
    name      = "left"
    namespace = var.namespace
  }
}
variable "namespace" {}
resource "terraform_data" "slow" {
  depends_on = [kubernetes_config_map_v1.a]
  provisioner "local-exec" { command = "touch started; exec sleep 20" }
}
"""


def verdicts(result):
    runs = (each["test_run"] for each in map(json.loads, result.out.splitlines()) if each["type"] == "test_run")
    return {f"{each['path']} {each['run']}": each["status"] for each in runs}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder


def passes(name, condition, more=""):
    return f'run "{name}" {{\n{more}\nassert {{\ncondition = {condition}\nerror_message = "No."\n}}\n}}\n'


def test_each_verdict_is_opentofus_and_the_one_in_the_runs_name(tmp_path, cli, kubeconfig, namespace, live):
    """The file with no mocks comes first, since OpenTofu 1.11 carries a mock over into later files."""
    ours, theirs = (shutil.copytree(FIXTURE, tmp_path / name) for name in ("ours", "theirs"))
    cli(ours, "init", *plugin_flags(SMALL)).checked()
    result = cli(ours, "test", "-json", f"-var=namespace={namespace}", "-junit-xml=results.xml")
    found = verdicts(result)
    assert found == {name: name.split()[1].partition("_")[0] for name in found}, result.out
    assert (result.code, live("configmap"), (ours / "state").exists(), (ours / ".hclk8s").exists()) == (
        1,
        None,
        False,
        False,
    )
    assert found == verdicts(
        Tofu(kubeconfig, SMALL)(theirs, "test", "-json", f"-var=namespace={namespace}", check=False)
    )
    cases = ElementTree.parse(ours / "results.xml").iter("testcase")
    tags = {"pass": [], "fail": ["failure"], "error": ["error"], "skip": ["skipped"]}
    assert [[each.tag for each in case if each.tag != "system-err"] for case in cases] == [
        tags[each] for each in found.values()
    ]


def test_terraforms_dialect_and_none_of_opentofus_quirks(tmp_path, offline_cli):
    module = """
    variable "word" { default = "default" }
    provider "kubernetes" { alias = "other" }
    resource "kubernetes_config_map_v1" "a" {
      provider = kubernetes.other
      metadata { name = var.word }
    }
    output "uid" { value = kubernetes_config_map_v1.a.metadata[0].uid }
    output "word" { value = var.word }
    """
    first = (
        'test { parallel = true }\nmock_provider "kubernetes" { source = "mocks" }\n'
        'variable "extra" { default = "x" }\n'
    )
    first += 'variables { word = "file" }\n'
    first += passes("pass_plan", 'output.uid == "from-source"', "command = plan")
    first += passes(
        "pass_sees_the_files_value",
        'output.word == "file-x"',
        'state_key = "k"\nvariables { word = "${var.word}-${var.extra}" }',
    )
    first += passes("pass_sees_every_run", 'run.pass_plan.word == "file" && run.pass_sees_the_files_value.word != ""')
    second = 'mock_provider "kubernetes" { override_during = apply }\n' + passes(
        "pass_flag_wins", 'var.word == "flag"', "command = plan"
    )
    second += passes("error_unknown", 'output.uid != ""', "command = plan")
    mocks = 'mock_resource "kubernetes_config_map_v1" {\ndefaults = { metadata = { uid = "from-source" } }\n}'
    files = {"main.tf": module, "tests/a.tftest.hcl": first, "tests/b.tftest.hcl": second, "mocks/k.tfmock.hcl": mocks}
    write(tmp_path, files | {"tests/terraform.tfvars": 'word = "tfvars"'})
    result = offline_cli(tmp_path, "test", "-json", "-verbose", "-var=word=flag")
    assert list(verdicts(result).values()) == ["pass"] * 4 + ["error"], result.out
    assert {"test_plan", "test_state"} <= {json.loads(line)["type"] for line in result.out.splitlines()}
    assert "will be created" in offline_cli(tmp_path, "test", "-verbose", "-filter=./tests/a.tftest.hcl").checked().out
    assert "Unknown test file" in offline_cli(tmp_path, "test", "-filter=tests/c.tftest.hcl").err


def test_a_false_assertion_shows_its_values_and_no_secret(tmp_path, offline_cli):
    module = 'variable "pin" {\ndefault = "hunter2"\nsensitive = true\n}\nlocals { size = 3 }'
    write(tmp_path, {"main.tf": module, "a.tftest.hcl": passes("a", 'local.size == 4 && var.pin != ""')})
    result = offline_cli(tmp_path, "test", "-junit-xml=a.xml")
    said = result.out + result.err + (tmp_path / "a.xml").read_text()
    assert (result.code, "local.size is 3" in result.err, "hunter2" in said) == (1, True, False)
    assert result.out.endswith("Failure! 0 passed, 1 failed.\n")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_test_cleans_up_and_a_killed_one_can_be(tmp_path, cli, namespace, live, how):
    write(
        tmp_path,
        {"main.tf": SLOW, "a.tftest.hcl": f'variables {{ namespace = "{namespace}" }}\nrun "a" {{}}\nrun "b" {{}}'},
    )
    with cli.start(tmp_path, "test") as running:
        eventually((tmp_path / "started").exists)
        running.send_signal(how)
        assert running.wait() != 0
        assert (live("configmap", "left") is None) == (how == signal.SIGINT)
    if how == signal.SIGKILL:
        assert (
            f"{namespace}/left"
            in cli(tmp_path, "test", "-test-directory=none", "-filter=a.tftest.hcl", env={"PATH": ""}).err
        )
        assert "Removed kubernetes_config_map_v1.a" in cli(tmp_path, "test", "-cleanup").checked().out
    assert (live("configmap", "left"), (tmp_path / ".hclk8s").exists()) == (None, False)


def test_a_failed_clean_up_fails_the_test_and_names_what_is_left(tmp_path, offline_cli):
    module = (
        'resource "terraform_data" "a" {\nprovisioner "local-exec" {\nwhen = destroy\ncommand = "test -e allowed"\n}\n}'
    )
    result = offline_cli(write(tmp_path, {"main.tf": module, "a.tftest.hcl": 'run "a" {}'}), "test")
    assert (result.code, "hclk8s test -cleanup" in result.err) == (1, True)
    assert "Removed terraform_data.a" in offline_cli(write(tmp_path, {"allowed": ""}), "test", "-cleanup").checked().out


@pytest.mark.parametrize("module", [EXAMPLE, *sorted(LIBRARY.glob("[!_]*"))], ids=lambda path: path.name)
def test_the_example_and_each_library_module_pass_their_own_tests(module, offline_cli, sandbox):
    # Another test may be applying the example under its default name. A test file's own name wins over this one.
    env = {"HCLK8S_SANDBOX": sandbox.folder, "TF_VAR_name": unique_name()}
    said = offline_cli(module, "--sandbox", "test", env=env).checked().out
    assert "Success!" in said
    assert " 0 passed" not in said
