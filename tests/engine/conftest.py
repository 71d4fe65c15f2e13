import pytest

from tests.support.folders import Folder


@pytest.fixture
def folder(tmp_path, kubeconfig, namespace):
    return Folder(tmp_path, kubeconfig, namespace)


@pytest.fixture
def live(kubectl, namespace):
    """`live(kind, name)` is that object in the test's namespace, or None."""
    return lambda kind, name="web": kubectl.get(kind, name, "-n", namespace)


@pytest.fixture
def by_hand(kubectl, namespace):
    return lambda *args, **keywords: kubectl(*args, "-n", namespace, **keywords)
