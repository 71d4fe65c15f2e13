"""Keeping a plan short enough to read. Every fold says how much it leaves out."""

from enum import Enum, auto

from hclk8s.base.wording import counted
from hclk8s.cli.views.styles import DIM, styled
from hclk8s.hcl.values import Value


class Detail(Enum):
    CONCISE = auto()
    FOLDED = auto()
    WHOLE = auto()


_SCHEMA_NAMES = frozenset({"openAPIV3Schema", "open_apiv3_schema", "open_api_v3_schema"})
_LINES_OF_A_SCHEMA, _LINES_OF_A_TEXT, _LINES_OF_A_VALUE, _LINES_OF_A_CHANGED_SCHEMA = 20, 40, 400, 80
_MEMBERS, _LINES_KEPT = 60, 12
_CHARACTERS, _CHARACTERS_KEPT = 400, 120


class FoldedLines(list[str]):
    """A plan's lines, in which long values are folded. A plain list gets them whole."""


def fold(lines: list[str], start: int, head: str, value: Value, indent: str) -> None:
    """Shorten the lines from `start`, which are the inside of a value that is added or removed whole."""
    if head.rstrip(" =") in _SCHEMA_NAMES:
        _keep(lines, start, _LINES_OF_A_SCHEMA, 0, indent)
    elif isinstance(value, str) or len(value) > _MEMBERS:
        _keep(lines, start, _LINES_OF_A_TEXT, _LINES_KEPT, indent)
    else:
        _keep(lines, start, _LINES_OF_A_VALUE, _LINES_OF_A_VALUE // 2, indent)


def fold_difference(lines: list[str], start: int, head: str, indent: str) -> None:
    """The same for a value that changes, of which more is kept."""
    most = _LINES_OF_A_CHANGED_SCHEMA if head.rstrip(" =") in _SCHEMA_NAMES else _LINES_OF_A_VALUE
    _keep(lines, start, most, most // 2, indent)


def _keep(lines: list[str], start: int, most: int, kept: int, indent: str) -> None:
    if isinstance(lines, FoldedLines) and (count := len(lines) - start) > most:
        note = f"# ({counted(count - kept, 'line')} folded; -verbose shows all)"
        lines[start + kept :] = [f"{indent}  {styled(DIM, note)}"]


def shortened(lines: list[str], text: str, other: str = "") -> str:
    """A long line of text, from a little before the first place where it differs from the other."""
    if len(text) <= _CHARACTERS or not isinstance(lines, FoldedLines):
        return text
    shared = next(
        (index for index, pair in enumerate(zip(text, other, strict=False)) if pair[0] != pair[1]), len(other)
    )
    start = max(0, min(shared, len(text)) - _CHARACTERS_KEPT // 3)
    note = f"... ({len(text) - _CHARACTERS_KEPT:,} characters folded)"
    return ("..." if start else "") + text[start : start + _CHARACTERS_KEPT] + styled(DIM, note)
