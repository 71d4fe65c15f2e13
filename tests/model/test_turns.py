"""hclk8s and OpenTofu take turns with one folder and one state, and neither finds anything left to do.

`make turns` plays more histories on more backends, and `make turns SEEDS=7 BACKENDS=s3` plays one again.
"""

import os
import queue
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest

from tests.model.api import Api
from tests.model.checkout import cluster_variables
from tests.model.mixed import REQUIRED_PROVIDERS
from tests.model.peers import Peer, warm_peer
from tests.model.seeds import chosen_rounds, chosen_seeds
from tests.model.turns import Stage, Turns
from tests.support.backends import SERVERS, Place
from tests.support.clusters import unique_name
from tests.support.proxy import FaultProxy

SEEDS, ROUNDS = chosen_seeds("1-2"), chosen_rounds(2)
PEER = os.environ.get("HCLK8S_TEST_PEER", "opentofu")
#: Terraform cannot be pointed at the stand-in for Azure.
EVERY_BACKEND = ["local", "kubernetes", *(name for name in SERVERS if (PEER, name) != ("terraform", "azurerm"))]
BACKENDS = os.environ.get("HCLK8S_TEST_BACKENDS", "local,kubernetes").replace(",", " ").split()
#: A history spends more than half of its time in waiting for a killed run's lock to lapse.
AT_ONCE = min(len(SEEDS), 5)


@pytest.fixture(scope="module")
def stages(sandbox, program, tmp_path_factory):
    """A queue of them, as each serves one history at a time."""
    installed, free = tmp_path_factory.mktemp("installed"), queue.SimpleQueue()
    (installed / "main.tf").write_text(REQUIRED_PROVIDERS)
    Peer(PEER).install_plugins(installed)
    with ExitStack() as stack:
        for _ in range(AT_ONCE):
            peer = stack.enter_context(warm_peer(PEER, cluster_variables(sandbox.kubeconfig)))
            proxy = stack.enter_context(FaultProxy(sandbox, tmp_path_factory.mktemp("proxy")))
            free.put(Stage(program, peer, installed, sandbox.kubeconfig, proxy))
        yield free


@contextmanager
def places(backend, api, folder):
    """Gives a function from a state's name to its place."""
    if backend == "local":
        yield lambda _name: Place("local", {}, {})
    elif backend == "kubernetes":
        namespace = api.new_namespace()
        yield lambda name: Place("kubernetes", {"namespace": namespace, "secret_suffix": f"{name}-state"}, {})
    else:
        with SERVERS[backend](folder) as place_of:
            yield place_of


def failure_of(seed, backend, folder, place, stage):
    """The story of the history, if it fails."""
    with closing(Api(stage.kubeconfig)) as api:
        # Each backend gets other histories, so that more of them are played.
        history = Turns(f"{backend} {seed}", folder, place, api, stage)
        try:
            history.play(ROUNDS)
        except Exception as failure:
            again = f"make turns SEEDS={seed} ROUNDS={ROUNDS} BACKENDS={backend} PEER={PEER}"
            what = str(failure) if isinstance(failure, AssertionError) else traceback.format_exc()
            return "\n".join([f"Seed {seed}, in {folder}. To play it again: {again}", "", *history.story, "", what])
    return None


@pytest.mark.parametrize("backend", EVERY_BACKEND if BACKENDS == ["all"] else BACKENDS)
def test_either_tool_carries_on_from_the_other(backend, stages, api, tmp_path):
    def play(seed):
        (folder := tmp_path / f"seed-{seed}").mkdir()
        stage = stages.get()
        try:
            return failure_of(seed, backend, folder, place_of(unique_name().replace("-", "")), stage)
        finally:
            stages.put(stage)

    # While a workspace is being created, Terraform can lock no other in the whole database.
    at_once = 1 if (PEER, backend) == ("terraform", "pg") else AT_ONCE
    with places(backend, api, tmp_path) as place_of, ThreadPoolExecutor(at_once) as pool:
        failures = {seed: story for seed, story in zip(SEEDS, pool.map(play, SEEDS), strict=True) if story}
    if failures:
        pytest.fail("\n\n".join([f"Of {len(SEEDS)} seeds, {list(failures)} fail.", *failures.values()]), pytrace=False)
