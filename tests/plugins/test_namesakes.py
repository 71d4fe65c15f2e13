"""Two providers of one type, from different namespaces. Neither may get the other's configuration."""

import shutil

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError


def requiring(**sources):
    entries = "".join(f'{name} = {{ source = "{source}" }}\n' for name, source in sources.items())
    return f"terraform {{\nrequired_providers {{\n{entries}}}\n}}\n"


ROOT = 'provider "fake" { region = "official" }\nmodule "m" { source = "./m" }\n'


@pytest.fixture
def mirror(plain, fake_plugins, tmp_path_factory):
    hosts = shutil.copytree(fake_plugins, tmp_path_factory.mktemp("mirror") / "all") / "registry.opentofu.org"
    shutil.copytree(hosts / "hashicorp", hosts / "acme")
    (plain.path / "m").mkdir()
    plain.write(requiring(fake="acme/fake") + 'resource "fake_thing" "a" { name = "a" }', "m/main.tf")
    return hosts.parent


@pytest.mark.parametrize("source", ["acme/fake", "hashicorp/fake"])
def test_a_module_inherits_by_the_whole_source(plain, mirror, source):
    plain.write(requiring(fake=source) + 'resource "fake_thing" "a" { name = "a" }', "m/main.tf")
    root = requiring(official="hashicorp/fake", acme="acme/fake") + 'module "m" { source = "./m" }'
    (change,) = plain.write(root).init(mirror).plan().changes
    assert change.provider == ("acme" if source == "acme/fake" else "official")


def test_an_orphan_is_not_deleted_with_a_namesakes_arguments(plain, mirror):
    plain.write('module "m" { source = "./m" }').init(mirror).settle()
    assert "is for hashicorp/fake" in plain.write('provider "fake" { region = "official" }').init(mirror).refusal()


@pytest.mark.parametrize(
    ("root", "expected"),
    [
        (ROOT, 'the root module calls hashicorp/fake "fake"'),
        (ROOT.replace('"./m" }', '"./m"\nproviders = { fake = fake }\n}').replace("{ source", "{\nsource"), "is given"),
    ],
)
def test_a_namesakes_block_is_refused(plain, mirror, root, expected):
    with pytest.raises(DiagnosticError, match=expected):
        plain.write(root).init(mirror).plan()
