from contextlib import ExitStack, closing

import pytest

from hclk8s.config.loader import load_configuration
from hclk8s.state.encryption.sealing import UNSEALED
from hclk8s.state.places.backend import backend_at
from hclk8s.state.store import Store


@pytest.fixture
def store_at(tmp_path):
    """Each call gives another run's view of the default workspace in a backend."""
    with ExitStack() as stack:

        def open_one(backend_type, arguments, environ, **options):
            backend = backend_at(backend_type, tmp_path, arguments, {"environ": environ}, UNSEALED)
            return Store(stack.enter_context(closing(backend)).service, "default", **options)

        yield open_one


@pytest.fixture
def secret_store(store_at, environ, namespace):
    return lambda suffix="app", **options: store_at(
        "kubernetes", {"namespace": namespace, "secret_suffix": suffix}, environ, **options
    )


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
