"""`init` and `providers lock`, against a registry and mirrors on loopback."""

import hashlib
import io
import json
import os
import shutil
import zipfile

import pysequoia
import pytest

from hclk8s.base.platforms import this_platform
from hclk8s.plugins.install.lock_file import read_lock_file
from tests.support.plugins import SMALL, plugin_flags
from tests.support.web import pages, serving

HOST = "registry.opentofu.org"
PLATFORMS = (this_platform(), "plan9_arm")
WANTED = (
    'terraform {\n required_providers {\n  fake = { source = "acme/fake", version = "~> 1.0" }\n'
    '  kubernetes = { source = "hashicorp/kubernetes" }\n }\n}\nresource "fake_thing" "a" { name = "a" }\n'
)


class Registry:
    """It is a network mirror too, under `/mirror`."""

    def __init__(self, program, settings):
        self.pages, self.program, self.settings, self.versions = {}, program, settings, []
        self.key = pysequoia.Tsk.generate("Acme")

    def publish(self, version, key=None):
        self.versions.append(version)
        archives = {f"terraform-provider-fake_{version}_{each}.zip": self.archive(version, each) for each in PLATFORMS}
        sums = {name: hashlib.sha256(content).hexdigest() for name, content in archives.items()}
        listing = "".join(f"{digest}  {name}\n" for name, digest in sums.items()).encode()
        signature = pysequoia.sign(
            (key or self.key).signer(), listing, mode=pysequoia.SignatureMode.DETACHED, armor=False
        )
        self.pages |= {
            f"/files/{name}": each
            for name, each in (archives | {f"{version}.sums": listing, f"{version}.sig": signature}).items()
        }
        documents = {
            "/v1/acme/fake/versions": {"versions": [{"version": each, "protocols": ["6.0"]} for each in self.versions]},
            f"/mirror/{HOST}/acme/fake/index.json": {"versions": dict.fromkeys(self.versions, 0)},
            f"/mirror/{HOST}/acme/fake/{version}.json": {
                "archives": {
                    each: {"url": f"/files/{name}", "hashes": [f"zh:{sums[name]}"]}
                    for each, name in zip(PLATFORMS, sums, strict=True)
                }
            },
        }
        for platform, name in zip(PLATFORMS, sums, strict=True):
            documents[f"/v1/acme/fake/{version}/download/{platform.replace('_', '/')}"] = {
                "filename": name,
                "download_url": f"/files/{name}",
                "shasum": sums[name],
                "shasums_url": f"/files/{version}.sums",
                "shasums_signature_url": f"/files/{version}.sig",
                "signing_keys": {"gpg_public_keys": [{"ascii_armor": str(self.key.extract_certificate())}]},
            }
        self.pages |= {path: json.dumps(each).encode() for path, each in documents.items()}

    def archive(self, version, platform):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr(f"terraform-provider-fake_v{version}", f"{self.program}# {version} {platform}\n")
        return content.getvalue()


@pytest.fixture
def registry(fake_plugins, tmp_path_factory, monkeypatch, plain):
    served = Registry(
        next(fake_plugins.rglob("terraform-provider-*")).read_text(), tmp_path_factory.mktemp("settings") / "rc"
    )
    served.publish("1.0.0")
    monkeypatch.setenv("TF_CLI_CONFIG_FILE", str(served.settings))
    plain.write(WANTED)
    with serving(pages(served.pages)) as served.url:
        served.settings.write_text(f'host "{HOST}" {{\n  services = {{ "providers.v1" = "{served.url}/v1/" }}\n}}\n')
        yield served


def locked(plain):
    (entry,) = read_lock_file(plain.path).values()
    return entry


