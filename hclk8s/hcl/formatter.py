"""Formatting a file as `tofu fmt` does: the canonical layout, and three old spellings brought up to date."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from operator import attrgetter

from hclk8s.hcl.diagnostics import DiagnosticError, Source, Span
from hclk8s.hcl.native.grammar import parse_body
from hclk8s.hcl.native.layout import lay_out
from hclk8s.hcl.native.scanner import Token, scan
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
    rewrites = sorted(_rewrites(parse_body(source), ()), key=lambda rewrite: rewrite[0].start)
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
    for name, attribute in body.attributes.items():
        expression = attribute.expression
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
    """OpenTofu deletes a label that has "$" or "%" in it, which is a fault that we leave out."""
    return [header[0], *_tokens(" ".join(map(quote, block.labels)))]


def _unwrapped(tokens: Sequence[Token]) -> Sequence[Token]:
    """`"${x}"` as `x`, in parentheses if it takes several lines."""
    if tokens[0].type != "OPEN_QUOTE" or _has_heredoc_with_tags(tokens[1:-1]):
        return tokens
    inner = [each for each in tokens[2:-2] if each.type != "STRIP_MARKER" or each not in (tokens[2], tokens[-3])]
    content = [index for index, each in enumerate(inner) if each.type != "NEWLINE"]
    inner = inner[content[0] : content[-1] + 1]
    # The line break after a comment does not count.
    multiline = any(each.type == "NEWLINE" and not _is_line_comment(before) for before, each in pairwise(inner))
    if multiline and (inner[0].type, inner[-1].type) != ("LPAR", "RPAR"):
        inner = [*_tokens("("), *inner, *_tokens(")")]
    # Where OpenTofu's result would no longer parse, the expression stays as it is.
    return inner if _stands_alone(inner) else tokens


def _is_line_comment(token: Token) -> bool:
    return token.type == "COMMENT" and not token.text.startswith("/*")


def _has_heredoc_with_tags(tokens: Sequence[Token]) -> bool:
    quotes = 0
    for token in tokens[1:]:
        quotes += (token.type == "OPEN_QUOTE") - (token.type == "CLOSE_QUOTE")
        if not quotes and token.type in ("INTERP_START", "DIRECTIVE_START"):
            return True
    return False


def _stands_alone(tokens: Sequence[Token]) -> bool:
    try:
        parse_body(Source("", f"a = {lay_out(tokens)}"))
    except DiagnosticError:
        return False
    return not any(map(_is_line_comment, tokens[-1:]))
