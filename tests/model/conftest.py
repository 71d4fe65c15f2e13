from contextlib import closing

import pytest

from tests.model.api import Api
from tests.model.program import Program


@pytest.fixture(scope="session")
def program():
    with closing(Program()) as running:
        yield running


@pytest.fixture
def api(kubeconfig):
    with closing(Api(kubeconfig)) as connected:
        yield connected
