"""Which records no block describes any more, and what becomes of them."""

from collections import defaultdict
from collections.abc import Iterable

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress, ModulePath, parse_target
from hclk8s.config.moves import is_forgotten
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.plan.uses import with_dropped_blocks_used, with_waiting_ruled_out
from hclk8s.engine.provider import Providers
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import all_of
from hclk8s.state.records import Record

#: A resource by its address, in one instance of its module or, with None, in all.
_Scoped = tuple[str, ModulePath | None]


async def with_orphans(providers: Providers, walked: Iterable[Change]) -> tuple[list[Change], list[Record]]:
    """Return the walk's changes with the deletions that follow from them, and the records that are left alone."""
    run = providers.run
    changes: list[Change] = []
    if run.options.mode is Mode.DESTROY:
        orphans, doomed = run.prior.records, _destroyed(run.prior.records, run)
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
    return with_waiting_ruled_out(with_dropped_blocks_used(changes, run.graph)), untouched


def _deposed_if(record: Record, taken: set[InstanceAddress]) -> Record:
    """A record whose address has passed to another object only awaits deletion."""
    return record.as_deposed() if record.address in taken else record


async def _plan_orphan(providers: Providers, record: Record) -> Change | None:
    run = providers.run
    moved_from = run.prior.moved_from.get(record.address)
    change = Change(record.address, Action.DELETE, record.provider, record=record, moved_from=moved_from)
    if is_forgotten(run.configuration, record.address):
        return replace(change, action=Action.FORGET)
    is_destroy = run.options.mode is Mode.DESTROY
    cause = Reason(Why.DESTROY if is_destroy else Why.DEPOSED if record.deposed else Why.NO_BLOCK)
    deletion = await providers.of_record(record).plan_deletion(replace(change, cause=cause), record)
    if deletion and is_destroy:
        return replace(deletion, schedule=deletion.schedule._replace(dependencies=_declared_uses(record, run.graph)))
    return deletion


def _declared_uses(record: Record, graph: Graph) -> tuple[str, ...]:
    """What the record's block depends on. As in Terraform, a block that the run leaves out has no say."""
    node = graph.resources.get(record.address.resource)
    return graph.stored_dependencies(node) if node and graph.includes(record.address) else ()


def _destroyed(records: list[Record], run: RunContext) -> list[Record]:
    """Destroying a target takes what depends on it along, and excluding one spares what it depends on."""
    if not (run.options.targets or run.options.excludes):
        return records
    reached = _reach(records, run)
    return [record for record in records if (record.key in reached) == bool(run.options.targets)]


def _reach(records: list[Record], run: RunContext) -> set[str]:
    """The keys of the targets and all that depends on them, or of the excluded and all that they depend on."""
    modules = {str(each.address.resource): each.address.resource.module for each in records}

    def names_of(record: Record) -> list[_Scoped]:
        return [(str(record.address.resource), within) for within in (None, record.address.module)]

    def used_by(record: Record) -> list[_Scoped]:
        """One instance of a module does not use another's resources."""
        address, names = record.address, {*record.dependencies, *_declared_uses(record, run.graph)}
        module = address.resource.module
        return [(name, address.module if modules.get(name) == module else None) for name in names]

    leads_to, is_found_by = (names_of, used_by) if run.options.targets else (used_by, names_of)
    found: dict[_Scoped, list[Record]] = defaultdict(list)
    for record in records:
        for name in is_found_by(record):
            found[name].append(record)
    named = [parse_target(text) for text in run.options.targets or run.options.excludes]
    queue = [record for record in records if any(target.contains(record.address) for target in named)]
    reached = {record.key for record in queue}
    while queue:
        for other in (each for name in leads_to(queue.pop()) for each in found.pop(name, ())):
            if other.key not in reached:
                reached.add(other.key)
                queue.append(other)
    return reached
