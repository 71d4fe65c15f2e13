"""Problems as values: what went wrong, where, and what to do about it."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from hclk8s.base.structs import replace, showing


class Source(Struct, frozen=True):
    """A text that was parsed, under the name that the user knows it by."""

    name: str
    text: str

    __repr__ = showing("name")


class Span(Struct, frozen=True):
    """A range of characters in a source. Lines and columns count from 1."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    #: Only a plan has these. `-strict` leaves them as they are.
    NOTE = "note"


class Diagnostic(Struct, frozen=True):
    """A short summary, longer advice, and the place and instance that it is about."""

    summary: str
    detail: str = ""
    span: Span | None = None
    address: str = ""
    severity: Severity = Severity.ERROR
    #: It reports a validation, precondition, postcondition or assertion that is false.
    is_false_condition: bool = False

    def __str__(self) -> str:
        parts = (str(self.span or ""), self.address, self.summary, self.detail)
        return ": ".join(part for part in parts if part)


class DiagnosticError(Exception):
    """One or more problems that the user can act on."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))

    def at(self, span: Span | None, address: str = "") -> DiagnosticError:
        """The same problems, with a place and an instance where deeper code knew none."""
        return DiagnosticError(
            *(replace(each, span=each.span or span, address=each.address or address) for each in self.diagnostics)
        )


def error(summary: str, detail: str = "", span: Span | None = None, address: str = "") -> DiagnosticError:
    return DiagnosticError(Diagnostic(summary, detail, span, address))


def warning(summary: str, detail: str = "", span: Span | None = None, address: str = "") -> Diagnostic:
    return Diagnostic(summary, detail, span, address, Severity.WARNING)


def is_quotable(key: str) -> bool:
    """Whether a message may spell the key. One that is a whole YAML or JSON document may hold a secret."""
    return "\n" not in key and not (":" in key and "{" in key)


def quoted_key(key: str) -> str:
    return f'"{key}"' if is_quotable(key) else "(a whole document, not shown)"


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest choice; empty if none is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(name, list(filter(is_quotable, choices)), n=1, cutoff=0.7)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""