def test_a_signed_plugin_is_installed_locked_and_upgraded(registry, plain, offline_cli):
    assert f"Installed {HOST}/acme/fake v1.0.0 (signed, key ID" in offline_cli(plain.path, "init").checked().out
    assert sorted(each[:2] for each in locked(plain).hashes) == ["h1", "zh", "zh"]
    plain.settle()
    registry.publish("1.1.0")
    registry.publish("2.0.0")
    assert "Using previously installed" in offline_cli(plain.path, "init").checked().out
    assert "init -upgrade" in plain.edit("~> 1.0", "~> 1.1").refusal()
    assert "init -upgrade" in offline_cli(plain.path, "init").err
    offline_cli(plain.path, "init", "-upgrade").checked()
    assert (locked(plain)[:2], plain.plan().is_empty) == (("1.1.0", "~> 1.1"), True)


@pytest.mark.parametrize(
    ("fault", "expected"),
    [("key", "signature"), ("archive", "Wrong checksum"), ("list", "author's list"), ("absent", "404")],
)
def test_what_cannot_be_verified_is_not_installed(registry, plain, offline_cli, fault, expected):
    registry.publish("1.0.1", pysequoia.Tsk.generate("Another") if fault == "key" else None)
    archive = f"/files/terraform-provider-fake_1.0.1_{this_platform()}.zip"
    faults = {
        "archive": {archive: registry.archive("6.6.6", "")},
        "list": {"/files/1.0.1.sums": b"00  other.zip\n"},
        "absent": {archive: None},
    }
    registry.pages.update(faults.get(fault, {}))
    assert expected in offline_cli(plain.path, "init").err
    assert not [*plain.path.rglob("terraform-provider-*"), *plain.path.glob("*.hcl")]


