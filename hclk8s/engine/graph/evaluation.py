"""One walk over the graph: the instances of each module and resource, and what references to them see."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import field

from hclk8s.base.redaction import Redactor, Secrecy
from hclk8s.base.structs import Opaque, replace
from hclk8s.config.addresses import (
    InstanceAddress,
    ModulePath,
    ModuleStep,
    ProviderAddress,
    ResourceAddress,
    module_prefix,
)
from hclk8s.config.decode import BAD_REFERENCES
from hclk8s.config.early_values import fixed_names
from hclk8s.config.loader import is_built_in
from hclk8s.config.model import Condition, Configuration, Module, ModuleCall, Resource
from hclk8s.config.moves import MovedAway
from hclk8s.config.variables import is_secret, output_value, settle, with_marks
from hclk8s.engine.graph.conditions import failures, undecided
from hclk8s.engine.graph.dropped import dropped_attributes
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.keyed_addresses import Import, Trigger, resolve_import, resolve_trigger
from hclk8s.engine.graph.nodes import (
    CallNode,
    CheckNode,
    ImportNode,
    LocalNode,
    Node,
    OutputNode,
    ProtectionNode,
    ProviderNode,
    ResourceNode,
    ValidationNode,
    VariableNode,
)
from hclk8s.engine.graph.protection import allows_destroying
from hclk8s.engine.graph.provider_instances import chosen_instance, provider_instances
from hclk8s.engine.graph.repetition import Repetition, repeat
from hclk8s.engine.graph.teaching import Teaching
from hclk8s.hcl.calls import Function
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity, Span, error
from hclk8s.hcl.evaluator import Scope, evaluate_with_type
from hclk8s.hcl.limits import MAX_INSTANCES, LimitError, too_many_instances
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.types import ANY, ListType, MapType, ObjectType, Type
from hclk8s.hcl.values import (
    CONCEALED,
    EPHEMERAL,
    SENSITIVE,
    UNKNOWN,
    ObjectValue,
    Unknown,
    Value,
    is_known,
    mark,
    marks_within,
    unmark_deep,
)

__all__ = ["Evaluation", "Frame", "Import", "Instance", "Output", "Trigger"]

# One mistake in a module fails in each of its instances. A few show the pattern.
_MAX_ERRORS_A_NODE = 20


class Instance(NamedTuple):
    address: InstanceAddress
    scope: Scope


class Output(NamedTuple):
    """The value has no marks, and may be null or unknown."""

    value: Value
    sensitive: bool
    #: It is not sensitive, but is made of a concealed value.
    concealed: bool = False


class Frame(Opaque):
    """One instance of a module.

    Its tables start out unknown and are filled in place as nodes are visited, so a reference costs a look-up.
    That is safe because the graph lets no expression take a table whole before it is complete.
    """

    path: ModulePath
    names: dict[str, Value]
    scope: Scope
    outputs: dict[str, Value]
    # The types of the outputs that are null.
    null_types: dict[str, Type]
    # Where the arguments of each call on the way to it are evaluated, its own last.
    callers: tuple[Scope, ...]
    # The path with its keys as written, if one of them is the text of a Secret.
    written_path: ModulePath | None = None


class _Expansion(NamedTuple):
    frame: Frame
    repetition: Repetition
    instances: list[Instance]


class _Settled(Opaque):
    """The last argument that a variable was given, and its result: instances often share one large value."""

    argument: Value = field(default_factory=object)
    value: Value = None


class Evaluation:
    """The caller visits nodes in any dependency order, on one thread, and handles resources and providers itself.

    While `validating`, variables and modules' outputs are unknown, and each repeated block has one keyless instance.
    `cwd` is `path.cwd`, and `applying` is `terraform.applying`.
    """

    def __init__(
        self,
        configuration: Configuration,
        graph: Graph,
        inputs: Mapping[str, Value],
        functions: Mapping[str, Function],
        workspace: str = "default",
        validating: bool = False,
        *,
        applying: bool = False,
        cwd: Path | None = None,
        redactor: Redactor | None = None,
    ) -> None:
        self.outputs: dict[str, Output] = {}
        self.warnings: list[Diagnostic] = list(graph.warnings)
        #: The checks that are neither true nor false. Only a test fails on them.
        self.undecided_checks: list[Diagnostic] = []
        #: The expanded instances whose address has a public key for a Secret's text, each with its keys as written.
        self.written_addresses: dict[InstanceAddress, InstanceAddress] = {}
        #: The blocks, in instances of their modules, whose `prevent_destroy` has come out false.
        self.unprotected: set[InstanceAddress] = set()
        self._modules = configuration.modules
        self._graph = graph
        self._moved_away = MovedAway(configuration)
        # The resources with instances that -target or -exclude leaves out.
        self._incomplete: set[ResourceAddress] = set()
        self._inputs = inputs
        self._redactor = redactor or Redactor()
        self._functions = Teaching(functions, self._redactor)
        self._validating = validating
        self._applying = applying
        self._fixed_names = {
            path: fixed_names(module, workspace, applying=applying, cwd=cwd or Path.cwd())
            for path, module in self._modules.items()
        }
        self._root = self._new_frame((), (), ())
        self._frames: dict[tuple[str, ...], list[Frame]] = {(): [self._root]}
        self._expansions: dict[ResourceNode, list[_Expansion]] = {}
        self._instance_counts: dict[type[Node], int] = {CallNode: 0, ResourceNode: 0}
        self._imports: dict[ResourceAddress, dict[InstanceAddress, Import]] = {}
        self._unmatched_imports: list[tuple[InstanceAddress, Import, ProviderAddress]] = []
        self._provider_instances: dict[ProviderAddress, dict[ProviderAddress, Scope]] = {}
        self._chosen_providers: dict[InstanceAddress, ProviderAddress] = {}
        self._settled = _Settled()
        self._visitors: Mapping[type[Node], Callable[[Any, Frame], None]] = {
            VariableNode: self._visit_variable,
            ValidationNode: self._visit_validation,
            ProtectionNode: self._visit_protection,
            LocalNode: self._visit_local,
            OutputNode: self._visit_output,
            CheckNode: self._visit_check,
            ImportNode: self._visit_import,
        }

    def visit(self, node: Node) -> None:
        """Evaluate any node that is not a resource or a provider, in every instance of its module."""
        if isinstance(node, CallNode):
            self._visit_call(node)
        elif visitor := self._visitors.get(type(node)):
            self._settled = _Settled()
            self._in_each_frame(node, visitor)

    def expand(self, node: ResourceNode) -> list[Instance]:
        """The resource's instances, over all instances of its module."""
        if node not in self._expansions:
            resource = node.resource
            mode, resource_type, name = node.address[1:]
            expansions = []
            for frame, repetition in self._repetitions(node, resource):
                keys = repetition.address_keys()
                instances = [
                    Instance(InstanceAddress(frame.path, mode, resource_type, name, key), scope)
                    for key, scope in zip(keys, repetition.scopes(resource, frame.scope), strict=True)
                ]
                if frame.written_path or keys is not repetition.keys:
                    self._note_written_addresses(frame, repetition, instances)
                if not self._validating:
                    self._moved_away.refuse(each.address for each in instances)
                    self._choose_providers(node, frame, instances)
                expansions.append(_Expansion(frame, repetition, instances))
                self._redactor.learn_names(str(each.address) for each in instances)
            self._expansions[node] = expansions
        return [instance for expansion in self._expansions[node] for instance in expansion.instances]

    def publish(self, node: ResourceNode, values: Mapping[InstanceAddress, Value]) -> None:
        """Make these the values of all the resource's instances. One that is left out reads as unknown."""
        if node not in self._expansions:
            self.expand(node)
        _, mode, resource_type, name = node.address
        for frame, repetition, instances in self._expansions[node]:
            found = [values.get(instance.address, UNKNOWN) for instance in instances]
            if any(each.address not in values and not self._graph.includes(each.address) for each in instances):
                self._incomplete.add(node.address)
            if mode == "ephemeral":
                found = [mark(each, (EPHEMERAL,)) for each in found]
            self._redactor.learn(texts_in(found, only_marked=True), Secrecy.DERIVED)
            frame.names["resource" if mode == "managed" else mode][resource_type][name] = repetition.gather(found)

    def provider_instances(self, node: ProviderNode) -> dict[ProviderAddress, Scope]:
        """The block's configurations, each with the scope of its arguments."""
        if node.address not in self._provider_instances:
            # A module with a provider block has one instance, unless the block is empty and any scope will do.
            scope = (self._frames.get(node.module) or [self._root])[0].scope
            self._provider_instances[node.address] = provider_instances(node, scope, validating=self._validating)
        return self._provider_instances[node.address]

    def provider_of(self, node: ResourceNode, address: InstanceAddress) -> ProviderAddress:
        """The configuration that an instance of an expanded resource uses."""
        return self._chosen_providers[address] if node.provider_key and not self._validating else node.provider

    def module_instances(self, names: tuple[str, ...]) -> list[ModulePath]:
        return [frame.path for frame in self._frames.get(names, ())]

    def note_undecided(self, check: str, reason: str, span: Span | None) -> None:
        self.undecided_checks.append(
            Diagnostic("Check block is undecided", reason, span, check, is_false_condition=True)
        )

    def root_scope(self) -> Scope:
        return self._root.scope

    def scope_on_deleting(self, address: InstanceAddress) -> Scope:
        """All that a destroy provisioner may refer to, but `self`. It needs no other node to have been visited."""
        names = self._fixed_names.get(address.resource.module, self._fixed_names[()])
        return Scope({**names, "count": {"index": address.key}, "each": {"key": address.key}}, self._functions)

    def check(self, conditions: Sequence[Condition], instance: Instance, self_value: Value = None) -> None:
        """Raise for each precondition or postcondition that is false. One that is unknown passes."""
        if conditions:
            scope = instance.scope.child({"self": UNKNOWN if self_value is None else self_value})
            if failed := failures(conditions, scope, "Resource {} failed"):
                raise DiagnosticError(*failed).at(None, str(instance.address))

    def triggers(self, node: ResourceNode, instance: Instance) -> list[Trigger]:
        """What the instance's `replace_triggered_by` refers to."""
        expressions = () if self._validating else node.resource.lifecycle.replace_triggered_by
        try:
            return [resolve_trigger(each, instance.address.module, instance.scope) for each in expressions]
        except DiagnosticError as failure:
            raise failure.at(None, str(instance.address)) from None

    def imports(self, node: ResourceNode) -> dict[InstanceAddress, Import]:
        """What import blocks bind to the resource's instances. Raises if one names an instance that it lacks."""
        found = self._imports.get(node.address)
        if not found or self._validating:
            return {}
        declared = {instance.address for instance in self.expand(node)}
        detail = "{} is not among the instances that the configuration has. Check its keys."
        missing = [
            Diagnostic("Import target does not exist", detail.format(address), each.span)
            for address, each in found.items()
            if address not in declared
        ]
        if missing:
            raise DiagnosticError(*missing)
        return found

    def unmatched_imports(self) -> list[tuple[InstanceAddress, Import, ProviderAddress]]:
        """The visited imports for which there is no resource block."""
        return list(self._unmatched_imports)

    def _note_written_addresses(self, frame: Frame, repetition: Repetition, instances: list[Instance]) -> None:
        for (address, _), key in zip(instances, repetition.keys, strict=True):
            written = address._replace(module=frame.written_path or frame.path, key=key)
            if written != address:
                self.written_addresses[address] = written

    def _choose_providers(self, node: ResourceNode, frame: Frame, instances: list[Instance]) -> None:
        if node.provider_key is None:
            return
        expression, depth = node.provider_key
        choices = self.provider_instances(self._graph.providers[node.provider])
        for address, own_scope in instances:
            scope = own_scope if depth is None else frame.callers[depth - 1]
            try:
                self._chosen_providers[address] = chosen_instance(node.provider, choices, expression, scope)
            except DiagnosticError as failure:
                raise failure.at(None, str(address)) from None

    def _new_frame(self, names: tuple[str, ...], path: ModulePath, callers: tuple[Scope, ...]) -> Frame:
        module = self._modules[names]
        tables = _unknown_tables(module) | self._fixed_names[names]
        if bad_references := self._graph.bad_references.get(names):
            tables[BAD_REFERENCES] = bad_references
        null_types: dict[str, Type] = {}
        outputs = ObjectValue(dict.fromkeys(module.outputs, UNKNOWN), null_types)
        return Frame(path, tables, Scope(tables, self._functions), outputs, null_types, callers)

    def _in_each_frame(self, node: Node, work: Callable[[Any, Frame], None]) -> None:
        errors: list[Diagnostic] = []
        for frame in self._frames.get(node.module, ()):
            try:
                work(node, frame)
            except DiagnosticError as failure:
                errors += failure.at(node.span, module_prefix(frame.path) + node.name).diagnostics
                if len(errors) >= _MAX_ERRORS_A_NODE or isinstance(failure, LimitError):
                    break
        if errors:
            raise DiagnosticError(*errors)

    def _repetitions(self, node: Node, block: Resource | ModuleCall) -> list[tuple[Frame, Repetition]]:
        """The keys in each frame. All are counted before any instance is made."""
        found = []
        total = self._instance_counts[type(node)]

        def count(node: Node, frame: Frame) -> None:
            nonlocal total
            repetition = repeat(block, frame.scope, validating=self._validating)
            total += len(repetition.keys)
            if total > MAX_INSTANCES:
                raise too_many_instances()
            found.append((frame, repetition))

        self._in_each_frame(node, count)
        self._instance_counts[type(node)] = total
        return found

    def _visit_call(self, node: CallNode) -> None:
        call = node.call
        names = (*node.module, call.name)
        frames = []
        for parent, repetition in self._repetitions(node, call):
            children = [
                self._new_frame(names, (*parent.path, ModuleStep(call.name, key)), (*parent.callers, scope))
                for key, scope in zip(repetition.address_keys(), repetition.scopes(call, parent.scope), strict=True)
            ]
            for child, key in zip(children, repetition.keys, strict=True):
                if parent.written_path or key != child.path[-1].key:
                    child.written_path = (*(parent.written_path or parent.path), ModuleStep(call.name, key))
            parent.names["module"][call.name] = (
                _unknown_outputs(call, self._modules[names])
                if self._validating
                else repetition.gather([child.outputs for child in children])
            )
            frames += children
        self._frames[names] = frames

    def _visit_variable(self, node: VariableNode, frame: Frame) -> None:
        variable = node.variable
        unknown = with_marks(variable, Unknown(variable.type)) if self._validating else None
        if not frame.callers:
            value = unknown or settle(variable, self._inputs)
        elif node.argument is None:
            value = settle(variable, {})
        else:
            argument, null_type = evaluate_with_type(node.argument.expression, frame.callers[-1])
            value = self._settle_argument(node, argument)
            if variable.type is ANY:
                frame.names["var"].declared[variable.name] = null_type
        frame.names["var"][variable.name] = value
        if is_secret(variable):
            # What a caller passes to a module may be a plain value on the caller's side.
            self._redactor.learn(texts_in(value), Secrecy.DERIVED if frame.callers else Secrecy.SENSITIVE)
        try:
            if node.validates:
                self._validate(node, frame)
        finally:
            # A block that this value would switch off is checked too, and must not fail on the value.
            frame.names["var"][variable.name] = unknown or value

    def _settle_argument(self, node: VariableNode, argument: Value) -> Value:
        if argument is not self._settled.argument:
            variable, span = node.variable, node.argument.span if node.argument else None
            if not variable.ephemeral and EPHEMERAL in marks_within(argument):
                detail = f"To take an ephemeral value, var.{variable.name} needs ephemeral = true."
                raise error("Ephemeral value not allowed", detail, None if variable.sensitive else span)
            self._report_dropped(node, argument)
            self._settled = _Settled(argument, settle(variable, {variable.name: argument}, span))
        return self._settled.value

    def _report_dropped(self, node: VariableNode, argument: Value) -> None:
        """Warn of attributes that a variable's type drops. In a library module, raise, except at apply."""
        assert node.argument
        dropped = list(dropped_attributes(node.variable, node.argument, argument))
        if dropped and is_built_in(self._modules[node.module]) and not self._applying:
            raise DiagnosticError(*dropped)
        self.warnings += (replace(each, severity=Severity.WARNING) for each in dropped)

    def _visit_validation(self, node: ValidationNode, frame: Frame) -> None:
        self._validate(node.subject, frame)

    def _validate(self, node: VariableNode, frame: Frame) -> None:
        failed = self._failures(node.variable.validations, frame, "Invalid value for variable")
        if failed and node.argument and not is_secret(node.variable):
            span = node.argument.span
            failed = [
                replace(each, span=span, detail=f"{each.detail}\n\nThe rule is at {each.span}.") for each in failed
            ]
        if failed:
            raise DiagnosticError(*failed)

    def _failures(self, conditions: Sequence[Condition], frame: Frame, summary: str) -> list[Diagnostic]:
        return failures(conditions, frame.scope, summary)

    def _visit_protection(self, node: ProtectionNode, frame: Frame) -> None:
        if allows_destroying(node.expression, frame.scope):
            self.unprotected.add(InstanceAddress(frame.path, *node.address[1:], None))

    def _visit_local(self, node: LocalNode, frame: Frame) -> None:
        table, name = frame.names["local"], node.attribute.name
        table[name], table.declared[name] = evaluate_with_type(node.attribute.expression, frame.scope)

    def _visit_output(self, node: OutputNode, frame: Frame) -> None:
        output = node.output
        if failed := self._failures(output.preconditions, frame, "Module output value {} failed"):
            raise DiagnosticError(*failed)
        value, null_type = output_value(output, frame.scope)
        marks = marks_within(value)
        if output.ephemeral and not frame.path:
            raise error("Ephemeral output not allowed", "The root module's outputs are kept in state.")
        if EPHEMERAL in marks and not output.ephemeral:
            advice = "It needs ephemeral = true." if frame.path else "The root module's outputs are kept in state."
            raise error("Ephemeral value not allowed", f"This output holds an ephemeral value. {advice}")
        if frame.path:
            frame.outputs[output.name], frame.null_types[output.name] = with_marks(output, value), null_type
            return
        if SENSITIVE in marks and not output.sensitive:
            raise error("Output refers to sensitive values", "If you mean to export them, add sensitive = true.")
        if self._incomplete and self._incomplete & self._graph.resource_dependencies(node) and not is_known(value):
            return  # apply could not tell it either, so it stays as it is
        is_concealed = CONCEALED in marks and not output.sensitive
        self.outputs[output.name] = Output(unmark_deep(value)[0], output.sensitive, is_concealed)

    def _visit_check(self, node: CheckNode, frame: Frame) -> None:
        failed = self._failures(node.check.assertions, frame, "Check block assertion failed")
        address = module_prefix(frame.path) + node.name
        self.warnings += (replace(each, address=address, severity=Severity.WARNING) for each in failed)
        for each in undecided(node.check.assertions, frame.scope):
            self.note_undecided(address, "It depends on a value that is known only after apply.", each.condition.span)

    def _visit_import(self, node: ImportNode, frame: Frame) -> None:
        found = self._imports.setdefault(node.address, {})
        for relative, each in resolve_import(node.block, frame.scope, validating=self._validating):
            address = relative._replace(module=(*frame.path, *relative.module))
            if address in found:
                detail = f"{address} is already imported by the block at {found[address].span}."
                raise error("Duplicate import configuration", detail)
            found[address] = each
            if node.provider:
                self._unmatched_imports.append((address, each, node.provider))


def _unknown_outputs(call: ModuleCall, module: Module) -> Value:
    """As in Terraform, validation knows only the names of a module's outputs."""
    instance = ObjectType(dict.fromkeys(module.outputs, ANY))
    if call.count or call.for_each:
        return Unknown(ListType(instance) if call.count else MapType(instance))
    return UNKNOWN if call.enabled else dict.fromkeys(module.outputs, UNKNOWN)


def _unknown_tables(module: Module) -> dict[str, Value]:
    by_mode: dict[str, dict[str, dict[str, Value]]] = {"managed": {}, "data": {}, "ephemeral": {}}
    for mode, resource_type, name in module.resources:
        by_mode[mode].setdefault(resource_type, {})[name] = UNKNOWN
    managed = by_mode.pop("managed")
    return {
        **managed,
        **by_mode,
        "resource": managed,
        "var": ObjectValue(
            dict.fromkeys(module.variables, UNKNOWN), {name: each.type for name, each in module.variables.items()}
        ),
        "local": ObjectValue(dict.fromkeys(module.locals, UNKNOWN), {}),
        "module": dict.fromkeys(module.calls, UNKNOWN),
    }
