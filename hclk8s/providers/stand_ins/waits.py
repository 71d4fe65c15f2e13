"""A rehearsal's part in writing, waiting for and deleting the object of one block."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import cached_property, partial
from typing import Any, TypeVar

from msgspec import Struct

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.kinds import CLAIM, POD
from hclk8s.cluster.parking import calls_program, parked
from hclk8s.cluster.suppliers import is_custom
from hclk8s.engine.model.changes import Change
from hclk8s.engine.model.pretences import Pretence, Pretended
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject, Identity, Kind, identity_of
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.kinds import RUNS_PODS
from hclk8s.providers.stand_ins.attending import PAUSE, Attendant, is_ready
from hclk8s.providers.stand_ins.finalizers import let_go
from hclk8s.providers.stand_ins.outlook import outlook_of
from hclk8s.providers.stand_ins.programs import pretence_about
from hclk8s.providers.stand_ins.statuses import spelt, unmet, with_status
from hclk8s.providers.stand_ins.supplies import Supplies

Outcome = TypeVar("Outcome")
#: Seconds that the sandbox's controllers get to set a field, once the object is otherwise ready.
_SETTLING = 3


class _ParkingCluster(Cluster):
    """Writes objects so that the server calls no program for them."""

    def __init__(self, cluster: Cluster) -> None:
        vars(self).update(vars(cluster))

    def apply(self, kind: Kind, body: ApiObject, *, manager: str, force: bool, dry_run: bool = False) -> ApiObject:
        return super().apply(kind, parked(body), manager=manager, force=force, dry_run=dry_run)


class RehearsedObject(Struct, eq=False, dict=True):
    run: RunContext
    change: Change
    reader: ClusterReader
    cluster: Cluster
    kind: Kind
    body: ApiObject

    @property
    def _pretences(self) -> set[Pretence]:
        assert self.run.pretences is not None
        return self.run.pretences

    @property
    def _runs_pods(self) -> bool:
        return (self.kind.group, self.kind.name) in RUNS_PODS

    @cached_property
    def _attendant(self) -> Attendant:
        return Attendant(Supplies(self.cluster, self.change, outlook_of(self.run), self._pretences, [self.body]))

    async def prepare(self, *, is_awaited: bool) -> Cluster:
        """Supply what the object's pods need, and return the client with which to write it."""
        supplies = self._attendant.supplies
        if supplies.lacking and is_awaited:
            await self.run.workers.run(supplies.supply)
        elif supplies.lacking:
            self.run.warnings.extend(await self.run.workers.run(supplies.supply_once))
        if not calls_program(self.body):
            return self.cluster
        self._pretences.add(pretence_about(self.body))
        return _ParkingCluster(self.cluster)

    async def wait(
        self, live: ApiObject, wait: Wait, until: Callable[[ApiObject, Wait], Future[ApiObject]]
    ) -> ApiObject:
        """Wait for what the sandbox can bring about, and skip the rest."""
        has_details = bool(wait.conditions or wait.fields)
        if is_custom(self.kind.group):
            return await self._skip(live, wait) if has_details else self._unattended(live)
        whole = until(live, wait)
        try:
            return await _beside(self.run.workers.outcome(whole), self._attend(identity_of(live), wait))
        finally:
            whole.cancel()

    def _unattended(self, live: ApiObject) -> ApiObject:
        self._pretences.add(Pretence(Pretended.SKIPPED, f"The wait of {self.change.address}", "for its operator"))
        return live

    async def _skip(self, live: ApiObject, wait: Wait) -> ApiObject:
        rest = unmet(live, wait)
        if not (rest.conditions or rest.fields):
            return live
        self._pretences.add(Pretence(Pretended.SKIPPED, f"The wait of {self.change.address}", f"for {spelt(rest)}"))
        return await self.reader.request(partial(with_status, self.kind, live, rest))

    async def _attend(self, identity: Identity, wait: Wait) -> ApiObject:
        settled_at = None
        while True:
            await self.run.workers.pause(PAUSE)
            live = await self.run.workers.run(partial(self._look, identity, wait))
            rest = unmet(live, wait) if live else Wait()
            if live is None or not (rest.conditions or rest.fields) or not self._is_at_rest(live):
                settled_at = None
            elif time.monotonic() - (settled_at := settled_at or time.monotonic()) > _SETTLING:
                if self._runs_pods and self.kind != POD and all(path[0] == "status" for path, _ in rest.fields):
                    detail = f"Its controller has finished, and this does not hold: {spelt(rest)}."
                    raise error(f"{identity} will not become ready", detail)
                return await self._skip(live, wait)

    def _is_at_rest(self, live: ApiObject) -> bool:
        from_controller = self._runs_pods or self.kind == CLAIM
        return not from_controller or is_ready(live)

    def _look(self, identity: Identity, wait: Wait) -> ApiObject | None:
        self._attendant.supplies.supply()
        live = self.cluster.get(self.kind, identity.namespace, identity.name)
        if live and (self._runs_pods or self.kind == CLAIM):
            if self.kind == POD and "Succeeded" in wait.phases and "Running" not in wait.phases:
                self._attendant.finish(live)
            try:
                self._attendant.attend([live])
            except DiagnosticError:
                # Someone who waits for a field or a condition may be waiting for the very failure.
                if wait.ready or wait.phases or self._attendant.has_outlasted(identity):
                    raise
        return live


async def _beside(work: Coroutine[Any, Any, Outcome], aid: Coroutine[Any, Any, Outcome]) -> Outcome:
    """The outcome of whichever ends first."""
    tasks = [asyncio.create_task(work), asyncio.create_task(aid)]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(each for each in tasks if each in done).result()
    finally:
        for task in tasks:
            task.cancel()


async def outwait_deletion(
    gone: Future[None], reader: ClusterReader, kind: Kind, identity: Identity, pretences: set[Pretence]
) -> None:
    async def keep_letting_go() -> None:
        while True:
            await reader.workers.pause(PAUSE)
            await reader.request(partial(let_go, kind, identity, pretences))

    await _beside(reader.workers.outcome(gone), keep_letting_go())
