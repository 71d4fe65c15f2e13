"""Reading a JSON tree as what a schema says it is: blocks, native expressions, or literal data."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from hclk8s.base.structs import replace
from hclk8s.hcl.diagnostics import DiagnosticError, Source, Span, error
from hclk8s.hcl.expression_parser import parse_expression
from hclk8s.hcl.limits import nested_too_deeply
from hclk8s.hcl.syntax import (
    Attribute,
    Block,
    Body,
    Expression,
    JsonRepeats,
    JsonTemplate,
    Literal,
    ObjectExpression,
    TupleExpression,
)

_COMMENT_PROPERTY = "//"
_SPELLED_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.")


def is_json(source: Source) -> bool:
    return source.name.endswith(".json")


def as_body(expression: Expression) -> Body:
    """An object, or an array of objects, as a body."""
    attributes: dict[str, Attribute] = {}
    repeats: dict[str, list[Expression]] = {}
    for key, value in _properties(expression):
        name = _text(key) or ""
        if name in attributes:
            repeats.setdefault(name, [attributes[name].expression]).append(value)
        elif name != _COMMENT_PROPERTY:
            attributes[name] = Attribute(name, value, replace(key.span, end=value.span.end))
    for name, values in repeats.items():
        attributes[name] = replace(attributes[name], expression=JsonRepeats(name, tuple(values), values[1].span))
    return Body(attributes, (), expression.span, is_json=True)


def as_blocks(attribute: Attribute, labels: int) -> list[Block]:
    """The blocks that a property stands for, given how many labels that type of block has."""
    header = replace(attribute.span, end=attribute.span.start + len(attribute.name) + 2)
    expression = attribute.expression
    values = expression.values if isinstance(expression, JsonRepeats) else (expression,)
    found: list[tuple[tuple[str, ...], Span, Expression]] = [((), header, value) for value in values]
    for _ in range(labels):
        found = [
            ((*names, _text(key) or ""), key.span, inner)
            for names, _, value in found
            for key, inner in _properties(value)
        ]
    return [
        Block(attribute.name, names, as_body(each), span)
        for names, span, value in found
        for each in (value.items if isinstance(value, TupleExpression) else (value,))
        if not _is_null(each)
    ]


def _is_null(expression: Expression) -> bool:
    return isinstance(expression, Literal) and expression.value is None


def _properties(expression: Expression) -> list[tuple[Expression, Expression]]:
    if _is_null(expression):
        return []
    properties: list[tuple[Expression, Expression]] = []
    for each in expression.items if isinstance(expression, TupleExpression) else (expression,):
        if not isinstance(each, ObjectExpression):
            raise error("Incorrect JSON value type", "An object, or an array of objects, is required here.", each.span)
        properties += each.items
    return properties


def _text(expression: Expression) -> str | None:
    if isinstance(expression, JsonTemplate):
        return expression.text
    return expression.value if isinstance(expression, Literal) and isinstance(expression.value, str) else None


def as_native(expression: Expression) -> Expression:
    """Parse a JSON string, or each in an array, as an expression: a type, a reference. Native syntax is unchanged."""
    if not is_json(expression.span.source):
        return expression
    if isinstance(expression, TupleExpression):
        return replace(expression, items=tuple(map(as_native, expression.items)))
    text = _text(expression)
    if text is None or not expression.span.text.startswith('"'):
        return expression
    return parse_embedded(text, expression.span, parse_expression)


def as_literal(expression: Expression) -> Expression:
    """Take JSON strings as written, as a variable's default and a variables file do. Native syntax is unchanged."""
    if isinstance(expression, JsonTemplate):
        return Literal(expression.text, expression.span)
    if isinstance(expression, TupleExpression):
        return replace(expression, items=tuple(map(as_literal, expression.items)))
    if isinstance(expression, ObjectExpression):
        return replace(expression, items=tuple((as_literal(key), as_literal(value)) for key, value in expression.items))
    return expression


def parse_embedded(text: str, string: Span, parse: Callable[[Source], Expression]) -> Expression:
    """Parse the decoded text of the JSON string at that span, giving positions in the JSON file."""
    spelled = _SPELLED_CHARACTER.finditer(string.source.text, string.start + 1, string.end)
    offsets = [match.start() for match in spelled]

    def relocated(node: Any) -> Any:
        if isinstance(node, Span):
            return Span(string.source, *(offsets[min(each, len(offsets) - 1)] for each in (node.start, node.end)))
        if isinstance(node, Struct):
            return type(node)(*map(relocated, astuple(node)))
        return tuple(map(relocated, node)) if type(node) is tuple else node

    try:
        expression: Expression = relocated(parse(Source(string.source.name, text)))
    except DiagnosticError as problem:
        raise DiagnosticError(*(replace(each, span=relocated(each.span)) for each in problem.diagnostics)) from None
    except RecursionError:
        raise nested_too_deeply(string) from None
    return expression
