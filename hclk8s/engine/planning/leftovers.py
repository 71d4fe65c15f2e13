"""What to do about records that no block describes any more."""

from dataclasses import replace

from hclk8s.cluster.reading import Unreadable
from hclk8s.config.addresses import parse_target
from hclk8s.config.moves import is_forgotten
from hclk8s.engine.changes import Action, Change
from hclk8s.engine.instances.declaring import find_type
from hclk8s.engine.instances.keepsakes import ARGUMENTS, recalled
from hclk8s.engine.instances.roles import TRIGGER_TYPES
from hclk8s.engine.options import Mode, PlanOptions
from hclk8s.engine.planning.context import Planning
from hclk8s.engine.planning.presentation import as_found, found_attributes, live_secrets
from hclk8s.engine.reasons import Reason, Why
from hclk8s.engine.records import is_partial, is_tentative, is_unadopted, recognised, remembered_object
from hclk8s.engine.session import Session
from hclk8s.hcl.diagnostics import warning
from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.resource_type import ResourceType
from hclk8s.mapping.untyped import untyped_resource
from hclk8s.state.model import Record, Status


async def type_of_record(record: Record, session: Session) -> ResourceType:
    """A custom type whose definition has gone can still be shown, as a manifest."""
    found = await find_type(session, record.address, record.api_version)
    found = found or untyped_resource("kubernetes_manifest", session.catalog)
    assert found
    return found


async def plan_leftover(record: Record, planning: Planning) -> Change | None:
    """None if there is nothing left to delete, so that the record simply goes."""
    run = planning.run
    change = Change(record.address, Action.DELETE, record.provider, record.identity)
    change.work.record = record
    change.cause = Reason(Why.DESTROY if planning.options.mode is Mode.DESTROY else Why.NO_BLOCK)
    if change.why is Why.NO_BLOCK and record.status is Status.AWAITING_DELETION:
        change.cause = Reason(Why.DEPOSED)
    change.moved_from = planning.prior.moved_from.get(record.address)
    if is_forgotten(run.subject.configuration, record.address):
        change.action, change.cause = Action.FORGET, None
    elif is_partial(record) and is_unadopted(record):
        change.action, change.cause = Action.FORGET, Reason(Why.UNKNOWN_PATCH)
    elif record.identity is None:
        kept = record.attributes.get(ARGUMENTS, {}) if record.address.type in TRIGGER_TYPES else {}
        change.before = change.prior_attributes = recalled(kept)
    else:
        return await _with_live_object(change, record, planning)
    return change


async def _with_live_object(change: Change, record: Record, planning: Planning) -> Change | None:
    session = await planning.run.sessions.home_of(record)
    change.provider = session.provider
    live = await session.live_for(record)
    if live is None:
        return None
    change.unchecked = isinstance(live, Unreadable)
    if isinstance(live, Unreadable):
        ours: Record | None = record
        found: ApiObject = remembered_object(record)
    else:
        ours, found = recognised(record, live), live
    if ours is None and planning.run.subject.settings.accept_cluster and not is_tentative(record):
        ours = replace(record, uid=found["metadata"]["uid"])
    if ours is None:
        if not (is_tentative(record) or is_partial(record)):
            detail = "The object that state knew is gone, and someone has made another of its name."
            planning.run.warnings.append(warning(f"{record.identity} is left alone", detail, None, str(record.address)))
        return None
    resource_type = await type_of_record(ours, session)
    change.work.record, change.work.live = replace(ours, provider=session.provider), found
    shape = session.catalog.shape(found["apiVersion"], found["kind"])
    change.before = as_found(resource_type, ours, found, shape)
    if planning.options.describe:
        change.prior_attributes = found_attributes(resource_type, live_secrets(ours, found, shape), found, shape)
    return change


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
