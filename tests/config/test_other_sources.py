"""Modules from buckets, Mercurial, files and a registry's own store. Every server is on loopback."""

import base64
import hashlib
import json
import os
from urllib.parse import quote, unquote

import pytest

from hclk8s.config.install import install_modules
from hclk8s.hcl.diagnostics import DiagnosticError
from tests.support.oci import zipped
from tests.support.stand_ins import handler_of
from tests.support.web import serving

MODULE = 'output "a" { value = 1 }'
OBJECTS = {"m.zip": zipped("main.tf", MODULE), "m/main.tf": MODULE.encode(), "m-2/a.tf": b"?", "out/../../a.tf": b"?"}
KEYS = "aws_access_key_id=made-up&aws_access_key_secret=hunter2"


def bucket(method, path, query, headers, body):
    """It answers as S3 and as GCS."""
    listed = {key: len(each) for key, each in OBJECTS.items() if key.startswith(query.get("prefix", ""))}
    if "list-type" in query:
        entries = "".join(f"<Contents><Key>{k}</Key><Size>{size}</Size></Contents>" for k, size in listed.items())
        return 200, f"<ListBucketResult>{entries}</ListBucketResult>".encode()
    if path.endswith("/b/b/o"):
        return 200, json.dumps({"items": [{"name": key, "size": size} for key, size in listed.items()]}).encode()
    content = OBJECTS.get(unquote(path.rpartition("/b/")[2].removeprefix("b/").removeprefix("o/")))
    return (200, content) if content and query.get("versionId") != "gone" else (404, b"")


def install(folder, source, **options):
    (folder / "main.tf").write_text(f'module "a" {{ source = "{source}" }}')
    return list(install_modules(folder, **options).modules["a",].outputs)


@pytest.mark.parametrize(
    ("source", "refusal"),
    [
        (f"s3::URL/b/m.zip?{KEYS}&checksum={hashlib.sha256(OBJECTS['m.zip']).hexdigest()}", None),
        (f"s3::URL/b/m?{KEYS}", None),
        (f"s3::URL/b/m.zip?{KEYS}&version=gone", "404"),
        (f"s3::URL/b/out?{KEYS}", "leads out"),
        (f"s3::URL/b/m?{KEYS}&checksum=md5:00", "Only an archive"),
        ("gcs::https://www.googleapis.com/storage/v1/b/m.zip", None),
        ("www.googleapis.com/storage/v1/b/m", None),
        ("www.googleapis.com/storage/v1/b/none", "nothing under"),
        ("svn::URL/b", 'by "svn"'),
    ],
)
def test_a_bucket_holds_an_archive_or_a_folder(tmp_path, monkeypatch, source, refusal):
    with serving(handler_of(bucket)) as url:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", url)
        monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", "made-up")
        if not refusal:
            assert install(tmp_path, source.replace("URL", url)) == ["a"]
            return
        with pytest.raises(DiagnosticError, match=refusal) as raised:
            install(tmp_path, source.replace("URL", url))
    (problem,) = raised.value.diagnostics
    assert (str(problem.span).startswith("main.tf:1"), "hunter2" in problem.detail) == (True, False)


@pytest.mark.parametrize("source", ["file://HERE/m.zip", "HERE/m.zip", "file::HERE/m"])
def test_a_file_is_a_source_and_its_scripts_stay_runnable(tmp_path, source):
    (tmp_path / "m.zip").write_bytes(OBJECTS["m.zip"])
    (tmp_path / "m").mkdir()
    program(tmp_path / "m/main.tf", MODULE)
    assert install(tmp_path, source.replace("HERE", str(tmp_path))) == ["a"]
    assert os.access(tmp_path / ".terraform/modules/a/main.tf", os.X_OK)


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_mercurial_gets_the_revision_as_a_value(tmp_path, monkeypatch):
    program(tmp_path / "hg", f"echo \"$*\" > {tmp_path}/asked; mkdir new; echo '{MODULE}' > new/main.tf")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    assert install(tmp_path, "hg::http://127.0.0.1/m?rev=--x") == ["a"]
    assert (tmp_path / "asked").read_text() == "clone --noninteractive --updaterev=--x -- http://127.0.0.1/m new\n"


def test_an_ssh_key_lasts_only_for_the_clone(tmp_path, monkeypatch):
    program(tmp_path / "ssh", f'cp -p "$2" {tmp_path}/key; echo "$2" > {tmp_path}/place; exit 1')
    monkeypatch.setenv("GIT_SSH_COMMAND", str(tmp_path / "ssh"))
    with pytest.raises(DiagnosticError, match="git clone failed"):
        install(tmp_path, f"git::ssh://git@127.0.0.1/m?sshkey={quote(base64.b64encode(b'>>>made-up'), '+=')}")
    key, place = tmp_path / "key", (tmp_path / "place").read_text().strip()
    assert (key.read_text(), key.stat().st_mode & 0o077, os.path.exists(place)) == (">>>made-up", 0, False)


def test_a_registry_may_serve_the_archive_behind_its_token(tmp_path):
    """As OpenTofu's `registry/client.go` reads it."""
    pages = {
        "/v1/acme/app/k8s/versions": b'{"modules": [{"versions": [{"version": "1.0.0"}]}]}',
        "/v1/acme/app/k8s/1.0.0/download": b'{"location": "/package", "use_registry_credentials": true}',
        "/package": OBJECTS["m.zip"],
    }

    def answer(method, path, query, headers, body):
        return (200, pages[path]) if headers["Authorization"] == "Bearer t" else (401, b"")

    with serving(handler_of(answer)) as url:
        (tmp_path / ".tofurc").write_text(f'host "a.test" {{ services {{ "modules.v1" = "{url}/v1/" }} }}')
        assert install(tmp_path, "a.test/acme/app/k8s", environ={"HOME": str(tmp_path), "TF_TOKEN_a_test": "t"}) == [
            "a"
        ]
