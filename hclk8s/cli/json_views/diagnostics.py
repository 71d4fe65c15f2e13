"""`validate -json`, and a diagnostic as every JSON format gives it."""

from collections.abc import Iterable

from hclk8s.base.structs import replace
from hclk8s.cli.json_views.values import Json
from hclk8s.cli.views.snippets import snippet_of
from hclk8s.hcl.diagnostics import Diagnostic, Severity, Span


def validation_json(diagnostics: Iterable[Diagnostic]) -> Json:
    found = list(dict.fromkeys(diagnostics))
    errors = sum(each.severity is Severity.ERROR for each in found)
    return {
        "format_version": "1.0",
        "valid": not errors,
        "error_count": errors,
        "warning_count": len(found) - errors,
        "diagnostics": [diagnostic_json(each) for each in found],
    }


def diagnostic_json(diagnostic: Diagnostic) -> Json:
    # Terraform's format has no notes.
    severity = Severity.WARNING if diagnostic.severity is Severity.NOTE else diagnostic.severity
    document: Json = {"severity": severity.value, "summary": diagnostic.summary, "detail": diagnostic.detail}
    if diagnostic.address:
        document["address"] = diagnostic.address
    if span := diagnostic.span:
        before, within, after = snippet_of(span)
        ends = {"start": _position(span), "end": _position(replace(span, start=span.end))}
        document["range"] = {"filename": span.source.name, **ends}
        document["snippet"] = {
            "context": None,
            "code": before + within + after,
            "start_line": span.line,
            "highlight_start_offset": _size(before),
            "highlight_end_offset": _size(before + within),
            "values": [],
        }
    return document


def _position(span: Span) -> Json:
    return {"line": span.line, "column": span.column, "byte": _size(span.source.text[: span.start])}


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
