"""Which records no block describes any more, and what becomes of them."""

from collections.abc import Iterable
from dataclasses import replace

from hclk8s.config.addresses import InstanceAddress, parse_target
from hclk8s.config.moves import is_forgotten
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.provider import Providers
from hclk8s.engine.run.walk import all_of
from hclk8s.state.records import Record


async def with_orphans(providers: Providers, walked: Iterable[Change]) -> tuple[list[Change], list[Record]]:
    """Return the walk's changes with the deletions that follow from them, and the records that are left alone."""
    run = providers.run
    changes: list[Change] = []
    if run.options.mode is Mode.DESTROY:
        orphans, doomed = run.prior.records, destroyed(run.prior.records, run.options)
    else:
        superseded = set()
        for change in walked:
            old = change.record if change.action is Action.REPLACE and change.supersedes else None
            # Another block may have turned out to describe the old object.
            is_taken = old is not None and run.prior.is_claimed(old)
            changes.append(change.as_creation() if is_taken else change)
            if old and not is_taken:
                superseded.add(old.key)
        orphans = [each for each in run.prior.unclaimed() if each.key not in superseded]
        doomed = [each for each in orphans if run.options.mode is Mode.NORMAL and run.graph.includes(each.address)]
    going = {record.key for record in doomed}
    held = {change.address for change in changes if change.record}
    untouched = [_deposed_if(record, held) for record in orphans if record.key not in going]
    taken = {change.address for change in changes}
    changes += filter(None, await all_of([_plan_orphan(providers, _deposed_if(each, taken)) for each in doomed]))
    return changes, untouched


def _deposed_if(record: Record, taken: set[InstanceAddress]) -> Record:
    """A record whose address has passed to another object only awaits deletion."""
    return record.as_deposed() if record.address in taken else record


async def _plan_orphan(providers: Providers, record: Record) -> Change | None:
    run = providers.run
    moved_from = run.prior.moved_from.get(record.address)
    change = Change(record.address, Action.DELETE, record.provider, record=record, moved_from=moved_from)
    # OpenTofu notes `lifecycle { destroy = false }` in state, so that it outlasts the block.
    if is_forgotten(run.configuration, record.address) or record.other_keys.get("skip_destroy"):
        return replace(change, action=Action.FORGET)
    is_destroy = run.options.mode is Mode.DESTROY
    cause = Reason(Why.DESTROY if is_destroy else Why.DEPOSED if record.deposed else Why.NO_BLOCK)
    return await providers.of_record(record).plan_deletion(replace(change, cause=cause), record)


def destroyed(records: list[Record], options: PlanOptions) -> list[Record]:
    """Destroying a target takes what depends on it along, and excluding one spares what it depends on."""
    reached = _reach(records, options)
    return [record for record in records if (record.key in reached) == bool(options.targets)]


def _reach(records: list[Record], options: PlanOptions) -> set[str]:
    """The keys of the targets and all that depends on them, or of the excluded and all that they depend on."""
    named = [parse_target(text) for text in options.targets or options.excludes]
    by_resource: dict[str, list[Record]] = {}
    dependents: dict[str, list[Record]] = {}
    for record in records:
        by_resource.setdefault(str(record.address.resource), []).append(record)
        for name in record.dependencies:
            dependents.setdefault(name, []).append(record)
    queue = [record for record in records if any(target.contains(record.address) for target in named)]
    reached = {record.key for record in queue}
    while queue:
        record = queue.pop()
        table, names = (
            (dependents, [str(record.address.resource)]) if options.targets else (by_resource, record.dependencies)
        )
        for other in (each for name in names for each in table.pop(name, ())):
            if other.key not in reached:
                reached.add(other.key)
                queue.append(other)
    return reached
