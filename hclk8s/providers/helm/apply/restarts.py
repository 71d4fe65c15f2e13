"""Restarting a release's workloads, after a Secret or ConfigMap that they read has changed."""

from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime
from functools import partial

from hclk8s.cluster.waiting import Waiter
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.values import unmark
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject, Identity, Kind, identity_of
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind
from hclk8s.providers.kubernetes.blocks.workloads import restart
from hclk8s.providers.kubernetes.stuck.pods import deleting_stuck_pods
from hclk8s.state.model import Settle


@asynccontextmanager
async def restarting_after(change: ReleaseChange, reader: ClusterReader, run: RunContext) -> AsyncIterator[None]:
    """Restart the workloads whose pods the release's own change, made inside, has not replaced.

    Stuck pods are deleted meanwhile, since Helm waits for them.
    """
    # A late value that has come out the same owes no restart.
    workloads = sorted({each.workload for each in change.settles if each.is_among(run.state.owed_restarts)})
    before = await _read(workloads, reader)
    async with deleting_stuck_pods(change.address, change.stuck_pods, reader, run) as freed:
        yield
        after = await _read(workloads, reader)
        await run.workers.run(run.journal.confirm)
        time, restarted = datetime.now(UTC).isoformat(), []
        for name in before.keys() & after.keys():
            if before[name]["spec"]["template"] == after[name]["spec"]["template"]:
                restarted.append(await reader.request(partial(restart, _kind(name), after[name], time)))
    if change.settles:
        run.journal.note(Settle(change.settles))
    await wait_for_rollouts(change, restarted if change.runs_helm else [*restarted, *freed], reader, run)


async def wait_for_rollouts(
    change: ReleaseChange, workloads: Collection[ApiObject], reader: ClusterReader, run: RunContext
) -> None:
    """Wait as the release's `wait` and `timeout` say. `workloads` are the server's answers to our writes."""
    waits, timeout = (unmark(change.attributes[name])[0] for name in ("wait", "timeout"))
    if waits is True and workloads:
        with closing(Waiter(await reader.cluster())) as waiter:
            goals = (
                waiter.until_ready(_kind(identity_of(each)), each, Wait(ready=True), float(timeout), lambda _: None)
                for each in workloads
            )
            await all_of([run.workers.outcome(each) for each in goals])


async def _read(workloads: Iterable[Identity], reader: ClusterReader) -> dict[Identity, ApiObject]:
    """Those of the workloads that exist, as they are now."""
    found = {}
    for name in workloads:
        if live := await reader.fetch(_kind(name), name.namespace, name.name):
            found[name] = live
    return found


def _kind(workload: Identity) -> Kind:
    kind = built_in_kind("apps/v1", workload.kind)
    assert kind
    return kind
