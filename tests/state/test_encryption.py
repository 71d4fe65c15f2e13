"""OpenTofu's encryption block."""

import base64
import gzip
import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.commands import Tofu
from tests.support.stand_ins import handler_of
from tests.support.web import serving

DATA = 'resource "terraform_data" "a" { input = "plain-word" }\noutput "word" { value = terraform_data.a.output }\n'
KEYS = """
key_provider "pbkdf2" "k" {
  passphrase = var.phrase
  iterations = 200000
}
method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
method "unencrypted" "old" {}
"""
STATE = "state { method = method.aes_gcm.m }"
PHRASE = {"TF_VAR_phrase": "sixteen characters or more"}
PROGRAM = json.dumps([sys.executable, "-IS", str(Path(__file__).with_name("external_program.py"))])[1:-1]
CHAINED = f"""
key_provider "external" "e" {{ command = [{PROGRAM}, "keys"] }}
key_provider "pbkdf2" "k" {{
  chain      = key_provider.external.e
  iterations = 200000
}}
method "aes_gcm" "m" {{ keys = key_provider.pbkdf2.k }}
{STATE}
"""
KMS_AND_EXTERNAL_METHOD = f"""
key_provider "aws_kms" "k" {{
  kms_key_id = "alias/state"
  key_spec   = "AES_256"
  region     = "us-east-1"
  access_key = "made-up"
  secret_key = "made-up"
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  encrypted_metadata_alias    = "kms"
}}
method "external" "m" {{
  keys            = key_provider.aws_kms.k
  encrypt_command = [{PROGRAM}, "xor"]
  decrypt_command = [{PROGRAM}, "xor"]
}}
state {{ method = method.external.m }}
"""


def key_service(method, path, query, headers, body):
    """A stand-in for KMS, whose ciphertext is the key reversed."""
    asked = json.loads(body)
    assert asked["KeyId"] == "alias/state"
    key = base64.b64decode(asked["CiphertextBlob"])[::-1] if "CiphertextBlob" in asked else os.urandom(32)
    return 200, {"Plaintext": base64.b64encode(key).decode(), "CiphertextBlob": base64.b64encode(key[::-1]).decode()}


def write(folder, encryption, rest=DATA):
    folder.mkdir(exist_ok=True)
    (folder / "main.tf").write_text(
        f'variable "phrase" {{ sensitive = true }}\nterraform {{\nencryption {{\n{encryption}\n}}\n}}\n{rest}'
    )
    return folder


def written(folder):
    """The content of every file but the configuration."""
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "main.tf"}
    return {
        path: gzip.decompress(each.partition(b"\n")[2]) if "history" in path.parent.name else each
        for path, each in files.items()
    }


def test_opentofus_sealed_state_is_read_and_all_of_ours_is_sealed(tmp_path, offline_cli):
    folder = write(tmp_path / "a", KEYS + STATE)
    Tofu()(folder, "apply", "-auto-approve", env=PHRASE)
    offline_cli(folder, "plan", "-detailed-exitcode", env=PHRASE).checked()
    for word in ("plain-word-2", "plain-word-3"):
        offline_cli(
            write(folder, KEYS + STATE, DATA.replace("plain-word", word)), "plan", "-out=saved", env=PHRASE
        ).checked()
        offline_cli(folder, "apply", f"-var=phrase={PHRASE['TF_VAR_phrase']}", "saved").checked()
    before = written(folder)
    assert [
        path for path, content in before.items() if b"plain-word" in content or content.startswith(b"\x1f\x8b")
    ] == []
    wrong = offline_cli(folder, "apply", "-auto-approve", env={"TF_VAR_phrase": "another, and just as long"})
    assert (wrong.code, "Decryption failed" in wrong.err, written(folder)) == (1, True, before)

    remote = 'data "terraform_remote_state" "a" {\nbackend = "local"\nconfig = { path = "../a/terraform.tfstate" }\n}\n'
    remote += 'output "word" { value = data.terraform_remote_state.a.outputs.word }'
    reader = write(
        tmp_path / "b", KEYS + "remote_state_data_sources {\ndefault { method = method.aes_gcm.m }\n}", remote
    )
    assert "plain-word-3" in offline_cli(reader, "plan", env=PHRASE).checked().out


@pytest.mark.parametrize("encryption", [CHAINED, KMS_AND_EXTERNAL_METHOD], ids=["chained", "kms"])
def test_each_tool_opens_what_the_other_sealed_with_keys_from_elsewhere(tmp_path, offline_cli, encryption):
    with serving(handler_of(key_service)) as url:
        environ = PHRASE | {"AWS_ENDPOINT_URL": url, "AWS_EC2_METADATA_DISABLED": "true"}
        Tofu()(write(tmp_path, encryption), "apply", "-auto-approve", env=environ)
        write(tmp_path, encryption, DATA.replace("plain-word", "plain-word-2"))
        assert "1 changed" in offline_cli(tmp_path, "apply", "-auto-approve", env=environ).checked().out
        assert "plain-word-2" in Tofu()(tmp_path, "output", env=environ).out
    assert [path for path, content in written(tmp_path).items() if b"plain-word" in content] == []


