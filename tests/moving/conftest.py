import pytest

from tests.support.folders import Folder


@pytest.fixture
def folder(tmp_path, kubeconfig, namespace):
    return Folder(tmp_path, kubeconfig, namespace)


@pytest.fixture
def by_hand(kubectl, namespace):
    return lambda *args, **keywords: kubectl(*args, "-n", namespace, **keywords)


@pytest.fixture
def run(cli, folder):
    """The command line in the test's folder. `NS` in an argument stands for its namespace."""
    return lambda *args, **keywords: cli(
        folder.path, *(str(each).replace("NS", folder.namespace) for each in args), **keywords
    )
