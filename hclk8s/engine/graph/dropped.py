"""Attributes of an argument that its variable's type lacks. Conversion drops them, which hides a misspelling."""

from __future__ import annotations

from collections.abc import Iterator

from hclk8s.config.model import Variable
from hclk8s.hcl.diagnostics import Diagnostic, did_you_mean
from hclk8s.hcl.references import subexpressions
from hclk8s.hcl.syntax import Attribute, Expression, Literal, ObjectExpression
from hclk8s.hcl.types import CollectionType, ObjectType, PrimitiveType, TupleType, Type
from hclk8s.hcl.values import Value, marks_within, unmark


def dropped_attributes(variable: Variable, argument: Attribute, value: Value) -> Iterator[Diagnostic]:
    """Those that the argument spells out, or that look misspelt. Passing a larger object whole is no mistake."""
    dropped = dict(_dropped(value, variable.type))
    written = {key.value: key.span for key in _keys(argument.expression)} if dropped else {}
    for name, unset in dropped.items():
        advice = did_you_mean(name, unset)
        if name in written or (advice and not variable.sensitive and not marks_within(value)):
            detail = f'The type of var.{variable.name} has no "{name}" there, so it would have no effect.{advice}'
            yield Diagnostic("Unknown attribute", detail, written.get(name, argument.span))


def _dropped(value: Value, wanted: Type) -> Iterator[tuple[str, list[str]]]:
    """Each name, with the attributes that it could have been meant for."""
    value = unmark(value)[0]
    if isinstance(wanted, ObjectType) and isinstance(value, dict):
        for name, each in value.items():
            if name in wanted.attributes:
                yield from _dropped(each, wanted.attributes[name])
            else:
                yield name, [other for other in wanted.attributes if other not in value]
    elif isinstance(wanted, TupleType) and isinstance(value, list):
        for each, element in zip(value, wanted.elements, strict=False):
            yield from _dropped(each, element)
    elif isinstance(wanted, CollectionType) and not isinstance(wanted.element, PrimitiveType):
        for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from _dropped(each, wanted.element)


def _keys(expression: Expression) -> Iterator[Literal]:
    waiting = [expression]
    while waiting:
        node = waiting.pop()
        waiting += subexpressions(node)
        if isinstance(node, ObjectExpression):
            yield from (key for key, _ in node.items if isinstance(key, Literal))
