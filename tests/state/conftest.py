import uuid
from contextlib import ExitStack, closing
from functools import cache

import pytest

from hclk8s.cluster.connection import connect
from hclk8s.config.loader import load_configuration
from hclk8s.state.backends.secret_layout import Layout
from hclk8s.state.backends.secret_store import SecretStore
from hclk8s.state.backends.store import RemoteStore
from tests.support.backends import SERVERS


@pytest.fixture
def secret_store(kubeconfig, namespace, tmp_path):
    """Each call gives another run's view of the same state."""
    opened = []

    def open_one(kubeconfig=kubeconfig, workspace="default", suffix="app", namespace=namespace, labels=None, **options):
        cluster = connect({}, folder=tmp_path, kubeconfig=str(kubeconfig), context=None, environ={}, log=None)
        opened.append(SecretStore(cluster, Layout(namespace, suffix, workspace, labels or {}), **options))
        return opened[-1]

    yield open_one
    for store in opened:
        store.close()


@pytest.fixture
def configure(tmp_path):
    """Write main.tf, with `backend` inside its terraform block, and load the folder."""

    def write(backend="", rest=""):
        (tmp_path / "main.tf").write_text(f"terraform {{\n{backend}\n}}\n{rest}\n")
        return load_configuration(tmp_path)

    return write


@pytest.fixture
def environ(kubeconfig):
    return {"KUBECONFIG": str(kubeconfig)}


@pytest.fixture
def in_cluster(namespace):
    """A kubernetes backend block."""
    return lambda suffix="app": f'backend "kubernetes" {{\nsecret_suffix = "{suffix}"\nnamespace = "{namespace}"\n}}'


@pytest.fixture(scope="session")
def new_place(tmp_path_factory):
    """Each call gives a new state's place on that server, which is started on first use."""
    with ExitStack() as stack:

        @cache
        def started(server):
            return stack.enter_context(SERVERS[server](tmp_path_factory.mktemp(server)))

        yield lambda server: started(server)(f"s{uuid.uuid4().hex[:10]}")


@pytest.fixture(params=list(SERVERS))
def place(request, new_place):
    return new_place(request.param)


@pytest.fixture
def remote_store():
    """Each call gives another run's view of the state at a place."""
    with ExitStack() as stack:
        yield lambda place, *more, **options: stack.enter_context(
            closing(RemoteStore(place.service(), "default", *more, **options))
        )
