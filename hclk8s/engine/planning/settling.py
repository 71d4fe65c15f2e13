"""Once every block has said which object it describes: which records are left over, and what becomes of them."""

from collections.abc import Iterable
from dataclasses import replace

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.changes import Action, Change
from hclk8s.engine.options import Mode
from hclk8s.engine.planning.context import Planning
from hclk8s.engine.planning.leftovers import destroyed, plan_leftover
from hclk8s.engine.reasons import Why
from hclk8s.engine.walk import all_of
from hclk8s.state.model import Record, Status


async def gather_changes(planning: Planning, walked: Iterable[Change]) -> tuple[list[Change], list[Record]]:
    """The walk's changes and the deletions that follow from them; and the records that the plan leaves alone."""
    changes: list[Change] = []
    mode, prior = planning.options.mode, planning.prior
    if mode is Mode.DESTROY:
        leftovers, doomed = prior.records, destroyed(prior.records, planning.options)
    else:
        changes = list(walked)
        for change in changes:
            _settle(change, planning)
        replaced = {
            (change.address, change.work.record.identity)
            for change in changes
            if change.action is Action.REPLACE and change.work.record
        }
        leftovers = [each for each in prior.unclaimed() if (each.address, each.identity) not in replaced]
        doomed = (
            []
            if planning.is_passive
            else [each for each in leftovers if planning.run.subject.graph.includes(each.address)]
        )
    going = {record.key for record in doomed}
    held = {change.address for change in changes if change.work.record}
    untouched = [_set_aside(record, held) for record in leftovers if record.key not in going]
    taken = {change.address for change in changes}
    changes += filter(None, await all_of([plan_leftover(_set_aside(each, taken), planning) for each in doomed]))
    return changes, untouched


def as_creation(change: Change) -> None:
    """Turn a replacement into a create, because the old object is not this block's to delete."""
    change.action, change.cause, change.replace_paths, change.restarts_pods = Action.CREATE, None, (), False
    change.before = change.prior_attributes = change.work.record = change.work.live = change.work.loss = None


def _settle(change: Change, planning: Planning) -> None:
    """Correct a change in the light of which objects the other blocks have turned out to describe."""
    old = change.work.record
    if change.work.supersedes and old and planning.prior.is_claimed(old):
        as_creation(change)
    if planning.is_passive and change.action is not Action.NONE:
        # Nothing is proposed, and the record stays as it was, unless its object has gone.
        is_gone = change.why in (Why.GONE, Why.EXPIRED)
        is_dropped = is_gone and planning.options.mode is Mode.REFRESH_ONLY
        kept = planning.prior.at(change.address)
        change.action = Action.FORGET if is_dropped else Action.NONE
        change.work.record = kept
        change.after = None
        if kept:
            planning.prior.claim(kept)


def _set_aside(record: Record, taken: set[InstanceAddress]) -> Record:
    """A record whose address has passed to another object only awaits deletion."""
    return replace(record, status=Status.AWAITING_DELETION) if record.address in taken else record
