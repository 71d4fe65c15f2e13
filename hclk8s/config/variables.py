"""The value that a variable or an output takes, from what was given for it."""

from __future__ import annotations

from collections.abc import Mapping

from hclk8s.config.model import OutputBlock, Variable
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import Span, error
from hclk8s.hcl.evaluator import Scope, evaluate_with_type
from hclk8s.hcl.numbers import NEGATIVE_ZERO
from hclk8s.hcl.types import ANY, NUMBER, Type
from hclk8s.hcl.values import EPHEMERAL, SENSITIVE, Value, mark, unmark


def is_secret(variable: Variable) -> bool:
    return variable.sensitive or variable.ephemeral


def with_marks(block: Variable | OutputBlock, value: Value) -> Value:
    declared = {SENSITIVE: block.sensitive, EPHEMERAL: block.ephemeral}
    return mark(value, [each for each, is_set in declared.items() if is_set])


def output_value(output: OutputBlock, scope: Scope) -> tuple[Value, Type]:
    """The output's value in its declared type, and the type that it has if it is null."""
    value, null_type = evaluate_with_type(output.value, scope)
    if output.type is ANY:
        return value, null_type
    try:
        return convert(value, output.type), output.type
    except ConversionError as failure:
        detail = f"It does not suit the output's type: {failure.message if output.sensitive else failure}."
        raise error("Invalid output value", detail, output.value.span) from None


def settle(variable: Variable, given: Mapping[str, Value], span: Span | None = None, origin: str = "") -> Value:
    """The given value or the default, converted and marked. `span` or `origin` says where it was given."""
    name = variable.name
    place = variable.span if span is None or is_secret(variable) else span
    if span is not None and place is not span:
        origin = f" at {span}"
    if name not in given and variable.required:
        detail = f'"{name}" has no default. Set it with -var, -var-file or TF_VAR_{name}.'
        raise error("No value for required variable", detail, place)
    value = given.get(name, variable.default)
    if not variable.nullable and unmark(value)[0] is None:
        if variable.required:
            raise error("Required variable not set", f"The value of var.{name}{origin} may not be null.", place)
        value = variable.default
    if value is NEGATIVE_ZERO and variable.type is NUMBER:
        return with_marks(variable, value)  # Converting it would drop its sign, which a template shows.
    try:
        return convert(with_marks(variable, value), variable.type)
    except ConversionError as failure:
        detail = f"The value of var.{name}{origin} is not suitable: {failure}."
        raise error("Invalid value for input variable", detail, place) from None
