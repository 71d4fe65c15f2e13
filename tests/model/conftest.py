from contextlib import closing

import pytest

from tests.model.api import Api
from tests.model.program import Program


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    with closing(Program(tmp_path_factory.mktemp("program") / "output")) as running:
        yield running


@pytest.fixture
def api(kubeconfig):
    with closing(Api(kubeconfig)) as connected:
        yield connected
