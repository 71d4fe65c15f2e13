"""What to do about a block whose object is new, or may differ from it."""

from hclk8s.base.structs import replace
from hclk8s.cluster.readiness import DONE, progress
from hclk8s.cluster.reading import Unreadable
from hclk8s.cluster.refusals import Refusal
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.hcl.trees import leaves, with_value
from hclk8s.hcl.values import UNKNOWN
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.providers.kubernetes.access.reader import Live
from hclk8s.providers.kubernetes.blocks.declaring import check
from hclk8s.providers.kubernetes.blocks.kinds import CONFIG_MAP, SECRET, SERVICE, kind_of
from hclk8s.providers.kubernetes.blocks.waits import wait_for
from hclk8s.providers.kubernetes.diff.adoption import adopted
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.differences import essence
from hclk8s.providers.kubernetes.diff.fields import same
from hclk8s.providers.kubernetes.diff.records import recognised, remembered_object, with_settings
from hclk8s.providers.kubernetes.plan.context import ObjectDraft
from hclk8s.providers.kubernetes.plan.creating import plan_creation, plan_recreation
from hclk8s.providers.kubernetes.plan.growing import claim_growth, plan_growth
from hclk8s.providers.kubernetes.plan.matching import exists_already, rebound
from hclk8s.providers.kubernetes.plan.presentation import as_found, left_in_place, prior_attributes, showing_update
from hclk8s.providers.kubernetes.plan.preview import Preview, UnverifiedWrite, guessed, preview_update
from hclk8s.providers.kubernetes.plan.replacing import (
    plan_replacement,
    plan_replacement_for,
    reason_to_replace,
    would_only_be_refused,
)
from hclk8s.state.records import ObjectRecord, Status

#: A dry run makes these up, and the real write will get others.
_ALLOCATED = frozenset({"nodePort", "healthCheckNodePort", "clusterIP", "clusterIPs"})


async def reconcile(draft: ObjectDraft, record: ObjectRecord | None, live: Live) -> None:
    if record is None:
        await plan_creation(draft, replacing=draft.own_record)
    elif isinstance(live, Unreadable):
        await _unseen(draft, record, live)
    elif live is None and not draft.planning.run.options.refresh and not record.is_tentative:
        await _unseen(draft, record, None)
    elif live is None:
        await plan_recreation(draft, record)
    elif ours := recognised(record, live) or rebound(draft, record, live):
        await _compare(draft, ours, live)
    elif draft.declaration.claims_existing or record.is_tentative:
        await plan_creation(draft, replacing=None)
    else:
        raise exists_already(draft.declaration, record.identity, was_ours=True)


async def _unseen(draft: ObjectDraft, record: ObjectRecord, unreadable: Unreadable | None) -> None:
    """All that is known of the object is what state remembers, so only a change to the block is planned."""
    remembered = remembered_object(record)
    comparison = Comparison(draft.declaration.wanted(record, remembered), record, remembered)
    draft.change = replace(draft.change, record=record, unchecked=unreadable is not None)
    if reason := reason_to_replace(draft, record, remembered):
        await plan_replacement(draft, record, remembered, reason)
    elif record.sent and comparison.is_edited:
        draft.declaration = await check(draft.declaration, draft.reader)
        _update(draft, guessed(comparison, UnverifiedWrite(Refusal.NO_RIGHTS)))
        draft.change = replace(draft.change, live=remembered, drift=())
    elif unreadable and await _can_resend_secrets(draft, comparison):
        _update(draft, guessed(comparison, None))
        draft.change = replace(draft.change, live=remembered, drift=(), cause=Reason(Why.UNREADABLE_SECRETS))
    else:
        draft.leave_as(record, remembered, describes=bool(record.sent and record.returned))


async def _can_resend_secrets(draft: ObjectDraft, comparison: Comparison) -> bool:
    """State holds no sensitive value, so an account that may write and not read can only send them every time."""
    if not (comparison.wanted.sensitive and comparison.record.sent and draft.declaration.kind):
        return False
    if draft.reader.awaited:
        return True  # Apply compares them, once it can read the object.
    unverified = (await preview_update(draft.declaration, comparison, draft.reader)).unverified
    return unverified is None or unverified.refusal is not Refusal.NO_RIGHTS


def comparison_for(draft: ObjectDraft, record: ObjectRecord, live: ApiObject, *, adopts: bool = True) -> Comparison:
    """Compare the block with its object. If someone else made that, the record first gains what it came with."""
    declaration = draft.declaration
    wanted = declaration.wanted(record, live)
    if record.is_unadopted and adopts:
        record = adopted(record, wanted, declaration.desired, declaration.type, live)
    if record.inherited.faults:
        for path, text in declaration.type.provider_faults(declaration.desired, live):
            draft.planning.run.warnings.append(declaration.warning("Left as Terraform made it", text, path))
    draft.change = replace(draft.change, record=record, live=live)
    return Comparison(wanted, record, live)


def is_only_drift_left_out(draft: ObjectDraft, comparison: Comparison) -> bool:
    return not draft.planning.run.options.refresh and not comparison.is_edited and comparison.secrets_match


async def _compare(draft: ObjectDraft, record: ObjectRecord, live: ApiObject) -> None:
    comparison = comparison_for(draft, record, live)
    if reason := reason_to_replace(draft, comparison.record, live):
        await plan_replacement(draft, comparison.record, live, reason)
    elif comparison.is_unchanged:
        _keep_or_wait(draft, comparison, refreshed=True)
    elif is_only_drift_left_out(draft, comparison):
        _keep_or_wait(draft, comparison, refreshed=False)
    else:
        await _preview(draft, comparison)


