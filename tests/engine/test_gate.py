"""Every reason to delete against every guard, with no cluster; and that nothing deletes without the gate."""

import ast
from pathlib import Path

import pytest
from msgspec.structs import fields

import hclk8s
from hclk8s.base.structs import replace
from hclk8s.config.addresses import parse_instance_address
from hclk8s.engine.gate.facts import Contents, Loss, Pruning, Stake, Ties, Unchecked
from hclk8s.engine.gate.rules import Clearance, Deletion, Guard, Objection, Outcome, Policy, judge, judge_pruning
from hclk8s.engine.model.changes import Action, Change, Plan
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.state.model import State
from hclk8s.state.records import Record
from tests.support.blocks import config_map
from tests.support.losses import loss

OURS, OTHER, INSIDE = (parse_instance_address(f"thing.{name}") for name in ("ours", "other", "inside"))
UNREADABLE, LATER = Unchecked("it may not be read"), Unchecked("only apply can reach it", until_apply=True)

#: The facts that each column of the table sets. `own` amends the object's loss, and `inside` that of what it holds.
SITUATIONS = {
    "plain": {},
    "protected": {"protected": OURS},
    "protected-elsewhere": {"protected": OTHER, "own": {"described_by": (OTHER,)}},
    "apply-only": {"own": {"keep_on_destroy": True}},
    "data": {"own": {"stake": Stake.DATA}},
    "data-requested": {"own": {"stake": Stake.DATA}, "requested": OURS},
    "only-copy": {"own": {"stake": Stake.ONLY_COPY}, "requested": OURS},
    "described": {"own": {"described_by": (OTHER,), "wanted_by": (OTHER,)}},
    "rival": {"own": {"rivals": (OTHER,)}},
    "holds-going": {"inside": {}, "going": INSIDE},
    "holds-staying": {"inside": {}},
    "holds-protected": {"inside": {}, "going": INSIDE, "protected": INSIDE},
    "holds-data": {"inside": {"stake": Stake.DATA}, "going": INSIDE},
    "other-workspace": {"own": {"other_workspaces": ("staging",)}},
    "held-by-other": {"own": {"held_by": (OTHER,)}},
}
OUTCOMES = {".": None, "R": Outcome.REFUSE, "S": Outcome.SPARE, "F": Outcome.FORGET, "D": Outcome.DEFER}
#: One letter for each situation, in their order. A dot is a clearance.
VERDICTS = {
    Why.DESTROY: ". R R F . . . S D . R R . F F",
    Why.NO_BLOCK: ". R R F . . . S D . R R . F F",
    Why.DEPOSED: ". R R F . . . S D . R R . F F",
    Why.RENAMED: ". R R F R . R S D . R R R F F",
    Why.OTHER_CLUSTER: ". R R F R . R S D . R R R F F",
    Why.REQUESTED: ". R R R R . R S D . R R R R R",
    Why.TRIGGERED: ". R R R R . R S D . R R R R R",
    Why.TAINTED: ". R R R R . R S D . R R R R R",
    Why.FAILED: ". R R R R . R S D . R R R R R",
    Why.IMMUTABLE: ". R R R R . R S D . R R R R R",
    Why.FORCE_NEW: ". R R R R . R S D . R R R R R",
    Why.NEW_TRIGGER_VALUE: ". R R R R . R S D . R R R R R",
    Why.NEW_REQUEST: ". R R R R . R S D . R R R R R",
    Why.GROWING_CLAIMS: ". R R R R . R S D . R R R R R",
    Why.ROLLED_BACK: ". R R R R . R S D . R R R R R",
    Why.TERMINATING: ". R R . . . R S D . R R . . .",
    Why.CONTAINER_REPLACED: ". R R . . . R S D . R R . . .",
}
NO_POSITIVE_REASON = "R R R R R R R S D R R R R R R"


def verdict(reason, own=None, inside=None, protected=None, requested=None, going=None):
    swept = () if inside is None else (loss(Record(INSIDE), "its content", **inside),)
    deletion = Deletion(OURS, reason, loss(Record(OURS), "the object", **{"swept": swept} | (own or {})))
    return judge(
        deletion,
        Policy(lambda address: address == protected, {requested}, {str(going)}, lambda _: False, lambda _: False),
    )


@pytest.mark.parametrize("why", [*Why, None])
def test_every_reason_against_every_guard(why):
    found = {name: verdict(why and Reason(why), **facts) for name, facts in SITUATIONS.items()}
    expected = [OUTCOMES[letter] for letter in VERDICTS.get(why, NO_POSITIVE_REASON).split()]
    outcomes = {name: each.outcome if isinstance(each, Objection) else None for name, each in found.items()}
    assert outcomes == dict(zip(SITUATIONS, expected, strict=True))


@pytest.mark.parametrize("why", Why)
def test_a_reason_that_rests_on_an_unknown_value_is_never_cleared(why):
    outcomes = {verdict(Reason(why, is_certain=False), **facts).outcome for facts in SITUATIONS.values()}
    assert outcomes == {Outcome.DEFER}


@pytest.mark.parametrize(
    ("situation", "guard", "name"),
    [
        ("protected-elsewhere", Guard.PREVENT_DESTROY, "the object"),
        ("holds-protected", Guard.PREVENT_DESTROY, "its content"),
        ("holds-staying", Guard.STILL_MANAGED, "its content"),
        ("holds-data", Guard.DATA, "its content"),
        ("only-copy", Guard.ONLY_COPY, "the object"),
    ],
)
def test_an_objection_names_its_guard_and_what_that_protects(situation, guard, name):
    objection = verdict(Reason(Why.IMMUTABLE), **SITUATIONS[situation])
    assert (objection.guard, objection.loss.name) == (guard, name)


