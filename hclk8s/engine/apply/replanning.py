"""Planning a provisional change again at apply, once its values are known, so that apply does the least they need."""

from collections.abc import Mapping

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.consistency import refuse_departures
from hclk8s.engine.plan.plans import completed
from hclk8s.engine.provider import PlanRequest, Provider
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.values import is_known

_IN_PLACE = frozenset({Action.NONE, Action.UPDATE, Action.WAIT})
#: For each planned action, those that approving it covers.
_COVERED: Mapping[Action, frozenset[Action]] = {
    Action.UPDATE: _IN_PLACE,
    # A new block replaces an object only if it takes over one that the plan showed as deleted.
    Action.CREATE: _IN_PLACE | {Action.CREATE, Action.REPLACE},
    Action.REPLACE: _IN_PLACE | {Action.CREATE, Action.REPLACE},
}


async def replan(provider: Provider, request: PlanRequest, planned: Change) -> Change:
    """Return the change that the known values need, or raise if that is more than was approved."""
    known = await provider.replan(request, planned)
    refuse_departures(planned.arguments, known.arguments, request.block.node.resource.body)
    if not is_known(known.arguments):
        raise error("A value is still unknown", "It depends on something that this plan leaves out.")
    if known.action not in _COVERED[planned.action] or (planned.action is Action.UPDATE and known.moved_from):
        detail = (
            f"Now that its values are known, it needs a {known.action} and not the {planned.action} that was shown."
        )
        raise error("The change is more than was approved", f"{detail} Nothing was deleted. Plan again.")
    known = replace(known, stuck_pods=planned.stuck_pods)  # Each is checked again before it is deleted.
    # The order of the steps is fixed by now.
    waits, follows = planned.schedule.waits, planned.schedule.follows
    return replace(
        completed(known), schedule=known.schedule._replace(waits=waits, follows=follows, is_provisional=False)
    )
