"""The part of the provider that only an apply needs. `Provider` says what each method does."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial, reduce

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.consistency import refuse_departures
from hclk8s.engine.provider import Block, PlanRequest, Result, Reversal
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.steps import Edges
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.values import is_known
from hclk8s.mapping.desired import Timeouts
from hclk8s.mapping.objects import ApiObject
from hclk8s.providers.base import WorkspacesHolding
from hclk8s.providers.kubernetes.access.clusters import Clusters
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.apply.deletions import delete
from hclk8s.providers.kubernetes.apply.objects import ObjectWriter
from hclk8s.providers.kubernetes.apply.order import ImpliedOrder
from hclk8s.providers.kubernetes.apply.precheck import as_planned, precheck
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange, object_changes
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.declaring import declare
from hclk8s.providers.kubernetes.blocks.refusals import server_warnings
from hclk8s.providers.kubernetes.blocks.workloads import resize_claim
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning, Planned
from hclk8s.providers.kubernetes.plan.finishing import finished
from hclk8s.providers.kubernetes.plan.replacing import refuse_invalid_successor
from hclk8s.providers.kubernetes.requests.answers import answered_record, request_attributes
from hclk8s.providers.kubernetes.requests.issuing import issue
from hclk8s.providers.kubernetes.review.consumers import due_restarts
from hclk8s.state.model import Put
from hclk8s.state.records import ObjectRecord


class Applying:
    def __init__(self, run: RunContext, clusters: Clusters, workspaces_holding: WorkspacesHolding) -> None:
        self.run, self.clusters, self._workspaces_holding = run, clusters, workspaces_holding
        self._writer, self._has_ordered = ObjectWriter(run), False
        #: How long each written block waits for a rollout, if it does.
        self._timeouts: dict[InstanceAddress, float | None] = {}

    async def precheck(self, changes: Sequence[Change], *, is_saved: bool) -> Sequence[Change]:
        readers, ours = self.clusters.by_provider, object_changes(changes)
        for change in ours:
            if change.definition:
                readers[change.provider].define(change.definition)
        acting = {each.provider for each in changes if each.action not in (Action.NONE, Action.READ, Action.FORGET)}
        await all_of([reader.cluster() for name, reader in readers.items() if name in acting])
        checked = await precheck(ours, self.run, self.clusters, also_new=is_saved)
        self.clusters.bind(self.run, is_saved=self._has_ordered)
        return checked

    async def declared(self, change: ObjectChange) -> Declaration:
        return await as_planned(change, self.run, self.clusters.by_provider[change.provider])

    def order(self, edges: Edges) -> None:
        ImpliedOrder(edges, dict(self.run.state.clusters)).add()
        self._has_ordered = True
        if self.run.pretences is not None:
            from hclk8s.providers.stand_ins.outlook import outlook_of

            outlook_of(self.run).note_objects(edges.changes)

    async def replan(
        self, request: PlanRequest, planned: Change, plan: Callable[[ClusterPlanning], Awaitable[Change]]
    ) -> Change:
        planning = ClusterPlanning(self.run, self.clusters, request.prior, self._workspaces_holding)
        for record in planning.records:
            (await self.clusters.home_of(record)).forget(record.identity)
        change = (await plan(planning)).described()
        if not isinstance(change, ObjectChange):
            return change
        if isinstance(planned, ObjectChange):
            change = reduce(ObjectChange.restarting, planned.settles, replace(change, owes=planned.owes))
        _, declaration, reader = planning.objects[0]
        if planned.awaits_provider and self.run.options.restart_consumers and (owes := await due_restarts(planning)):
            change, names = replace(change, owes=owes), ", ".join(str(each.workload) for each in owes)
            detail = f"Its cluster could not be reached at plan, so the next apply restarts these: {names}."
            self.run.warnings.append(declaration.warning(f"Pods keep the old value of {change.identity}", detail))
        known = Planned(replace(change, arguments=declaration.arguments), declaration, reader)
        if change.action is Action.REPLACE and planned.action is not Action.UPDATE and not planned.schedule.follows:
            await refuse_invalid_successor(known, planning)
        return finished(known, self.run.state.clusters)

    async def apply(self, block: Block, change: Change) -> Result:
        reader = self.clusters.by_provider[block.provider]
        known = change.arguments if is_known(change.arguments) else None
        declaration = await declare(block, reader, known)
        if known is None:
            refuse_departures(change.arguments, declaration.arguments, block.node.resource.body)
            if not is_known(declaration.desired.object):
                raise error("A value is still unknown", "It depends on something that this plan leaves out.")
        if isinstance(change, ObjectChange):
            desired = declaration.desired
            self._timeouts[change.address] = desired.timeouts.update if desired.wait_on_update else None
            result = await self._writer.write(change, declaration, reader)
            if change.settles and self.run.journal.keeps_writes:
                from hclk8s.providers.kubernetes.apply.undoing import keep_restart

                await keep_restart(change, reader, self.run)
            if self.run.pretences is not None:
                from hclk8s.providers.stand_ins.outlook import outlook_of

                outlook_of(self.run).finish(change)
            return result
        await self.run.workers.run(self.run.journal.confirm)
        record = answered_record(change, declaration, await self._answer(declaration, reader), self.run)
        self.run.journal.note(Put(record))
        return Result(request_attributes(declaration, record))

    async def _answer(self, declaration: Declaration, reader: ClusterReader) -> ApiObject:
        if self.run.pretences is not None:
            from hclk8s.providers.stand_ins.signing import is_left_unsigned, signed

            if is_left_unsigned(declaration):
                return await reader.request(partial(signed, declaration, self.run.pretences))
        return await issue(declaration, reader)

    async def delete(self, clearance: Clearance, change: Change) -> Result:
        if not isinstance(record := clearance.record, ObjectRecord):
            return Result()
        reader = await self.clusters.home_of(record)
        keeps = isinstance(change, ObjectChange) and change.leaves_pods
        if isinstance(change, ObjectChange):
            for name, size in change.grown_claims.items():
                await self.run.workers.run(self.run.journal.confirm)
                await reader.request(partial(resize_claim, record.identity.namespace, name, size))
        lingering = await delete(
            clearance, reader, self.run.journal, frees_name=change.schedule.reuses_name, leaves_dependents=keeps
        )
        if self.run.pretences is not None and not lingering and (kind := await reader.kind_of(record)):
            from hclk8s.providers.stand_ins.finalizers import let_go

            await reader.request(partial(let_go, kind, record.identity, self.run.pretences))
        return Result(id=record.id, wait=partial(self._writer.outwait, lingering) if lingering else None)

    async def reversal(self, change: ObjectChange) -> Reversal | None:
        from hclk8s.providers.kubernetes.apply.undoing import ObjectUndoing

        timeout = self._timeouts.get(change.address, Timeouts().create)
        return await ObjectUndoing(self.run, self.clusters, change, timeout).reversal()

    def close(self) -> None:
        self._writer.close()
        self.run.warnings += server_warnings(self.clusters.server_warnings, self._writer.secretive)
