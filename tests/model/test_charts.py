"""What a plan says of a seeded chart's install and upgrade is what Helm then does.

`make model` tries more charts, and `make model SEEDS=7 ARGS="-k chart"` tries one again.
"""

import re

import pytest

from tests.helm.conftest import Shop
from tests.helm.witness import disagreements, witnessed
from tests.model.charts import STEPS, Scenario, parts_of
from tests.model.seeds import chosen_seeds
from tests.support.plugins import HELM_2, HELM_3, mirror_of


def once_served(*arguments, **options):
    """Helm waits for a definition in `crds/` to be established, and a busy server lists its kind a moment later.

    A plan that stumbled over that kind would raise another error, so this hides none of ours.
    """
    try:
        return witnessed(*arguments, **options)
    except AssertionError as failure:
        if not re.search("^main.tf.*(no widgets|no matches for kind)", str(failure)):
            raise
    return witnessed(*arguments, **options)


@pytest.mark.parametrize("major", [2, 3], ids="plugin{}".format)
@pytest.mark.parametrize("seed", chosen_seeds("0"))
def test_the_plans_of_a_chart_come_true(seed, major, tmp_path, kubeconfig, namespace, api):
    scenario = Scenario(namespace, parts_of(seed), seed=seed, major=major, api=api)
    folder = Shop(tmp_path, kubeconfig, namespace)
    folder.kubeconfig = kubeconfig
    for step in STEPS:
        print(f"Step {step} in {tmp_path}, with", *(each.__name__ for each in scenario.parts))
        scenario.prepare(step, folder)
        folder.init(mirror_of(HELM_2 if major == 2 else HELM_3))
        testimony = once_served(folder, api, namespace, **scenario.options[step])
        # The witness would have missed none of them.
        assert testimony.objects
        for left_out in testimony.objects:
            rest = [each for each in testimony.objects if each is not left_out]
            assert disagreements(testimony._replace(objects=rest)), left_out.identity
