"""A `prevent_destroy` that is an expression."""

from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.syntax import Expression
from hclk8s.hcl.types import BOOL
from hclk8s.hcl.values import CONCEALED, unmark_deep

_SUMMARY = "Invalid value for prevent_destroy"


def allows_destroying(expression: Expression, scope: Scope) -> bool:
    """True only if it is known to be false. Null and unknown matter only once something is to be deleted."""
    value, marks = unmark_deep(evaluate(expression, scope))
    if forbidden := sorted(marks - {CONCEALED}):
        raise error(_SUMMARY, f"It cannot be {' or '.join(forbidden)}, since a plan shows its effect.", expression.span)
    try:
        return convert(value, BOOL) is False
    except ConversionError as failure:
        raise error(_SUMMARY, f"Unsuitable value: {failure}.", expression.span) from None
