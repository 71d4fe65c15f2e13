"""Fixtures for every test. CONTRIBUTING.md describes them."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from hclk8s.sandbox.control import Sandbox
from hclk8s.sandbox.images import Failure
from tests.support.backends import places_on_demand
from tests.support.clusters import create_account, new_namespaces, unique_name
from tests.support.commands import Cli, Kubectl, Tofu
from tests.support.folders import Folder
from tests.support.isolation import isolate
from tests.support.proxy import FaultProxy


def run_folder():
    """Holds this run's sandboxes, homes and cache. Parallel workers inherit it."""
    return Path(os.environ["HCLK8S_TEST_RUN"])


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the tests that need no cluster, plugin, peer or server")


def pytest_configure(config):
    if config.getoption("quick"):
        config.pluginmanager.import_plugin("tests.support.quick")
    if hasattr(config, "workerinput"):
        return
    folder = Path(tempfile.mkdtemp(prefix="hclk8s-tests-"))
    patch = pytest.MonkeyPatch()
    patch.setenv("HCLK8S_TEST_RUN", str(folder))
    (folder / "home").mkdir()
    # Done here, and not only for each test, to cover imports and fixtures of a wider scope.
    isolate(patch, folder / "home", folder / "cache")
    # A run that is told to end must still take its sandboxes down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def clean_up():
        for sandbox in [*folder.glob("sandbox*"), folder / "cache" / "hclk8s" / "sandbox"]:
            Sandbox(sandbox).down()
        shutil.rmtree(folder, ignore_errors=True)
        patch.undo()

    config.add_cleanup(clean_up)


@pytest.fixture(autouse=True)
def _own_home():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", tempfile.mkdtemp(dir=run_folder() / "home"))
        yield


@pytest.fixture(scope="session")
def sandbox():
    """The cluster that all tests share: never stop it. HCLK8S_TEST_SANDBOX names one to reuse and leave up."""
    shared = Sandbox(Path(os.environ.get("HCLK8S_TEST_SANDBOX") or run_folder() / "sandbox"))
    shared.up()
    return shared


@pytest.fixture(scope="session")
def _second_sandbox():
    second = Sandbox(run_folder() / unique_name("sandbox"))
    yield second
    second.down()


@pytest.fixture
def second_sandbox(_second_sandbox):
    """Another cluster, with no controllers or node, that no other test is using: it may be restarted."""
    _second_sandbox.up(controllers=False)
    return _second_sandbox


@pytest.fixture
def unstarted_sandbox():
    """A sandbox for this test alone, removed afterwards."""
    own = Sandbox(run_folder() / unique_name("sandbox é,"))
    yield own
    own.down()


@pytest.fixture(scope="session")
def kubeconfig(sandbox):
    return sandbox.kubeconfig


@pytest.fixture(scope="session")
def kubectl(kubeconfig):
    return Kubectl(kubeconfig)


@pytest.fixture(scope="session")
def tofu(kubeconfig):
    return Tofu(kubeconfig)


@pytest.fixture(scope="session")
def cli(kubeconfig):
    return Cli(kubeconfig)


@pytest.fixture(scope="session")
def offline_cli():
    """Like `cli`, with no cluster to find."""
    return Cli()


@pytest.fixture(scope="session")
def _namespaces(kubeconfig):
    with new_namespaces(kubeconfig) as take:
        yield take


@pytest.fixture
def namespace(_namespaces):
    """The name of a new namespace. Deleting it would cost more than most tests, so it goes with the sandbox."""
    return _namespaces()


@pytest.fixture
def folder(tmp_path, kubeconfig, namespace):
    return Folder(tmp_path, kubeconfig, namespace)


@pytest.fixture
def live(kubectl, namespace):
    """`live(kind, name)` is that object in the test's namespace, or None."""
    return lambda kind, name="web": kubectl.get(kind, name, "-n", namespace)


@pytest.fixture
def by_hand(kubectl, namespace):
    """kubectl in the test's namespace."""
    return lambda *args, **keywords: kubectl(*args, "-n", namespace, **keywords)


@pytest.fixture
def failing_image(sandbox):
    """`failing_image(how)` names a new image that the sandbox's node fails in that way."""

    def make(how=Failure.UNPULLABLE):
        image = f"example.test/{unique_name()}:1"
        sandbox.fail_image(image, how)
        return image

    return make


@pytest.fixture
def proxy(sandbox, tmp_path_factory):
    with FaultProxy(sandbox, tmp_path_factory.mktemp("proxy")) as running:
        yield running


@pytest.fixture
def account(kubectl, tmp_path_factory):
    """`account(rules, namespace)` gives the kubeconfig of a new account with those rights alone."""

    def create(rules, namespace=None):
        return create_account(kubectl, tmp_path_factory.mktemp("account") / "kubeconfig", rules, namespace)

    return create


@pytest.fixture(scope="session")
def new_place(tmp_path_factory):
    """`new_place(server)` gives a new state's place on that backend's server, which is started on first use."""
    with places_on_demand(tmp_path_factory.mktemp) as make:
        yield make
