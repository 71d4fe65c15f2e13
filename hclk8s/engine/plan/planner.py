"""The planning walk: each block is evaluated against what is planned for its dependencies."""

from collections.abc import Iterator, Mapping

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress, ResourceAddress
from hclk8s.engine.graph.awaiting import can_affect
from hclk8s.engine.graph.evaluation import Instance
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.nodes import Node, ProviderNode, ResourceNode
from hclk8s.engine.model.changes import CREATING, Action, Change, Schedule
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.plan.concealing import with_import_concealed
from hclk8s.engine.plan.triggering import triggering_changes
from hclk8s.engine.provider import Block, PlanRequest, Provider, Providers, Unavailable
from hclk8s.engine.run.context import RunContext, blaming
from hclk8s.engine.run.prior import PriorState
from hclk8s.engine.run.reading import read_or_warn
from hclk8s.engine.run.walk import Walk, all_of
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.values import UNKNOWN, Value, is_known


def plan_request(run: RunContext, block: Block, prior: PriorState, forced: Reason | None) -> PlanRequest:
    dependencies = run.graph.stored_dependencies(block.node)
    return PlanRequest(block, prior, forced, "", dependencies, block.node in run.graph.creating_first)


class Planner:
    """Unless it `proposes`, the walk only refreshes, as `-refresh-only`, `destroy` and `import` need.

    `forced` are the instances to replace whatever their difference. `import_ids` take the place of import blocks.
    """

    def __init__(
        self,
        providers: Providers,
        graph: Graph,
        *,
        proposes: bool,
        forced: Mapping[InstanceAddress, Reason] | None = None,
        import_ids: Mapping[InstanceAddress, str] | None = None,
    ) -> None:
        self.providers, self.run, self.graph = providers, providers.run, graph
        self._proposes, self._forced, self._import_ids = proposes, forced or {}, import_ids
        self.walk = Walk({node: node.dependencies for node in graph.nodes}, self._visit)
        self.changes: dict[InstanceAddress, Change] = {}
        self.values: dict[InstanceAddress, Value] = {}
        self._identities: dict[InstanceAddress, Value] = {}
        self._by_resource: dict[ResourceAddress, list[InstanceAddress]] = {}
        #: The resources that read as unknown because they are unavailable.
        self.unavailable: set[ResourceAddress] = set()

    async def _visit(self, node: Node) -> None:
        if isinstance(node, ResourceNode):
            await self._visit_resource(node)
        elif isinstance(node, ProviderNode):
            awaits = any(change.action in CREATING for change in self._changes_before(node))
            await self.providers.configure(node, awaits_creation=awaits)
        else:
            self.run.evaluation.visit(node)

    async def _visit_resource(self, node: ResourceNode) -> None:
        evaluation = self.run.evaluation
        try:
            instances = [each for each in evaluation.expand(node) if self.graph.includes(each.address)]
        except DiagnosticError:
            if self.unavailable.isdisjoint(self.graph.resource_dependencies(node)):
                raise
            # Its instances depend on something unavailable, which is the one thing to report.
            self.unavailable.add(node.address)
            return
        imports = evaluation.imports(node) if node.address.mode == "managed" else {}
        ids = {address: each.id for address, each in imports.items()} if self._import_ids is None else self._import_ids
        if self._import_ids is None:
            self._identities |= {address: each.identity for address, each in imports.items()}
        # A node that was postponed keeps the instances that it had finished.
        remaining = [each for each in instances if each.address not in self.values]
        await all_of([self._visit_instance(node, each, ids.get(each.address, "")) for each in remaining])
        for address, block in imports.items():
            if block.is_concealed and (change := self.changes.get(address)):
                self.changes[address] = with_import_concealed(change)
        evaluation.publish(node, {each.address: self.values[each.address] for each in instances})
        if node.resource.lifecycle.postconditions and self._proposes:
            for instance in instances:
                evaluation.check(node.resource.lifecycle.postconditions, instance, self.values[instance.address])

    async def _visit_instance(self, node: ResourceNode, instance: Instance, import_id: str) -> None:
        address, block = instance.address, self.providers.block(node, instance, self.walk.round)
        with blaming(node, address):
            if self._proposes:
                self.run.evaluation.check(node.resource.lifecycle.preconditions, instance)
            try:
                self.values[address] = await self._value(self.providers.of_block(block), block, import_id)
            except Unavailable:
                self.unavailable.add(node.address)
                self.values[address] = UNKNOWN

    async def _value(self, provider: Provider, block: Block, import_id: str) -> Value:
        if block.address.mode == "ephemeral":
            return await provider.open(block, after_change=self._follows_change(block))
        if block.address.mode == "data":
            return await self._read(provider, block)
        if self._proposes:
            change = await self._plan(provider, block, import_id)
        else:
            change = await provider.refresh(self._request(block, None, import_id))
        skip_destroy = block.node.resource.lifecycle.skip_destroy
        if change.record and change.record.skip_destroy != skip_destroy:
            change = replace(change, record=replace(change.record, skip_destroy=skip_destroy))
        self._note(change)
        return change.attributes

    def _request(self, block: Block, forced: Reason | None, import_id: str) -> PlanRequest:
        request = plan_request(self.run, block, self.run.prior, forced)
        if not import_id:
            return request
        return replace(request, import_id=import_id, import_identity=self._identities.get(block.address))

    def _note(self, change: Change) -> None:
        self.changes[change.address] = change
        self._by_resource.setdefault(change.address.resource, []).append(change.address)
        if change.action is not Action.NONE:
            self.run.acting.add(str(change.address.resource))

    def _follows_change(self, block: Block) -> bool:
        acting = (each for each in self.graph.awaited.here(block.node) if str(each) in self.run.acting)
        changes = (change for each in acting for change in self._changes_of(each) if change.action is not Action.NONE)
        return self._proposes and any(can_affect(each.address, block.address) for each in changes)

    def _changes_of(self, resource: ResourceAddress) -> Iterator[Change]:
        return (self.changes[address] for address in self._by_resource.get(resource, ()))

    def _changes_before(self, node: Node) -> Iterator[Change]:
        return (change for each in self.graph.resource_dependencies(node) for change in self._changes_of(each))

    async def _read(self, provider: Provider, block: Block) -> Value:
        reading = await read_or_warn(provider, block, after_change=self._follows_change(block))
        if reading.is_deferred and self._proposes:
            cause = Reason(Why.DEPENDENCY_PENDING if is_known(reading.arguments) else Why.ARGUMENTS_UNKNOWN)
            change = Change(block.address, Action.READ, block.provider, after=reading.arguments, cause=cause)
            schedule = Schedule(self.run.graph.stored_dependencies(block.node))
            self._note(replace(change, attributes=reading.value, schedule=schedule))
        return reading.value

    async def _plan(self, provider: Provider, block: Block, import_id: str) -> Change:
        forced, triggering = self._forced.get(block.address), []
        if not forced and block.node.resource.lifecycle.replace_triggered_by:
            triggers = self.run.evaluation.triggers(block.node, Instance(block.address, block.scope))
            triggering = triggering_changes(triggers, self._changes_of, self.values)
        if triggering:
            source, is_certain = max(triggering, key=lambda each: each[1])
            forced = Reason(Why.TRIGGERED, str(source.address), is_certain)
        change = await provider.plan(self._request(block, forced, import_id))
        if not triggering:
            return change
        if not is_certain:
            # Apply has to find out whether these change anything at all.
            self.changes |= {each.address: self.changes[each.address].as_provisional() for each, _ in triggering}
        return replace(change, schedule=change.schedule._replace(triggered_by=source.address))
