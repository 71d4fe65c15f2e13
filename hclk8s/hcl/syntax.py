"""The tree that both the native and the JSON syntax parse to."""

from __future__ import annotations

from typing import Protocol

from msgspec import Struct

from hclk8s.hcl.diagnostics import Diagnostic, Span
from hclk8s.hcl.values import Value

#: The pattern of a name.
IDENTIFIER = r"[^\W\d][\w\u0300-\u036f-]*"

# The name under which a splat's `each` finds the current element. No identifier can spell it.
SPLAT_ELEMENT = "*"


class Expression(Protocol):
    """Any node from `Literal` to `JsonRepeats`. Spelled as their union, it takes mypy many minutes to check."""

    @property
    def span(self) -> Span: ...


class Literal(Struct, frozen=True):
    """A number, `true`, `false`, `null`, or a string with nothing to interpolate."""

    value: Value
    span: Span


class Traversal(Struct, frozen=True):
    """A name and the attributes and literal indexes after it: `a.b[0]["c"]` has the steps `("b", 0, "c")`."""

    root: str
    steps: tuple[str | int, ...]
    span: Span


class Access(Struct, frozen=True):
    """An attribute or index that is no part of a `Traversal`. An attribute's key is a `Literal`."""

    target: Expression
    key: Expression
    span: Span


class Splat(Struct, frozen=True):
    """`target[*].a`, where `each` is `.a` applied to `SPLAT_ELEMENT`."""

    target: Expression
    each: Expression
    span: Span


class Call(Struct, frozen=True):
    name: str
    arguments: tuple[Expression, ...]
    expands_last: bool
    span: Span


class TupleExpression(Struct, frozen=True):
    items: tuple[Expression, ...]
    span: Span


class ObjectExpression(Struct, frozen=True):
    """Keys and values in source order. A key that is a bare name is a `Literal`."""

    items: tuple[tuple[Expression, Expression], ...]
    span: Span


class Unary(Struct, frozen=True):
    operator: str
    operand: Expression
    span: Span


class Binary(Struct, frozen=True):
    operator: str
    left: Expression
    right: Expression
    span: Span


class Conditional(Struct, frozen=True):
    condition: Expression
    if_true: Expression
    if_false: Expression
    span: Span


class For(Struct, frozen=True):
    """Gives an object if it has a `key`, and a tuple otherwise."""

    key_name: str | None
    value_name: str
    collection: Expression
    key: Expression | None
    value: Expression
    condition: Expression | None
    groups: bool
    span: Span


class Group(Struct, frozen=True):
    """`(inner)` or `"${inner}"`: either gives the inner value as it is."""

    inner: Expression
    span: Span


class Template(Struct, frozen=True):
    """Parts joined into a string. An `if` directive is a `Conditional` part."""

    parts: tuple[Expression, ...]
    span: Span


class TemplateLoop(Struct, frozen=True):
    """A `for` directive: the strings that the loop gives, joined."""

    loop: For
    span: Span


class JsonTemplate(Struct, frozen=True):
    """A JSON string with `${` or `%{` in it, which some places take as written and most as a template.

    So `problems`, which say why there is no `template`, count only once it is evaluated.
    """

    text: str
    template: Expression | None
    problems: tuple[Diagnostic, ...]
    span: Span


class JsonRepeats(Struct, frozen=True):
    """The values of a property that a JSON body has more than once, which only blocks may do."""

    name: str
    values: tuple[Expression, ...]
    span: Span


class Attribute(Struct, frozen=True):
    """`span` runs from the name to the end of the expression."""

    name: str
    expression: Expression
    span: Span


class Block(Struct, frozen=True):
    """`span` is the header: the type and the labels."""

    type: str
    labels: tuple[str, ...]
    body: Body
    span: Span


class Body(Struct, frozen=True):
    """A JSON body holds only attributes, since only a schema can tell which of them are blocks."""

    attributes: dict[str, Attribute]
    blocks: tuple[Block, ...]
    span: Span
    is_json: bool = False
