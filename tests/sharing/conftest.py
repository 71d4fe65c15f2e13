from contextlib import ExitStack

import pytest

from tests.sharing.teams import Team
from tests.support.backends import Place
from tests.support.commands import Tofu


@pytest.fixture
def new_team(request, new_place, tmp_path_factory):
    """`new_team(backend, **arguments)` gives both tools, with a new state there."""

    def place_in(backend):
        if backend != "kubernetes":
            return new_place(backend)
        environ = dict.fromkeys(("KUBECONFIG", "KUBE_CONFIG_PATH"), str(request.getfixturevalue("kubeconfig")))
        return Place(backend, {"namespace": request.getfixturevalue("namespace"), "secret_suffix": "app"}, environ)

    with ExitStack() as stack:

        def make(backend, **arguments):
            return Team(place_in(backend).but(**arguments), tmp_path_factory.mktemp("team"), Tofu(), stack)

        yield make


@pytest.fixture
def team(new_team, backend):
    return new_team(backend)
