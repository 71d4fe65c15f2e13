from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import pytest

from tests.legacy.earlier import HttpStack, ObjectStack, SecretStack, Stack, TableStack
from tests.support.backends import Place

_LOCAL = {
    "local": {},
    "local-block": {"place": Place("local", {}, {})},
    "local-path": {"place": Place("local", {"path": "states/shop.tfstate"}, {})},
    "state-flag": {"state_path": Path("shop.json")},
}
_SORTS = {"pg": TableStack, "http": HttpStack}


@pytest.fixture
def new_stack(request, tmp_path):
    """`new_stack(backend)` gives a new folder with no state yet. The backend may also be a `Place`."""
    numbers = count()

    def made(backend, folder, options):
        if isinstance(backend, Place):
            return _SORTS.get(backend.type, ObjectStack)(folder, backend, **options)
        if backend in _LOCAL:
            return Stack(folder, **_LOCAL[backend], **options)
        if backend == "kubernetes":
            return SecretStack(folder, *map(request.getfixturevalue, ("kubectl", "namespace")), **options)
        place = request.getfixturevalue("new_place")(backend)
        if backend == "http":
            place = place._replace(environ={"HCLK8S_HTTP_ADDRESS": place.arguments["address"] + "-ours"})
        return made(place, folder, options)

    with ExitStack() as stacks:
        yield lambda backend, **options: stacks.enter_context(
            closing(made(backend, tmp_path / f"stack-{next(numbers)}", options))
        )
