"""Ways in which one tool, or a slip of the hand, could take the state out from under the other."""

import gzip
import json

import pytest

from tests.support.commands import SharedFolder
from tests.support.plugins import SMALL

BLOCK = 'terraform {\nbackend "local" {}\n}\n'
PASSWORD = 'resource "random_password" "a" { length = 12 }\n'
ENCRYPTION = """
key_provider "pbkdf2" "k" {
  passphrase = "sixteen characters or more"
  iterations = 200000
}
method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
method "unencrypted" "old" {}
state {
  method = method.aes_gcm.m
  FALLBACK
}
"""


@pytest.fixture
def applied(tmp_path):
    folder = SharedFolder(tmp_path, BLOCK + PASSWORD, SMALL)
    folder.tofu("init")
    folder.ours("apply", "-auto-approve")
    return folder


def password_in(document):
    return document["resources"][0]["instances"][0]["attributes"]["result"]


def test_an_emptied_file_stops_the_run_and_a_removed_one_leaves_the_history(applied):
    before = applied.document()
    (applied.path / "terraform.tfstate").write_text("")
    assert "The state has gone back" in applied.ours("apply", "-auto-approve", check=False).err
    (applied.path / "terraform.tfstate").unlink()
    applied.ours("apply", "-auto-approve")
    assert password_in(applied.document()) != password_in(before)
    assert password_in(applied.ours("state", "pull", f"-serial={before['serial']}").json()) == password_in(before)


def test_terraforms_init_does_not_leave_our_own_folder_behind(tmp_path):
    folder = SharedFolder(tmp_path, PASSWORD, SMALL)
    folder.tofu("init")
    folder.ours("apply", "-auto-approve")
    folder.write(BLOCK + PASSWORD)
    folder.tofu("init")
    assert "The backend has changed" in folder.ours("plan", check=False).err
    folder.ours("init", "-migrate-state")
    folder.assert_settled()


def test_the_last_init_of_either_tool_says_where_the_state_is(tmp_path):
    folder = SharedFolder(tmp_path, BLOCK + 'resource "terraform_data" "a" {}')
    folder.tofu("init", "-backend-config=path=dev.tfstate")
    folder.ours("apply", "-auto-approve")
    folder.ours("init", "-reconfigure", "-backend-config=path=prod.tfstate")
    assert "Backend initialization required" in folder.tofu("plan", check=False).err
    assert folder.ours("plan", "-detailed-exitcode", check=False).code == 2
    folder.tofu("init", "-backend-config=path=dev.tfstate")
    folder.assert_settled()


def test_what_terraforms_init_was_given_outlasts_a_migration(tmp_path):
    folder = SharedFolder(tmp_path, BLOCK + 'resource "terraform_data" "a" {}')
    folder.tofu("init", "-backend-config=path=dev.tfstate")
    folder.edit('"local" {}', '"local" { workspace_dir = "others" }')
    folder.ours("init", "-migrate-state")
    folder.ours("apply", "-auto-approve")
    assert len(folder.document("dev.tfstate")["resources"]) == 1


def test_the_history_is_sealed_after_opentofu_has_begun_to_encrypt(applied):
    password = password_in(applied.document())
    beginning = ENCRYPTION.replace("FALLBACK", "fallback { method = method.unencrypted.old }")
    applied.tofu("apply", "-auto-approve", env={"TF_ENCRYPTION": beginning})
    applied.ours("apply", "-auto-approve", env={"TF_ENCRYPTION": ENCRYPTION.replace("FALLBACK", "")})
    entries = [each.read_bytes().partition(b"\n")[2] for each in applied.path.glob(".terraform.tfstate.history/*")]
    assert len(entries) == 2
    assert [json.dumps(password).encode() in gzip.decompress(each) for each in entries] == [False, False]