@pytest.mark.parametrize("why", VERDICTS)
def test_an_unchecked_fact_is_never_better_than_the_worst_answer(why):
    def outcome(**facts):
        return getattr(verdict(Reason(why), **facts), "outcome", None)

    assert outcome(own={"stake": UNREADABLE}) == outcome(own={"stake": Stake.DATA})
    assert outcome(own={"stake": UNREADABLE}, requested=OURS) is None
    assert outcome(inside={"stake": LATER}, going=INSIDE) == outcome(inside={"stake": Stake.DATA}, going=INSIDE)
    assert outcome(own={"swept": UNREADABLE}, requested=OURS) is Outcome.REFUSE
    # Forgetting the object would not do either, since it may be in no other state.
    if_held = outcome(own={"other_workspaces": ("staging",)}, requested=OURS)
    assert outcome(own={"other_workspaces": UNREADABLE}, requested=OURS) is (if_held and Outcome.REFUSE)


@pytest.mark.parametrize(
    ("facts", "outcome"),
    [
        ({"stake": LATER}, Outcome.DEFER),
        ({"swept": LATER}, Outcome.DEFER),
        ({"swept": LATER, "other_workspaces": UNREADABLE}, Outcome.REFUSE),
    ],
)
def test_the_gate_waits_only_for_what_apply_can_find_out(facts, outcome):
    assert verdict(Reason(Why.IMMUTABLE), own=facts).outcome is outcome


CLAIM, INSIDER = ("the claim",), (loss(Record(INSIDE)),)


@pytest.mark.parametrize(
    ("data", "swept", "verdicts"),
    [
        ((), (), ". . . . . ."),
        (CLAIM, (), "R . R R R D"),
        (UNREADABLE, (), "R . R R R D"),
        (LATER, (), "D . D D D D"),
        ((), INSIDER, "R R R R . D"),
        (CLAIM, INSIDER, "R R R R R D"),
        ((), UNREADABLE, "R R R R R D"),
        ((), LATER, "D D D D D D"),
    ],
)
def test_every_pruning_against_every_policy(data, swept, verdicts):
    """The columns: plain, allowed, protected, protected and allowed, the swept object goes too, and not yet certain."""

    def outcome(*, allowed=False, protected=False, going=(), is_certain=True):
        policy = Policy(lambda _: protected, {OURS}, going, lambda _: allowed, lambda _: False)
        found = judge_pruning(OURS, Pruning("the release", data, swept, "", is_certain), policy)
        return None if isinstance(found, Clearance) else found.outcome

    columns = [{}, {"allowed": True}, {"protected": True}, {"allowed": True, "protected": True}]
    columns += [{"going": {str(INSIDE)}}, {"is_certain": False}]
    assert [outcome(**each) for each in columns] == [OUTCOMES[letter] for letter in verdicts.split()]


@pytest.mark.parametrize("facts", [Contents, Ties, Loss])
def test_no_fact_has_a_default(facts):
    assert all(each.required for each in fields(facts))


def test_a_plan_cannot_hold_a_deletion_without_its_facts():
    with pytest.raises(ValueError, match="has not been put to the gate"):
        Plan(PlanOptions(), "default", "", [Change(OURS, Action.DELETE)], [], [], {}, State(), {})


def test_neither_a_clearance_nor_a_change_can_be_altered():
    for value in (verdict(Reason(Why.DESTROY)), Change(OURS, Action.NONE)):
        with pytest.raises(AttributeError, match="immutable"):
            value.record = Record(OTHER)


def test_only_the_gate_can_make_a_clearance():
    with pytest.raises(TypeError, match="Only the gate"):
        Clearance(record := Record(OURS), (object(), record))
    with pytest.raises(TypeError, match="Only the gate"):
        replace(verdict(Reason(Why.DESTROY)), record=Record(OTHER))


def test_every_function_that_deletes_from_a_cluster_takes_a_clearance():
    root = Path(hclk8s.__file__).parent
    unguarded = {
        (path.name, function.name)
        for path in root.rglob("*.py")
        # These delete only what they keep for themselves: a state, a lock, the sandbox's pods.
        # A rehearsal's stand-ins, which only `--sandbox` imports, act on the sandbox alone.
        if {"state", "sandbox", "stand_ins"}.isdisjoint(path.relative_to(root).parts)
        if "delete" in path.read_text().lower()
        for function in ast.walk(ast.parse(path.read_text()))
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
        if "cluster.delete(" in ast.unparse(function).lower()
        if "Clearance" not in ast.unparse(function.args)
    }
    # A signing request is withdrawn by the very call that made it, and never was in state.
    assert {name for name, _ in unguarded} == {"issuing.py"}
    assert len(unguarded) == 1


@pytest.mark.parametrize("edit", ["", config_map(name="other"), config_map(data="{}", extra="immutable = true")])
def test_no_delete_is_sent_when_the_gate_objects_at_apply(edit, folder, proxy, monkeypatch):
    folder.use(proxy.kubeconfig).write(config_map(extra="immutable = true")).apply()
    monkeypatch.setattr(
        "hclk8s.engine.apply.ledger.judge",
        lambda deletion, _: Objection(Guard.NO_REASON, Outcome.REFUSE, deletion, deletion.loss),
    )
    assert folder.write(edit).attempt().errors
    assert folder.attempt(mode=Mode.DESTROY).errors
    assert [each for each in proxy.requests if each.method == "DELETE"] == []