def test_a_fallback_seals_a_plain_state_with_its_backup_and_history(tmp_path, offline_cli):
    offline_cli(write(tmp_path, ""), "apply", "-auto-approve", env=PHRASE).checked()
    assert "not encrypted" in offline_cli(write(tmp_path, KEYS + STATE), "plan", env=PHRASE).err
    fallback = {"TF_ENCRYPTION": "state {\nfallback { method = method.unencrypted.old }\n}"}
    offline_cli(tmp_path, "apply", "-auto-approve", env=PHRASE | fallback).checked()
    assert [path for path, content in written(tmp_path).items() if b"plain-word" in content] == []
    assert [each["serial"] for each in offline_cli(tmp_path, "state", "history", "-json", env=PHRASE).json()] == [3, 2]
    assert offline_cli(tmp_path, "state", "pull", "-serial=2", env=PHRASE).json()["serial"] == 2


@pytest.mark.parametrize(
    ("encryption", "refusal"),
    [
        (
            'key_provider "openbao" "k" {}\nmethod "aes_gcm" "m" { keys = key_provider.openbao.k }\n' + STATE,
            '"openbao" is not supported',
        ),
        (KEYS.replace("passphrase = var.phrase", "chain = key_provider.pbkdf2.k") + STATE, "leads back"),
        (KEYS.replace("iterations = 200000", "key_length = 20") + STATE, "16, 24 or 32"),
        (CHAINED.replace(PROGRAM, '"sh", "-c", "echo hunter2 >&2; exit 3"'), "exit code 3"),
        (CHAINED.replace(PROGRAM, '"echo", "hunter2"'), "does not follow the protocol"),
        ("state { enforced = true }", "Encryption is enforced"),
        (KEYS + "state {\nmethod = method.unencrypted.old\nenforced = true\n}", "Encryption is enforced"),
        (KEYS + STATE.replace("state", "stat"), 'Did you mean "state"'),
        (KEYS + STATE.replace(".m ", ".n "), "Unknown method"),
        (KEYS.replace("var.phrase", '"hunter2"') + STATE, "at least 16 characters"),
    ],
)
def test_what_cannot_be_sealed_is_never_written(tmp_path, offline_cli, encryption, refusal):
    result = offline_cli(write(tmp_path, encryption), "apply", "-auto-approve", env=PHRASE)
    assert (refusal in result.err, "hunter2" in result.err, written(tmp_path)) == (True, False, {}), result.err


def test_the_whole_block_may_be_json_in_a_variable(tmp_path, offline_cli):
    block = {
        "key_provider": {"pbkdf2": {"k": {"passphrase": PHRASE["TF_VAR_phrase"]}}},
        "method": {"aes_gcm": {"m": {"keys": "${key_provider.pbkdf2.k}"}}},
        "state": {"method": "method.aes_gcm.m"},
    }
    (tmp_path / "main.tf").write_text(DATA)
    offline_cli(tmp_path, "apply", "-auto-approve", env={"TF_ENCRYPTION": json.dumps(block)}).checked()
    assert "It is encrypted" in offline_cli(tmp_path, "plan").err


def test_a_variable_cannot_switch_enforcement_off(tmp_path, offline_cli):
    lax = {"TF_ENCRYPTION": "state {\nenforced = false\nmethod = method.unencrypted.old\n}"}
    folder = write(tmp_path, KEYS + "state {\nmethod = method.aes_gcm.m\nenforced = true\n}")
    result = offline_cli(folder, "apply", "-auto-approve", env=PHRASE | lax)
    assert ("Encryption is enforced" in result.err, written(tmp_path)) == (True, {})


@pytest.mark.parametrize("environ", [PHRASE, {}], ids=["with the passphrase", "without"])
def test_the_state_of_a_test_is_sealed(tmp_path, offline_cli, environ):
    peek = 'resource "terraform_data" "peek" {\ndepends_on = [terraform_data.a]\nprovisioner "local-exec" {\n'
    peek += 'command = "cat .hclk8s/tests/*/????????????.json > seen"\n}\n}'
    write(tmp_path, KEYS + STATE, DATA + peek)
    (tmp_path / "a.tftest.hcl").write_text('variables { phrase = "only for this test" }\nrun "a" {}')
    offline_cli(tmp_path, "test", env=environ).checked()
    seen = (tmp_path / "seen").read_text()
    assert ("encrypted_data" in seen, "plain-word" in seen) == (True, False)
