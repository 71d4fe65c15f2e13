from contextlib import closing

import pytest

from tests.model.api import Api
from tests.model.program import Program


@pytest.fixture(scope="session")
def program():
    return Program()


@pytest.fixture
def api(kubeconfig):
    with closing(Api(kubeconfig)) as connected:
        yield connected
