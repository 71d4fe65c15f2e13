"""Formatting a file as `tofu fmt` does: the canonical layout, and three old spellings brought up to date."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter

from hclk8s.hcl.diagnostics import Source, Span
from hclk8s.hcl.native.layout import lay_out
from hclk8s.hcl.native.scanner import Token, scan
from hclk8s.hcl.parser import parse_file
from hclk8s.hcl.syntax import Block, Body, Group
from hclk8s.hcl.writer import quote

Rewrite = Callable[[Sequence[Token]], Sequence[Token]]

_OLD_TYPES = {
    '"string"': "string",
    '"list"': "list(string)",
    '"map"': "map(string)",
    "list": "list(any)",
    "map": "map(any)",
    "set": "set(any)",
}


def format_source(source: Source) -> str:
    """The formatted text of a file in native syntax. One that does not parse is refused."""
    rewrites = sorted(_rewrites(parse_file(source), ()), key=lambda rewrite: rewrite[0].start)
    tokens = list(scan(source))
    result: list[Token] = []
    done = 0
    for span, rewrite in rewrites:
        first, after = (bisect_left(tokens, each, done, key=attrgetter("start")) for each in (span.start, span.end))
        result += tokens[done:first]
        result += rewrite(tokens[first:after])
        done = after
    # Spaces after the last token belong to no line, and stay.
    trailing = len(source.text) - (tokens[-1].end if tokens else 0)
    return lay_out(result + tokens[done:]) + " " * trailing


def _rewrites(body: Body, inside: tuple[str, ...]) -> Iterator[tuple[Span, Rewrite]]:
    for name, expression, _ in body.attributes.values():
        if name == "type" and inside == ("variable",):
            yield expression.span, _modern_type
        elif isinstance(expression, Group):
            yield expression.span, _unwrapped
    for block in body.blocks:
        if block.labels:
            yield block.span, partial(_quoted_labels, block)
        yield from _rewrites(block.body, (*inside, block.type))


def _tokens(text: str) -> list[Token]:
    return list(scan(Source("", text)))


def _modern_type(tokens: Sequence[Token]) -> Sequence[Token]:
    return _tokens(_OLD_TYPES[tokens[0].text]) if len(tokens) == 1 and tokens[0].text in _OLD_TYPES else tokens


def _quoted_labels(block: Block, header: Sequence[Token]) -> Sequence[Token]:
    return [header[0], *_tokens(" ".join(map(quote, block.labels)))]


def _unwrapped(tokens: Sequence[Token]) -> Sequence[Token]:
    """`"${x}"` as `x`, in parentheses if it takes several lines."""
    if tokens[0].type != "OPEN_QUOTE":
        return tokens
    inner = [each for each in tokens[2:-2] if each.type != "STRIP_MARKER" or each not in (tokens[2], tokens[-3])]
    content = [index for index, each in enumerate(inner) if each.type != "NEWLINE"]
    inner = inner[content[0] : content[-1] + 1]
    if any(each.type == "NEWLINE" for each in inner) and (inner[0].type, inner[-1].type) != ("LPAR", "RPAR"):
        return [*_tokens("("), *inner, *_tokens(")")]
    return inner
