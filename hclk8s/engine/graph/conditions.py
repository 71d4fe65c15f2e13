"""Validations, preconditions, postconditions and assertions."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from hclk8s.config.model import Condition
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.types import BOOL, STRING
from hclk8s.hcl.values import CONCEALED, SENSITIVE, Unknown, is_known, unmark, unmark_deep


def failures(conditions: Iterable[Condition], scope: Scope, summary: str) -> list[Diagnostic]:
    """A diagnostic for each that is false or cannot be evaluated. An unknown one passes. `{}` stands for its kind."""
    found: list[Diagnostic] = []
    for condition in conditions:
        try:
            if not _holds(condition, scope):
                message = _message(condition, scope)
                found.append(
                    Diagnostic(
                        summary.format(condition.kind), message, condition.condition.span, is_false_condition=True
                    )
                )
        except DiagnosticError as failure:
            found += failure.diagnostics
    return found


def undecided(conditions: Iterable[Condition], scope: Scope) -> list[Condition]:
    """Those whose value is unknown."""
    found = []
    for each in conditions:
        with suppress(DiagnosticError):  # `failures` reports it.
            if not is_known(evaluate(each.condition, scope)):
                found.append(each)
    return found


def _holds(condition: Condition, scope: Scope) -> bool:
    span = condition.condition.span
    try:
        result = convert(unmark(evaluate(condition.condition, scope))[0], BOOL)
    except ConversionError as failure:
        raise error("Invalid condition result", f"Unsuitable value: {failure}.", span) from None
    if result is None:
        raise error("Invalid condition result", "A condition must be true or false, not null.", span)
    return result is not False


def _message(condition: Condition, scope: Scope) -> str:
    message, marks = unmark_deep(evaluate(condition.error_message, scope))
    if marks:
        kinds = {SENSITIVE if each == CONCEALED else each for each in marks}
        return f"The error message is not shown, as it holds {' and '.join(sorted(kinds))} values."
    if isinstance(message, Unknown):
        return "The error message depends on values that are not known until apply."
    if message is None or isinstance(message, list | dict):
        raise error("Invalid error message", "An error message must be a string.", condition.error_message.span)
    return str(convert(message, STRING)).strip()
