"""Before the first write: is every affected object still as the plan saw it?"""

from hclk8s.engine.applying.writes import MovedError, refuse_if_moved
from hclk8s.engine.changes import Action, Change, Plan
from hclk8s.engine.diff.comparison import Comparison, Wanted
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.engine.instances.declaring import Patience, declare
from hclk8s.engine.instances.write_only import lacks_its_data
from hclk8s.engine.language.evaluation import Instance
from hclk8s.engine.records import is_partial
from hclk8s.engine.run import Run
from hclk8s.engine.walk import all_of
from hclk8s.mapping.objects import Kind


async def refuse_moved(plan: Plan, run: Run, *, also_new: bool) -> dict[int, Kind | None]:
    """Raises with all that has moved. The result is the kind of each change's existing object, by position.

    A create fails by itself if its object has appeared; `also_new` finds that out before anything is written.
    """
    kinds: dict[int, Kind | None] = {}

    async def check(index: int, change: Change) -> None:
        try:
            if change.work.live is not None:
                kinds[index] = await _check_existing(change, run)
            elif also_new and change.action is Action.CREATE and change.identity and not change.work.record:
                await _check_new(change, run)
        except MovedError as moved:
            raise moved.at(None, str(change.address)) from None

    await all_of(
        [check(index, change) for index, change in enumerate(plan.changes) if change.action is not Action.NONE]
    )
    return kinds


async def _check_existing(change: Change, run: Run) -> Kind | None:
    record, planned = change.work.record, change.work.live
    assert record
    assert record.identity
    assert planned
    session = await run.sessions.home_of(record)
    kind = await session.kind_of(record)
    is_update = change.action in (Action.UPDATE, Action.WAIT)
    declaration = await _declared(change, run) if is_update and not change.work.is_provisional else None
    read_as = (
        declaration.kind if declaration and planned["apiVersion"] == declaration.desired.object["apiVersion"] else kind
    )
    fresh = await session.live(read_as, record.identity) if read_as else None
    if "resourceVersion" not in planned["metadata"] or (fresh is None and not is_update):
        return kind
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
        shape = session.catalog.shape(planned["apiVersion"], planned["kind"])
        wanted = Wanted(record.sent, shape, record.manager, partial=is_partial(record))
    change.work.live = refuse_if_moved(Comparison(wanted, record, planned, change.work.concessions), fresh).live
    return kind


async def _check_new(change: Change, run: Run) -> None:
    declaration = await _declared(change, run)
    assert change.identity
    if declaration.kind and not declaration.claims_existing:
        session = run.sessions.by_provider[change.provider]
        if isinstance(await session.live(declaration.kind, change.identity), dict):
            raise MovedError(change.identity, "Someone else has created it.")


async def _declared(change: Change, run: Run) -> Declaration:
    node = run.subject.graph.resources[change.address.resource]
    instance = Instance(change.address, run.evaluation.root_scope())
    return await declare(node, instance, run.sessions.by_provider[change.provider], Patience(), change.work.arguments)