def _keep_or_wait(draft: ObjectDraft, comparison: Comparison, *, refreshed: bool) -> None:
    """An unchanged object that an earlier apply left pending is waited for again."""
    keep(draft, comparison, refreshed=refreshed)
    change = draft.change
    if change.record and change.record.status is Status.PENDING:
        wait = wait_for(draft.declaration, first=True)
        if wait and (state := progress(comparison.live, wait)).state is not DONE:
            attributes, cause = (
                draft.attributes(comparison.live, comparison.record, changing=True),
                Reason(Why.NOT_READY, state.reason),
            )
            draft.change = replace(
                change, action=Action.WAIT, cause=cause, attributes=attributes, prior_attributes=attributes
            )
        else:
            draft.change = replace(change, record=replace(change.record, status=Status.READY))


def keep(draft: ObjectDraft, comparison: Comparison, *, refreshed: bool) -> None:
    """Leave the object as it is. If `refreshed`, it matches its block, and the record is brought up to date."""
    record, live, declaration = comparison.record, comparison.live, draft.declaration
    if refreshed and (comparison.is_edited or comparison.has_drifted or _differs_in_kind(comparison)):
        record = comparison.recorded(live, record.status)
    if refreshed:
        draft.change = replace(draft.change, undeclared=left_in_place(declaration, comparison))
        if record.sent != record.returned:
            draft.planning.run.warnings += declaration.not_in_force(comparison.not_in_force(live))
    if refreshed or (draft.change.import_id and record.sent):
        record = with_settings(record, declaration.desired)
    if draft.change.import_id:
        record = replace(record, api_version=live["apiVersion"])
        found = as_found(declaration.type, record, live, declaration.shape)
        draft.change = replace(draft.change, before=found, after=found)
    draft.leave_as(record, live, describes=refreshed)


async def _preview(draft: ObjectDraft, comparison: Comparison) -> None:
    draft.declaration = await check(draft.declaration, draft.reader)
    if draft.declaration.shape is not comparison.shape and not comparison.wanted.whole_lists:
        record, live = comparison.record, comparison.live
        comparison = Comparison(draft.declaration.wanted(record, live), record, live)
    if draft.declaration.kind is None or comparison.live["apiVersion"] != comparison.wanted.object["apiVersion"]:
        preview = guessed(comparison, UnverifiedWrite(Refusal.MISSING_KIND, draft.declaration.unserved()))
    else:
        preview = await preview_update(draft.declaration, comparison, draft.reader)
    is_same = same(essence(preview.after), essence(comparison.live))
    if preview.immutable and (growth := await claim_growth(draft, comparison)):
        await plan_growth(draft, preview, growth)
    elif preview.immutable and would_only_be_refused(draft, preview):
        draft.change = draft.change.as_provisional()
        _update(draft, replace(preview, unverified=UnverifiedWrite(None)))
    elif preview.immutable or (draft.declaration.desired.replace_on_change and not is_same):
        await plan_replacement_for(draft, preview)
    elif is_same and (
        preview.unverified is None or preview.unverified.refusal in (Refusal.NO_RIGHTS, Refusal.WEBHOOK_DOWN)
    ):
        _keep_or_wait(draft, comparison, refreshed=True)
    else:
        _update(draft, preview)


def _update(draft: ObjectDraft, preview: Preview) -> None:
    declaration, comparison = draft.declaration, preview.comparison
    not_in_force = tuple(comparison.not_in_force(preview.after)) if preview.is_checked else ()
    draft.planning.run.warnings += declaration.not_in_force(not_in_force)
    has_keys = kind_of(comparison.record.identity) in (SECRET, CONFIG_MAP)
    draft.change = replace(
        showing_update(draft.change, declaration, comparison, preview.after),
        action=Action.UPDATE,
        concessions=comparison.concessions,
        undeclared=left_in_place(declaration, comparison),
        not_in_force=not_in_force,
        changed_keys=_changed_keys(comparison.live, preview.after) if has_keys else (),
        attributes=draft.attributes(_without_made_up(preview), comparison.record, changing=True),
        prior_attributes=prior_attributes(declaration, comparison.record, comparison.live),
    )
    if preview.unverified:
        draft.planning.unverified_writes.append((draft.change.address, preview.unverified))


def _changed_keys(live: ApiObject, after: ApiObject) -> tuple[str, ...]:
    sides = [(live.get(name) or {}, after.get(name) or {}) for name in ("data", "binaryData")]
    return tuple(
        key
        for old, new in sides
        for key in sorted({*old, *(new if isinstance(new, dict) else ())})
        if old.get(key) != dig(new, key)
    )


def _differs_in_kind(comparison: Comparison) -> bool:
    """Whether the record is out of date in something other than field values."""
    record, wanted = comparison.record, comparison.wanted
    return (record.manager, record.sensitive, record.inherited) != (
        wanted.manager,
        wanted.sensitive,
        comparison.inherited,
    )


def _without_made_up(preview: Preview) -> ApiObject:
    after, comparison = preview.after, preview.comparison
    if kind_of(comparison.record.identity) != SERVICE:
        return after
    real = {
        value for tree in (comparison.live, comparison.body) for path, value in leaves(tree) if _ALLOCATED & {*path}
    }
    for path, value in leaves(preview.after):
        if _ALLOCATED & {*path} and value not in real:
            after = with_value(after, path, UNKNOWN)
    return after
