"""Planning and applying from the command line."""

import json
import signal
import threading

import pytest
import yaml

from hclk8s.sandbox.images import Failure
from tests.support.clusters import unique_name
from tests.support.proxy import Before, Hang

CONFIGURATION = """\
variable "namespace" {}

variable "colour" {
  default = "red"
}

resource "kubernetes_config_map_v1" "a" {
  metadata {
    name      = "a"
    namespace = var.namespace
  }
  data = { colour = var.colour }
}

resource "kubernetes_secret_v1" "b" {
  metadata {
    name      = "b"
    namespace = kubernetes_config_map_v1.a.metadata[0].namespace
  }
  data = { password = "hunter2" }
}

output "uid" {
  value = kubernetes_config_map_v1.a.metadata[0].uid
}
"""


@pytest.fixture
def folder(tmp_path, namespace):
    (tmp_path / "main.tf").write_text(CONFIGURATION)
    (tmp_path / "terraform.tfvars").write_text(f'namespace = "{namespace}"\n')
    return tmp_path


@pytest.fixture
def config_map(kubectl, namespace):
    return lambda: kubectl.get("configmap", "a", "-n", namespace)


def test_the_usual_pipeline(cli, folder, config_map):
    for step in ("init -input=false", "fmt -check", "validate"):
        cli(folder, *step.split()).checked()
    assert cli(folder, "plan", "-out=p", "-detailed-exitcode").code == 2
    shown = cli(folder, "show", "-json", "p")
    assert [each["change"]["actions"] for each in shown.json()["resource_changes"]] == [["create"], ["create"]]
    assert "2 to add" in cli(folder, "show", "p").checked().out
    assert config_map() is None

    (folder / "main.tf").write_text("the plan holds the configuration")
    applied = cli(folder, "apply", "-input=false", "p").checked()
    assert "2 added" in applied.out
    assert "hunter2" not in shown.out + applied.out
    assert "stale" in cli(folder, "apply", "p").err

    (folder / "main.tf").write_text(CONFIGURATION)
    assert cli(folder, "output", "-raw", "uid").out == config_map()["metadata"]["uid"]
    assert cli(folder, "plan", "-detailed-exitcode").code == 0
    assert "2 destroyed" in cli(folder, "destroy", "-auto-approve").checked().out
    assert config_map() is None


def test_only_yes_approves(cli, folder, config_map):
    refusals = [
        cli(folder, "apply", stdin="y\n"),
        cli(folder, "apply"),
        cli(folder, "apply", "-input=0", stdin="yes\n"),
    ]
    assert [each.code for each in refusals] == [1, 1, 1]
    assert "Apply cancelled" in refusals[0].out
    assert all("-auto-approve" in each.err for each in refusals[1:])
    assert config_map() is None
    cli(folder, "apply", stdin="yes\r\n").checked()
    assert "Enter a value" not in cli(folder, "apply").checked().out
    assert cli(folder, "destroy", stdin="no\n").code == 1
    assert config_map()


def test_a_missing_variable_is_asked_for_unless_input_is_off(offline_cli, tmp_path):
    (tmp_path / "main.tf").write_text('variable "a" { description = "Some text" }\noutput "a" { value = var.a }\n')
    for refused in (offline_cli(tmp_path, "plan"), offline_cli(tmp_path, "plan", env={"TF_INPUT": 0}, stdin="x\n")):
        assert (refused.code, "No value for required variable" in refused.err) == (1, True)
    assert "Some text" in offline_cli(tmp_path, "apply", stdin="typed\nyes\n").checked().err
    assert offline_cli(tmp_path, "output", "a").out == '"typed"\n'


def read_until(stream, text):
    seen = ""
    while text not in seen:
        character = stream.read(1)
        assert character, f"ended without {text!r}: {seen}"
        seen += character


