"""The syntax of a file that a flag names, beside OpenTofu, and what is kept of it."""

import json
import os
import threading

import pytest

from hclk8s.cli.main import run
from hclk8s.config.cli_settings import CliSettings
from tests.support.commands import Tofu

MAIN = 'variable "a" { default = "unset" }\noutput "a" { value = var.a }\n'
TEXTS = {"json": ' \r\n\t{"//": "note", "a": "${set}"}', "native": 'a = "set"', "empty": ""}


@pytest.fixture
def ours(tmp_path, capsys):
    def command(*words):
        code = run([f"-chdir={tmp_path}", *words])
        return code, "".join(capsys.readouterr())

    return command


@pytest.fixture
def piped():
    """`piped(text)` is a path such as a shell gives for `<(command)`."""
    ends = []

    def make(text):
        reading, writing = os.pipe()
        os.write(writing, text.encode())
        os.close(writing)
        ends.append(reading)
        return f"/dev/fd/{reading}"

    yield make
    for each in ends:
        os.close(each)


def call_a_module_by_variable(folder):
    (folder / "call.tf").write_text('module "m" { source = "./${var.a}" }')
    (folder / "set").mkdir()
    (folder / "set" / "main.tf").touch()


def planned(code, text):
    return code == 0 and next(line.split(" = ")[1] for line in text.splitlines() if line.startswith("  + a = "))


@pytest.mark.parametrize("name", ["vars", "vars.JSON", "vars.json", "vars.tfvars", "vars.TFVARS"])
def test_a_variables_file_has_the_syntax_that_opentofu_gives_it(name, tmp_path, ours):
    (tmp_path / "main.tf").write_text(MAIN)
    (tmp_path / ".terraform").mkdir()
    for text in TEXTS.values():
        (tmp_path / name).write_text(text)
        theirs = Tofu()(tmp_path, "plan", f"-var-file={name}", check=False)
        expected = planned(theirs.code, theirs.out)
        code, said = ours("plan", f"-var-file={name}")
        assert planned(code, said.replace("$${", "${")) == expected, text  # Our plan writes a string as HCL does.


@pytest.mark.parametrize("name", ["backend", "backend.JSON", "backend.json"])
@pytest.mark.parametrize("text", ['{"path": "a.tfstate"}', 'path = "a.tfstate"'])
def test_so_has_a_backends_file(name, text, tmp_path, ours):
    (tmp_path / "main.tf").write_text('terraform {\nbackend "local" {}\n}\n')
    (tmp_path / name).write_text(text)
    code, _ = ours("init", f"-backend-config={name}")
    assert code == Tofu()(tmp_path, "init", "-reconfigure", f"-backend-config={name}", check=False).code


@pytest.mark.parametrize("text", ['{"a": "set"}', '\ufeff{"a": "set"}', 'a = "set"'])
def test_a_pipe_serves_all_that_need_its_variables(text, tmp_path, ours, piped):
    (tmp_path / "main.tf").write_text(MAIN + 'terraform {\nbackend "local" { path = "${var.a}.tfstate" }\n}\n')
    call_a_module_by_variable(tmp_path)
    assert ours("apply", "-auto-approve", f"-var-file={piped(text)}")[0] == 0
    assert json.loads((tmp_path / "set.tfstate").read_text())["outputs"]["a"]["value"] == "set"


def test_a_named_pipe_is_read_once_too(tmp_path, ours):
    (tmp_path / "main.tf").write_text(MAIN)
    call_a_module_by_variable(tmp_path)
    os.mkfifo(tmp_path / "vars")
    threading.Thread(target=(tmp_path / "vars").write_text, args=('{"a": "set"}',), daemon=True).start()
    assert planned(*ours("plan", "-var-file=vars")) == '"set"'


def test_a_mistake_in_piped_json_quotes_no_value(tmp_path, ours, piped):
    (tmp_path / "main.tf").write_text(MAIN)
    code, text = ours("plan", "-var-file=" + piped('{"a": "hunter2",}'))
    assert (code, "hunter2" in text) == (1, False)


def test_the_cache_keeps_no_file_of_secrets(tmp_path, tmp_path_factory, ours, piped, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache := tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("TF_ENCRYPTION", 'key_provider "pbkdf2" "a" { passphrase = "hunter2-is-long-enough" }')
    monkeypatch.setenv("TF_CLI_CONFIG_FILE", str(tmp_path / "rc"))
    (tmp_path / "rc").write_text('credentials "registry.test" { token = "hunter2" }')
    (tmp_path / "backend.hcl").write_text('path = "hunter2.tfstate"')
    (tmp_path / "main.tf").write_text('variable "a" {}\nterraform {\nbackend "local" {}\n}\n')
    assert ours("init", "-backend-config=backend.hcl")[0] == 0
    assert ours("plan", "-var-file=" + piped('a = "hunter2"'))[0] == 0
    (tmp_path / "secret.tf").write_text('variable "b" { sensitive = true }')
    (tmp_path / "terraform.tfvars").write_text('a = 1\nb = "hunter2"')
    assert ours("plan")[0] == 0
    assert CliSettings(os.environ).token("registry.test") == "hunter2"
    kept = b"".join(each.read_bytes() for each in cache.rglob("*") if each.is_file())
    assert (b"secret.tf" in kept, b"hunter2" in kept) == (True, False)
