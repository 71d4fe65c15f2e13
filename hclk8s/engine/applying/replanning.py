"""Planning a provisional change again at apply, once its values are known, so that apply does the least they need."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from hclk8s.cluster.refusals import Refusal
from hclk8s.config.decode import locate
from hclk8s.engine.changes import Action, Change
from hclk8s.engine.consistency import departures
from hclk8s.engine.instances.declaring import Patience
from hclk8s.engine.language.evaluation import Instance
from hclk8s.engine.language.nodes import ResourceNode
from hclk8s.engine.options import PlanOptions
from hclk8s.engine.planning.context import Planned, Planning
from hclk8s.engine.planning.gating import note_losses
from hclk8s.engine.planning.instances import plan_instance
from hclk8s.engine.planning.matching import exists_already
from hclk8s.engine.planning.preview import preview_creation
from hclk8s.engine.planning.prior import Prior
from hclk8s.engine.planning.vetting import is_new
from hclk8s.engine.planning.work import prepare_work
from hclk8s.engine.reasons import Reason
from hclk8s.engine.run import Run
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.values import Value, is_known
from hclk8s.state.model import Record

_IN_PLACE = frozenset({Action.NONE, Action.UPDATE, Action.WAIT})
#: For each planned action, those that approving it covers.
_COVERED: Mapping[Action, frozenset[Action]] = {
    Action.UPDATE: _IN_PLACE,
    # A new block replaces an object only if it takes over one that the plan showed as deleted.
    Action.CREATE: _IN_PLACE | {Action.CREATE, Action.REPLACE},
    Action.REPLACE: _IN_PLACE | {Action.CREATE, Action.REPLACE},
}


async def replan(
    planned: Change,
    run: Run,
    options: PlanOptions,
    block: tuple[ResourceNode, Instance],
    records: Sequence[Record],
    forced: Reason | None,
) -> Change:
    """The change that the known values need. `records` are the instance's own, and those that it may take over."""
    node, instance = block
    for record in records:
        if record.identity:
            (await run.sessions.home_of(record)).forget(record.identity)
    planning = Planning(run, options, Prior(records), {}, None, is_passive=False)
    known = await plan_instance(planning, node, instance, forced, "", Patience())
    arguments = planning.objects[0].declaration.arguments if planning.objects else known.work.arguments
    refuse_departures(planned.work.arguments, arguments, node)
    if not is_known(planning.objects[0].declaration.desired.object if planning.objects else arguments):
        raise error("A value is still unknown", "It depends on something that this plan leaves out.")
    if known.action not in _COVERED[planned.action] or (planned.action is Action.UPDATE and known.moved_from):
        detail = (
            f"Now that its values are known, it needs a {known.action} and not the {planned.action} that was shown."
        )
        raise error("The change is more than was approved", f"{detail} Nothing was deleted. Plan again.")
    if planning.objects and known.action is Action.REPLACE and not planned.work.follows:
        await _refuse_invalid_successor(planning.objects[0], planning)
    note_losses([known], planning.objects)
    prepare_work(planning.objects, [known])
    # The order of the steps is fixed by now.
    known.work = replace(known.work, waits=planned.work.waits, follows=planned.work.follows, is_provisional=False)
    return known


def refuse_departures(planned: Value, actual: Value, node: ResourceNode) -> None:
    for path in departures(planned, actual):
        detail = f"{'.'.join(map(str, path))} is not what the plan said. Plan again."
        raise error("A value has changed since the plan", detail, locate(node.resource.body, path))


async def _refuse_invalid_successor(planned: Planned, planning: Planning) -> None:
    """The old object must not go if the server would not take the new one."""
    change, declaration, session = planned
    doubts = [doubt for _, doubt in planning.doubts]
    if is_new(change) and declaration.kind and not declaration.is_partial:
        if declaration.identity and isinstance(await session.live(declaration.kind, declaration.identity), dict):
            raise exists_already(declaration, declaration.identity)
        doubts += filter(None, [await preview_creation(declaration, session, replacing=True)])
    for doubt in doubts:
        if doubt.failure and doubt.refusal in (Refusal.INVALID, Refusal.OTHER):
            raise doubt.failure
