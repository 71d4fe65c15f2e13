"""Putting a plan's deletions to the gate, and changing the plan as the gate decides."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress, parse_instance_address, parse_target
from hclk8s.config.moves import removal_of
from hclk8s.engine.gate.facts import Loss
from hclk8s.engine.gate.objections import explain, holding_workspace
from hclk8s.engine.gate.pruning_objections import explain_pruning, is_worth_a_warning
from hclk8s.engine.gate.rules import Deletion, Guard, Objection, Outcome, Policy, PruningObjection, judge, judge_pruning
from hclk8s.engine.model.changes import DELETING, WRITING, Action, Change
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.provider import PlanDraft, Provider, Providers
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.state.records import Record


def policy_for(run: RunContext, going: Container[str], unprotected: Container[InstanceAddress]) -> Policy:
    """`unprotected` are the blocks, in instances of their modules, whose `prevent_destroy` has come out false."""

    def protects(address: InstanceAddress) -> bool:
        block = run.configuration.block(address.resource)
        return block is not None and block.lifecycle.prevent_destroy and address._replace(key=None) not in unprotected

    def skips_destroy(loss: Loss) -> bool:
        address = loss.record.address
        if any(map(run.configuration.skips_destroy, (address, *loss.ties.described_by))):
            return True
        # A removed block is the later word.
        removal = removal_of(run.configuration, address) if loss.record.skip_destroy else None
        return loss.record.skip_destroy and not (removal and removal.destroy)

    def may_lose_data(address: InstanceAddress) -> bool:
        return run.is_disposable or any(each.contains(address) for each in allowed)

    allowed = list(map(parse_target, run.options.allow_data_loss))
    if run.is_disposable:
        everything = {each.address for each in run.state.records.values()}
        is_teardown = run.options.mode is Mode.DESTROY
        return Policy((lambda _: False) if is_teardown else protects, everything, going, may_lose_data, skips_destroy)
    return Policy(protects, set(map(parse_instance_address, run.options.replace)), going, may_lose_data, skips_destroy)


def deletion_of(change: Change) -> Deletion:
    assert change.record and change.loss
    return Deletion(change.address, change.cause, replace(change.loss, record=change.record), change.frees_name)


async def pass_gate(providers: Providers, draft: PlanDraft) -> PlanDraft:
    """Return the draft as the gate leaves it: refusals are errors, and other objections are warnings."""
    run = providers.run
    draft = await _with_losses(providers, draft)
    objections = _objections(run, draft.changes)
    if kept := [each for each in objections if each[1].outcome in (Outcome.SPARE, Outcome.FORGET)]:
        # An object with `destroy = false` is about to be forgotten, and only this look sees what would take it along.
        sweeping = [
            (change, each._replace(outcome=Outcome.REFUSE)) for change, each in objections if _is_sweeping_kept(each)
        ]
        # What is spared or forgotten decides what the remaining deletions take along.
        draft = await _with_losses(providers, _turned_away(run, draft, kept))
        explained = {change.key for change, _ in sweeping}
        objections = sweeping + [each for each in _objections(run, draft.changes) if each[0].key not in explained]
    refusals = []
    for change, objection in objections:
        if objection.outcome is Outcome.REFUSE:
            refusals.append(explain(objection, run, change.cause_span))
        elif objection.guard not in (Guard.NOT_YET_KNOWN, Guard.STILL_DESCRIBED, Guard.KEEP_ON_DESTROY):
            run.warnings.append(explain(objection, run, change.cause_span))
    return draft.with_errors([*refusals, *await _refused_prunings(providers, draft)])


def _is_sweeping_kept(objection: Objection) -> bool:
    return objection.guard is Guard.SKIP_DESTROY and objection.loss is not objection.deletion.loss


async def _refused_prunings(providers: Providers, draft: PlanDraft) -> list[Diagnostic]:
    """Return the refusals of writes that delete parts of their instances, and warn of those that apply may make."""
    run, refusals = providers.run, []
    going = {each.record.key for each in draft.changes if each.action in DELETING and each.record}
    policy = policy_for(run, going, run.evaluation.unprotected)
    writes = [each for each in draft.changes if each.action in WRITING]
    for address, pruning in (await providers.prunings(writes, draft)).items():
        if isinstance(objection := judge_pruning(address, pruning, policy), PruningObjection):
            if objection.outcome is Outcome.REFUSE:
                refusals.append(explain_pruning(objection, run))
            elif is_worth_a_warning(objection):
                run.warnings.append(explain_pruning(objection, run))
    return refusals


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
        all_ties = await providers.ties(provider, [change for _, change in doomed], draft)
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
    policy = policy_for(run, {deletion.loss.record.key for _, deletion in deletions}, run.evaluation.unprotected)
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
            cause = _reason_to_forget(objection)
            forgetting = Change(record.address, Action.FORGET, record.provider, cause=cause, record=record)
            changes[forgetting.key] = forgetting
    return replace(draft, changes=list(changes.values()), untouched=untouched)


def _reason_to_forget(objection: Objection) -> Reason:
    if objection.guard is Guard.KEEP_ON_DESTROY:
        return Reason(Why.APPLY_ONLY)
    if objection.guard is Guard.SKIP_DESTROY:
        return Reason(Why.SKIP_DESTROY)
    if objection.guard is Guard.HELD_BY_OTHER:
        return Reason(Why.HELD_BY_OTHER, str(objection.loss.ties.held_by[0]))
    return Reason(Why.OTHER_WORKSPACE, holding_workspace(objection))
