"""One document for both tools: its lock, its saved plans, and what must never be lost from it or written over it."""

import getpass
import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.backends import Place
from tests.support.clusters import eventually
from tests.support.commands import Cli, SharedFolder, Tofu, environment
from tests.support.plugins import SMALL, toolset
from tests.support.servers import free_ports
from tests.support.stand_ins import GitLab, handler_of
from tests.support.web import serving

APPLY = ("apply", "-auto-approve")
NULL = toolset("null", null="3.2.4")
LOCAL = 'terraform {\nbackend "local" {}\n}\n'
WORD = """
variable "word" { default = "a" }
resource "terraform_data" "word" { input = var.word }
resource "terraform_data" "bystander" { input = "stays" }
output "word" { value = terraform_data.word.output }
"""
PASSWORD = """
variable "file" { default = "first.txt" }
resource "random_password" "db" { length = 20 }
resource "local_sensitive_file" "db" {
  filename = var.file
  content  = random_password.db.result
}
"""
SHAPES = """
variable "edition" { default = 1 }
variable "unset" {
  type    = string
  default = null
}
variable "options" {
  type    = object({ a = optional(string), b = optional(list(number)), c = optional(map(bool), {}) })
  default = {}
}
variable "secret" {
  default   = { word = "made-up", list = [1] }
  sensitive = true
}
locals {
  shapes = {
    unset    = [var.unset, null]
    optional = var.options
    empty    = [[], {}, tolist([]), toset([]), tomap({}), slice(tolist(["a"]), 0, 0), { for k in [] : k => k }]
    numbers  = [0.1, 1e30, -7, 1 / 3, 12345678901234567890]
    text     = ["", "é\\u2028<&>", "$${a}"]
    sets     = toset([{ a = "y" }, { a = "x" }])
    partly   = { plain = 1, hidden = var.secret.word, deep = [var.secret.list] }
    wholly   = var.secret
  }
}
resource "terraform_data" "shape" {
  for_each         = toset(keys(local.shapes))
  input            = [var.edition, local.shapes[each.key]]
  triggers_replace = local.shapes[each.key]
}
resource "null_resource" "triggered" { triggers = { edition = var.edition, unset = var.unset, word = var.secret.word } }
resource "random_id" "early" {
  count       = 2
  byte_length = 4
  keepers     = { edition = var.edition }
  lifecycle {
    create_before_destroy = true
    postcondition {
      condition     = self.hex != ""
      error_message = "Empty."
    }
  }
}
provider "local" {
  alias    = "each"
  for_each = toset(["a", "b \\"c\\""])
}
resource "local_file" "each" {
  for_each = { first = "a", "second.\\"x\\"" = "b \\"c\\"" }
  provider = local.each[each.value]
  filename = "${md5(each.key)}.txt"
  content  = "${var.edition} ${var.secret.word}"
}
data "local_file" "read" { filename = local_file.each["first"].filename }
check "read" {
  assert {
    condition     = data.local_file.read.content != ""
    error_message = "Empty."
  }
}
output "shapes" {
  value     = { for name, each in terraform_data.shape : name => each.output }
  sensitive = true
}
output "options" { value = var.options }
"""


def http_block(url):
    locking = {"lock_method": "POST", "unlock_method": "DELETE"}
    locking |= dict.fromkeys(("lock_address", "unlock_address"), f"{url}/lock")
    return Place("http", {"address": url, "username": "ci", "password": "made-up", "retry_max": 0, **locking}, {}).block


@pytest.fixture(scope="module")
def their_state(tmp_path_factory):
    """The text of a state that OpenTofu wrote for WORD."""
    folder = SharedFolder(tmp_path_factory.mktemp("theirs"), WORD)
    folder.tofu(*APPLY)
    return (folder.path / "terraform.tfstate").read_text()


