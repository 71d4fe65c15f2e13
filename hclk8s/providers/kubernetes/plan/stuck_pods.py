"""Adding to the change of a StatefulSet the stuck pods that apply deletes."""

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.options import Mode
from hclk8s.hcl.values import unmark_deep
from hclk8s.providers.kubernetes.blocks.kinds import STATEFUL_SET, kind_of
from hclk8s.providers.kubernetes.plan.context import ObjectDraft
from hclk8s.providers.kubernetes.stuck.rules import may_be_stuck


async def plan_stuck_pods(draft: ObjectDraft) -> None:
    """A set that does not change may have some too: someone has reverted it, or a run ended before the deletion."""
    change, run, is_patch = draft.change, draft.planning.run, draft.declaration.is_patch
    live, moves = change.live, change.restarts_pods
    if not (live and change.record and kind_of(change.record.identity) == STATEFUL_SET):
        return
    if change.action not in (Action.NONE, Action.WAIT, Action.UPDATE) or run.options.mode is not Mode.NORMAL:
        return
    if not may_be_stuck(live, moves=moves) or (not moves and (is_patch or not run.options.refresh)):
        return
    from hclk8s.providers.kubernetes.stuck.pods import find_stuck_pods

    spec, declared = live["spec"], unmark_deep(draft.declaration.desired.object.get("spec"))[0]
    if change.action is Action.UPDATE and not is_patch and isinstance(declared, dict):
        spec = {"replicas": spec["replicas"]} | declared
        if "updateStrategy" not in change.record.sent.get("spec", {}):
            spec = {"updateStrategy": live["spec"].get("updateStrategy")} | spec
    pods = await find_stuck_pods(change.address, live, spec, draft.reader, run, moves=moves)
    draft.change = replace(change, stuck_pods=pods).freeing_pods()
