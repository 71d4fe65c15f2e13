"""The stuck pods of a release's StatefulSets, for which Helm would wait until its timeout."""

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.options import Mode
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.kubernetes.blocks.kinds import STATEFUL_SET, kind_of
from hclk8s.providers.kubernetes.stuck.rules import may_be_stuck


async def with_stuck_pods(releases: Releases, change: ReleaseChange) -> ReleaseChange:
    """Name the pods that apply deletes. That alone gives the release no new revision."""
    installation, run = releases.installations.get(change.key), releases.run
    if installation is None or change.action not in (Action.NONE, Action.UPDATE) or run.options.mode is not Mode.NORMAL:
        return change
    preview = releases.previews.get(change.key) if change.runs_helm else None
    dropped = {each.identity for each in change.objects if each.action is Action.DELETE}
    for name, (_, live, _) in {**installation.left_behind, **installation.objects}.items():
        moves = change.rolls(name)
        if kind_of(name) == STATEFUL_SET and name not in dropped and live and may_be_stuck(live, moves=moves):
            from hclk8s.providers.kubernetes.stuck.pods import find_stuck_pods

            wanted = preview.objects[name].object["spec"] if preview and name in preview.objects else live["spec"]
            spec = {"replicas": live["spec"]["replicas"]} | wanted
            pods = await find_stuck_pods(change.address, live, spec, installation.history.reader, run, moves=moves)
            change = replace(change, stuck_pods=(*change.stuck_pods, *pods))
    return change.freeing_pods()
