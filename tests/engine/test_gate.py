"""Every reason to delete against every guard, with no cluster; and that nothing deletes without the gate."""

import ast
from pathlib import Path

import pytest

import hclk8s
from hclk8s.config.addresses import parse_instance_address
from hclk8s.engine.gate.rules import Clearance, Deletion, Guard, Loss, Objection, Outcome, Policy, Stake, judge
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.state.records import Record
from tests.support.blocks import config_map

OURS, OTHER, INSIDE = (parse_instance_address(f"thing.{name}") for name in ("ours", "other", "inside"))
OBJECT, CONTENT = Loss(Record(OURS), "the object"), Loss(Record(INSIDE), "its content")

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
    "other-workspace": {"own": {"other_workspace": "staging"}},
}
OUTCOMES = {".": None, "R": Outcome.REFUSE, "S": Outcome.SPARE, "F": Outcome.FORGET, "D": Outcome.DEFER}
#: One letter for each situation, in their order. A dot is a clearance.
VERDICTS = {
    Why.DESTROY: ". R R F . . . S D . R R . F",
    Why.NO_BLOCK: ". R R F . . . S D . R R . F",
    Why.DEPOSED: ". R R F . . . S D . R R . F",
    Why.RENAMED: ". R R F R . R S D . R R R F",
    Why.OTHER_CLUSTER: ". R R F R . R S D . R R R F",
    Why.REQUESTED: ". R R R R . R S D . R R R R",
    Why.TRIGGERED: ". R R R R . R S D . R R R R",
    Why.TAINTED: ". R R R R . R S D . R R R R",
    Why.FAILED: ". R R R R . R S D . R R R R",
    Why.IMMUTABLE: ". R R R R . R S D . R R R R",
    Why.FORCE_NEW: ". R R R R . R S D . R R R R",
    Why.NEW_TRIGGER_VALUE: ". R R R R . R S D . R R R R",
    Why.NEW_REQUEST: ". R R R R . R S D . R R R R",
    Why.GROWING_CLAIMS: ". R R R R . R S D . R R R R",
    Why.TERMINATING: ". R R . . . R S D . R R . .",
    Why.CONTAINER_REPLACED: ". R R . . . R S D . R R . .",
}
NO_POSITIVE_REASON = "R R R R R R R S D R R R R R"


def verdict(reason, own=None, inside=None, protected=None, requested=None, going=None):
    swept = () if inside is None else (CONTENT._replace(**inside),)
    deletion = Deletion(OURS, reason, OBJECT._replace(**own or {}), swept)
    return judge(deletion, Policy(lambda address: address == protected, {requested}, {str(going)}))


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
    ("situation", "guard", "loss"),
    [
        ("protected-elsewhere", Guard.PREVENT_DESTROY, "the object"),
        ("holds-protected", Guard.PREVENT_DESTROY, "its content"),
        ("holds-staying", Guard.STILL_MANAGED, "its content"),
        ("holds-data", Guard.DATA, "its content"),
        ("only-copy", Guard.ONLY_COPY, "the object"),
    ],
)
def test_an_objection_names_its_guard_and_what_that_protects(situation, guard, loss):
    objection = verdict(Reason(Why.IMMUTABLE), **SITUATIONS[situation])
    assert (objection.guard, objection.loss.name) == (guard, loss)


def test_only_the_gate_can_make_a_clearance():
    with pytest.raises(TypeError, match="Only the gate"):
        Clearance(Record(OURS), object())


def test_every_function_that_deletes_from_a_cluster_takes_a_clearance():
    root = Path(hclk8s.__file__).parent
    unguarded = {
        (path.name, function.name)
        for path in root.rglob("*.py")
        # These delete only what they keep for themselves: a state, a lock, the sandbox's pods.
        if path.relative_to(root).parts[0] not in ("state", "sandbox")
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
