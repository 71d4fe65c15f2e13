"""Plugins and modules from an OCI registry on loopback, which OpenTofu reads too."""

import json
import os
import shutil

import pytest

from hclk8s.base.platforms import this_platform
from hclk8s.config.cli_settings import CliSettings
from hclk8s.config.fetching.oci_logins import Login, login_for
from hclk8s.config.install import install_modules
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.plugins.install.lock_file import read_lock_file
from tests.support.commands import Tofu, environment, run
from tests.support.oci import LOGIN, OciRegistry

PASSWORD = 'username = "ci"\npassword = "made-up"'


@pytest.fixture(scope="module")
def served():
    with OciRegistry().serving() as registry:
        yield registry


@pytest.fixture
def registry(served, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("oci")
    served.authority.cert_pem.write_to_path(home / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(home / "ca.pem"))
    monkeypatch.setenv("TF_CLI_CONFIG_FILE", str(home / "rc"))
    served.log_in = lambda login: (home / "rc").write_text(
        f'oci_credentials "{served.host}/acme" {{\n{login}\n}}\nprovider_installation {{\n'
        f'  oci_mirror {{\n repository_template = "{served.host}/${{namespace}}/${{type}}"\n'
        '   include = ["registry.opentofu.org/*/*"]\n }\n}\n'
    )
    served.log_in(PASSWORD)
    served.digest = served.add_module("acme/app", "latest", 'output "old" { value = 1 }')
    served.add_module("acme/app", "v2", 'output "new" { value = 1 }')
    served.seen_by_store.clear()
    return served


def test_init_installs_what_opentofu_does(registry, tmp_path, offline_cli):
    for version in ("1.0.0", "1.1.0", "2.0.0", "latest"):
        registry.add_provider("acme/fake", version, ("plan9_arm", this_platform()))
    queries = {"a": "", "b": "?tag=v2", "c": f"?digest={registry.digest}"}
    (tmp_path / "main.tf").write_text(
        'terraform {\n required_providers {\n  fake = { source = "acme/fake", version = "~> 1.0" }\n }\n}\n'
        + "".join(f'module "{k}" {{ source = "oci://{registry.host}/acme/app{v}" }}\n' for k, v in queries.items())
    )

    def taken_away():
        files = [*tmp_path.glob(".terraform/modules/*/main.tf"), *tmp_path.rglob("terraform-provider-fake")]
        found = read_lock_file(tmp_path), {each: each.read_text() for each in files}
        shutil.rmtree(tmp_path / ".terraform")
        (tmp_path / ".terraform.lock.hcl").unlink()
        return found

    offline_cli(tmp_path, "init").checked()
    ours = taken_away()
    assert (len(ours[1]), set(registry.seen_by_store)) == (4, {None})
    run([Tofu().program, "init"], folder=tmp_path, env=environment({"CHECKPOINT_DISABLE": 1})).checked()
    assert ours == taken_away()


@pytest.mark.parametrize(
    ("login", "query", "altered", "expected"),
    [
        ('access_token = ""\nrefresh_token = "renew"', "", None, None),
        ('username = "ci"\npassword = "hunter2"', "", None, "401"),
        (PASSWORD, "?tag=v3", None, "no such thing"),
        (PASSWORD, "?tag=v2&ref=v2", None, "nothing else"),
        (PASSWORD, "", b"PK", "Wrong checksum"),
        (PASSWORD, "", b'{"schema', "Wrong checksum"),
    ],
)
def test_a_module_needs_a_login_and_its_digests(registry, tmp_path, monkeypatch, login, query, altered, expected):
    registry.log_in(login)
    if altered:
        changed = {key: each + b" " if each.startswith(altered) else each for key, each in registry.content.items()}
        monkeypatch.setattr(registry, "content", changed)
    (tmp_path / "main.tf").write_text(f'module "a" {{ source = "oci://{registry.host}/acme/app{query}" }}')
    if not expected:
        assert list(install_modules(tmp_path).modules["a",].outputs) == ["old"]
        return
    with pytest.raises(DiagnosticError, match=expected) as raised:
        install_modules(tmp_path)
    assert ("hunter2" in str(raised.value), list(tmp_path.glob(".terraform/modules/*"))) == (False, [])


BLOCK = 'oci_credentials "{}" {{\nusername = "block"\npassword = "x"\n}}\n'


@pytest.mark.parametrize(
    ("settings", "address", "user"),
    [
        ("", "one.test/team/app", "ci"),
        ("", "one.test/teams/app", "store"),
        ("", "one.test:5000/team/app", "store"),
        ("", "two.test/app", "two"),
        (BLOCK.format("one.test"), "one.test/team/app", "ci"),
        (BLOCK.format("one.test/team"), "one.test/team/app", "block"),
        ('oci_default_credentials { docker_credentials_helper = "two" }', "three.test/app", "two"),
        ("oci_default_credentials { discover_ambient_credentials = false }", "one.test/team/app", ""),
        ("oci_default_credentials { docker_style_config_files = [] }", "one.test/team/app", ""),
        ('oci_default_credentials { docker_style_config_files = [".docker/config.json"] }', "two.test/a", "two"),
    ],
)
def test_the_most_specific_login_wins(tmp_path, settings, address, user):
    """The rules are those of OpenTofu's `cliconfig/ociauthconfig`."""
    (tmp_path / ".docker").mkdir()
    logins = {"auths": {"one.test/team": {"auth": LOGIN}}, "credHelpers": {"two.test": "two"}, "credsStore": "store"}
    (tmp_path / ".docker/config.json").write_text(json.dumps(logins))
    (tmp_path / ".tofurc").write_text(settings)
    for name in ("two", "store"):
        helper = tmp_path / f"docker-credential-{name}"
        helper.write_text(f'#!/bin/sh\necho "{{\\"Username\\": \\"{name}\\", \\"Secret\\": \\"$(cat)\\"}}"')
        helper.chmod(0o755)
    password = {"ci": "made-up", "block": "x", "": ""}.get(user, f"https://{address.partition('/')[0]}")
    environ = {"HOME": str(tmp_path), "PATH": f"{tmp_path}:{os.defpath}"}
    assert login_for(address, CliSettings(environ)) == Login(user, password)
