"""Waiting for a workload's earlier pods, once a rollback has given it back its template."""

import asyncio
from collections.abc import Sequence
from contextlib import closing

from hclk8s.cluster.waiting import Waiter
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.model.events import Failed, Finished, Operation, Started, Waiting
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import Stopped, all_of
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject, Kind
from hclk8s.providers.kubernetes.access.reader import ClusterReader


async def wait_for_old_pods(
    run: RunContext,
    address: InstanceAddress,
    reader: ClusterReader,
    workloads: Sequence[tuple[Kind, ApiObject]],
    timeout: float,
) -> None:
    """`workloads` are the server's answers to the writes."""
    if not workloads:
        return
    loop = asyncio.get_running_loop()

    def report(reason: str) -> None:
        loop.call_soon_threadsafe(run.listener, Waiting(address, Operation.WAIT, reason))

    run.listener(Started(address, Operation.WAIT))
    try:
        with closing(Waiter(await reader.cluster())) as waiter:
            goals = (waiter.until_ready(kind, live, Wait(ready=True), timeout, report) for kind, live in workloads)
            await all_of([run.workers.outcome(each) for each in goals])
    except (DiagnosticError, Stopped):
        run.listener(Failed(address, Operation.WAIT))
        raise
    run.listener(Finished(address, Operation.WAIT))
