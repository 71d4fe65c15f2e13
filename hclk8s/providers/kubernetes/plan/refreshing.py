"""Looking an object up without proposing anything: for `-refresh-only`, `destroy` and `import`."""

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.options import Mode
from hclk8s.hcl.values import is_known
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.records import recognised, remembered_object
from hclk8s.providers.kubernetes.plan.context import ObjectDraft
from hclk8s.providers.kubernetes.plan.creating import has_run_once, old_object, reason_it_is_gone
from hclk8s.providers.kubernetes.plan.matching import rebound, record_for
from hclk8s.providers.kubernetes.plan.presentation import prior_attributes, showing_update
from hclk8s.providers.kubernetes.plan.preview import guessed
from hclk8s.providers.kubernetes.plan.reconciling import comparison_for, is_only_drift_left_out, keep
from hclk8s.state.records import ObjectRecord


async def refresh_object(draft: ObjectDraft) -> None:
    record = await record_for(draft)
    live = await draft.live(record) if record else None
    if record and isinstance(live, dict) and (ours := recognised(record, live) or rebound(draft, record, live)):
        _note_live(draft, comparison_for(draft, ours, live, adopts=is_known(draft.declaration.desired.object)))
    elif record and not isinstance(live, dict) and (live or _stays_in_state(draft, record)):
        draft.change = replace(draft.change, unchecked=live is not None)
        draft.leave_as(record, remembered_object(record))
    else:
        await _note_absent(draft, record if live is None else None)


def _stays_in_state(draft: ObjectDraft, record: ObjectRecord) -> bool:
    """Whether a record whose object has gone is kept all the same."""
    return not record.is_tentative and (not draft.planning.run.options.refresh or has_run_once(draft, record))


def _note_live(draft: ObjectDraft, comparison: Comparison) -> None:
    is_compared = draft.planning.importing is None
    if is_compared and not comparison.is_unchanged and not is_only_drift_left_out(draft, comparison):
        draft.change = showing_update(draft.change, draft.declaration, comparison, guessed(comparison, None).after)
    keep(draft, comparison, refreshed=is_compared and comparison.is_unchanged)
    if not is_compared and comparison.is_unchanged:
        draft.change = replace(draft.change, describe=draft.describing(comparison.live))


async def _note_absent(draft: ObjectDraft, gone: ObjectRecord | None) -> None:
    """The block's object does not exist, or is not ours. The record at its address stays as it was, unless `gone`."""
    own = draft.own_record
    supersedes = own is not None and own.identity != draft.change.identity
    draft.change = replace(draft.change, attributes=draft.attributes(None), record=own, supersedes=supersedes)
    if own:
        draft.planning.prior.claim(own)
    if own and supersedes and (found := await old_object(draft, own)):
        draft.change = replace(draft.change, prior_attributes=prior_attributes(draft.declaration, *found))
    if gone and not gone.is_tentative:
        action = Action.FORGET if draft.planning.run.options.mode is Mode.REFRESH_ONLY else Action.NONE
        draft.change = replace(draft.change, action=action, cause=reason_it_is_gone(gone))
