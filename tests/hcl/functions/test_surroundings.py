"""Functions whose result depends on more than their arguments, or is random."""

import base64
import gzip
import os
import random
import uuid
from datetime import UTC, datetime

import bcrypt
import pytest
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from hclk8s.hcl.diagnostics import DiagnosticError


def test_clock_and_chance_are_known_when_applying(value_of):
    before = datetime.now(UTC).replace(microsecond=0)
    now, first, second, hashed = value_of('[timestamp(), uuid(), uuid(), bcrypt("pw", 4)]', applying=True)
    assert before <= datetime.fromisoformat(now) <= datetime.now(UTC)
    assert uuid.UUID(first) != uuid.UUID(second)
    assert hashed.startswith("$2a$04$")
    assert bcrypt.checkpw(b"pw", hashed.encode())


@pytest.mark.parametrize("applying", [False, True])
def test_plantimestamp_is_the_plans(value_of, applying):
    assert value_of("plantimestamp()", applying=applying) == "2030-01-02T03:04:05Z"


def test_rsadecrypt_reads_each_key_format(value_of):
    key = rsa.generate_private_key(65537, 1024)
    secret = base64.b64encode(key.public_key().encrypt("größe".encode(), padding.PKCS1v15())).decode()
    for form in (PrivateFormat.TraditionalOpenSSL, PrivateFormat.PKCS8, PrivateFormat.OpenSSH):
        pem = key.private_bytes(Encoding.PEM, form, NoEncryption()).decode()
        assert value_of("rsadecrypt(secret, pem)", secret=secret, pem=pem) == "größe"


@pytest.mark.parametrize(("alphabet", "length"), [("ab", 3_000), ("abcdefgh \n", 70_000), ("a", 3 << 20)])
def test_any_gzip_unpacks_ours(value_of, alphabet, length):
    text = "".join(random.Random(1).choices(alphabet, k=length))
    assert gzip.decompress(base64.b64decode(value_of("base64gzip(text)", text=text))).decode() == text


def test_paths_start_at_the_folder_or_at_home(value_of, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "note").write_text("here")
    assert value_of('abspath("a/../b")', folder=tmp_path) == f"{tmp_path}/b"
    assert value_of('[pathexpand("~/note"), file("~/note")]') == [f"{tmp_path}/note", "here"]


def test_fileset_follows_links_but_not_in_circles(value_of, tmp_path):
    folder = tmp_path / "odd [name]"
    (folder / "real").mkdir(parents=True)
    (folder / "real" / "a").touch()
    (folder / "real" / "up").symlink_to("..")
    (folder / "link").symlink_to("real")
    (folder / "dangling").symlink_to("nowhere")
    assert value_of('fileset(".", "**")', folder=folder) == ["link/a", "real/a"]


def test_a_pipe_is_refused_rather_than_waited_for(value_of, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(DiagnosticError, match="special file"):
        value_of('file("pipe")', folder=tmp_path)
