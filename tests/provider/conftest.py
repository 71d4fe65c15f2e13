import pytest

from hclk8s.hcl.plain import to_plain
from tests.support.folders import Folder


class OutputFolder(Folder):
    def outputs(self):
        """Apply, see that nothing is left to do, and give the outputs as plain data."""
        return {name: to_plain(value) for name, value in self.settle().outputs.items()}


@pytest.fixture
def folder(tmp_path, kubeconfig, namespace):
    return OutputFolder(tmp_path, kubeconfig, namespace)


@pytest.fixture
def quiet_folder(tmp_path, second_sandbox):
    """On a cluster with no controllers, for what would disturb other tests."""
    return OutputFolder(tmp_path, second_sandbox.kubeconfig, "default")
