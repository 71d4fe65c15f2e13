"""Looking an object up without proposing anything: for `-refresh-only`, `destroy` and `import`."""

from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.options import Mode
from hclk8s.hcl.values import is_known
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.plan.context import ObjectDraft, Planned
from hclk8s.providers.kubernetes.plan.creating import has_run_once, old_object, reason_it_is_gone
from hclk8s.providers.kubernetes.plan.matching import rebound, record_for
from hclk8s.providers.kubernetes.plan.presentation import prior_attributes, show_update
from hclk8s.providers.kubernetes.plan.preview import guessed
from hclk8s.providers.kubernetes.plan.reconciling import comparison_for, is_only_drift_left_out, keep
from hclk8s.providers.kubernetes.stored.records import recognised, remembered_object
from hclk8s.state.records import ObjectRecord


async def refresh_object(draft: ObjectDraft) -> Planned:
    record = await record_for(draft)
    live = await draft.live(record) if record else None
    if record and isinstance(live, dict) and (ours := recognised(record, live) or rebound(draft, record, live)):
        _note_live(draft, comparison_for(draft, ours, live, adopts=is_known(draft.declaration.desired.object)))
    elif record and not isinstance(live, dict) and (live or _stays_in_state(draft, record)):
        draft.change.record, draft.change.unchecked = record, live is not None
        draft.set_attributes(remembered_object(record))
    else:
        await _note_absent(draft, record if live is None else None)
    return draft.planned


def _stays_in_state(draft: ObjectDraft, record: ObjectRecord) -> bool:
    """Whether a record whose object has gone is kept all the same."""
    return not record.is_tentative and (not draft.planning.run.options.refresh or has_run_once(draft, record))


def _note_live(draft: ObjectDraft, comparison: Comparison) -> None:
    is_compared = draft.planning.importing is None
    if is_compared and not comparison.is_unchanged and not is_only_drift_left_out(draft, comparison):
        show_update(draft.change, draft.declaration, comparison, guessed(comparison, None).after)
    keep(draft, comparison, refreshed=is_compared and comparison.is_unchanged)
    if not is_compared and comparison.is_unchanged:
        draft.describer.defer(draft.change, comparison.live)


async def _note_absent(draft: ObjectDraft, gone: ObjectRecord | None) -> None:
    """The block's object does not exist, or is not ours. The record at its address stays as it was, unless `gone`."""
    change, options = draft.change, draft.planning.run.options
    change.attributes = draft.declaration.attributes(None, everything=options.describe)
    change.record = own = draft.own_record
    if own:
        draft.planning.prior.claim(own)
        change.supersedes = own.identity != change.identity
    if own and change.supersedes and (found := await old_object(draft, own)):
        change.prior_attributes = prior_attributes(draft.declaration, *found)
    if gone and not gone.is_tentative:
        change.cause = reason_it_is_gone(gone)
        change.action = Action.FORGET if options.mode is Mode.REFRESH_ONLY else Action.NONE
