"""What the plan knew of an object still reaches the gate after apply has planned its change again."""

from types import SimpleNamespace

import pytest

from hclk8s.base.structs import replace
from hclk8s.config.addresses import parse_instance_address
from hclk8s.engine.apply.ledger import Ledger
from hclk8s.engine.gate.facts import NO_TIES, Stake, Unchecked
from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.model.changes import Action, Plan
from hclk8s.engine.model.options import PlanOptions
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.objects import Identity
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.state.model import State
from hclk8s.state.records import ObjectRecord
from tests.support.losses import loss

OLD, NEW, GUARDIAN, INSIDE = (parse_instance_address(f"thing.{name}") for name in ("old", "new", "guardian", "inside"))
RECORD = ObjectRecord(OLD, identity=Identity("", "Secret", "shop", "web"), uid="1")
CONTENT = ObjectRecord(INSIDE, identity=Identity("", "Secret", "shop", "inside"), uid="2")
LATER = Unchecked("only apply can reach it", until_apply=True)

#: A fact, and what the gate's refusal then says.
FACTS = {
    "data": ({"stake": Stake.DATA}, "would delete what it holds"),
    "only-copy": ({"stake": Stake.ONLY_COPY}, "made again with no data"),
    "apply-only": ({"keep_on_destroy": True}, "apply_only"),
    "protected-elsewhere": ({"described_by": (GUARDIAN,)}, "prevent_destroy"),
    "other-workspace": ({"other_workspaces": ("staging",)}, "Workspace staging holds"),
    "holds-staying": ({"swept": (loss(CONTENT),)}, "is to stay managed"),
    "unchecked-stake": ({"stake": LATER}, "cannot be checked: only apply"),
    "unchecked-swept": ({"swept": LATER}, "What goes with it cannot be checked"),
    "unchecked-workspaces": ({"other_workspaces": Unchecked("staging is damaged")}, "staging is damaged"),
}


def ledger_of(*changes):
    guardian = SimpleNamespace(lifecycle=SimpleNamespace(prevent_destroy=True, protection=None, span=None), span=None)
    run = SimpleNamespace(
        journal=SimpleNamespace(note=lambda *_: None, state=State()),
        configuration=SimpleNamespace(block={GUARDIAN.resource: guardian}.get, skips_destroy=lambda _: False),
        options=PlanOptions(),
        is_disposable=False,
    )
    return Ledger(Plan(PlanOptions(), "default", "", list(changes), [], [], {}, State(), {}), run)


def replacement(address, **fields):
    record, cause = replace(RECORD, address=address), Reason(Why.IMMUTABLE, "type")
    return ObjectChange(address, Action.REPLACE, cause=cause, record=record, identity=RECORD.identity, **fields)


def replanned_in_place(facts):
    """The replacement hung on an unknown value, and turns out to be needed."""
    doubtful = replace(replacement(OLD, loss=loss(RECORD, **facts)), cause=Reason(Why.IMMUTABLE, is_certain=False))
    ledger = ledger_of(doubtful)
    ledger.settle(0, replacement(OLD))
    return ledger


def replanned_by_another_block(facts):
    """A new block turns out to describe the object of a block that has gone, and has to replace it."""
    doomed = loss(RECORD, rivals=(NEW,), **facts)
    deletion = ObjectChange(OLD, Action.DELETE, cause=Reason(Why.NO_BLOCK), record=RECORD, loss=doomed)
    ledger = ledger_of(ObjectChange(NEW, Action.CREATE), deletion)
    ledger.settle(0, replacement(NEW, moved_from=OLD))
    return ledger


REPLANS = pytest.mark.parametrize("replanned", [replanned_in_place, replanned_by_another_block])


@REPLANS
@pytest.mark.parametrize(("facts", "refusal"), FACTS.values(), ids=FACTS)
def test_each_fact_survives_a_second_plan(replanned, facts, refusal):
    with pytest.raises(DiagnosticError, match=refusal):
        replanned(facts).verdict(0)


@REPLANS
def test_with_no_fact_against_it_the_replacement_is_cleared(replanned):
    assert isinstance(replanned({}).verdict(0), Clearance)


def test_a_second_look_answers_what_the_plan_could_not_and_forgets_no_wish():
    ledger = replanned_in_place({"stake": LATER, "swept": LATER})
    ledger.note_contents(0, loss(RECORD).contents)
    ledger.note_ties(0, NO_TIES)
    assert isinstance(ledger.verdict(0), Clearance)
    ledger = replanned_in_place({"keep_on_destroy": True})
    ledger.note_contents(0, loss(RECORD).contents)
    with pytest.raises(DiagnosticError, match="apply_only"):
        ledger.verdict(0)


def test_an_object_that_the_plan_said_nothing_of_is_not_replaced():
    with pytest.raises(DiagnosticError, match="more than was approved"):
        ledger_of(ObjectChange(NEW, Action.CREATE)).settle(0, replacement(NEW))
