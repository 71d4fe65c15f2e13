"""Finding a StatefulSet's stuck pods, and deleting them once the set has moved on."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import partial

from hclk8s.base.structs import replace
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.inspection import pods_selected_by
from hclk8s.cluster.kinds import POD
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.gate.facts import NO_TIES, Loss, Pruning, without_data
from hclk8s.engine.gate.rules import Clearance, Policy, judge_pruning
from hclk8s.engine.model.changes import Action, Change, StuckPod
from hclk8s.engine.model.events import Notice
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import warning
from hclk8s.mapping.objects import ApiObject, Identity, Kind, identity_of
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.kinds import STATEFUL_SET, kind_of
from hclk8s.providers.kubernetes.diff.records import object_records
from hclk8s.providers.kubernetes.stuck import rules

_SET = Kind("apps", "v1", "StatefulSet", "statefulsets", True)
_PAUSE_SECONDS = 0.25
#: How long the controller may take to see a write.
_OBSERVING_SECONDS = 30
#: No flag or setting lets a stuck pod's deletion take anything else along.
_STRICTEST = Policy(lambda _: True, (), (), may_lose_data=lambda _: False, skips_destroy=lambda _: True)


async def find_stuck_pods(
    address: InstanceAddress, live: ApiObject, spec: ApiObject, reader: ClusterReader, run: RunContext, *, moves: bool
) -> tuple[StuckPod, ...]:
    """The pods to delete when a set is given `spec`. A healthy set costs no request."""
    if not rules.may_be_stuck(live, moves=moves):
        return ()
    pods = await reader.request(partial(pods_selected_by, workload=live))
    stuck = rules.stuck_after(spec, pods, live, moves=moves)
    leaving = rules.latest_revision(live) if moves else ""
    return tuple(_named(pod, live, leaving) for pod in stuck if _clearance(address, pod, spec, run))


async def with_pods_left_by_restart(change: Change, live: ApiObject, reader: ClusterReader, run: RunContext) -> Change:
    """A restart gives a set another revision too, and a pod that a bad value keeps unready would hold it up."""
    if kind_of(identity_of(live)) != STATEFUL_SET or change.action is not Action.UPDATE:
        return change
    found = await find_stuck_pods(change.address, live, live["spec"], reader, run, moves=True)
    return replace(change, stuck_pods=tuple({each.uid: each for each in (*found, *change.stuck_pods)}.values()))


@asynccontextmanager
async def deleting_stuck_pods(
    address: InstanceAddress, pods: Sequence[StuckPod], reader: ClusterReader, run: RunContext
) -> AsyncIterator[list[ApiObject]]:
    """Delete the pods as soon as their sets have moved on, by the write that is made inside.

    That write may wait for the sets, as Helm does. The list that is yielded gains the set of each deleted pod.
    """
    written, freed = asyncio.Event(), list[ApiObject]()

    async def attend(own: Sequence[StuckPod]) -> None:
        if await _moved_on(own[0], written, reader, run):
            freed.extend(filter(None, [await _delete_if_stuck(address, each, reader, run) for each in own]))

    by_set: dict[tuple[str, str], list[StuckPod]] = defaultdict(list)
    for pod in pods:
        by_set[pod.namespace, pod.owner].append(pod)
    tasks = [asyncio.create_task(attend(each)) for each in by_set.values()]
    try:
        yield freed
        written.set()
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def delete_stuck_pods(
    address: InstanceAddress, pods: Sequence[StuckPod], reader: ClusterReader, run: RunContext
) -> None:
    """The same, for sets that have been written already."""
    async with deleting_stuck_pods(address, pods, reader, run):
        pass


@asynccontextmanager
async def unsticking(
    address: InstanceAddress, objects: Iterable[Identity], reader: ClusterReader, run: RunContext
) -> AsyncIterator[None]:
    """Free the StatefulSets among the objects of the pods that a write, which no plan has shown, leaves stuck.

    They are looked for after the write, since the rollout that it ends may have made another until then.
    """
    leaving = {}
    for each in (each for each in objects if kind_of(each) == STATEFUL_SET):
        live = await reader.fetch(_SET, each.namespace, each.name)
        if live and rules.latest_revision(live) and (live := await _observed(each.namespace, each.name, reader, run)):
            leaving[each] = rules.latest_revision(live)
    yield
    for each, revision in leaving.items():
        if live := await _observed(each.namespace, each.name, reader, run):
            for pod in await reader.request(partial(pods_selected_by, workload=live)):
                if rules.revision_of(pod) == revision and rules.is_stuck(pod, live):
                    await _delete_if_stuck(address, _named(pod, live, ""), reader, run)


def _named(pod: ApiObject, live: ApiObject, leaving: str) -> StuckPod:
    namespace, name, uid = (pod["metadata"][each] for each in ("namespace", "name", "uid"))
    return StuckPod(namespace, name, uid, rules.revision_of(pod), live["metadata"]["name"], leaving)


async def _moved_on(pod: StuckPod, written: asyncio.Event, reader: ClusterReader, run: RunContext) -> bool:
    """Wait until the pod's set has left its revision, or the write has ended without that."""
    while True:
        is_written = written.is_set()
        if (live := await _observed(pod.namespace, pod.owner, reader, run)) is None:
            return False
        if is_written or rules.latest_revision(live) != pod.leaving:
            return True
        await run.workers.pause(_PAUSE_SECONDS)


