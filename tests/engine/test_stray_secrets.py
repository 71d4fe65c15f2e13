"""A sensitive value stays out of state and output, also where it is found in another place than it was put."""

import json

import pytest

from hclk8s.cli.json_views.plan import plan_json
from hclk8s.cli.views.folding import Detail
from hclk8s.cli.views.plan import detail_parts
from hclk8s.engine.model.options import Mode, PlanOptions
from tests.support.blocks import deployment, manifest

SECRET, EXPRESSION = "SWORDFISH", 'upper("swordfish")'
MODES = pytest.mark.parametrize("mode", list(Mode))


def everything_shown(folder, mode):
    with folder.project() as project:
        plan = project.plan(PlanOptions(mode=mode, describe=True))
        lines = [line for detail in Detail for part in detail_parts(plan, detail) for line in part]
        return "\n".join([*lines, json.dumps(plan_json(plan, project.configuration))])


@MODES
def test_an_argument_that_was_shifted_by_hand(folder, by_hand, mode):
    folder.write(deployment(spec="replicas = 0", container=f'args = ["-p", sensitive({EXPRESSION})]')).apply()
    operation = {"op": "add", "path": "/spec/template/spec/containers/0/args/0", "value": "-v"}
    by_hand("patch", "deployment", "web", "--type=json", "-p", json.dumps([operation]))
    shown = everything_shown(folder, mode)
    assert "(sensitive value)" in shown
    assert SECRET not in shown
    folder.apply(mode=mode)
    assert SECRET not in folder.state_text


@MODES
def test_kubectls_copy_of_what_it_applied(folder, by_hand, mode):
    folder.write(manifest("web", "v1", "ConfigMap", f"data = {{ a = sensitive({EXPRESSION}) }}")).apply()
    edited = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}, "data": {"a": SECRET, "b": "2"}}
    by_hand("apply", "--filename=-", stdin=json.dumps(edited))
    assert SECRET not in everything_shown(folder, mode)


def test_the_manifest_of_a_secret(folder):
    folder.write(manifest("web", "v1", "Secret", f"stringData = {{ a = {EXPRESSION} }}"))
    assert SECRET not in everything_shown(folder, Mode.NORMAL)
    folder.apply()
    assert SECRET not in everything_shown(folder, Mode.NORMAL)
