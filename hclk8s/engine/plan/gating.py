"""Putting a plan's deletions to the gate, and changing the plan as the gate decides."""

from collections.abc import Container

from hclk8s.config.addresses import InstanceAddress, parse_instance_address
from hclk8s.engine.gate.objections import explain
from hclk8s.engine.gate.rules import Deletion, Guard, Loss, Objection, Outcome, Policy, judge
from hclk8s.engine.model.changes import DELETING, Action, Change
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.provider import PlanDraft, Providers
from hclk8s.engine.run.context import RunContext


def policy_for(run: RunContext, going: Container[str]) -> Policy:
    def protects(address: InstanceAddress) -> bool:
        block = run.configuration.block(address.resource)
        return block is not None and block.lifecycle.prevent_destroy

    if run.is_disposable:
        everything = {each.address for each in run.state.records.values()}
        return Policy((lambda _: False) if run.options.mode is Mode.DESTROY else protects, everything, going)
    return Policy(protects, set(map(parse_instance_address, run.options.replace)), going)


def deletion_of(change: Change) -> Deletion:
    record = change.record
    assert record
    loss = change.loss or Loss(
        record, record.object_name or str(record.address), keep_on_destroy=record.keep_on_destroy
    )
    return Deletion(change.address, change.cause, loss, change.swept)


async def pass_gate(providers: Providers, draft: PlanDraft) -> None:
    """The gate's refusals become errors. Its other objections change the draft, and become warnings."""
    run = providers.run
    if not any(change.action in DELETING for change in draft.changes):
        return
    for provider in providers:
        await provider.note_losses(draft)
    # What is spared or forgotten must be settled first, as it decides what the remaining deletions take along.
    for change, objection in _objections(run, draft):
        if objection.outcome in (Outcome.SPARE, Outcome.FORGET):
            _turn_away(run, draft, change, objection)
    for provider in providers:
        await provider.note_collateral(draft)
    for change, objection in _objections(run, draft):
        if objection.outcome is Outcome.REFUSE:
            draft.errors.append(explain(objection, run, change.cause_span))
        elif objection.guard not in (Guard.NOT_YET_KNOWN, Guard.STILL_DESCRIBED, Guard.KEEP_ON_DESTROY):
            run.warnings.append(explain(objection, run, change.cause_span))


def _objections(run: RunContext, draft: PlanDraft) -> list[tuple[Change, Objection]]:
    deletions = [(change, deletion_of(change)) for change in draft.changes if change.action in DELETING]
    policy = policy_for(run, {deletion.loss.record.key for _, deletion in deletions})
    verdicts = ((change, judge(deletion, policy)) for change, deletion in deletions)
    return [(change, verdict) for change, verdict in verdicts if isinstance(verdict, Objection)]


def _turn_away(run: RunContext, draft: PlanDraft, change: Change, objection: Objection) -> None:
    record = objection.loss.record
    if change.action is Action.REPLACE:
        # The successor is still created, and takes the address.
        change.become_creation()
        record = record.as_deposed()
    else:
        draft.changes[:] = [each for each in draft.changes if each is not change]
    is_asked_for = objection.guard is Guard.KEEP_ON_DESTROY
    if not is_asked_for:
        run.warnings.append(explain(objection, run))
    if objection.outcome is Outcome.SPARE:
        draft.untouched.append(record)
    else:
        cause = Reason(Why.APPLY_ONLY if is_asked_for else Why.OTHER_WORKSPACE, objection.loss.other_workspace)
        draft.changes.append(Change(record.address, Action.FORGET, record.provider, cause=cause, record=record))
