"""Errors and warnings: what is wrong, where, the source itself, and what to do."""

import sys
import textwrap
from collections.abc import Iterable, Iterator

from hclk8s.base.wording import counted
from hclk8s.cli.views.styles import BOLD, DIM, RED, RESET, YELLOW, one_line, styled
from hclk8s.cli.views.terminal import Terminal, width_of
from hclk8s.hcl.diagnostics import Diagnostic, Severity, Span

_COLOURS = {Severity.ERROR: RED, Severity.WARNING: YELLOW, Severity.NOTE: DIM}
#: How many more places are named under the first of a group.
_PLACES_SHOWN = 10
#: Prose wider than this is hard to read, however wide the terminal.
_WIDEST_PROSE = 120
_NARROWEST = 20


def show_diagnostics(terminal: Terminal, diagnostics: Iterable[Diagnostic], compact: bool = False) -> None:
    """`compact` cuts each warning down to its summary and place."""
    lines = diagnostic_lines(diagnostics, compact=compact, width=width_of(sys.stderr))
    terminal.err(["", "\n".join(lines).rstrip("\n")] if lines else [])


def diagnostic_lines(
    diagnostics: Iterable[Diagnostic], *, compact: bool = False, width: int | None = None
) -> list[str]:
    lines: list[str] = []
    for first, *others in _groups(diagnostics):
        heading = f"{styled(BOLD + _COLOURS[first.severity], first.severity.title() + ':')} "
        lines.append(heading + styled(BOLD, one_line(first.summary)))
        if compact and first.severity is not Severity.ERROR:
            more = f" (and {len(others):,} more)" if others else ""
            lines += [f"  {_place(first)}{more}"] if _place(first) else []
        else:
            lines += [*_body(first, width), *_other_places(others), ""]
    return lines


def _groups(diagnostics: Iterable[Diagnostic]) -> list[list[Diagnostic]]:
    """What says the same thing is said once; an error, once for each line that it is on. Errors come last."""
    groups: dict[object, list[Diagnostic]] = {}
    for each in dict.fromkeys(diagnostics):
        line = each.span if each.severity is Severity.ERROR else None
        groups.setdefault((each.severity, each.summary, each.detail, line), []).append(each)
    return sorted(groups.values(), key=lambda group: group[0].severity is Severity.ERROR)


def _place(diagnostic: Diagnostic) -> str:
    parts = (f"on {diagnostic.span}" if diagnostic.span else "", diagnostic.address and f"in {diagnostic.address}")
    return one_line(", ".join(filter(None, parts)))


def _body(diagnostic: Diagnostic, width: int | None) -> Iterator[str]:
    if place := _place(diagnostic):
        yield f"  {place}"
    if diagnostic.span:
        yield from _quoted(diagnostic.span, _COLOURS[diagnostic.severity], width)
    if diagnostic.detail:
        for line in diagnostic.detail.split("\n"):
            # An indented line is a command or an item of a list, and has to stay whole to be copied.
            if width is None or not line or line.startswith(" "):
                yield f"  {line}".rstrip()
            else:
                room = max(min(width, _WIDEST_PROSE) - 2, _NARROWEST)
                yield from (
                    "  " + each for each in textwrap.wrap(line, room, break_long_words=False, break_on_hyphens=False)
                )


def _quoted(span: Span, colour: str, width: int | None) -> list[str]:
    from hclk8s.cli.views.snippets import snippet_of

    number = str(span.line)
    before, within, after = (
        snippet_of(span, max(width - len(f"  {number} | "), _NARROWEST)) if width else snippet_of(span)
    )
    if span.start == span.end == 0 or not (before + within + after).strip():
        return []
    return [
        f"  {DIM}{number} |{RESET} {before}{within}{after}",
        f"  {DIM}{' ' * len(number)} |{RESET} {' ' * len(before)}{styled(colour, '^' * max(len(within), 1))}",
    ]


def _other_places(others: list[Diagnostic]) -> Iterator[str]:
    places = [place for place in map(_place, others) if place]
    if places:
        yield f"  The same in {counted(len(places), 'more place')}:"
        yield from (f"    {place}" for place in places[:_PLACES_SHOWN])
    if len(places) > _PLACES_SHOWN:
        yield f"    and {len(places) - _PLACES_SHOWN:,} more"
