"""Module downloads and tokens, where Terraform does more than its documentation says."""

import io
import zipfile

import pytest

from hclk8s.config.cli_settings import CliSettings
from hclk8s.config.install import install_modules
from hclk8s.config.sources import parse_source
from hclk8s.config.versions import newest_allowed, newest_module_version
from tests.support.stand_ins import handler_of
from tests.support.web import serving


def test_one_number_bounds_a_provider_and_not_a_module():
    assert (newest_allowed(["1.5.0", "v2.1.0"], "~> 1"), newest_module_version(["1.5.0", "v2.1.0"], "~> 1")) == (
        "1.5.0",
        "2.1.0",
    )


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("b.s3.amazonaws.com/k.zip", "s3::https://s3.amazonaws.com/b/k.zip"),
        ("b.s3-eu-west-1.amazonaws.com/k.zip", "s3::https://s3-eu-west-1.amazonaws.com/b/k.zip"),
        ("www.googleapis.com/storage/v1/b/k.zip", "gcs::https://www.googleapis.com/storage/v1/b/k.zip"),
    ],
)
def test_an_object_store_needs_no_scheme(written, meant):
    assert str(parse_source(written)) == meant


def test_pointers_chain_and_netrc_logs_in(tmp_path, monkeypatch):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        zipped.writestr("main.tf", 'output "a" { value = 1 }')
    pages = {
        "/a": (200, b'<head><meta name="terraform-get" content="/b"></head>'),
        "/b": (200, b"", {"X-Terraform-Get": "/c.zip"}),
    }
    pages |= {"/c.zip": (302, b"", {"Location": "/d.zip"}), "/d.zip": (200, archive.getvalue())}
    with serving(
        handler_of(lambda _, path, __, headers, ___: pages[path] if headers["Authorization"] else (401, b""))
    ) as url:
        (tmp_path / "netrc").write_text(f"machine {url.removeprefix('http://')} login ci password made-up")
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        (tmp_path / "main.tf").write_text(f'module "a" {{ source = "{url}/a" }}')
        assert list(install_modules(tmp_path).modules["a",].outputs) == ["a"]


def test_a_helper_gives_the_token(tmp_path):
    (plugins := tmp_path / ".terraform.d" / "plugins").mkdir(parents=True)
    (plugins.parent / "other.tfrc").write_text('credentials_helper "vault" { args = ["team"] }')
    (helper := plugins / "terraform-credentials-vault").write_text('#!/bin/sh\necho "{\\"token\\": \\"$*\\"}"')
    helper.chmod(0o755)
    assert CliSettings({"HOME": str(tmp_path)}).token("host.test") == "team get host.test"