def test_the_lock_is_held_while_the_question_is_open(cli, folder, config_map):
    with cli.start(folder, "apply") as asking:
        read_until(asking.stdout, "Enter a value")
        second = cli(folder, "apply", "-auto-approve")
        assert (second.code, "lock" in second.err) == (1, True)
        cli(folder, "plan").checked()
        with cli.start(folder, "apply", "-auto-approve", "-lock-timeout=5m") as waiting:
            read_until(waiting.stderr, "lock")
            waiting.send_signal(signal.SIGTERM)
            assert waiting.wait(30) == 1
        asking.send_signal(signal.SIGINT)
        assert asking.wait(30) == 1
        assert "Interrupted" in asking.stderr.read()
    assert config_map() is None


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_lets_the_request_in_flight_finish(number, cli, folder, proxy):
    arrived, released = threading.Event(), threading.Event()
    proxy.inject(Before(lambda _: (arrived.set(), released.wait(60))), when=lambda request: request.is_write)
    with cli.start(folder, "apply", "-auto-approve", env={"KUBECONFIG": proxy.kubeconfig}) as process:
        assert arrived.wait(60)
        process.send_signal(number)
        read_until(process.stderr, "Stopping")
        released.set()
        assert process.wait(60) == 1
    assert len(proxy.writes) == 1
    assert cli(folder, "state", "list").out == "kubernetes_config_map_v1.a\n"


def test_a_second_signal_stops_at_once(cli, folder, proxy, config_map):
    arrived = threading.Event()
    for fault in (Before(lambda _: arrived.set()), Hang()):
        proxy.inject(fault, when=lambda request: request.is_write)
    with cli.start(folder, "apply", "-auto-approve", env={"KUBECONFIG": proxy.kubeconfig}) as process:
        assert arrived.wait(60)
        process.send_signal(signal.SIGINT)
        read_until(process.stderr, "Stopping")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 1
        assert "Stopped at once" in process.stderr.read()
    cli(folder, "apply", "-auto-approve").checked()
    assert config_map()


def test_flags_shape_the_plan(cli, folder, kubectl, namespace, config_map):
    def summary(*flags):
        return cli(folder, "plan", *flags).checked().out

    assert "1 to add" in summary("-target=kubernetes_config_map_v1.a")
    assert "1 to add" in summary("-exclude", "kubernetes_secret_v1.b")
    cli(folder, "apply", "-auto-approve").checked()
    assert "1 to add, 0 to change, 1 to destroy" in summary("-replace=kubernetes_secret_v1.b")
    assert "2 to destroy" in summary("-destroy")
    kubectl("patch", "configmap", "a", "-n", namespace, "-p", '{"data":{"colour":"blue"}}')
    assert "No changes" in summary("-refresh=false")
    assert "```" in summary("--format=markdown")
    cli(folder, "refresh").checked()
    assert config_map()["data"] == {"colour": "blue"}


def test_json_is_all_that_standard_output_holds(cli, folder):
    def types(result):
        return [json.loads(line)["type"] for line in result.out.splitlines()]

    unapproved = cli(folder, "apply", "-json", stdin="yes\n")
    assert (unapproved.code, types(unapproved)) == (1, ["version", "diagnostic"])
    assert types(cli(folder, "plan", "-json", "-out=p").checked()).count("planned_change") == 2
    assert types(cli(folder, "apply", "-json", "p").checked()).count("apply_complete") == 2
    assert types(cli(folder, "plan", "-json", "-var=nope=1")) == ["version", "diagnostic"]


def test_verbose_logs_requests_and_no_secret(cli, folder, kubeconfig):
    log = cli(folder, "apply", "-auto-approve", "-v").checked().err
    token = yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]["token"]
    assert "/secrets" in log
    assert [secret for secret in (token, "hunter2", "aHVudGVyMg") if secret in log] == []


