"""Whatever came before it, an apply leaves what the configuration says, and destroys nothing unasked.

`make model` plays more and longer histories, and `make model SEEDS=7 ROUNDS=10` plays one again.
"""

import pytest

from tests.model.history import History
from tests.model.seeds import chosen_rounds, chosen_seeds

ROUNDS = chosen_rounds(6)


@pytest.mark.parametrize("seed", chosen_seeds("1-3"))
def test_the_cluster_follows_the_model(seed, tmp_path, kubeconfig, api, program, proxy):
    history = History(seed, tmp_path, kubeconfig, api, program, proxy)
    try:
        history.play(ROUNDS)
    except AssertionError as failure:
        again = f"Seed {seed}, in {tmp_path}. To play it again: make model SEEDS={seed} ROUNDS={ROUNDS}"
        raise pytest.fail.Exception("\n".join([*history.story, "", again, "", str(failure)]), pytrace=False) from None
