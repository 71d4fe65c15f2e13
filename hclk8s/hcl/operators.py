"""What each operator does to values that are already evaluated."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

from hclk8s.hcl.conversion import ConversionError, convert, unify_values
from hclk8s.hcl.diagnostics import DiagnosticError, Span, error
from hclk8s.hcl.made_up import is_open
from hclk8s.hcl.numbers import NEGATIVE_ZERO, Number, normalise
from hclk8s.hcl.syntax import Binary, Conditional, Unary
from hclk8s.hcl.types import ANY, BOOL, NUMBER, Type, has_any, type_of
from hclk8s.hcl.values import (
    Marks,
    SetValue,
    TypedNull,
    Unknown,
    Value,
    equal,
    is_known,
    is_null,
    kind_of,
    mark,
    unmark,
    unmark_deep,
)

UNKNOWN_BOOL = Unknown(BOOL, not_null=True)


def require(value: Value, wanted: Type, summary: str, span: Span) -> tuple[Value, Marks]:
    """The value as a primitive type that is not null, though perhaps unknown, and its marks."""
    value, marks = unmark(value)
    if value is None:
        raise error(summary, f"This value is null, but a {wanted} is required.", span)
    try:
        return convert(value, wanted), marks
    except ConversionError as problem:
        raise error(summary, f"This value is unsuitable: {problem}.", span) from None


def _is_negative(operand: Value) -> bool:
    number = unmark(operand)[0]
    return number is NEGATIVE_ZERO or bool(convert(number, NUMBER) < 0)


def _divide(dividend: Number, divisor: Number) -> Number:
    if not divisor:
        raise error("Division by zero", "The divisor must not be zero.")
    return normalise(Fraction(dividend) / divisor)


def _remainder(dividend: Number, divisor: Number) -> Number:
    """Has the sign of the dividend, which a divisor of zero leaves as it is."""
    if not divisor:
        return dividend
    return normalise(dividend - normalise(divisor * int(_divide(dividend, divisor))))


class _Operation(NamedTuple):
    operands: Type
    result: Type
    apply: Callable[[Value, Value], Value]


_OPERATIONS: Mapping[str, _Operation] = {
    "+": _Operation(NUMBER, NUMBER, lambda left, right: normalise(left + right)),
    "-": _Operation(NUMBER, NUMBER, lambda left, right: normalise(left - right)),
    "*": _Operation(NUMBER, NUMBER, lambda left, right: normalise(left * right)),
    "/": _Operation(NUMBER, NUMBER, _divide),
    "%": _Operation(NUMBER, NUMBER, _remainder),
    "<": _Operation(NUMBER, BOOL, operator.lt),
    "<=": _Operation(NUMBER, BOOL, operator.le),
    ">": _Operation(NUMBER, BOOL, operator.gt),
    ">=": _Operation(NUMBER, BOOL, operator.ge),
    "&&": _Operation(BOOL, BOOL, operator.and_),
    "||": _Operation(BOOL, BOOL, operator.or_),
}


def result_type(symbol: str) -> Type:
    return _OPERATIONS[symbol].result if symbol in _OPERATIONS else BOOL


def apply_unary(node: Unary, operand: Value) -> Value:
    wanted = BOOL if node.operator == "!" else NUMBER
    value, marks = require(operand, wanted, "Invalid operand", node.operand.span)
    if type(value) is Unknown:
        return mark(Unknown(wanted, not_null=True), marks)
    if wanted is BOOL:
        return mark(not value, marks)
    return mark(-value if value or _is_negative(operand) else NEGATIVE_ZERO, marks)


def apply_binary(node: Binary, left: Value, right: Value) -> Value:
    if node.operator not in _OPERATIONS:
        # Whether a value is null says nothing of what it holds.
        bared = unmark if is_null(left) or is_null(right) else unmark_deep
        (left, left_marks), (right, right_marks) = bared(left), bared(right)
        same = compare(left, right)
        return mark(UNKNOWN_BOOL if same is None else same == (node.operator == "=="), left_marks | right_marks)
    operation = _OPERATIONS[node.operator]
    operands = left, right
    left, left_marks = require(left, operation.operands, "Invalid operand", node.left.span)
    right, right_marks = require(right, operation.operands, "Invalid operand", node.right.span)
    if type(left) is Unknown or type(right) is Unknown:
        return mark(Unknown(operation.result, not_null=True), left_marks | right_marks)
    try:
        result = operation.apply(left, right)
    except DiagnosticError as problem:
        raise problem.at(node.span) from None
    if not result and node.operator in ("*", "/") and sum(map(_is_negative, operands)) == 1:
        result = NEGATIVE_ZERO
    return mark(result, left_marks | right_marks)


def compare(left: Value, right: Value) -> bool | None:
    """Whether two unmarked values are equal, or None if that depends on something unknown."""
    if type(left) is Unknown:
        return None if _may_equal(left, right) else False
    if type(right) is Unknown:
        return compare(right, left)
    if kind_of(left) is not kind_of(right):
        return False
    if is_known(left) and is_known(right):
        return equal(left, right)
    if type(left) is SetValue:
        return None
    if len(left) != len(right) or (isinstance(left, dict) and left.keys() != right.keys()):
        return False
    keys: Iterable[Value] = left if isinstance(left, dict) else range(len(left))
    return False if any(compare(left[key], right[key]) is False for key in keys) else None


def _may_equal(unknown: Unknown, other: Value) -> bool:
    if other is None:
        return not unknown.not_null
    if type(other) is str and not other.startswith(unknown.prefix):
        return False
    other_type = type_of(other)
    return type(other) is Unknown or has_any(unknown.type) or has_any(other_type) or unknown.type == other_type


def choose(node: Conditional, condition: Value, if_true: Value, if_false: Value) -> Value:
    """The result that a bool, perhaps unknown, selects, converted to the type that both results share.

    Either may be a `TypedNull`, and so may the result.
    """
    (if_true, true_marks), (if_false, false_marks) = unmark(if_true), unmark(if_false)
    marks = true_marks | false_marks
    if type(condition) is bool and is_open(if_true if condition else if_false):
        return mark(if_true if condition else if_false, marks)  # The other result's type would close it.
    common = _common_type(node, if_true, if_false)
    if_true, if_false = (None if type(each) is TypedNull else each for each in (if_true, if_false))
    if (condition is False or if_true is None) and (condition is True or if_false is None):
        return mark(None if common is ANY else TypedNull(common), marks)
    if type(condition) is Unknown:
        return mark(Unknown(common, _is_never_null(if_true) and _is_never_null(if_false)), marks)
    try:
        return mark(convert(if_true if condition else if_false, common), marks)
    except ConversionError as problem:
        detail = f"This result does not fit the type of the other: {problem.message}."
        chosen = node.if_true if condition else node.if_false
        raise error("Inconsistent conditional result types", detail, chosen.span) from None


def _is_never_null(value: Value) -> bool:
    return value.not_null if type(value) is Unknown else value is not None


def _common_type(node: Conditional, if_true: Value, if_false: Value) -> Type:
    if any(type(each) is Unknown and each.type is ANY for each in (if_true, if_false)):
        return ANY
    common = unify_values((if_true, if_false))
    if common is None:
        true_type, false_type = str(type_of(if_true)), str(type_of(if_false))
        found = f"they are {true_type} and {false_type}" if true_type != false_type else "their elements differ in type"
        detail = f"The true and false results must have consistent types, but {found}."
        raise error("Inconsistent conditional result types", detail, node.span)
    return common
