"""Building our tree as the parser goes: `RULES` holds one function for each rule of the grammar, by name.

Each gets the rule's children in order: tokens, and whatever the functions for inner rules returned.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from sys import intern
from typing import Any, NamedTuple, TypeAlias

from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Span, error
from hclk8s.hcl.native.scanner import Token
from hclk8s.hcl.native.templates import Tag, build_template
from hclk8s.hcl.numbers import parse_number
from hclk8s.hcl.syntax import (
    SPLAT_ELEMENT,
    Access,
    Attribute,
    Binary,
    Block,
    Body,
    Call,
    Conditional,
    Expression,
    For,
    Group,
    Literal,
    ObjectExpression,
    Splat,
    Traversal,
    TupleExpression,
    Unary,
)
from hclk8s.hcl.values import nfc

Children: TypeAlias = list[Any]

_CONSTANTS = {"true": True, "false": False, "null": None}


class _Step(NamedTuple):
    """`.name` or `[key]`, not yet attached to what it follows."""

    key: Expression
    span: Span


class _SplatStep(NamedTuple):
    steps: list[_Step | _SplatStep]
    span: Span


def _covering(first: Any, last: Any) -> Span:
    """The span from one token or node to another."""
    end = last.end if type(last) is Token else last.span.end
    if type(first) is Token:
        return Span(first.source, first.start, end)
    return Span(first.span.source, first.span.start, end)


def _nodes(children: Children) -> Children:
    return [each for each in children if type(each) is not Token]


def build_body(items: list[Attribute | Block], span: Span) -> Body:
    attributes: dict[str, Attribute] = {}
    blocks = []
    problems = []
    for item in items:
        if isinstance(item, Block):
            blocks.append(item)
        elif (first := attributes.setdefault(item.name, item)) is not item:
            detail = f'"{item.name}" was already set on line {first.span.line}. Each argument may be set only once.'
            problems.append(Diagnostic("Attribute redefined", detail, item.span))
    if problems:
        raise DiagnosticError(*problems)
    return Body(attributes, tuple(blocks), span)


def _attribute(children: Children) -> Attribute:
    name, _, expression = children
    return Attribute(intern(name.text), expression, _covering(name, expression))


def _block(children: Children) -> Block:
    content = children[-2]
    is_empty = type(content) is Token
    *header, opener = children[: -1 if is_empty else -2]
    items = [] if is_empty else content if type(content) is list else [content]
    body = build_body(items, _covering(opener, children[-1]))
    return Block(intern(header[0].text), tuple(map(_label, header[1:])), body, _covering(header[0], header[-1]))


def _label(label: Token | Expression) -> str:
    if isinstance(label, Token):
        return label.text
    if not isinstance(label, Literal):
        raise error("Invalid block label", 'A label is plain text, with no "${" or "%{" in it.', label.span)
    return str(label.value)


def _identifier(children: Children) -> Expression:
    token = children[0]
    if token.text in _CONSTANTS:
        return Literal(_CONSTANTS[token.text], token.span)
    return Traversal(intern(token.text), (), token.span)


def _number(children: Children) -> Literal:
    token = children[-1]
    try:
        return Literal(parse_number(token.text), token.span)
    except DiagnosticError as problem:
        raise problem.at(token.span) from None


def _string(children: Children) -> Expression:
    first = children[0]
    if len(children) == 1:
        return Literal(nfc(first.text[1:-1]), first.span)
    return build_template(children[1:-1], _covering(first, children[-1]), quoted=True)


def _heredoc(children: Children) -> Expression:
    span = _covering(children[0], children[-1])
    return build_template(children[1:-1], span, quoted=False, dedent=children[0].text.startswith("<<-"))


def _tag(children: Children) -> Tag:
    opener, *inner, closer = children
    strips_before, strips_after = (type(each) is Token and each.text == "~" for each in (inner[0], inner[-1]))
    keyword = inner[strips_before].text if opener.type == "DIRECTIVE_START" else ""
    *names, expression = _nodes(inner) or [None]
    variables = tuple(each.span.text for each in names)
    return Tag(keyword, expression, variables, strips_before, strips_after, _covering(opener, closer))


def _conditional(children: Children) -> Conditional:
    condition, _, if_true, _, if_false = children
    return Conditional(condition, if_true, if_false, _covering(condition, if_false))


def _binary(children: Children) -> Binary:
    left, (operator, right) = children
    return Binary(operator.text, left, right, _covering(left, right))


def _unary(children: Children) -> Expression:
    operator, operand = children
    if operator.text == "-" and type(operand) is Literal and type(operand.value) is int and operand.value:
        return Literal(-operand.value, _covering(operator, operand))
    return Unary(operator.text, operand, _covering(operator, operand))


def _group(children: Children) -> Group:
    return Group(children[1], _covering(children[0], children[-1]))


def _tuple(children: Children) -> TupleExpression:
    return TupleExpression(tuple(_nodes(children)), _covering(children[0], children[-1]))


def _object(children: Children) -> ObjectExpression:
    return ObjectExpression(tuple(_nodes(children)), _covering(children[0], children[-1]))


def _object_item(children: Children) -> tuple[Expression, Expression]:
    key, _, value = children
    if (type(key) is Traversal and not key.steps) or (type(key) is Literal and key.span.text in _CONSTANTS):
        key = Literal(intern(nfc(key.span.text)), key.span)
    return key, value


def _call(children: Children) -> Call:
    name = "::".join(each.text for each in children if type(each) is Token and each.type == "NAME")
    arguments = children[-2] if type(children[-2]) is list else []
    expands = bool(arguments) and type(arguments[-1]) is Token and arguments[-1].type == "ELLIPSIS"
    return Call(name, tuple(_nodes(arguments)), expands, _covering(children[0], children[-1]))


def _attribute_step(children: Children) -> _Step:
    span = _covering(*children)
    return _Step(Literal(intern(nfc(children[1].text)), span), span)


def _legacy_index_step(children: Children) -> _Step:
    return _Step(_number(children), _covering(*children))


def _index_step(children: Children) -> _Step:
    return _Step(children[1], _covering(children[0], children[-1]))


def _splat_step(children: Children) -> _SplatStep:
    return _SplatStep(_nodes(children), _covering(children[0], children[-1]))


def _attach(children: Children) -> Expression:
    target, step = children
    span = _covering(target, step)
    if type(target) is Literal and span.text.replace(".", "").isdigit():
        raise error("Invalid number", "A number has at most one point. Put a version or an address in quotes.", span)
    if type(step) is _SplatStep:
        each: Expression = Traversal(SPLAT_ELEMENT, (), span)
        for inner in step.steps:
            each = _attach([each, inner])
        return Splat(target, each, span)
    if type(target) is Traversal and type(step.key) is Literal and type(step.key.value) in (str, int):
        return Traversal(target.root, (*target.steps, step.key.value), span)
    return Access(target, step.key, span)


def _for(children: Children) -> For:
    opener, intro, *rest, closer = children
    *variables, collection = _nodes(intro)
    names = [each.span.text for each in variables]
    condition = rest.pop()[1] if type(rest[-1]) is list else None
    key, value = _nodes(rest) if opener.type == "LBRACE" else (None, rest[0])
    groups = type(rest[-1]) is Token
    key_name = names[0] if len(names) == 2 else None
    return For(key_name, names[-1], collection, key, value, condition, groups, _covering(opener, closer))


def _only_child(children: Children) -> Any:
    return children[0]


RULES: Mapping[str, Callable[[Children], Any]] = {
    **dict.fromkeys(("start", "lone_expression", "binary_operator"), _only_child),
    **dict.fromkeys(("body", "template_file", "binary_term", "arguments", "for_intro", "for_cond"), list),
    **dict.fromkeys(("int_lit", "float_lit"), _number),
    **dict.fromkeys(("interpolation", "template_if_start", "template_else", "template_endif"), _tag),
    **dict.fromkeys(("template_for_start", "template_endfor"), _tag),
    **dict.fromkeys(("attr_splat", "full_splat"), _splat_step),
    **dict.fromkeys(("index_expr_term", "get_attr_expr_term", "attr_splat_expr_term", "full_splat_expr_term"), _attach),
    **dict.fromkeys(("for_tuple_expr", "for_object_expr"), _for),
    "attribute": _attribute,
    "block": _block,
    "identifier": _identifier,
    "string": _string,
    "heredoc_template": _heredoc,
    "conditional": _conditional,
    "binary_op": _binary,
    "unary_op": _unary,
    "group": _group,
    "tuple": _tuple,
    "object": _object,
    "object_elem": _object_item,
    "function_call": _call,
    "get_attr": _attribute_step,
    "short_index": _legacy_index_step,
    "braces_index": _index_step,
}
