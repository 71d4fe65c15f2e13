import json

import pytest
import yaml

from hclk8s.sandbox.control import Sandbox
from tests.conftest import run_folder
from tests.parity.lives import Peers, text_of
from tests.support.clusters import unique_name
from tests.support.commands import Kubectl


@pytest.fixture(scope="session")
def schemas(tofu, tmp_path_factory):
    """The provider's own account of its types."""
    folder = tmp_path_factory.mktemp("schemas")
    (folder / "main.tf").write_text('provider "kubernetes" {}')
    (found,) = tofu(folder, "providers", "schema", "-json").json()["provider_schemas"].values()
    return found


@pytest.fixture(scope="session")
def peers(cli, tofu, kubectl, tmp_path_factory):
    return Peers(cli, tofu, kubectl, tmp_path_factory)


@pytest.fixture(scope="session")
def quiet_peers(cli, tofu, tmp_path_factory):
    """On a cluster of their own with no controllers, where objects stay as they were written."""
    quiet = Sandbox(run_folder() / unique_name("sandbox"))
    quiet.up(controllers=False)
    yield Peers(cli, tofu, Kubectl(quiet.kubeconfig), tmp_path_factory)
    quiet.down()


@pytest.fixture
def unmade_namespace():
    """A name, for the test to make in whichever cluster it uses."""
    return unique_name("parity")


@pytest.fixture
def existing(quiet_peers, unmade_namespace):
    objects = list(yaml.safe_load_all(text_of("existing.yaml", unmade_namespace)))
    quiet_peers.kubectl("create", "--filename=-", stdin="\n".join(map(json.dumps, objects)))
    return objects
