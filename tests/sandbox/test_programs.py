import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.sandbox import download
from hclk8s.sandbox.programs import install
from hclk8s.sandbox.toolsets import Toolset

TOOLS = Toolset("tools", {"etcd": "3.4.16"})


@pytest.fixture(autouse=True)
def _own_programs(monkeypatch, tmp_path):
    monkeypatch.setenv("HCLK8S_PROGRAMS", str(tmp_path))


@pytest.fixture
def downloads(monkeypatch):
    done = []

    def fetch(toolset, prefix, progress):
        done.append(prefix)
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin" / "etcd").write_text("whole")

    monkeypatch.setattr(download, "download", fetch)
    return done


def test_each_version_is_downloaded_once(downloads):
    prefixes = [install(each) for each in (TOOLS, TOOLS, Toolset("tools", {"etcd": "3.4.15"}))]
    assert downloads == prefixes[1:]
    assert prefixes[1] != prefixes[2]


@pytest.mark.parametrize("name", ["bin/etcd", "installed.json"])
@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("[1")])
def test_a_damaged_installation_is_replaced(downloads, name, damage):
    damage(install(TOOLS) / name)
    assert (install(TOOLS) / "bin" / "etcd").read_text() == "whole"
    assert len(downloads) == 2


@pytest.mark.parametrize(("channel", "message"), [("empty", "kind or minikube"), ("absent", "Cannot download etcd")])
def test_a_channel_without_the_packages_is_explained(monkeypatch, tmp_path, channel, message):
    (tmp_path / "empty" / "noarch").mkdir(parents=True)
    (tmp_path / "empty" / "noarch" / "repodata.json").write_text('{"packages": {}}')
    monkeypatch.setattr(download, "CHANNEL", (tmp_path / channel).as_uri())
    with pytest.raises(DiagnosticError, match=message):
        install(TOOLS)
