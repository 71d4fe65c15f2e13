"""The order of an apply's steps, with no cluster."""

from itertools import pairwise

import pytest

from hclk8s.config.addresses import parse_instance_address
from hclk8s.config.loader import load_configuration
from hclk8s.engine.apply.cycles import reached
from hclk8s.engine.apply.order import ordered
from hclk8s.engine.graph.graph import build_graph
from hclk8s.engine.model.changes import Action, Schedule
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.run.steps import Edges, Stage, Step
from hclk8s.mapping.objects import Identity
from hclk8s.operations.runs.native import offline_support
from hclk8s.providers.kubernetes.apply.order import ImpliedOrder
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.state.records import ObjectRecord

SPACE = Identity("", "Namespace", "", "shop")
MAP, OTHER_MAP = (Identity("", "ConfigMap", "shop", name) for name in ("one", "two"))
CLAIM = Identity("", "PersistentVolumeClaim", "shop", "data")
POD = Identity("", "Pod", "shop", "web")


def change(
    name,
    action,
    identity,
    *,
    old=None,
    after=(),
    first=False,
    certain=True,
    waits=False,
    is_provisional=False,
    follows=(),
    **fields,
):
    """`after` are the blocks that its record depends on. `old` is the identity that a replacement gives up."""
    address = parse_instance_address(f"terraform_data.{name}")
    dependencies = tuple(f"terraform_data.{each}" for each in after)
    record = None if action == "create" else ObjectRecord(address, identity=old or identity, dependencies=dependencies)
    return ObjectChange(
        address,
        Action(action),
        identity=identity,
        cause=Reason(Why.IMMUTABLE, is_certain=certain),
        record=record,
        schedule=Schedule(
            create_before_destroy=first,
            reuses_name=action == "replace" and not old,
            waits=waits,
            is_provisional=is_provisional,
            follows=follows,
        ),
        **fields,
    )


#: Whether b refers to a, the changes to a and b, and steps that must come in that order.
CASES = {
    "a reference waits for readiness": (
        True,
        [change("a", "create", POD, waits=True), change("b", "create", MAP)],
        "WRITE a, WAIT a, WRITE b",
    ),
    "a namespace comes before its objects": (
        False,
        [change("a", "create", MAP, needs=(SPACE,)), change("b", "create", SPACE)],
        "WRITE b, WRITE a",
    ),
    "a wait gives way to what it needs": (
        True,
        [change("a", "create", POD, waits=True, needs=(MAP,)), change("b", "create", MAP)],
        "WRITE a, WRITE b, WAIT a",
    ),
    "deletions are in reverse": (
        False,
        [change("a", "delete", MAP), change("b", "delete", POD, after="a")],
        "DELETE b, GONE b, DELETE a",
    ),
    "a namespace goes after its objects": (
        False,
        [change("a", "delete", SPACE), change("b", "delete", MAP, used=(SPACE,))],
        "GONE b, DELETE a",
    ),
    "a user is updated before what it used goes": (
        False,
        [change("a", "delete", CLAIM), change("b", "update", POD, after="a", waits=True)],
        "WRITE b, WAIT b, DELETE a",
    ),
    "a name is freed before it is used again": (False, [change("a", "replace", MAP)], "DELETE a, GONE a, WRITE a"),
    "create_before_destroy waits for the successor": (
        False,
        [change("a", "replace", OTHER_MAP, old=MAP, first=True, waits=True)],
        "WRITE a, WAIT a, DELETE a",
    ),
    "an uncertain replacement is planned again before its delete": (
        True,
        [change("a", "create", POD), change("b", "replace", MAP, certain=False, is_provisional=True)],
        "WRITE a, REPLAN b, DELETE b, WRITE b",
    ),
    "a cure comes before what it cures": (
        False,
        [change("a", "delete", MAP), change("b", "create", POD, follows=(parse_instance_address("terraform_data.a"),))],
        "GONE a, WRITE b",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_steps_come_in_order(tmp_path, name):
    refers, changes, expected = CASES[name]
    reference = "input = terraform_data.a.id" if refers else ""
    (tmp_path / "main.tf").write_text(
        f'resource "terraform_data" "a" {{}}\nresource "terraform_data" "b" {{ {reference} }}'
    )
    edges = Edges(changes)
    ImpliedOrder(edges, {}).add()
    before = ordered(edges, build_graph(load_configuration(tmp_path), offline_support).nodes)
    steps = [Step(Stage[text.split()[0]], "ab".index(text[-1])) for text in expected.split(", ")]
    for earlier, later in pairwise(steps):
        assert earlier in reached(before, later)
        assert later not in reached(before, earlier)
