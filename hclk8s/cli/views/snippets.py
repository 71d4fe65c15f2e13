"""The line of source that a diagnostic quotes, with secrets masked."""

from bisect import bisect_left
from typing import NamedTuple

from hclk8s.cli.views.masking import secret_ranges
from hclk8s.cli.views.styles import escaped
from hclk8s.hcl.diagnostics import Span

MASK = "***"
#: How much of a very long line, such as minified JSON, is quoted at most.
_LONGEST = 300
_CUT = "..."
#: Finding a file's secrets means scanning all of it, so a larger one is not quoted.
_LARGEST_SOURCE = 1 << 20


class Snippet(NamedTuple):
    """The first line of a span, split where the span starts and ends."""

    before: str
    within: str
    after: str


def snippet_of(span: Span, room: int = _LONGEST) -> Snippet:
    text = span.source.text
    if len(text) > _LARGEST_SOURCE:
        return Snippet("", "", "")
    first = text.rfind("\n", 0, span.start) + 1
    last = text.find("\n", span.start)
    last = first + len(text[first : last if last >= 0 else None].rstrip("\r"))
    secrets = secret_ranges(span.source)
    secrets = secrets[bisect_left(secrets, (first, 0)) : bisect_left(secrets, (last, 0))]
    start, end = min(span.start, last), min(span.end, last)
    for low, high in secrets:
        # A mask is never split, and so says nothing of where in a secret the place is.
        start = low if low < start < high else start
        end = high if low < end < high else end

    def masked(low: int, high: int) -> str:
        parts = []
        for secret_start, secret_end in secrets:
            if low <= secret_start < high:
                parts += [text[low:secret_start], MASK]
                low = secret_end
        return escaped("".join([*parts, text[low:high]])).replace("\t", "  ")

    return _fitted(masked(first, start), masked(start, end), masked(end, last), room)


def _fitted(before: str, within: str, after: str, room: int) -> Snippet:
    """The line is cut around the place, since a pointer under a wrapped line points at nothing."""
    if len(before + within + after) > room:
        before = before.lstrip()
    lead = max(room - len(within + after), room // 3)
    if len(before) > lead:
        before = _CUT + before[len(_CUT) - lead :]
    rest, room = within + after, room - len(before)
    if len(rest) > room:
        rest = rest[: room - len(_CUT)] + _CUT
    return Snippet(before, rest[: len(within)], rest[len(within) :])
