"""Before the first write: is every affected object still as the plan saw it?"""

from collections.abc import Sequence

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action
from hclk8s.engine.provider import Block
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import all_of
from hclk8s.mapping.objects import ApiObject, Kind
from hclk8s.providers.kubernetes.access.clusters import Clusters
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.apply.writes import MovedError, refuse_if_moved
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange, lacks_its_data
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.declaring import declare
from hclk8s.providers.kubernetes.blocks.needs import needs_of
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.wanted import Wanted


async def precheck(
    changes: Sequence[ObjectChange], run: RunContext, clusters: Clusters, *, also_new: bool
) -> list[ObjectChange]:
    """Raise with all that has changed since the plan. Return the changes with their objects as they are now.

    A create fails by itself if its object has appeared; `also_new` finds that out before anything is written.
    """

    async def check(change: ObjectChange) -> ObjectChange:
        try:
            if change.live is not None:
                live, kind = await _check_existing(change, run, clusters)
                return replace(change, live=live, used=needs_of(live, kind))
            if also_new and change.action is Action.CREATE and change.identity and not change.record:
                await _check_new(change, run, clusters.by_provider[change.provider])
        except MovedError as moved:
            raise moved.at(None, str(change.address)) from None
        return change

    return await all_of([check(change) for change in changes if change.action is not Action.NONE])


async def _check_existing(change: ObjectChange, run: RunContext, clusters: Clusters) -> tuple[ApiObject, Kind | None]:
    record, planned = change.record, change.live
    assert record
    assert planned
    reader = await clusters.home_of(record)
    kind = await reader.kind_of(record)
    is_update = change.action in (Action.UPDATE, Action.WAIT)
    declaration = (
        await as_planned(change, run, clusters.by_provider[change.provider])
        if is_update and not change.schedule.is_provisional
        else None
    )
    read_as = (
        declaration.kind if declaration and planned["apiVersion"] == declaration.desired.object["apiVersion"] else kind
    )
    fresh = await reader.live(read_as, record.identity) if read_as else None
    if "resourceVersion" not in planned["metadata"] or (fresh is None and not is_update):
        return planned, kind
    if fresh is not None and not isinstance(fresh, dict):
        raise MovedError(record.identity, "This account may no longer read it.")
    if (
        is_update
        and fresh
        and fresh["metadata"].get("deletionTimestamp") != planned["metadata"].get("deletionTimestamp")
    ):
        raise MovedError(record.identity, "It is being deleted.")
    if fresh and lacks_its_data(planned):
        if fresh["metadata"]["resourceVersion"] != planned["metadata"]["resourceVersion"]:
            raise MovedError(record.identity, "It was written to, and a saved plan holds none of its data to compare.")
        planned = fresh
    if declaration:
        wanted = declaration.named(record.identity).wanted(record, planned)
    else:
        shape = reader.catalog.shape(planned["apiVersion"], planned["kind"])
        wanted = Wanted(record.sent, shape, record.manager, partial=record.is_patch)
    return refuse_if_moved(Comparison(wanted, record, planned, change.concessions), fresh).live, kind


async def _check_new(change: ObjectChange, run: RunContext, reader: ClusterReader) -> None:
    declaration = await as_planned(change, run, reader)
    assert change.identity
    kind = None if declaration.claims_existing else declaration.kind
    if kind and isinstance(await reader.live(kind, change.identity), dict):
        raise MovedError(change.identity, "Someone else has created it.")


async def as_planned(change: ObjectChange, run: RunContext, reader: ClusterReader) -> Declaration:
    block = Block(
        run.graph.resources[change.address.resource], change.address, run.evaluation.root_scope(), change.provider
    )
    return await declare(block, reader, change.arguments)
