"""Putting a plan's deletions to the gate, and changing the plan as the gate decides."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from hclk8s.config.addresses import InstanceAddress, parse_instance_address
from hclk8s.engine.gate.facts import Loss
from hclk8s.engine.gate.objections import explain, holding_workspace
from hclk8s.engine.gate.rules import Deletion, Guard, Objection, Outcome, Policy, judge
from hclk8s.engine.model.changes import DELETING, Action, Change
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.provider import PlanDraft, Provider, Providers
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import all_of
from hclk8s.state.records import Record


def policy_for(run: RunContext, going: Container[str]) -> Policy:
    def protects(address: InstanceAddress) -> bool:
        block = run.configuration.block(address.resource)
        return block is not None and block.lifecycle.prevent_destroy

    if run.is_disposable:
        everything = {each.address for each in run.state.records.values()}
        return Policy((lambda _: False) if run.options.mode is Mode.DESTROY else protects, everything, going)
    return Policy(protects, set(map(parse_instance_address, run.options.replace)), going)


def deletion_of(change: Change) -> Deletion:
    assert change.record and change.loss
    return Deletion(change.address, change.cause, replace(change.loss, record=change.record))


async def pass_gate(providers: Providers, draft: PlanDraft) -> PlanDraft:
    """Return the draft as the gate leaves it: refusals are errors, and other objections are warnings."""
    run = providers.run
    draft = await _with_losses(providers, draft)
    objections = _objections(run, draft.changes)
    if kept := [each for each in objections if each[1].outcome in (Outcome.SPARE, Outcome.FORGET)]:
        # What is spared or forgotten decides what the remaining deletions take along.
        draft = await _with_losses(providers, _turned_away(run, draft, kept))
        objections = _objections(run, draft.changes)
    refusals = []
    for change, objection in objections:
        if objection.outcome is Outcome.REFUSE:
            refusals.append(explain(objection, run, change.cause_span))
        elif objection.guard not in (Guard.NOT_YET_KNOWN, Guard.STILL_DESCRIBED, Guard.KEEP_ON_DESTROY):
            run.warnings.append(explain(objection, run, change.cause_span))
    return draft.with_errors(refusals)


async def _with_losses(providers: Providers, draft: PlanDraft) -> PlanDraft:
    """Give each deletion the facts about its object, as that object's provider states them."""
    by_provider: dict[Provider, list[tuple[Record, Change]]] = defaultdict(list)
    for change in draft.changes:
        if change.action in DELETING:
            assert change.record
            by_provider[providers.of_record(change.record)].append((change.record, change))
    revisions: list[Change] = []
    rivals: set[InstanceAddress] = set()
    for provider, doomed in by_provider.items():
        all_contents = await all_of([provider.contents(record, change) for record, change in doomed])
        all_ties = await provider.ties([change for _, change in doomed], draft)
        for (record, change), contents, ties in zip(doomed, all_contents, all_ties, strict=True):
            revisions.append(replace(change, loss=Loss(record, contents, ties)))
            rivals.update(ties.rivals)
    draft = draft.with_revisions(revisions)
    # Apply has to find out which objects these describe.
    return draft.with_revisions(
        each.as_provisional() for each in draft.changes if each.address in rivals and each.is_new
    )


def _objections(run: RunContext, changes: Iterable[Change]) -> list[tuple[Change, Objection]]:
    deletions = [(change, deletion_of(change)) for change in changes if change.action in DELETING]
    policy = policy_for(run, {deletion.loss.record.key for _, deletion in deletions})
    verdicts = ((change, judge(deletion, policy)) for change, deletion in deletions)
    return [(change, verdict) for change, verdict in verdicts if isinstance(verdict, Objection)]


def _turned_away(run: RunContext, draft: PlanDraft, kept: Sequence[tuple[Change, Objection]]) -> PlanDraft:
    """The draft without these deletions. Their records are left untouched, or are forgotten."""
    changes, untouched = {each.key: each for each in draft.changes}, list(draft.untouched)
    for change, objection in kept:
        record = objection.loss.record
        if change.action is Action.REPLACE:
            # The successor is still created, and takes the address.
            changes[change.key], record = change.as_creation(), record.as_deposed()
        else:
            del changes[change.key]
        is_asked_for = objection.guard is Guard.KEEP_ON_DESTROY
        if not is_asked_for:
            run.warnings.append(explain(objection, run))
        if objection.outcome is Outcome.SPARE:
            untouched.append(record)
        else:
            cause = (
                Reason(Why.APPLY_ONLY) if is_asked_for else Reason(Why.OTHER_WORKSPACE, holding_workspace(objection))
            )
            forgetting = Change(record.address, Action.FORGET, record.provider, cause=cause, record=record)
            changes[forgetting.key] = forgetting
    return replace(draft, changes=list(changes.values()), untouched=untouched)
