"""The results of `hclk8s test`, as text and as JUnit's XML."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from xml.etree import ElementTree

from hclk8s.base.redaction import Redactor
from hclk8s.base.structs import replace
from hclk8s.cli.views.styles import GREEN, RED, styled
from hclk8s.cli.views.values import show_value
from hclk8s.engine.model.redacting import scrubbed
from hclk8s.hcl.diagnostics import Diagnostic, Severity
from hclk8s.operations.testing.results import FileResult, RunResult, Verdict

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LINES_OF_A_VALUE = 12


def verdict_word(verdict: Verdict) -> str:
    """As in Terraform, an error reads "fail"."""
    return {Verdict.PASS: styled(GREEN, "pass"), Verdict.SKIP: "skip"}.get(verdict) or styled(RED, "fail")


def with_values(result: RunResult) -> list[Diagnostic]:
    """The run's diagnostics, where a false assertion's has the values that it refers to."""

    def explained(diagnostic: Diagnostic) -> Diagnostic:
        values = result.values.get(diagnostic.span, {}) if diagnostic.span else {}
        shown = (f"{name} is {show_value(value)}".splitlines() for name, value in values.items())
        lines = [
            f"  {line}"
            for each in shown
            for line in (each if len(each) <= _LINES_OF_A_VALUE else [*each[:_LINES_OF_A_VALUE], "  ..."])
        ]
        return replace(diagnostic, detail="\n".join([diagnostic.detail, *lines]))

    return list(map(explained, result.diagnostics))


def verdict_counts(files: Iterable[FileResult]) -> Counter[Verdict]:
    return Counter(run.verdict for file in files for run in file.runs)


def summary(files: Sequence[FileResult], *, is_success: bool) -> str:
    counts = verdict_counts(files)
    skipped = f", {counts[Verdict.SKIP]} skipped" if counts[Verdict.SKIP] else ""
    return (
        f"{'Success' if is_success else 'Failure'}! {counts[Verdict.PASS]} passed, "
        f"{counts[Verdict.FAIL] + counts[Verdict.ERROR]} failed{skipped}."
    )


def junit_xml(files: Iterable[FileResult], redactor: Redactor) -> bytes:
    root = ElementTree.Element("testsuites")
    for file in files:
        counts = verdict_counts([file])
        totals = {
            "tests": len(file.runs),
            "skipped": counts[Verdict.SKIP],
            "failures": counts[Verdict.FAIL],
            "errors": counts[Verdict.ERROR],
        }
        suite = ElementTree.SubElement(
            root, "testsuite", {"name": file.path} | {name: str(each) for name, each in totals.items()}
        )
        for run in file.runs:
            _add_case(suite, file.path, run, redactor)
        if file.left:
            ElementTree.SubElement(suite, "system-err").text = "\n".join(["The clean-up left these:", *file.left])
    ElementTree.indent(root)
    return _NOT_IN_XML.sub("?", ElementTree.tostring(root, "unicode", xml_declaration=True)).encode() + b"\n"


def _add_case(suite: ElementTree.Element, path: str, run: RunResult, redactor: Redactor) -> None:
    case = ElementTree.SubElement(
        suite, "testcase", name=run.name, classname=path, time=f"{run.seconds:.3f}", timestamp=run.started
    )
    diagnostics = scrubbed(with_values(run), redactor)
    errors = [each for each in diagnostics if each.severity is Severity.ERROR]
    if tag := {Verdict.FAIL: "failure", Verdict.ERROR: "error", Verdict.SKIP: "skipped"}.get(run.verdict):
        message = errors[0].summary if errors else "An earlier run had an error, or the test was interrupted"
        ElementTree.SubElement(case, tag, message=message).text = "\n".join(map(str, errors))
    if warnings := [each for each in diagnostics if each.severity is not Severity.ERROR]:
        ElementTree.SubElement(case, "system-err").text = "\n".join(map(str, warnings))
