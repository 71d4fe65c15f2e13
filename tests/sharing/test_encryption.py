"""Under OpenTofu's encryption block, each tool opens what the other sealed, and nothing is stored in plain text."""

import gzip
import shutil
from pathlib import Path

import pytest

from tests.support.commands import SharedFolder

APPLY = ("apply", "-auto-approve")
#: Each value has "plain" in it, and no file but the configuration may.
WORD = """
variable "word" { default = "plain-1" }
resource "terraform_data" "word" { input = var.word }
output "word" { value = terraform_data.word.output }
"""


def method(name):
    return f"""
key_provider "pbkdf2" "{name}" {{
  passphrase = "the {name} passphrase, which is long"
  iterations = 200000
}}
method "aes_gcm" "{name}" {{ keys = key_provider.pbkdf2.{name} }}
"""


def sealed(by, *, fallback=None, enforced=False, more=""):
    methods = method(by) + (method("old") if fallback == "aes_gcm.old" else 'method "unencrypted" "none" {}\n')
    lines = [f"method = method.aes_gcm.{by}", f"enforced = {str(enforced).lower()}"]
    if fallback:
        lines.append(f"fallback {{ method = method.{fallback} }}")
    state = "state {\n" + "\n".join(lines) + "\n}\n"
    return f"terraform {{\nencryption {{\n{methods}{state}{more}}}\n}}\n"


def in_plain_text(folder):
    def unpacked(content):
        start = content.find(b"\x1f\x8b\x08")
        return gzip.decompress(content[start:]) if start >= 0 else content

    stored = {name: content for name, content in folder.files().items() if not name.endswith((".tf", ".hcl"))}
    return [name for name, content in stored.items() if b"plain-" in unpacked(content)]


def test_each_tool_opens_what_the_other_sealed(tmp_path):
    folder = SharedFolder(tmp_path / "writer", sealed("old", enforced=True) + WORD)
    folder.tofu(*APPLY)
    folder.ours("plan", "-detailed-exitcode")
    folder.ours(*APPLY, "-var=word=plain-2")
    folder.tofu("plan", "-detailed-exitcode", "-var=word=plain-2")
    assert in_plain_text(folder) == []
    assert folder.ours("state", "pull").json()["outputs"] == folder.tofu("state", "pull").json()["outputs"]

    text = sealed("old", more="remote_state_data_sources {\ndefault { method = method.aes_gcm.old }\n}\n")
    text += 'data "terraform_remote_state" "a" {\nbackend = "local"\n'
    text += 'config = { path = "../writer/terraform.tfstate" }\n}\n'
    reader = SharedFolder(tmp_path / "reader", text + 'output "a" { value = data.terraform_remote_state.a.outputs }')
    for tool in (reader.tofu, reader.ours):
        assert "plain-2" in tool("plan").out


@pytest.mark.parametrize("changer", ["ours", "tofu"])
def test_either_tool_changes_the_passphrase_for_both(changer, tmp_path):
    folder = SharedFolder(tmp_path, sealed("old") + WORD)
    folder.tofu(*APPLY)
    folder.ours(*APPLY, "-var=word=plain-2")
    folder.write(sealed("new", fallback="aes_gcm.old") + WORD)
    getattr(folder, changer)(*APPLY, "-var=word=plain-2")
    folder.write(sealed("new") + WORD)
    folder.assert_settled("-var=word=plain-2")
    folder.ours(*APPLY, "-var=word=plain-3")

    folder.write(sealed("old") + WORD)
    before = folder.files()
    assert (folder.ours(*APPLY, check=False).code, folder.files()) == (1, before)


def test_we_seal_opentofus_plain_state_with_no_change_to_apply(tmp_path):
    folder = SharedFolder(tmp_path, WORD)
    folder.tofu(*APPLY)
    folder.write(sealed("new", fallback="unencrypted.none") + WORD)
    folder.ours(*APPLY)
    assert in_plain_text(folder) == []
    folder.write(sealed("new", enforced=True) + WORD)
    folder.assert_settled()


@pytest.mark.parametrize(
    "override",
    [
        None,
        'method "unencrypted" "off" {}\nstate {\nenforced = false\nmethod = method.unencrypted.off\n}',
        'method "unencrypted" "off" {}\nstate {\nenforced = false\nfallback { method = method.unencrypted.off }\n}',
    ],
    ids=["no override", "a plain method in the variable", "a plain fallback in the variable"],
)
def test_enforced_refuses_a_plain_state_as_opentofu_does(override, tmp_path):
    folder = SharedFolder(tmp_path, WORD)
    folder.tofu(*APPLY)
    folder.write(sealed("new", enforced=True) + WORD)
    before = folder.document()
    for tool in (folder.ours, folder.tofu):
        with_override = {"TF_ENCRYPTION": override}
        (tmp_path / ".terraform").mkdir(exist_ok=True)
        refused = tool(*APPLY, "-var=word=plain-2", env=with_override, check=False)
        assert (refused.code, "encrypt" in refused.err.lower(), folder.document()) == (1, True, before), refused


def test_enforced_refuses_a_plain_state_of_version_1(tmp_path):
    folder = SharedFolder(tmp_path, sealed("new", enforced=True) + WORD)
    (tmp_path / "state").mkdir()
    shutil.copy(Path(__file__).parents[1] / "legacy" / "version_1" / "default.json", tmp_path / "state")
    refused = folder.ours("state", "list", check=False)
    assert (refused.code, "encrypt" in refused.err.lower(), refused.out) == (1, True, ""), refused


def test_the_state_of_a_modules_test_is_sealed(tmp_path):
    """A provisioner copies every state that it finds while the test runs, and the failed clean-up leaves one."""
    spy = """
resource "terraform_data" "spy" {
  depends_on = [terraform_data.word]
  provisioner "local-exec" { command = "cp -r . $TMPDIR $SEEN" }
}
resource "terraform_data" "stuck" {
  input = terraform_data.word.output
  provisioner "local-exec" {
    when    = destroy
    command = "false"
  }
}
"""
    folder = SharedFolder(tmp_path / "module", sealed("new", enforced=True) + WORD + spy)
    (folder.path / "main.tftest.hcl").write_text('run "make" {}\n')
    (tmp_path / "temporary").mkdir()
    seen = SharedFolder(tmp_path / "seen", "")
    result = folder.ours("test", env={"TMPDIR": tmp_path / "temporary", "SEEN": seen.path}, check=False)
    assert "main.tftest.hcl" in seen.files(), result
    everything = SharedFolder(tmp_path, "")
    assert [name for name, content in everything.files().items() if b"encrypted_data" in content], result
    assert in_plain_text(everything) == []
