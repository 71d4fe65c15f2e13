"""`state`, `output`, `show`, `workspace` and `init`."""

import json
import shutil
import subprocess

import pytest

from hclk8s.cli import main

ROOT = """\
resource "terraform_data" "one" { input = "x" }
resource "terraform_data" "many" {
  count = 2
  input = terraform_data.one.output
}
module "m" {
  source   = "./m"
  for_each = toset(["a", "b"])
}
output "list" { value = [1, "two"] }
output "number" { value = 1.5 }
output "text" { value = "a\\tb\\n" }
output "hidden" {
  value     = "hunter2"
  sensitive = true
}
"""
ONE, MANY, IN_A, IN_B = (
    "terraform_data.one",
    "terraform_data.many",
    'module.m["a"].terraform_data.x',
    'module.m["b"].terraform_data.x',
)
EVERYTHING = [f"{MANY}[0]", f"{MANY}[1]", ONE, IN_A, IN_B]


@pytest.fixture(scope="module")
def applied(offline_cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("applied")
    (folder / "m").mkdir()
    (folder / "m" / "main.tf").write_text('resource "terraform_data" "x" {}\n')
    (folder / "main.tf").write_text(ROOT)
    offline_cli(folder, "apply", "-auto-approve").checked()
    return folder


@pytest.fixture
def run(applied, tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in a copy of the applied folder, and gives all that it printed."""
    shutil.copytree(applied, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        exited, printed = main.run(arguments), capsys.readouterr()
        assert exited == code, printed
        return printed.out + printed.err

    return run


def test_state_list_and_show(run):
    assert run("state", "list").split() == EVERYTHING
    assert run("state", "list", 'module.m["b"]', f"{MANY}[1]").split() == [f"{MANY}[1]", IN_B]
    assert f'Did you mean "{ONE}"' in run("state", "list", "terraform_data.ome", code=1)
    assert f"{MANY}[0]" in run("state", "show", MANY, code=1)
    identifier = run("state", "show", ONE).split('"')[5]
    assert run("state", "list", f"-id={identifier}").split() == [ONE]


@pytest.mark.parametrize(
    ("source", "destination", "arrived"),
    [
        (ONE, f'{ONE}["k"]', [f'{ONE}["k"]']),
        (MANY, f"module.n.{MANY}", [f"module.n.{MANY}[0]", f"module.n.{MANY}[1]"]),
        (f"{MANY}[1]", "terraform_data.two", ["terraform_data.two"]),
        ("module.m", "module.n", [IN_A.replace(".m[", ".n["), IN_B.replace(".m[", ".n[")]),
        ('module.m["a"]', "module.n", ["module.n.terraform_data.x"]),
    ],
)
def test_state_mv(source, destination, arrived, run):
    assert "Would move" in run("state", "mv", "-dry-run", source, destination)
    assert run("state", "list").split() == EVERYTHING
    run("state", "mv", source, destination)
    listed = run("state", "list").split()
    assert ([each for each in listed if each not in EVERYTHING], len(listed)) == (arrived, len(EVERYTHING))


@pytest.mark.parametrize(
    ("source", "destination", "reason"),
    [
        (ONE, f"{MANY}[0]", "already has"),
        (ONE, ONE, "already has"),
        (MANY, "terraform_data.two[0]", "several instances"),
        (ONE, "null_resource.one", "different types"),
        (ONE, "module.n", "only to a"),
        ("terraform_data.none", "terraform_data.two", "nothing at"),
    ],
)
def test_state_mv_loses_nothing(source, destination, reason, run):
    before = run("state", "pull")
    assert reason in run("state", "mv", source, destination, code=1)
    assert run("state", "pull") == before


def test_dependencies_follow_a_move(run):
    run("state", "mv", ONE, "terraform_data.two")
    pulled = run("state", "pull")
    assert pulled.count("terraform_data.two") >= 2
    assert ONE not in pulled


def test_state_rm_pull_and_push(run, tmp_path):
    (tmp_path / "backup").write_text(run("state", "pull"))
    run("state", "rm", "-dry-run", ONE)
    run("state", "rm", ONE, "terraform_data.none", code=1)
    assert "removed 4" in run("state", "rm", MANY, "module.m")
    assert run("state", "list").split() == [ONE]
    assert "-force" in run("state", "push", "backup", code=1)
    run("state", "push", "-force", "backup")
    assert run("state", "list").split() == EVERYTHING


def test_output(run):
    assert "hidden = <sensitive>" in run("output")
    assert "hunter2" not in run("output") + run("show") + run("show", "-json")
    assert run("output", "hidden") == '"hunter2"\n'
    assert json.loads(run("output", "-json"))["hidden"] == {"sensitive": True, "type": "string", "value": "hunter2"}
    assert run("output", "-json", "list") == '[1,"two"]\n'
    assert [run("output", "-raw", name) for name in ("text", "number")] == ["a\tb\n", "1.5"]
    assert "-json" in run("output", "-raw", "list", code=1)
    assert 'Did you mean "list"' in run("output", "lists", code=1)


def test_workspaces(run, monkeypatch):
    run("workspace", "new", "staging")
    assert run("workspace", "list") == "  default\n* staging\n"
    assert run("state", "list") == ""
    assert "No outputs found" in run("output")
    run("apply", "-auto-approve")
    run("workspace", "select", "default")
    assert "not empty" in run("workspace", "delete", "staging", code=1)
    run("workspace", "delete", "-force", "staging")
    run("workspace", "select", "staging", code=1)
    monkeypatch.setenv("TF_WORKSPACE", "other")
    assert run("workspace", "show") == "other\n"


def test_state_show_needs_no_cluster_and_hides_secrets(cli, offline_cli, kubectl, namespace, tmp_path):
    (tmp_path / "main.tf").write_text(f"""
        resource "kubernetes_secret" "a" {{
          metadata {{
            name      = "a"
            namespace = "{namespace}"
            labels    = {{ plain = "seen", other = sensitive("hunter2") }}
          }}
          data = {{ password = "hunter2" }}
        }}""")
    cli(tmp_path, "apply", "-auto-approve").checked()
    uid = kubectl.get("secret", "a", "-n", namespace)["metadata"]["uid"]
    shown = offline_cli(tmp_path, "state", "show", "kubernetes_secret.a").checked().out
    assert [text for text in (uid, '"seen"', "password = (sensitive value)") if text not in shown] == []
    (resource,) = offline_cli(tmp_path, "show", "-json").json()["values"]["root_module"]["resources"]
    assert resource["values"]["metadata"][0]["uid"] == uid
    assert resource["sensitive_values"]["data"]
    assert "hunter2" not in shown + json.dumps(resource)

    offline_cli(tmp_path, "state", "mv", "kubernetes_secret.a", "kubernetes_secret_v1.a").checked()
    (tmp_path / "main.tf").write_text((tmp_path / "main.tf").read_text().replace("_secret", "_secret_v1"))
    assert cli(tmp_path, "plan", "-detailed-exitcode").code == 0


def test_init_moves_the_state_into_a_cluster(cli, applied, tmp_path, namespace):
    shutil.copytree(applied, tmp_path, dirs_exist_ok=True)
    (tmp_path / "backend.tf").write_text('terraform {\n  backend "kubernetes" {}\n}\n')
    settings = "-backend-config=secret_suffix=a", "-backend-config", f"namespace={namespace}"
    cli(tmp_path, "init", "-backend=false", "-upgrade", "-lockfile=readonly", "-plugin-dir=x").checked()
    assert "-migrate-state" in cli(tmp_path, "init", *settings).err
    assert "Copied" in cli(tmp_path, "init", "-migrate-state", *settings).checked().out
    assert not (tmp_path / "state" / "default.json").exists()
    assert cli(tmp_path, "state", "list").out.split() == EVERYTHING
    assert "cancelled" in cli(tmp_path, "force-unlock", "x", stdin="no\n").out
    assert "lock" in cli(tmp_path, "force-unlock", "-force", "x").err


def test_init_and_get_download_a_module(run, tmp_path):
    def publish(value):
        (tmp_path / "origin" / "main.tf").write_text(f'output "a" {{ value = {value} }}\n')
        for step in ("init", "add .", "-c user.name=a -c user.email=a@example.test commit -m a"):
            subprocess.run(["git", *step.split()], cwd=tmp_path / "origin", check=True, capture_output=True)

    (tmp_path / "origin").mkdir()
    publish(41)
    source = f"git::{(tmp_path / 'origin').as_uri()}"
    (tmp_path / "more.tf").write_text(f'module "g" {{ source = "{source}" }}\noutput "g" {{ value = module.g.a }}\n')
    assert "init" in run("init", "-get=false", code=1)
    assert "Downloading" in run("init")
    publish(42)
    assert run("get") == ""
    assert "g = 41" in run("plan")
    run("get", "-update")
    assert "g = 42" in run("plan")
