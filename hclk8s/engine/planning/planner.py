"""The planning walk: each block is evaluated against what is planned for its dependencies."""

from contextlib import suppress

from hclk8s.config.addresses import InstanceAddress, ResourceAddress
from hclk8s.engine.changes import Action, Change
from hclk8s.engine.instances.declaring import Patience, declare
from hclk8s.engine.instances.foreign import ForeignValues
from hclk8s.engine.instances.issuing import leaves_no_trace, opened, unopened
from hclk8s.engine.instances.roles import Role, role_of
from hclk8s.engine.instances.sources import evaluate_source, is_readable, needs_cluster, read_or_warn, unread
from hclk8s.engine.language.evaluation import Instance
from hclk8s.engine.language.graph import Graph
from hclk8s.engine.language.nodes import Node, ProviderNode, ResourceNode
from hclk8s.engine.planning.context import Planning
from hclk8s.engine.planning.instances import plan_instance
from hclk8s.engine.planning.triggering import triggering_changes
from hclk8s.engine.reasons import Reason, Why
from hclk8s.engine.run import blaming
from hclk8s.engine.session import Session
from hclk8s.engine.takeover import correctly_scoped
from hclk8s.engine.walk import Walk, all_of
from hclk8s.hcl.diagnostics import DiagnosticError, Span
from hclk8s.hcl.values import UNKNOWN, Value, is_known


