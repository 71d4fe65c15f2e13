"""Carrying on after a mistake, so that one run reports all that it can find."""

from __future__ import annotations

from types import TracebackType

from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Span, warning


class Problems:
    """`with problems:` records a `DiagnosticError` and carries on after the block."""

    __slots__ = ("errors", "warnings")

    def __init__(self) -> None:
        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, failure: BaseException | None, traceback: TracebackType | None) -> bool:
        if isinstance(failure, DiagnosticError):
            self.errors += failure.diagnostics
        return isinstance(failure, DiagnosticError)

    def add(self, summary: str, detail: str = "", span: Span | None = None) -> None:
        self.errors.append(Diagnostic(summary, detail, span))

    def warn(self, summary: str, detail: str = "", span: Span | None = None) -> None:
        self.warnings.append(warning(summary, detail, span))

    def raise_errors(self) -> None:
        """Raise what was recorded, if anything. A module that is called twice has its mistakes told once."""
        if self.errors:
            raise DiagnosticError(*dict.fromkeys(self.errors))
