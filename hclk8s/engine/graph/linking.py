"""Making a node for each block, and an edge for each reference."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import TypeVar

from hclk8s.config.addresses import ResourceAddress, module_names
from hclk8s.config.bodies import body_references, dynamic_content_of
from hclk8s.config.model import Check, Condition, Configuration, ImportBlock, Module, ModuleCall, ProviderName, Resource
from hclk8s.config.problems import Problems
from hclk8s.config.provisioners import provisioner_references
from hclk8s.config.static_forms import keyed_names, unquoted
from hclk8s.engine.graph.names import Names
from hclk8s.engine.graph.nodes import (
    ActionNode,
    CallNode,
    CheckNode,
    CloseNode,
    ImportNode,
    LocalNode,
    Node,
    OutputNode,
    ProtectionNode,
    ProviderKey,
    ProviderNode,
    ResourceNode,
    Support,
    TriggerNode,
    ValidationNode,
    VariableNode,
    with_ancestors,
)
from hclk8s.engine.graph.providers import ProviderResolver
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Span, did_you_mean, error
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Body, Expression, Traversal

_N = TypeVar("_N", bound=Node)


class Linker:
    """An edge is in `needs` if the dependency's value is used, and otherwise only orders the two."""

    def __init__(self, configuration: Configuration, providers: ProviderResolver) -> None:
        self.nodes: list[Node] = []
        self.needs: dict[Node, list[Node]] = defaultdict(list)
        # What the replaced parts of provider blocks refer to. These make no edges.
        self.unused_by_providers: list[Node] = []
        self.problems = Problems()
        # By module and by the content of a dynamic block. They are errors only if that content is ever used.
        self.bad_references: dict[tuple[str, ...], dict[Span, list[Diagnostic]]] = defaultdict(dict)
        self._modules = configuration.modules
        self._providers = providers
        self._names: dict[tuple[str, ...], Names] = {}

    def link(self, root_references: Iterable[Traversal] = ()) -> None:
        for path, module in self._modules.items():
            self._declare(path, module)
        self.problems.raise_errors()
        for path, module in self._modules.items():
            self._link_module(path, module, self._names[path])
        for path, module in self._modules.items():
            for block in module.imports:
                with self.problems:
                    self._link_import(path, block)
        for node in self._providers.nodes.values():
            with self.problems:
                self._link_provider(self._add(node))
        for reference in root_references:
            # An empty check keeps what it uses in the graph, with its attributes.
            check = CheckNode((), "(assertion)", reference.span, Check("", reference.span, ()))
            self._use(self._add(check), [reference])
        self._order_after_validations()

    def _add(self, node: _N) -> _N:
        self.nodes.append(node)
        names = self._names[node.module]
        if names.call and names.close:
            self._edge(node, names.call)
            if not isinstance(node, ProviderNode | CheckNode):
                names.close.dependencies.append(node)
        return node

    def _edge(self, node: Node, dependency: Node) -> None:
        node.dependencies.append(dependency)
        self.needs[node].append(dependency)

    def _declare(self, path: tuple[str, ...], module: Module) -> None:
        names = self._names[path] = Names()
        arguments = {}
        if path:
            call = self._modules[path[:-1]].calls[path[-1]]
            arguments = dict(call.arguments)
            self._names[path[:-1]].children[call.name] = names
            names.call = self._add(CallNode(path[:-1], f"module.{call.name}", call.span, call))
            names.close = self._add(CloseNode(path[:-1], f"module.{call.name} (complete)", call.span, path))
            self._edge(names.close, names.call)
        for name, variable in module.variables.items():
            node = VariableNode(path, f"var.{name}", variable.span, variable, arguments.get(name))
            names.variables[name] = self._add(node)
        for name, attribute in module.locals.items():
            names.locals[name] = self._add(LocalNode(path, f"local.{name}", attribute.span, attribute))
        for provider in module.providers.values():
            with self.problems:
                self._providers.declare(path, provider)
        for key, resource in module.resources.items():
            with self.problems:
                names.resources[key] = self._add(self._resource_node(path, resource))
        for key, action in module.actions.items():
            with self.problems:
                block = self._resource_node(path, action)
                names.actions[key] = self._add(ActionNode(path, block.name, action.span, block))
        for name, output in module.outputs.items():
            names.outputs[name] = self._add(OutputNode(path, f"output.{name}", output.span, output))

    def _resource_node(self, path: tuple[str, ...], resource: Resource) -> ResourceNode:
        own_key = ProviderKey(resource.provider_key) if resource.provider_key else None
        provider, key = self._providers.choose(path, resource.provider, own_key, resource.span)
        address = ResourceAddress(path, resource.mode, resource.type, resource.name)
        name = f"{'' if resource.mode == 'managed' else resource.mode + '.'}{resource.type}.{resource.name}"
        support = self._providers.support_of(provider.provider_type, address)
        source = self._modules[path].provider_source(resource.provider.name)
        node = ResourceNode(
            path, name, resource.span, address, resource, provider.address, provider.provider_type, source, support
        )
        calls = (self._names[path[: depth + 1]].call for depth in range(len(path)))
        node.enclosing_calls = tuple(filter(None, calls))
        if support is Support.EXTERNAL:
            node.dependencies.append(provider)  # Its provider is never configured on its account.
        else:
            node.provider_key = key
            self._edge(node, provider)
        return node

    def _link_module(self, path: tuple[str, ...], module: Module, names: Names) -> None:
        if names.call:
            self._link_call(names.call)
        for variable in names.variables.values():
            self._link_variable(variable, names)
        for local in names.locals.values():
            self._use(local, references(local.attribute.expression))
        for resource in names.resources.values():
            with self.problems:
                self._link_resource(resource)
                self._link_triggers(resource, names)
        for action in names.actions.values():
            with self.problems:
                self._link_action(action)
        for node in names.outputs.values():
            self._use(node, references(node.output.value) + _condition_references(node.output.preconditions))
            self._depend_on(node, node.output.depends_on)
        for name, check in module.checks.items():
            self._use(
                self._add(CheckNode(path, f"check.{name}", check.span, check)), _condition_references(check.assertions)
            )

    def _link_call(self, node: CallNode) -> None:
        call = node.call
        self._use(node, _all_references((call.count, call.for_each, call.enabled)))
        self._depend_on(node, call.depends_on)
        for name in call.providers:
            with self.problems:
                if self._providers.passed((*node.module, call.name), name)[1]:
                    self._use(node, _all_references((call.provider_keys.get(name),)), _repetition_names(call))

    def _link_variable(self, node: VariableNode, names: Names) -> None:
        if node.argument and names.call:
            found = references(node.argument.expression)
            self._use(node, found, _repetition_names(names.call.call), module=node.module[:-1])
        found = _condition_references(node.variable.validations)
        if any(each.root != "var" or each.steps[:1] != (node.variable.name,) for each in found):
            node.validates = False
            validation = self._add(ValidationNode(node.module, f"{node.name} (validation)", node.span, node))
            self._edge(validation, node)
            self._use(validation, found)

    def _link_resource(self, node: ResourceNode) -> None:
        resource, bound = node.resource, _repetition_names(node.resource)
        lifecycle = resource.lifecycle
        needed = node.support is not Support.EXTERNAL
        self._use(node, body_references(resource.body), bound, needed=needed, body=resource.body)
        if resource.provisioners:
            # A provisioner runs after its own resource, so naming that is no cycle.
            earlier = len(node.dependencies)
            self._use(node, provisioner_references(resource.provisioners), (*bound, "self"), needed=needed)
            node.dependencies[earlier:] = [each for each in node.dependencies[earlier:] if each is not node]
        if node.provider_key:
            self._use(node, _all_references((resource.provider_key,)), bound)
        if bound:
            self._use(node, _all_references((resource.count, resource.for_each)))
        self._depend_on(node, resource.depends_on)
        if lifecycle.span is None:
            return
        self._use(node, _all_references((lifecycle.enabled,)))
        if protection := lifecycle.protection:
            name = f"{node.name} (prevent_destroy)"
            guard = self._add(ProtectionNode(node.module, name, protection.span, node.address, protection))
            self._use(guard, references(protection))
            self._edge(node, guard)
        self._use(node, _condition_references(lifecycle.preconditions), bound, needed=needed)
        self._use(node, _condition_references(lifecycle.postconditions), (*bound, "self"), needed=needed)
        for trigger in lifecycle.replace_triggered_by:
            found = references(unquoted(trigger))
            steps = keyed_names(trigger)
            if len(steps) < 2 or steps[0].name in (
                "var",
                "local",
                "module",
                "data",
                "ephemeral",
                "each",
                "count",
                "path",
            ):
                detail = "Each item must be a managed resource, or an attribute of one. Wrap a value in terraform_data."
                raise error("Invalid replace_triggered_by expression", detail, trigger.span)
            self._use(node, found, bound, needed=needed, is_checked=False)  # As in OpenTofu, only a plan checks it.

    def _link_action(self, node: ActionNode) -> None:
        block = node.block
        if caller := next((each for each in body_references(block.resource.body) if each.root == "caller"), None):
            raise error('"caller" is not supported', "Name the resource that triggers the action.", caller.span)
        self._link_resource(block)
        node.dependencies += block.dependencies
        self.needs[node] += self.needs.pop(block, [])

    def _link_triggers(self, node: ResourceNode, names: Names) -> None:
        if not (triggers := node.resource.lifecycle.action_triggers):
            return
        afterwards = self._add(TriggerNode(node.module, f"{node.name} (actions)", node.span, node))
        for trigger in triggers:
            user = node if any(event.startswith("before_") for event in trigger.events) else afterwards
            found = _all_references((trigger.condition, *(each.key for each in trigger.actions)))
            self._use(user, found, _repetition_names(node.resource), needed=node.support is not Support.EXTERNAL)
            for each in trigger.actions:
                if (action := names.actions.get(("action", each.type, each.name))) is None:
                    written = f"action.{each.type}.{each.name}"
                    advice = did_you_mean(written, [other.name for other in names.actions.values()])
                    raise error(
                        "Reference to undeclared action", f"{written} is not in this module.{advice}", each.span
                    )
                user.dependencies.append(action)

    def _link_import(self, path: tuple[str, ...], block: ImportBlock) -> None:
        target = block.resource
        address = ResourceAddress((*path, *module_names(target.module)), "managed", target.type, target.name)
        if address.module not in self._names:
            raise error("Import target does not exist", f"There is no module for {address} to be in.", block.span)
        node = self._add(ImportNode(path, f"{address} (import)", block.span, block, address))
        self._use(node, _all_references((block.for_each,)))
        keys = (step.key for step in block.steps)
        self._use(node, _all_references((block.id, *keys)), ("each",) if block.for_each else ())
        chosen = self._providers.resolve(path, block.provider, block.span) if block.provider else None
        if resource := self._names[address.module].resources.get(("managed", address.type, address.name)):
            if chosen and chosen.address != resource.provider:
                detail = f"{address} uses {resource.provider}. Remove the import block's provider argument."
                raise error("Invalid import provider argument", detail, block.span)
            self._edge(resource, node)
        elif path:
            detail = f"Write a block for {address}: none can be generated for an import inside a module."
            raise error("Import has no resource block", detail, block.span)
        else:
            default = ProviderName(address.type.partition("_")[0])
            provider = chosen or self._providers.resolve(address.module, default, block.span)
            if provider.for_each:
                detail = f"Write a block for {address}: none can be generated through a provider with for_each."
                raise error("Import has no resource block", detail, block.span)
            node.provider = provider.address
            self._edge(node, provider)

    def _link_provider(self, node: ProviderNode) -> None:
        self._use(node, _all_references((node.for_each,)))
        if node.body and not node.replaced:
            self._use(node, body_references(node.body), ("each",) if node.for_each else (), body=node.body)
        if replaced := self._providers.replaced_parts.get(node.address):
            for reference in body_references(replaced):
                with suppress(DiagnosticError):
                    self.unused_by_providers += self._names[node.module].look_up(reference, ()).nodes

    def _use(
        self,
        node: Node,
        found: Iterable[Traversal],
        bound: Collection[str] = (),
        *,
        module: tuple[str, ...] | None = None,
        needed: bool = True,
        body: Body | None = None,
        is_checked: bool = True,
    ) -> None:
        names = self._names[node.module if module is None else module]
        for reference in found:
            try:
                targets, attribute = names.look_up(reference, bound)
            except DiagnosticError as failure:
                if content := body and dynamic_content_of(body, reference):
                    self.bad_references[node.module].setdefault(content, []).extend(failure.diagnostics)
                else:
                    self.problems.errors += failure.diagnostics
                continue
            node.dependencies += targets
            if needed:
                self.needs[node] += targets
            for target in (node,) if reference.root == "self" else targets:
                if isinstance(target, ResourceNode):
                    self._use_resource(node, target, attribute if needed else "", reference)
                    if needed and is_checked:
                        target.uses.append((reference, body))
                elif isinstance(target, OutputNode) and target.output.deprecated and len(targets) == 1:
                    summary = f'The output "{target.output.name}" is deprecated'
                    self.problems.warn(summary, target.output.deprecated, reference.span)

    def _use_resource(self, user: Node, target: ResourceNode, attribute: str | None, reference: Traversal) -> None:
        """`attribute` is None if the whole object is used, and empty if nothing of it is."""
        used = target.used_attributes
        if attribute is None:
            target.used_attributes = None
        elif attribute and used is not None and attribute not in used:
            target.used_attributes = used | {attribute}
        owner = target.resource.check
        if owner and not (isinstance(user, CheckNode) and user.check.name == owner) and user is not target:
            detail = f'{target.name} can be used only inside the check block "{owner}".'
            self.problems.add("Reference to scoped resource", detail, reference.span)

    def _depend_on(self, node: Node, found: Iterable[Traversal]) -> None:
        names = self._names[node.module]
        for reference in found:
            with self.problems:
                node.depends_on += tuple(names.look_up(reference, ()).nodes)
        node.dependencies += node.depends_on

    def _order_after_validations(self) -> None:
        """What uses a variable waits for its validation, unless the validation needs it."""
        validations = {node.subject: node for node in self.nodes if isinstance(node, ValidationNode)}
        users: dict[Node, list[Node]] = {subject: [] for subject in validations}
        if validations:
            for node in self.nodes:
                for dependency in users.keys() & node.dependencies:
                    users[dependency].append(node)
        for subject, validation in validations.items():
            earlier = with_ancestors([validation])
            for user in users[subject]:
                if user not in earlier:
                    user.dependencies.append(validation)
                    if subject in self.needs[user]:
                        self.needs[user].append(validation)


def _repetition_names(block: Resource | ModuleCall) -> tuple[str, ...]:
    return ("count",) if block.count else ("each",) if block.for_each else ()


def _all_references(expressions: Iterable[Expression | None]) -> list[Traversal]:
    return [reference for expression in expressions if expression for reference in references(expression)]


def _condition_references(conditions: Iterable[Condition]) -> list[Traversal]:
    return _all_references(part for each in conditions for part in (each.condition, each.error_message))
