"""Expressions that are read for their form and not evaluated: addresses, lists of them, and constants."""

from __future__ import annotations

import re

from hclk8s.config.addresses import InstanceKey, Target, target_from_steps
from hclk8s.config.model import KeyedName, ProviderName
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import DiagnosticError, Source, error
from hclk8s.hcl.evaluator import evaluate_constant
from hclk8s.hcl.expression_parser import parse_expression
from hclk8s.hcl.json_syntax import as_literal, as_native, is_json, parse_embedded
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import (
    Access,
    Attribute,
    Expression,
    Literal,
    ObjectExpression,
    Traversal,
    TupleExpression,
)
from hclk8s.hcl.types import Type
from hclk8s.hcl.values import Value

_OPENER_OR_STRING = r'[.\[]|"(?:[^"\\]|\\.)*"'


def unquoted(expression: Expression) -> Expression:
    """The expression that a string spells. JSON has no other way to write an address, nor had old Terraform."""
    if isinstance(expression, Literal) and isinstance(expression.value, str) and not is_json(expression.span.source):
        return parse_embedded(expression.value, expression.span, parse_expression)
    return as_native(expression)


def constant(attribute: Attribute, type: Type) -> Value:
    """The value of an argument that may refer to nothing."""
    expression = as_literal(attribute.expression)
    if found := references(expression):
        detail = f'"{attribute.name}" is read before anything is evaluated, so it must be a literal value.'
        raise error("Variables not allowed", detail, found[0].span)
    try:
        return convert(evaluate_constant(expression), type)
    except ConversionError as failure:
        raise error(f'Invalid value for "{attribute.name}"', f"Unsuitable value: {failure}.", attribute.span) from None


def list_items(attribute: Attribute) -> list[Expression]:
    if not isinstance(attribute.expression, TupleExpression):
        detail = f'"{attribute.name}" must be a list that is written out in brackets.'
        raise error("Invalid expression", detail, attribute.expression.span)
    return list(attribute.expression.items)


def map_items(attribute: Attribute) -> tuple[tuple[Expression, Expression], ...]:
    if not isinstance(attribute.expression, ObjectExpression):
        detail = f'"{attribute.name}" must be a map that is written out in braces.'
        raise error("Invalid expression", detail, attribute.expression.span)
    return attribute.expression.items


def traversals(attribute: Attribute) -> tuple[Traversal, ...]:
    found = []
    for item in map(unquoted, list_items(attribute)):
        if not isinstance(item, Traversal):
            detail = f'Each item of "{attribute.name}" must be a plain name or path, with no calculation in it.'
            raise error("Invalid expression", detail, item.span)
        found.append(item)
    return tuple(found)


def written_element(expression: Expression, step: str | int) -> Expression | None:
    """The part of a list or object that gives that element, if it is written out."""
    if isinstance(expression, TupleExpression) and isinstance(step, int) and step < len(expression.items):
        return expression.items[step]
    if isinstance(expression, ObjectExpression):
        return next((value for key, value in expression.items if isinstance(key, Literal) and key.value == step), None)
    return None


def provider_name(expression: Expression) -> ProviderName:
    """`kubernetes` or `kubernetes.eu`. `provider_key` gives the key that may follow."""
    steps = keyed_names(expression)
    if not steps or len(steps) > 2 or steps[0].key is not None:
        detail = "Write a provider's name, and after a dot its alias if it has one."
        raise error("Invalid provider reference", detail, expression.span)
    return ProviderName(*(step.name for step in steps))


def provider_key(expression: Expression | None) -> Expression | None:
    return keyed_names(expression)[-1].key if expression else None


def keyed_names(expression: Expression) -> list[KeyedName]:
    """The steps of `a.b[key].c`, or none if the expression has another form. A second key gets an empty name."""
    outer: list[tuple[bool, Expression]] = []
    expression = _reparsed(expression)
    while isinstance(expression, Access):
        outer.append((expression.span.text.endswith("]"), expression.key))
        expression = expression.target
    if isinstance(expression, Literal) and expression.span.text == "null":
        expression = Traversal("null", (), expression.span)  # Here it names the null provider.
    if not isinstance(expression, Traversal):
        return []
    # A traversal keeps no difference between `.b` and `["b"]`, but its text does.
    openers = [each for each in re.findall(_OPENER_OR_STRING, expression.span.text) if each in ".["]
    inner = [
        (opener == "[", Literal(step, expression.span)) for opener, step in zip(openers, expression.steps, strict=False)
    ]
    names = [KeyedName(expression.root, None)]
    for bracketed, step in (*inner, *reversed(outer)):
        if not bracketed and isinstance(step, Literal) and isinstance(step.value, str):
            names.append(KeyedName(step.value, None))
        elif names[-1].key is None:
            names[-1] = names[-1]._replace(key=step)
        else:
            names.append(KeyedName("", step))
    return names


def _reparsed(expression: Expression) -> Expression:
    """Like `unquoted`, but with spans into the string's own text, free of JSON's escapes."""
    literal = as_literal(expression)
    if isinstance(literal, Literal) and isinstance(literal.value, str):
        try:
            return parse_expression(Source(f"the string at {expression.span}", literal.value))
        except DiagnosticError:
            return expression
    return expression


def address(attribute: Attribute) -> Target:
    """An address with literal keys, relative to the module that it is written in."""
    steps: list[tuple[str, InstanceKey]] = []
    for name, key in keyed_names(attribute.expression):
        if key is not None and not (isinstance(key, Literal) and type(key.value) in (int, str)):
            raise error("Invalid address", "A key here must be a literal string or whole number.", key.span)
        steps.append((name, key.value if isinstance(key, Literal) else None))
    target = target_from_steps(steps)
    if target is None:
        detail = f'"{attribute.name}" must be the address of a resource (TYPE.NAME) or a module (module.NAME).'
        raise error("Invalid address", detail, attribute.expression.span)
    return target
