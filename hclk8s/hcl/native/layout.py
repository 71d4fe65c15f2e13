"""Canonical indentation, spacing and alignment. Only the spaces between tokens change, never the line breaks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from hclk8s.base.structs import replace
from hclk8s.hcl.functions.graphemes import graphemes
from hclk8s.hcl.native.scanner import PUNCTUATION, Token

INDENT = "  "

_TAG_OPENERS = frozenset({"INTERP_START", "DIRECTIVE_START"})
_OPENERS = _TAG_OPENERS | {"LBRACE", "LSQB", "LPAR"}
_CLOSERS = frozenset({"RBRACE", "RSQB", "RPAR", "TAG_END"})
_NO_SPACE_AFTER = frozenset({"DOT", "COLONS", "STRING_CHARS", "OPEN_QUOTE", "HEREDOC_START", "NOT"})
_NO_SPACE_BEFORE = frozenset(
    {"NEWLINE", "DOT", "COLONS", "COMMA", "ELLIPSIS", "STRING_CHARS", "CLOSE_QUOTE", "HEREDOC_END"}
)
_INDEXABLE = _CLOSERS | {"NAME", "INT_LITERAL", "FLOAT_LITERAL"}
# A minus after one of these, or at the start of a line, negates.
_BEFORE_NEGATION = {"", *(PUNCTUATION[text] for text in ("==", "!=", "<=", ">=", "&&", "||", *"([{=:,?+-*/%<>!"))}


class _Line(Struct):
    """Up to three columns. An assignment has one only if its brackets close on the line."""

    lead: str
    assignment: str
    comment: str
    ending: str


def lay_out(tokens: Iterable[Token], depth: int = 0) -> str:
    """The tokens as text, indented as if they stood in that many blocks."""
    # For each level of indentation, how many of the brackets that caused it are still open.
    levels: list[int] = []
    lines = []
    for words, ending in _split_lines(_whole_tags(tokens)):
        line = _columns(words, ending)
        net = _net_brackets(words, len(words) if not line.assignment else 0)
        _close_levels(levels, -net)
        if words:
            line.lead = INDENT * (depth + len(levels)) + line.lead
        if net > 0:
            levels.append(net)
        lines.append(line)
    _align(lines, lambda line: line.assignment)
    _align(lines, lambda line: line.comment)
    return "".join(line.lead + line.ending for line in lines)


def _whole_tags(tokens: Iterable[Token]) -> list[Token]:
    """Join each strip marker to its bracket, and tell the brace that ends a tag from an object's."""
    result: list[Token] = []
    braces: list[str] = []
    for token in tokens:
        if token.type == "STRIP_MARKER" and result[-1].type in _TAG_OPENERS:
            token = replace(result[-1], text=result.pop().text + "~")
        elif token.type in _TAG_OPENERS or token.type == "LBRACE":
            braces.append(token.type)
        elif token.type == "RBRACE" and braces.pop() != "LBRACE":
            marker = result.pop().text if result[-1].type == "STRIP_MARKER" else ""
            token = replace(token, type="TAG_END", text=marker + "}")
        result.append(token)
    return result


def _split_lines(tokens: Iterable[Token]) -> Iterator[tuple[list[Token], str]]:
    """Each line's tokens and its line break. The text of a heredoc belongs to the line that opens it."""
    words: list[Token] = []
    for token in tokens:
        if token.type == "NEWLINE":
            yield words, token.text
            words = []
        else:
            words.append(token)
    yield words, ""


def _columns(words: Sequence[Token], ending: str) -> _Line:
    comment = ""
    # A `/* */` comment is followed by the line break, where the other kinds take it in. Only the very last aligns.
    if len(words) > 1 and words[-1].type == "COMMENT" and not (ending and words[-1].text.startswith("/*")):
        words, comment = words[:-1], words[-1].text
    equals = next((index for index, word in enumerate(words) if index and word.type == "EQ"), len(words))
    if sum(map(_bracket_change, words[equals:])):
        equals = len(words)
    return _Line(_spaced(words[:equals]), _spaced(words[equals:]), comment, ending)


def _bracket_change(token: Token) -> int:
    return (token.type in _OPENERS) - (token.type in _CLOSERS)


def _net_brackets(words: Sequence[Token], lead_length: int) -> int:
    """How many more brackets the line opens than it closes, up to a heredoc in its first column."""
    net = 0
    for index, word in enumerate(words):
        if word.type == "HEREDOC_START" and index < lead_length:
            break
        net += _bracket_change(word)
    return net


def _close_levels(levels: list[int], closed: int) -> None:
    while closed > 0 and levels:
        left_open = levels.pop() - closed
        if left_open > 0:
            levels.append(left_open)
        closed = -left_open


def _spaced(words: Sequence[Token]) -> str:
    texts = [word.text for word in words]
    for index in range(len(words) - 1):
        if _wants_space(words[index - 1].type if index else "", words[index], words[index + 1].type):
            texts[index] += " "
    return "".join(texts)


def _wants_space(before: str, token: Token, after: str) -> bool:
    """Whether a space follows the token, given the types of its neighbours."""
    kind = token.type
    if kind in _NO_SPACE_AFTER or after in _NO_SPACE_BEFORE or (kind == "NAME" and after == "LPAR"):
        return False
    if kind == "COMMA" or (token.text == "in" and before == "NAME"):
        return True
    if after == "LSQB" and kind in _INDEXABLE:
        return False
    if kind == "MINUS":
        return before not in _BEFORE_NEGATION
    if kind == "LBRACE" or after == "RBRACE":
        return (kind, after) != ("LBRACE", "RBRACE")
    if (kind in _TAG_OPENERS and after == "LBRACE") or (kind, after) == ("RBRACE", "TAG_END"):
        return True
    if kind == "TAG_END" and after in _TAG_OPENERS:
        return False
    return kind not in _OPENERS and after not in _CLOSERS


def _align(lines: Sequence[_Line], column: Callable[[_Line], str]) -> None:
    """Move a column into `lead`, starting at the same place in each run of lines that have it."""
    for present, group in groupby(lines, key=lambda line: bool(column(line))):
        if present:
            run = [(line, len(graphemes(line.lead))) for line in group]
            widest = max(width for _, width in run)
            for line, width in run:
                line.lead += " " * (widest - width + 1) + column(line)
