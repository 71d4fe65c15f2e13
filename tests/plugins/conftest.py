import json

import pytest

from tests.support.commands import Tofu
from tests.support.fake_plugin import fake_mirror
from tests.support.folders import Folder
from tests.support.plugins import SMALL, mirror_of


class Plain(Folder):
    """A folder that needs no cluster."""

    def __init__(self, path):
        super().__init__(path, "", "NS")

    @property
    def records(self):
        with self.project() as project:
            return project.state().records

    @property
    def things(self):
        return {each.name: json.loads(each.read_text()) for each in (self.path / "things").iterdir()}

    @property
    def calls(self):
        return (self.path / "calls").read_text().split()


@pytest.fixture
def plain(tmp_path):
    return Plain(tmp_path)


@pytest.fixture(scope="session")
def fake_plugins(tmp_path_factory):
    return fake_mirror(tmp_path_factory.mktemp("fake"))


@pytest.fixture
def fake(plain, fake_plugins):
    """A folder that has the fake plugin and the small real ones installed."""
    plain.write('provider "fake" {}\nprovider "random" {}\n').init(fake_plugins, mirror_of(SMALL))
    return plain


@pytest.fixture(scope="session")
def tofu(kubeconfig):
    return Tofu(kubeconfig, SMALL)
