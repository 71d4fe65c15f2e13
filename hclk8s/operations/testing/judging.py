"""A run's verdict, from its diagnostics and its assertions."""

from collections.abc import Iterable
from contextlib import suppress

from hclk8s.base.structs import replace
from hclk8s.config.test_files import Run
from hclk8s.engine.graph.conditions import failures, undecided
from hclk8s.engine.model.outputs import shown_output
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Expression, Traversal
from hclk8s.hcl.values import UNKNOWN, Value
from hclk8s.operations.testing.results import RunResult, Verdict


def unexpected(run: Run, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Without the failures that the run expects, and with an error for each of those that did not come.

    A false check is an error in a test.
    """
    expected = {_spelt(each): each.span for each in run.expected_failures}
    found, seen = [], set()
    for each in diagnostics:
        subject = each.address.removesuffix(" (validation)")
        if each.is_false_condition and (names := {subject, subject.partition("[")[0]} & expected.keys()):
            seen |= names
        else:
            found.append(replace(each, severity=Severity.ERROR) if each.is_false_condition else each)
    if not any(each.severity is Severity.ERROR for each in found):
        detail = "{} was expected to report an error, and did not."
        found += [
            Diagnostic("Missing expected failure", detail.format(name), span)
            for name, span in expected.items()
            if name not in seen
        ]
    return found


def _spelt(reference: Traversal) -> str:
    return "".join(reference.span.text.split()).strip('"').replace('\\"', '"').removeprefix("resource.")


def check_assertions(run: Run, scope: Scope, result: RunResult) -> None:
    """Every one is evaluated."""
    for assertion in run.assertions:
        span = assertion.condition.span
        if undecided([assertion], scope):
            advice = "" if run.applies else " Use command = apply, or give the value with an override."
            detail = f"It depends on a value that is known only after apply.{advice}"
            result.diagnostics.append(Diagnostic("Unknown condition value", detail, span))
        for each in failures([assertion], scope, "Test assertion failed"):
            result.diagnostics.append(each)
            result.values[span] = _values_in(assertion.condition, scope) if each.is_false_condition else {}
    errors = [each for each in result.diagnostics if each.severity is Severity.ERROR]
    if errors:
        result.verdict = Verdict.FAIL if all(each.is_false_condition for each in errors) else Verdict.ERROR


def _values_in(condition: Expression, scope: Scope) -> dict[str, Value]:
    values = {}
    for reference in references(condition):
        with suppress(DiagnosticError):
            values[reference.span.text] = evaluate(reference, scope)
    return values


def root_outputs(walk: RunContext) -> dict[str, Value]:
    """An output that was not reached is unknown, and never null, so that no assertion passes on it by chance."""
    reached = {name: shown_output(each.value, each) for name, each in walk.evaluation.outputs.items()}
    return dict.fromkeys(walk.configuration.root.outputs, UNKNOWN) | reached
