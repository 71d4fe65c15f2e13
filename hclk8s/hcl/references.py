"""What an expression refers to, found without evaluating it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from operator import attrgetter
from typing import Any

from hclk8s.hcl import syntax
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.json_syntax import as_native
from hclk8s.hcl.syntax import SPLAT_ELEMENT, Expression, For, Literal, Traversal

__all__ = ["Traversal", "as_traversal", "references", "subexpressions"]

_CHILDREN: Mapping[type, Callable[[Any], Iterable[Expression | None]]] = {
    Literal: lambda _: (),
    Traversal: lambda _: (),
    For: attrgetter("collection", "key", "value", "condition"),
    syntax.Access: attrgetter("target", "key"),
    syntax.Splat: attrgetter("target", "each"),
    # The second argument of `convert` is a type, whose names refer to nothing.
    syntax.Call: lambda node: node.arguments[:1] if node.name in ("convert", "core::convert") else node.arguments,
    syntax.TupleExpression: attrgetter("items"),
    syntax.ObjectExpression: lambda node: chain.from_iterable(node.items),
    syntax.Unary: lambda node: (node.operand,),
    syntax.Binary: attrgetter("left", "right"),
    syntax.Conditional: attrgetter("condition", "if_true", "if_false"),
    syntax.Group: lambda node: (node.inner,),
    syntax.Template: attrgetter("parts"),
    syntax.TemplateLoop: lambda node: (node.loop,),
    syntax.JsonTemplate: lambda node: (node.template,),
    syntax.JsonRepeats: attrgetter("values"),
}
_ALWAYS_BOUND = frozenset({SPLAT_ELEMENT})


def subexpressions(expression: Expression) -> list[Expression]:
    """The expressions directly inside this one, in source order."""
    return [each for each in _CHILDREN[type(expression)](expression) if each is not None]


def references(expression: Expression) -> list[Traversal]:
    """The traversals, in source order, that start at a name which the expression does not bind itself."""
    if type(expression) is Literal:
        return []
    if type(expression) is Traversal:
        return [expression]
    found = []
    pending: list[tuple[Expression, frozenset[str]]] = [(expression, _ALWAYS_BOUND)]
    while pending:
        node, bound = pending.pop()
        if type(node) is Traversal:
            if node.root not in bound:
                found.append(node)
        elif type(node) is For:
            inner = bound | {node.key_name or node.value_name, node.value_name}
            pending += [(each, bound if each is node.collection else inner) for each in subexpressions(node)[::-1]]
        else:
            pending += [(each, bound) for each in subexpressions(node)[::-1] if type(each) is not Literal]
    return found


def as_traversal(expression: Expression) -> Traversal | None:
    """The expression if it is nothing but a traversal, or a JSON string that spells one."""
    try:
        native = as_native(expression)
    except DiagnosticError:
        return None
    return native if isinstance(native, Traversal) else None