def test_kubeconfig_and_context_replace_the_provider_block(offline_cli, folder, kubeconfig):
    name = "arn:aws:eks:eu-west-1:1:cluster/a=b"
    document = yaml.safe_load(kubeconfig.read_text())
    document["contexts"].append(document["contexts"][0] | {"name": name})
    (folder / "config").write_text(yaml.safe_dump(document))
    (folder / "provider.tf").write_text('provider "kubernetes" {\n  config_path = file("missing")\n}\n')
    assert name in offline_cli(folder, "--kubeconfig", "config", "plan", "--context", name).checked().err
    assert "Unknown provider alias" in offline_cli(folder, "plan", "--kubeconfig=config", "--context=eu=x").err


def test_a_rehearsal_touches_nothing_real(offline_cli, folder, sandbox, config_map, tmp_path_factory):
    def rehearse(place, *arguments):
        return offline_cli(place, "--sandbox", *arguments, env={"HCLK8S_SANDBOX": sandbox.folder})

    (folder / "real.tf").write_text(
        'terraform {\n  backend "s3" {}\n}\nprovider "kubernetes" {\n  host = file("no")\n}'
    )
    rehearse(folder, "apply", "-auto-approve", "-state=real.json", "--context=production").checked()
    assert config_map()
    assert {path.name for path in folder.iterdir()} == {"main.tf", "real.tf", "terraform.tfvars"}
    assert len(rehearse(folder, "state", "list").out.split()) == 2
    assert rehearse(tmp_path_factory.mktemp("other"), "state", "list").checked().out == ""
    assert "TF_WORKSPACE" in rehearse(folder, "workspace", "new", "x").err


@pytest.mark.parametrize(("planning", "applying"), [(["--sandbox"], []), ([], ["--sandbox"])])
def test_a_saved_plan_stays_on_its_side_of_a_rehearsal(planning, applying, cli, folder, sandbox, config_map):
    env = {"HCLK8S_SANDBOX": sandbox.folder}
    cli(folder, "plan", "-out=p", *planning, env=env).checked()
    refused = cli(folder, "apply", "-accept-cluster", "p", *applying, env=env)
    assert (refused.code, "--sandbox" in refused.err) == (1, True)
    assert config_map() is None


def test_another_cluster_needs_accept_cluster(cli, tmp_path, second_sandbox):
    folder = tmp_path
    (folder / "main.tf").write_text(
        'resource "kubernetes_config_map_v1" "a" {\n  metadata { generate_name = "moved-" }\n}\n'
    )
    cli(folder, "apply", "-auto-approve").checked()
    elsewhere = f"--kubeconfig={second_sandbox.kubeconfig}"
    assert "-accept-cluster" in cli(folder, "plan", elsewhere).err
    assert "1 to add" in cli(folder, "plan", elsewhere, "-accept-cluster").checked().out


def test_wait_false_leaves_a_rollout_pending(cli, tmp_path, sandbox, namespace):
    image = unique_name("image")
    sandbox.fail_image(image, Failure.UNPULLABLE)
    (tmp_path / "main.tf").write_text(f"""
        module "web" {{
          source    = "hclk8s/deployment"
          name      = "web"
          namespace = "{namespace}"
          image     = "{image}"
        }}""")
    assert "Still rolling out" in cli(tmp_path, "apply", "-auto-approve", "-wait=false").checked().out
    assert cli(tmp_path, "plan", "-detailed-exitcode").code == 2


def test_a_plan_imports_only_what_its_changes_need(cli, folder):
    def imported(*arguments):
        log = cli(folder, "plan", *arguments, env={"PYTHONPROFILEIMPORTTIME": 1}).checked().err
        modules = ("deepdiff", "pydantic_core", "hclk8s.cli.views.plan", "hclk8s.providers.kubernetes.diff.comparison")
        return [name for name in modules if f" {name}\n" in log]

    cli(folder, "apply", "-auto-approve").checked()
    assert imported() == []
    assert imported("-var=colour=blue") == [
        "deepdiff",
        "pydantic_core",
        "hclk8s.cli.views.plan",
        "hclk8s.providers.kubernetes.diff.comparison",
    ]