class Planner:
    def __init__(self, planning: Planning, graph: Graph, foreign: ForeignValues) -> None:
        self.planning, self.graph, self._foreign = planning, graph, foreign
        self.run = planning.run
        self.walk = Walk({node: node.dependencies for node in graph.nodes}, self._visit)
        self.changes: dict[InstanceAddress, Change] = {}
        self.values: dict[InstanceAddress, Value] = {}
        self.left_to_terraform: list[InstanceAddress] = []
        #: What only Terraform could run.
        self.unsupported: list[tuple[InstanceAddress | str, Span]] = []
        self._by_resource: dict[ResourceAddress, list[Change]] = {}
        self._acting: set[ResourceAddress] = set()
        #: The resources that read as unknown for want of Terraform.
        self._lacking: set[ResourceAddress] = set()

    async def _visit(self, node: Node) -> None:
        if isinstance(node, ResourceNode):
            await self._visit_resource(node)
        elif isinstance(node, ProviderNode):
            for session in self.run.configure(node):
                await self._correct_scopes(session)
                self._read_ahead(session)
        else:
            self.run.evaluation.visit(node)

    async def _correct_scopes(self, session: Session) -> None:
        prior = self.planning.prior
        with suppress(DiagnosticError):  # A cluster that is out of reach is reported by whatever needs it.
            prior.correct(await correctly_scoped((e for e in prior.records if e.provider == session.provider), session))

    def _read_ahead(self, session: Session) -> None:
        """State says which objects the walk will ask for, so they are all read at once, whatever depends on what."""
        for record in self.planning.prior.records:
            if record.provider == session.provider and record.identity and self.graph.includes(record.address):
                session.expect_record(record)

    async def _visit_resource(self, node: ResourceNode) -> None:
        evaluation, role = self.run.evaluation, role_of(node)
        try:
            instances = [each for each in evaluation.expand(node) if self.graph.includes(each.address)]
        except DiagnosticError:
            if self._lacking.isdisjoint(self.graph.resource_dependencies(node)):
                raise
            # Its instances depend on what only Terraform could run, which is the one thing to report.
            self._lacking.add(node.address)
            if role is Role.FOREIGN or node.resource.provisioners:
                self.unsupported.append((str(node.address), node.resource.span))
            return
        if node.resource.provisioners and role is not Role.FOREIGN and instances:
            self.unsupported += [(f"a provisioner of {node.address}", each.span) for each in node.resource.provisioners]
        imports = evaluation.imports(node) if node.address.mode == "managed" else {}
        ids = {address: each.id for address, each in imports.items()}
        if self.planning.binding:
            ids = dict(self.planning.binding.by_address)
        # A node that was postponed keeps the instances that it had finished.
        remaining = [each for each in instances if each.address not in self.values]
        await all_of([self._visit_instance(node, each, role, ids.get(each.address, "")) for each in remaining])
        evaluation.publish(node, {each.address: self.values[each.address] for each in instances})
        if node.resource.lifecycle.postconditions and not self.planning.is_passive:
            for instance in instances:
                evaluation.check(node.resource.lifecycle.postconditions, instance, self.values[instance.address])

    @property
    def _patience(self) -> Patience:
        return Patience(for_newer=self.walk.is_first_round, for_missing=not self.walk.is_last_round)

    async def _visit_instance(self, node: ResourceNode, instance: Instance, role: Role, import_id: str) -> None:
        address, lifecycle = instance.address, node.resource.lifecycle
        with blaming(node, address):
            if lifecycle.preconditions and not self.planning.is_passive:
                self.run.evaluation.check(lifecycle.preconditions, instance)
            if role is Role.FOREIGN:
                self.values[address] = self._foreign_value(node, address)
            elif role is Role.SOURCE:
                self.values[address] = await self._source_value(node, instance)
            elif role is Role.EPHEMERAL:
                self.values[address] = await self._ephemeral_value(node, instance)
            else:
                change = await self._plan_managed(node, instance, import_id)
                self._note(node, change)
                self.values[address] = change.attributes

    def _note(self, node: ResourceNode, change: Change) -> None:
        self.changes[change.address] = change
        self._by_resource.setdefault(node.address, []).append(change)
        if change.action is not Action.NONE:
            self._acting.add(node.address)

    async def _plan_managed(self, node: ResourceNode, instance: Instance, import_id: str) -> Change:
        forced, triggering = self.planning.forced.get(instance.address), []
        if not forced and node.resource.lifecycle.replace_triggered_by and not self.planning.is_passive:
            triggers = self.run.evaluation.triggers(node, instance)
            triggering = triggering_changes(triggers, lambda each: self._by_resource.get(each, ()), self.values)
        if triggering:
            source, is_certain = max(triggering, key=lambda each: each[1])
            forced = Reason(Why.TRIGGERED, str(source.address), is_certain)
        change = await plan_instance(self.planning, node, instance, forced, import_id, self._patience)
        if triggering:
            change.work.triggered_by = source.address
            # Apply has to find out whether these change anything at all.
            for each, _ in () if is_certain else triggering:
                each.work.is_provisional = True
        return change

    def _foreign_value(self, node: ResourceNode, address: InstanceAddress) -> Value:
        held = self._foreign.of(node, address)
        if held is None:
            self.unsupported.append((address, node.resource.span))
            self._lacking.add(node.address)
            return UNKNOWN
        if address.mode == "managed":
            self.left_to_terraform.append(address)
        return held

    def _follows_change(self, node: ResourceNode) -> bool:
        return not self.planning.is_passive and not self._acting.isdisjoint(self.graph.resource_dependencies(node))

    async def _source_value(self, node: ResourceNode, instance: Instance) -> Value:
        session = self.run.session(node, instance.address)
        source = await evaluate_source(node, instance, session, self._patience)
        if not is_readable(source) or (
            self._follows_change(node) and (node.resource.depends_on or needs_cluster(source))
        ):
            change = Change(instance.address, Action.READ, session.provider, after=source.arguments)
            change.cause = Reason(Why.DEPENDENCY_PENDING if is_readable(source) else Why.ARGUMENTS_UNKNOWN)
            change.attributes = unread(source)
            self._note(node, change)
            return change.attributes
        return await read_or_warn(source, session, self.run, fresh=False)

    async def _ephemeral_value(self, node: ResourceNode, instance: Instance) -> Value:
        session = self.run.session(node, instance.address)
        declaration = await declare(node, instance, session, self._patience)
        can_open = leaves_no_trace(declaration) and is_known(declaration.arguments) and not self._follows_change(node)
        return await opened(declaration, session) if can_open else unopened(declaration)