def test_a_plugin_that_changed_after_init_is_never_run(registry, plain, offline_cli, monkeypatch):
    monkeypatch.setattr("hclk8s.plugins.install.hashes._SETTLED_NANOSECONDS", 0)
    offline_cli(plain.path, "init").checked()
    plain.plan()
    (program,) = plain.path.rglob("terraform-provider-*")
    before = program.stat()
    (plain.path / "calls").unlink()
    program.write_text(program.read_text().replace("# 1.0.0", "# 6.6.6"))
    os.utime(program, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "does not match the lock file" in plain.refusal()
    assert not (plain.path / "calls").exists()
    offline_cli(plain.path, "init").checked()
    assert plain.actions() == {"fake_thing.a": "create"}


def test_a_republished_version_does_not_pass_the_lock_file(registry, plain, offline_cli):
    offline_cli(plain.path, "init").checked()
    shutil.rmtree(plain.path / ".terraform")
    registry.program += "# changed\n"
    registry.publish("1.0.0")
    assert "does not match the lock file" in offline_cli(plain.path, "init").err


def test_a_read_only_lock_file_is_checked_and_left(registry, plain, offline_cli):
    assert "read-only" in offline_cli(plain.path, "init", "-lockfile=readonly").err
    offline_cli(plain.path, "providers", "lock", *(f"-platform={each}" for each in PLATFORMS)).checked()
    assert sorted(each[:2] for each in locked(plain).hashes) == ["h1", "h1", "zh", "zh"]
    lock = plain.path / ".terraform.lock.hcl"
    lock.write_bytes(saved := b"\xef\xbb\xbf" + lock.read_bytes().replace(b"\n", b"\r\n"))
    offline_cli(plain.path, "init", "-lockfile=readonly").checked()
    assert (lock.read_bytes(), plain.actions()) == (saved, {"fake_thing.a": "create"})


def test_mirrors_serve_what_they_include(registry, plain, offline_cli, tmp_path_factory):
    mirror = tmp_path_factory.mktemp("mirror")
    (home := mirror / HOST / "acme" / "fake").mkdir(parents=True)
    (home / f"terraform-provider-fake_1.0.5_{this_platform()}.zip").write_bytes(registry.archive("1.0.5", ""))
    for patterns, version in (('include = ["acme/*"]', "1.0.5"), (f'exclude = ["{HOST}/acme/fake"]', "1.0.0")):
        methods = (
            f'filesystem_mirror {{\n path = "{mirror}"\n {patterns}\n}}\n'
            f'network_mirror {{ url = "{registry.url}/mirror/" }}'
        )
        registry.settings.write_text(f"provider_installation {{\n{methods}\n}}\n")
        offline_cli(plain.path, "init", "-upgrade").checked()
        assert (locked(plain).version, plain.actions()) == (version, {"fake_thing.a": "create"})


def test_the_plugin_cache_spares_the_download(registry, plain, offline_cli, tmp_path_factory):
    cache = {"TF_PLUGIN_CACHE_DIR": tmp_path_factory.mktemp("cache")}
    offline_cli(plain.path, "init", env=cache).checked()
    shutil.rmtree(plain.path / ".terraform")
    registry.pages.clear()
    assert "from the plugin cache" in offline_cli(plain.path, "init", env=cache).checked().out
    (plain.path / ".terraform.lock.hcl").unlink()
    registry.pages["/v1/acme/fake/versions"] = b'{"versions": [{"version": "1.0.0"}]}'
    assert "has no package" in offline_cli(plain.path, "init", env=cache).err
    offline_cli(plain.path, "init", env=cache | {"TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE": 1}).checked()
    assert plain.actions() == {"fake_thing.a": "create"}


def test_a_development_build_needs_no_init(registry, plain, offline_cli, fake_plugins):
    build = next(fake_plugins.rglob("terraform-provider-*")).parent
    registry.settings.write_text(f'provider_installation {{\n dev_overrides {{\n  "acme/fake" = "{build}"\n }}\n}}\n')
    assert "1 to add" in offline_cli(plain.path, "plan").checked().out


def test_what_terraform_installed_stays_and_otherwise_its_lock_is_rewritten(plain, offline_cli):
    plain.write('resource "random_pet" "a" {}').write(
        'provider "registry.terraform.io/hashicorp/random" { version = "3.9.0" }', ".terraform.lock.hcl"
    )
    (flag,) = plugin_flags(SMALL)
    lock, home = plain.path / ".terraform.lock.hcl", plain.path / ".terraform/providers"
    others = (f'\nprovider "{HOST}/hashicorp/{each}" {{ version = "1.0.0" }}' for each in ("kubernetes", "unused"))
    lock.write_text(lock.read_text() + "".join(others))
    assert "Entries of the lock file are rewritten" in offline_cli(plain.path, "init", flag).checked().err
    assert [each.type for each in read_lock_file(plain.path)] == ["kubernetes", "random"]
    assert plain.plan().changes[0].provider_source == f"{HOST}/hashicorp/random"
    lock.write_text(lock.read_text().replace(HOST, "registry.terraform.io"))
    (home / HOST).rename(home / "registry.terraform.io")
    assert "Using previously installed registry.terraform.io" in offline_cli(plain.path, "init", flag).checked().out
    assert plain.plan().changes[0].provider_source == "registry.terraform.io/hashicorp/random"


def test_a_state_that_terraform_wrote_does_not_lead_to_its_registry(registry, plain, offline_cli):
    offline_cli(plain.path, "init").checked()
    plain.settle()
    (state,) = plain.path.glob("state/default.json")
    state.write_text(state.read_text().replace(HOST, "registry.terraform.io"))
    shutil.rmtree(plain.path / ".terraform")
    (plain.path / ".terraform.lock.hcl").unlink()
    registry.settings.write_text(registry.settings.read_text() + 'host "registry.terraform.io" {}')
    offline_cli(plain.path, "init").checked()
    assert ([each.host for each in read_lock_file(plain.path)], plain.plan().is_empty) == ([HOST], True)


def test_a_missing_signature_can_be_forbidden(registry, plain, offline_cli):
    path = f"/v1/acme/fake/1.0.0/download/{this_platform().replace('_', '/')}"
    registry.pages[path] = json.dumps(json.loads(registry.pages[path]) | {"signing_keys": None}).encode()
    assert "is not signed" in offline_cli(plain.path, "init", env={"OPENTOFU_ENFORCE_GPG_VALIDATION": "true"}).err
    assert "not signed, as" in offline_cli(plain.path, "init").checked().out
