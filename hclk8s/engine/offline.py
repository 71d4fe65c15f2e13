"""Walking a configuration with no cluster and no state: for `validate` and `render`."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.provisioners import check_provisioners
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.engine.instances.declaring import Patience, UnknownTypeError, check, declare
from hclk8s.engine.instances.issuing import unopened
from hclk8s.engine.instances.roles import Role, role_of
from hclk8s.engine.instances.sources import evaluate_source, is_readable, needs_cluster, read_or_warn, unread
from hclk8s.engine.instances.triggers import trigger_arguments, trigger_attributes
from hclk8s.engine.language.evaluation import Evaluation, Instance
from hclk8s.engine.language.nodes import Node, ProviderNode, ResourceNode
from hclk8s.engine.run import Run, Subject, blaming
from hclk8s.engine.sessions import Sessions
from hclk8s.engine.walk import Postponed, Walk, hired
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity, warning
from hclk8s.hcl.values import UNKNOWN, Value


@dataclass(frozen=True, slots=True)
class Survey:
    #: The blocks that describe objects, dependencies first.
    declarations: list[Declaration]
    evaluation: Evaluation
    #: Errors and warnings.
    diagnostics: list[Diagnostic]
    #: The resources of which some instance, or even the number of instances, could not be worked out.
    incomplete: list[ResourceNode]


async def survey(subject: Subject, *, validating: bool) -> Survey:
    """While `validating`, variables are unknown, and a type that only a cluster could know is not an error."""
    async with hired(1, threading.Event()) as workers:
        run = Run(subject, subject.evaluation(validating=validating), Sessions(None, workers, {}))
        surveyor = _Surveyor(run, validating)
        await surveyor.walk.run()
    if validating:
        surveyor.check_removed_blocks()
        run.warnings += _left_to_terraform(subject)
    found = [
        *subject.configuration.warnings,
        *run.warnings,
        *run.evaluation.warnings,
        *surveyor.walk.problems,
        *surveyor.problems,
    ]
    declarations = [each for node in subject.graph.nodes for each in surveyor.declarations.get(node, ())]
    whole = surveyor.walk.visited - surveyor.failed
    incomplete = [node for node in subject.graph.resources.values() if node not in whole]
    return Survey(declarations, run.evaluation, list(dict.fromkeys(found)), incomplete)


def _left_to_terraform(subject: Subject) -> Iterator[Diagnostic]:
    for node in subject.graph.resources.values():
        if role_of(node) is Role.FOREIGN:
            detail = "It is another provider's. A plan reads it from Terraform's state, and fails if it is not there."
            yield warning(f"{node.address} is not checked", detail, node.span)
        elif node.resource.provisioners:
            detail = "Only Terraform runs provisioners, so a plan will refuse this block."
            yield warning(f"{node.address} has a provisioner", detail, node.resource.provisioners[0].span)


class _Surveyor:
    def __init__(self, run: Run, validating: bool) -> None:
        self._run, self._validating = run, validating
        self.walk = Walk({node: node.dependencies for node in run.subject.graph.nodes}, self._visit)
        self.declarations: dict[Node, list[Declaration]] = {}
        self.problems: list[Diagnostic] = []
        self.failed: set[Node] = set()

    def check_removed_blocks(self) -> None:
        """Their provisioners see no value of a module's own, so the root module's scope serves for all."""
        scope = self._run.evaluation.root_scope().child({"count": UNKNOWN, "each": UNKNOWN})
        modules = self._run.subject.configuration.modules.values()
        try:
            check_provisioners(
                [each for module in modules for block in module.removed for each in block.provisioners], scope
            )
        except DiagnosticError as failure:
            self.problems += failure.diagnostics

    async def _visit(self, node: Node) -> None:
        if isinstance(node, ResourceNode):
            await self._visit_resource(node)
        elif isinstance(node, ProviderNode):
            self._run.configure(node)
        else:
            self._run.evaluation.visit(node)

    async def _visit_resource(self, node: ResourceNode) -> None:
        self.declarations[node] = []
        values: dict[InstanceAddress, Value] = {}
        is_postponed = False
        for instance in self._run.evaluation.expand(node):
            try:
                with blaming(node, instance.address):
                    self._run.evaluation.check(node.resource.lifecycle.preconditions, instance)
                    values[instance.address] = await self._value(node, instance)
                    if self._validating:
                        check_provisioners(node.resource.provisioners, instance.scope)
            except Postponed:
                is_postponed = True
            except DiagnosticError as failure:
                # Its value reads as unknown, so that what refers to it is checked too.
                self.problems += failure.diagnostics
                self.failed.add(node)
        if is_postponed:
            raise Postponed
        self._run.evaluation.publish(node, values)

    async def _value(self, node: ResourceNode, instance: Instance) -> Value:
        role, type_name = role_of(node), node.address.type
        if role is Role.FOREIGN:
            return UNKNOWN
        if role is Role.TRIGGER:
            return trigger_attributes(type_name, trigger_arguments(node.resource, instance.scope), UNKNOWN)
        try:
            return await self._kubernetes_value(node, instance, role)
        except UnknownTypeError as failure:
            if not (self._validating and failure.plausible):
                raise
            unchecked = failure.at(node.resource.span, str(node.address)).diagnostics
            self._run.warnings += [replace(each, severity=Severity.WARNING) for each in unchecked]
            return UNKNOWN

    async def _kubernetes_value(self, node: ResourceNode, instance: Instance, role: Role) -> Value:
        session = self._run.session(node, instance.address)
        patience = Patience(self.walk.is_first_round, not self.walk.is_last_round)
        if role is Role.SOURCE:
            source = await evaluate_source(node, instance, session, patience)
            can_read = is_readable(source) and not needs_cluster(source)
            return await read_or_warn(source, session, self._run, fresh=False) if can_read else unread(source)
        declaration = await declare(node, instance, session, patience)
        self._run.warnings += declaration.warnings()
        if role is Role.EPHEMERAL:
            return unopened(declaration)
        if role is Role.OBJECT:
            self.declarations[node].append(await check(declaration, session))
        return declaration.attributes(None)