async def _observed(namespace: str, name: str, reader: ClusterReader, run: RunContext) -> ApiObject | None:
    """The set, once its controller has seen its last write. None if it has gone, or the controller does not."""
    deadline = time.monotonic() + _OBSERVING_SECONDS
    while time.monotonic() < deadline:
        live = await reader.fetch(_SET, namespace, name)
        if live is None or rules.is_observed(live):
            return live
        await run.workers.pause(_PAUSE_SECONDS)
    detail = "Its controller has not seen the change yet. The next plan looks at its pods again."
    run.warnings.append(warning(f"No pod of StatefulSet {namespace}/{name} is deleted", detail))
    return None


async def _delete_if_stuck(
    address: InstanceAddress, named: StuckPod, reader: ClusterReader, run: RunContext
) -> ApiObject | None:
    """Return the pod's set, if the pod was deleted."""
    await run.workers.run(run.journal.confirm)
    live = await reader.fetch(_SET, named.namespace, named.owner)
    try:
        pod = await reader.fetch(POD, named.namespace, named.name)
        if not (live and pod) or (pod["metadata"]["uid"], rules.revision_of(pod)) != (named.uid, named.revision):
            return None
        is_due = rules.is_observed(live) and rules.is_stuck(pod, live)
        if not (is_due and (clearance := _clearance(address, pod, live["spec"], run))):
            return None
        await reader.request(partial(_delete, clearance, named))
    except ApiError as refusal:
        # The set itself has been written, and the next plan names the pod again if it is still there.
        run.warnings.append(warning(f"The stuck {named} is not deleted", str(refusal), None, str(address)))
        return None
    run.listener(Notice(f"{address}: Deleted the stuck {named}."))
    return live


def _clearance(address: InstanceAddress, pod: ApiObject, spec: ApiObject, run: RunContext) -> Clearance | None:
    """The gate's leave. It is withheld for a pod that takes claims along, or that a block describes."""
    records = object_records(run.state.records.values())
    own = (each for each in records if each.uid == pod["metadata"]["uid"] and not each.is_patch)
    described = tuple(Loss(each, without_data(each), NO_TIES) for each in own)
    pruning = Pruning(str(identity_of(pod)), rules.claims_lost_with(pod, spec), described, "", is_certain=True)
    verdict = judge_pruning(address, pruning, _STRICTEST)
    return verdict if isinstance(verdict, Clearance) else None


def _delete(clearance: Clearance, pod: StuckPod, cluster: Cluster) -> None:
    cluster.delete(POD, pod.namespace, pod.name, uid=pod.uid)