@contextmanager
def asking_for_approval(command, folder):
    """An apply that holds the lock until the block ends, and is then approved."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*command, "apply", "-var=word=b"], cwd=folder.path, env=environment(), **pipes) as run:
        info = folder.path / ".terraform.tfstate.lock.info"
        yield json.loads(eventually(lambda: info.exists() and info.read_text()))
        said = run.communicate(b"yes\n")
        assert run.returncode == 0, said


@pytest.mark.parametrize(("holder", "other"), [("ours", "tofu"), ("tofu", "ours")])
def test_a_destroy_during_the_other_tools_apply_meets_its_lock(holder, other, their_state, tmp_path):
    folder = SharedFolder(tmp_path, WORD)
    (tmp_path / "terraform.tfstate").write_text(their_state)
    with asking_for_approval(Cli.command if holder == "ours" else [Tofu().program], folder) as lock:
        refused = getattr(folder, other)("destroy", "-auto-approve", check=False)
    assert (refused.code, lock["ID"] in refused.err, f"{getpass.getuser()}@" in refused.err) == (1, True, True), refused
    folder.assert_settled("-var=word=b")


@pytest.mark.parametrize(("planner", "other"), [("ours", "tofu"), ("tofu", "ours")])
def test_a_saved_plan_is_stale_once_the_other_tool_has_replaced_its_password(planner, other, tmp_path):
    folder = SharedFolder(tmp_path, PASSWORD, SMALL)
    planner, other = getattr(folder, planner), getattr(folder, other)
    folder.tofu(*APPLY)
    planner("plan", "-var=file=second.txt", "-out=saved")
    other(*APPLY, "-replace=random_password.db")
    state = folder.document()
    refused = planner("apply", "saved", check=False)
    assert (refused.code, "stale" in refused.err.lower()) == (1, True), refused
    assert ((tmp_path / "second.txt").exists(), folder.document()) == (False, state)


@pytest.mark.parametrize(("first", "second"), [("ours", "tofu"), ("tofu", "ours")])
def test_values_of_all_shapes_are_stored_as_the_other_tool_expects(first, second, tmp_path):
    folder = SharedFolder(tmp_path, LOCAL + SHAPES, SMALL, NULL)
    folder.tofu("init")
    for edition, tool in enumerate((first, second)):
        getattr(folder, tool)(*APPLY, f"-var=edition={edition}")
        folder.assert_settled(f"-var=edition={edition}")


def test_opentofus_file_takes_over_from_the_state_that_it_descends_from(tmp_path):
    folder = SharedFolder(tmp_path, WORD)
    folder.ours(*APPLY)
    (tmp_path / "terraform.tfstate").write_text(folder.ours("state", "pull").out)
    folder.tofu("plan", "-detailed-exitcode")
    folder.tofu(*APPLY, "-var=word=b")
    folder.ours("plan", "-detailed-exitcode", "-var=word=b")
    folder.ours(*APPLY, "-var=word=c")
    folder.assert_settled("-var=word=c")


def test_takeover_has_nothing_to_merge(their_state, tmp_path):
    folder = SharedFolder(tmp_path, WORD)
    (tmp_path / "terraform.tfstate").write_text(their_state)
    assert "nothing" in folder.ours("takeover").out.lower()
    assert (tmp_path / "terraform.tfstate").read_text() == their_state


def test_what_we_do_not_understand_in_a_document_is_kept(their_state, tmp_path):
    folder, document = SharedFolder(tmp_path, WORD), json.loads(their_state)
    document["later_feature"] = {"numbers": [1, 12345678901234567890123], "text": "é\u2028<>"}
    document["outputs"]["word"]["later_in_output"] = "kept"
    for resource in document["resources"]:
        resource["later_in_resource"] = ["kept"]
        resource["instances"][0]["later_in_instance"] = {"kept": None}
    (tmp_path / "terraform.tfstate").write_text(json.dumps(document))
    folder.ours(*APPLY, "-var=word=b")

    written = folder.document()
    (bystander, word), (old_bystander, _) = written["resources"], document["resources"]
    assert (written["later_feature"], written["lineage"]) == (document["later_feature"], document["lineage"])
    assert written["serial"] > document["serial"]
    assert bystander == old_bystander
    assert (word["later_in_resource"], word["instances"][0]["later_in_instance"]) == (["kept"], {"kept": None})
    assert written["outputs"]["word"] == document["outputs"]["word"] | {"value": "b"}
    folder.assert_settled("-var=word=b")


def _with(**keys):
    return lambda text: json.dumps(json.loads(text) | keys)


def _with_first_instance(**keys):
    def change(text):
        document = json.loads(text)
        document["resources"][0]["instances"][0] |= keys
        return json.dumps(document)

    return change


UNUSABLE = {
    "cut short": lambda text: text[: len(text) // 2],
    "in a merge conflict": lambda text: f"<<<<<<< HEAD\n{text}=======\n{text}>>>>>>> other\n",
    "a list": lambda _text: "[]",
    "another program's": lambda _text: '{"name": "shop", "dependencies": {}}',
    "of a later version": _with(version=5),
    "with resources that are no list": _with(resources={"terraform_data": 1}),
    "with a serial that is no number": _with(serial="three"),
    "with an unknown status": _with_first_instance(status="pending"),
    "with attributes that are no object": _with_first_instance(attributes="x"),
    "with a later schema": _with_first_instance(schema_version=7),
}


@pytest.mark.parametrize("spoil", UNUSABLE.values(), ids=UNUSABLE)
def test_a_state_that_opentofu_refuses_stops_us_too_and_stays(spoil, their_state, tmp_path):
    folder = SharedFolder(tmp_path, WORD)
    (tmp_path / "terraform.tfstate").write_text(text := spoil(their_state))
    refused = folder.ours(*APPLY, "-var=word=b", check=False)
    assert (refused.code, "state" in refused.err, "Traceback" in refused.err) == (1, True, False), refused
    assert "HCLK8S_TRACEBACK" not in refused.err
    assert {name for name in folder.files() if not name.startswith(".hclk8s/")} == {"main.tf", "terraform.tfstate"}
    assert (tmp_path / "terraform.tfstate").read_text() == text
    (tmp_path / ".terraform").mkdir(exist_ok=True)
    assert folder.tofu("plan", check=False).code == 1


def test_notes_of_a_later_release_stop_the_run(tmp_path):
    folder = SharedFolder(tmp_path, LOCAL + WORD)
    folder.ours(*APPLY)
    document = folder.document()
    document["hclk8s"]["version"] += 1
    (tmp_path / "terraform.tfstate").write_text(json.dumps(document))
    refused = folder.ours(*APPLY, "-var=word=b", check=False)
    assert (refused.code, "version" in refused.err, folder.document()) == (1, True, document), refused


def test_nothing_is_made_while_the_backend_is_down(tmp_path):
    (port,) = free_ports()
    folder = SharedFolder(tmp_path, http_block(f"http://127.0.0.1:{port}/state") + PASSWORD, SMALL)
    folder.ours("init", "-backend=false")
    before = folder.files()
    for command in (("plan",), APPLY):
        refused = folder.ours(*command, check=False)
        assert (refused.code, f"127.0.0.1:{port}" in refused.err, folder.files()) == (1, True, before), refused


def test_what_the_backend_refuses_is_kept_in_a_file_that_opentofu_can_push(tmp_path):
    server, outage = GitLab(), tmp_path / "first.txt"

    def answer(method, path, *rest):
        is_down = outage.exists() and not (tmp_path / "mended").exists()
        return (403, {}) if is_down and method == "POST" else server(method, path, *rest)

    with serving(handler_of(answer)) as url:
        folder = SharedFolder(tmp_path, http_block(f"{url}/state") + PASSWORD, SMALL)
        folder.ours("init")
        failed = folder.ours(*APPLY, check=False)
        assert (failed.code, "errored.tfstate" in failed.err) == (1, True), failed
        assert (tmp_path / "errored.tfstate").stat().st_mode & 0o077 == 0
        password = outage.read_text()
        (tmp_path / "mended").touch()
        stopped = folder.ours(*APPLY, check=False)
        assert (stopped.code, "errored.tfstate" in stopped.err) == (1, True), stopped

        folder.tofu("init")
        folder.tofu("state", "push", "errored.tfstate")
        (tmp_path / "errored.tfstate").unlink()
        folder.assert_settled()
        assert outage.read_text() == password


def test_two_folders_on_one_http_server_have_two_states(tmp_path):
    with serving(handler_of(GitLab(is_strict=False))) as url:
        variables = {"HCLK8S_HTTP_ADDRESS": f"{url}/common"}
        texts = {name: http_block(f"{url}/{name}") + f'resource "terraform_data" "{name}" {{}}\n' for name in "ab"}
        folders = {name: SharedFolder(tmp_path / name, text, env=variables) for name, text in texts.items()}
        for folder in folders.values():
            assert "1 added, 0 changed, 0 destroyed" in folder.ours(*APPLY).out
        for name, folder in folders.items():
            folder.tofu("init")
            assert folder.tofu("state", "list").out == f"terraform_data.{name}\n"
