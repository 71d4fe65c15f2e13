"""Telling what rests on a made-up value: evaluate it again, with every such value unknown.

Whatever comes out known in that *blind* evaluation is the user's own, and is judged as in a real run. The rest is not.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property, partial
from typing import Any, Protocol

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress, ModulePath, module_names
from hclk8s.config.model import Condition, Configuration, ModuleCall, Resource
from hclk8s.engine.graph.conditions import failures
from hclk8s.engine.graph.evaluation import Evaluation, Frame, Instance
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.nodes import Node, ResourceNode
from hclk8s.engine.graph.repetition import UNKNOWN_ELEMENT, Repetition, Shape, repeat
from hclk8s.engine.model.pretences import Pretence, Pretended
from hclk8s.hcl.calls import Function
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.made_up import current_improviser, has_made_up_word, improvising
from hclk8s.hcl.syntax import Expression
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import UNKNOWN, Marked, Unknown, Value, is_known, mark, with_entries


class Inventions(Protocol):
    """What the rehearsal has made up."""

    pretences: set[Pretence]
    variables: set[str]

    def given_attributes(
        self, node: ResourceNode, instance: Instance, walk: RehearsedEvaluation
    ) -> Collection[str] | None:
        """The attributes of a mocked instance that the mock file gives. None if the instance is real."""


class RehearsedEvaluation(Evaluation):
    """It keeps a list of its steps, which its blind twin follows only once there is something to judge."""

    def __init__(
        self,
        inventions: Inventions,
        configuration: Configuration,
        graph: Graph,
        inputs: Mapping[str, Value],
        functions: Mapping[str, Function],
        workspace: str,
        validating: bool,
        **settings: Any,
    ) -> None:
        super().__init__(configuration, graph, inputs, functions, workspace, validating, **settings)
        self._inventions = inventions
        self._steps: deque[Callable[[], None]] = deque()
        self._repeated: dict[tuple[Node, ModulePath], Repetition] = {}
        hidden = {**inputs, **dict.fromkeys(inventions.variables & inputs.keys(), UNKNOWN)}
        self._blind = _BlindEvaluation(self._repeated, configuration, graph, hidden, functions, workspace, validating)

    def visit(self, node: Node) -> None:
        self._steps.append(partial(self._blind.visit, node))  # First, since a variable's rules are part of its visit.
        super().visit(node)

    def publish(self, node: ResourceNode, values: Mapping[InstanceAddress, Value]) -> None:
        super().publish(node, values)
        instances = (each for each in self.expand(node) if each.address in values)
        given = {each.address: self._inventions.given_attributes(node, each, self) for each in instances}
        self._steps.append(partial(self._publish_blindly, node, dict(values), given))

    def check(self, conditions: Sequence[Condition], instance: Instance, self_value: Value = None) -> None:
        try:
            super().check(conditions, instance, self_value)
        except DiagnosticError:
            node = self._graph.resources[instance.address.resource]
            scope, given = (
                self.blind_scope(node, instance.address),
                self._inventions.given_attributes(node, instance, self),
            )
            with blindly():
                scope = scope.child({"self": _hidden(node, scope, self_value or UNKNOWN, given)})
            real = instance.scope.child({"self": self_value or UNKNOWN})
            super().check(self._unexcused(conditions, real, scope), instance, self_value)

    def blind_scope(self, node: ResourceNode, address: InstanceAddress) -> Scope:
        """Use it inside `blindly`."""
        self._catch_up()
        with blindly():
            return self._blind.scope_of(node, address)

    def frames(self, names: tuple[str, ...]) -> Iterable[tuple[Frame, Frame]]:
        """Each instance of a module, with its blind twin."""
        self._catch_up()
        return zip(self._frames.get(names, ()), self._blind.frames(names), strict=False)

    def _catch_up(self) -> None:
        with blindly():
            while self._steps:
                with suppress(DiagnosticError):  # Its value then stays unknown. The real walk reports the error.
                    self._steps.popleft()()

    def _publish_blindly(
        self,
        node: ResourceNode,
        values: Mapping[InstanceAddress, Value],
        given: Mapping[InstanceAddress, Collection[str] | None],
    ) -> None:
        instances = (each for each in self._blind.expand(node) if each.address in given)
        self._blind.publish(node, {at: _hidden(node, scope, values[at], given[at]) for at, scope in instances})

    def _repetitions(self, node: Node, block: Resource | ModuleCall) -> list[tuple[Frame, Repetition]]:
        found = super()._repetitions(node, block)
        self._repeated |= {(node, frame.path): repetition for frame, repetition in found}
        return found

    def _failures(self, conditions: Sequence[Condition], frame: Frame, summary: str) -> list[Diagnostic]:
        if not super()._failures(conditions, frame, summary):
            return []
        twin = next((blind for real, blind in self.frames(module_names(frame.path)) if real is frame), frame)
        return super()._failures(self._unexcused(conditions, frame.scope, twin.scope), frame, summary)

    def _unexcused(self, conditions: Sequence[Condition], real: Scope, blind: Scope) -> list[Condition]:
        """Those that fail whatever the made-up values are."""
        failing = [each for each in conditions if failures([each], real, "")]
        with blindly():
            unexcused = [each for each in failing if failures([each], blind, "")]
        for each in failing:
            if each not in unexcused:
                subject = f"the {each.kind} at {each.condition.span}"
                self._inventions.pretences.add(Pretence(Pretended.SKIPPED, subject, "it judges a made-up value"))
        return unexcused


class _MadeUpKeys(Repetition):
    """The keys of a `for_each` that rests on a made-up value."""

    def scopes(self, block: Resource | ModuleCall, outer: Scope) -> list[Scope]:
        return [outer.child({"each": UNKNOWN_ELEMENT})] * len(self.keys)


class _BlindEvaluation(Evaluation):
    """It has the real walk's instances, even where it could not tell their keys itself."""

    def __init__(self, repeated: Mapping[tuple[Node, ModulePath], Repetition], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._repeated = repeated

    def frames(self, names: tuple[str, ...]) -> Sequence[Frame]:
        return self._frames.get(names, ())

    def scope_of(self, node: ResourceNode, address: InstanceAddress) -> Scope:
        if address not in self._scopes:
            self._scopes.update(self.expand(node))
        return self._scopes[address]

    @cached_property
    def _scopes(self) -> dict[InstanceAddress, Scope]:
        return {}

    def _repetitions(self, node: Node, block: Resource | ModuleCall) -> list[tuple[Frame, Repetition]]:
        frames = (each for each in self.frames(node.module) if (node, each.path) in self._repeated)
        return [(frame, _like(self._repeated[node, frame.path], block, frame.scope)) for frame in frames]


def _like(real: Repetition, block: Resource | ModuleCall, scope: Scope) -> Repetition:
    if real.shape is not Shape.MAP:
        return real
    with suppress(DiagnosticError):
        if (own := repeat(block, scope, validating=False)).keys == real.keys:
            return own
    return _MadeUpKeys(*real)


def blindly() -> AbstractContextManager[None]:
    """Here what would be made up on the spot is unknown too."""
    seeing = current_improviser()
    if seeing is None:
        return improvising(None)
    return improvising(
        replace(seeing, named=lambda *_: UNKNOWN, content_of=lambda path: seeing.content_of(path) and Unknown(STRING))
    )


def rests_on_made_up(expression: Expression, real: Scope, blind: Scope) -> bool:
    """A value that only apply knows does not, and nor does a mistake."""
    with suppress(DiagnosticError):
        with blindly():
            if is_known(evaluate(expression, blind)):
                return False
        with suppress(DiagnosticError):
            return is_known(evaluate(expression, real))
        return True
    return False


def _hidden(node: ResourceNode, scope: Scope, value: Value, given: Collection[str] | None) -> Value:
    """An instance's value, with an unknown one for each attribute that is made up or is made of such."""
    if type(value) is Marked:
        return mark(_hidden(node, scope, value.value, given), value.marks)
    if not isinstance(value, dict):
        return value
    # A data source may give back an argument in another form, as Route 53 drops the last dot of a zone's name.
    written = {} if given is not None and node.address.mode == "data" else node.resource.body.attributes

    def is_own(name: str) -> bool:
        if name in written:
            with suppress(DiagnosticError):
                if (argument := evaluate(written[name].expression, scope)) is not None:
                    return is_known(argument)
        if given is None:  # A real object may repeat a made-up argument, or be a stand-in.
            return not any(map(has_made_up_word, texts_in(value[name])))
        return name in given

    return with_entries(value, {name: each if is_own(name) else UNKNOWN for name, each in value.items()})
