"""What each reference names, and what to say when it names nothing."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from msgspec import field

from hclk8s.base.structs import Opaque
from hclk8s.config.addresses import Mode
from hclk8s.config.blocks import MODES
from hclk8s.engine.graph.nodes import (
    ActionNode,
    CallNode,
    CloseNode,
    LocalNode,
    Node,
    OutputNode,
    ResourceNode,
    VariableNode,
)
from hclk8s.hcl.diagnostics import did_you_mean, error
from hclk8s.hcl.syntax import Traversal

_FIXED_ATTRIBUTES: Mapping[str, tuple[str, ...]] = {
    "path": ("module", "root", "cwd"),
    "terraform": ("workspace", "applying"),
    "tofu": ("workspace", "applying"),
    "count": ("index",),
    "each": ("key", "value"),
}
_ONLY_WITHIN = {
    "count": 'a block that has "count", and not in that argument itself',
    "each": 'a block that has "for_each", and not in that argument itself',
    "self": "a postcondition",
}
_KINDS: Mapping[Mode, str] = {"managed": "resource", "data": "data source", "ephemeral": "ephemeral resource"}


class Named(NamedTuple):
    """The nodes whose values a reference needs, and the attribute that it takes if it is to a resource."""

    nodes: Collection[Node] = ()
    attribute: str | None = None


class Names(Opaque):
    """The nodes of one module, by the names that references use."""

    call: CallNode | None = None
    close: CloseNode | None = None
    variables: dict[str, VariableNode] = field(default_factory=dict)
    locals: dict[str, LocalNode] = field(default_factory=dict)
    outputs: dict[str, OutputNode] = field(default_factory=dict)
    resources: dict[tuple[Mode, str, str], ResourceNode] = field(default_factory=dict)
    actions: dict[tuple[Mode, str, str], ActionNode] = field(default_factory=dict)
    children: dict[str, Names] = field(default_factory=dict)

    def look_up(self, reference: Traversal, bound: Collection[str]) -> Named:
        """`bound` has those of `count`, `each` and `self` that exist where the reference stands."""
        root = reference.root
        if root == "var":
            return Named((self.variables[_declared(reference, self.variables, "input variable")],))
        if root == "local":
            return Named((self.locals[_declared(reference, self.locals, "local value")],))
        if root == "module":
            return self.children[_declared(reference, self.children, "module")].from_outside(reference)
        if root in _ONLY_WITHIN and root not in bound:
            detail = f'"{root}" can be used only in {_ONLY_WITHIN[root]}.'
            raise error(f'Invalid reference to "{root}"', detail, reference.span)
        if root == "self":
            return Named((), _attribute(reference.steps))
        if root in _FIXED_ATTRIBUTES:
            _declared(reference, _FIXED_ATTRIBUTES[root], f"{root} attribute")
            return Named()
        return self._resource(reference)

    def from_outside(self, reference: Traversal) -> Named:
        """One output, or the whole module if the reference does not say which."""
        assert self.call and self.close
        call = self.call.call
        name = _attribute(reference.steps[2 if call.count or call.for_each else 1 :])
        if name is None:
            return Named((self.close, *self.outputs.values()))
        # A missing output is left for the evaluator to report, since `try` may catch that.
        return Named((self.outputs.get(name, self.call),))

    def _resource(self, reference: Traversal) -> Named:
        mode = MODES.get(reference.root)
        steps = reference.steps if mode else (reference.root, *reference.steps)
        if len(steps) < 2 or not isinstance(steps[0], str) or not isinstance(steps[1], str):
            advice = self._advice(reference.root) or " Text must be in double quotes."
            detail = f'"{reference.span.text}" is not a reference: a resource is named as TYPE.NAME.{advice}'
            raise error("Invalid reference", detail, reference.span)
        node = self.resources.get((mode or "managed", steps[0], steps[1]))
        if node is None:
            written = f"{reference.root + '.' if mode else ''}{steps[0]}.{steps[1]}"
            detail = f"{written} is not declared in this module.{self._advice(written)}"
            raise error(f"Reference to undeclared {_KINDS[mode or 'managed']}", detail, reference.span)
        resource = node.resource
        if resource.count and _attribute(steps[2:]):
            detail = f'{node.name} has "count", so choose an instance, as in {node.name}[0], or all, with [*].'
            raise error("Missing instance key", detail, reference.span)
        return Named((node,), _attribute(steps[3 if resource.count or resource.for_each else 2 :]))

    def _advice(self, written: str) -> str:
        known = [
            *(node.name for node in (*self.resources.values(), *self.variables.values(), *self.locals.values())),
            *(f"module.{name}" for name in self.children),
        ]
        unprefixed = [name for name in known if name.partition(".")[2] == written]
        return f' Did you mean "{unprefixed[0]}"?' if unprefixed else did_you_mean(written, known)


def _attribute(steps: tuple[str | int, ...]) -> str | None:
    return steps[0] if steps and isinstance(steps[0], str) else None


def _declared(reference: Traversal, names: Iterable[str], kind: str) -> str:
    name = _attribute(reference.steps)
    if name is None:
        detail = f'"{reference.root}" cannot be used as a whole. Follow it with a dot and a name.'
        raise error("Invalid reference", detail, reference.span)
    if name not in names:
        detail = f"There is no {reference.root}.{name} in this module.{did_you_mean(name, names)}"
        raise error(f"Reference to undeclared {kind}", detail, reference.span)
    return name
