"""What a token means where it stands: which newlines count, and which names are keywords."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum, auto

from hclk8s.base.structs import replace
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.limits import MAX_NESTING, nested_too_deeply
from hclk8s.hcl.native.scanner import Token


class Context(Enum):
    BODY = auto()
    OBJECT = auto()
    BRACKETS = auto()
    LOOP = auto()


_CLOSERS = {
    "LPAR": "RPAR",
    "LSQB": "RSQB",
    "LBRACE": "RBRACE",
    "INTERP_START": "RBRACE",
    "DIRECTIVE_START": "RBRACE",
    "OPEN_QUOTE": "CLOSE_QUOTE",
    "HEREDOC_START": "HEREDOC_END",
}
_CLOSING = frozenset(_CLOSERS.values())
ENDS_LABEL = frozenset({"NAME", "PLAIN_STRING", "CLOSE_QUOTE"})
_ENDS_OPERAND = ENDS_LABEL | _CLOSING | {"INT_LITERAL", "FLOAT_LITERAL", "ELLIPSIS"}
_UNARY = frozenset({"NOT", "MINUS"})
_CHAINING = _UNARY | {"QMARK", "COMMA"}
_KEYWORDS = frozenset({"for", "in", "if", "else", "endif", "endfor"})


def significant_tokens(tokens: Iterable[Token], outermost: Context) -> Iterator[Token]:
    """The tokens as the grammar wants them: no comments, and one `_NL` for each run of newlines that ends an item."""
    brackets = _Brackets(outermost)
    contexts, ends_items = brackets.contexts, (Context.BODY, Context.OBJECT)
    # `chained` counts operators that nest with no bracket, so that an endless chain is refused before it is parsed.
    previous, chained = "_NL", 0
    for token in tokens:
        kind = token.type
        if kind == "NAME":
            if token.text in _KEYWORDS and brackets.starts_clause(token.text, previous):
                token = replace(token, type=token.text.upper())
        elif kind == "NEWLINE":
            opens_object = previous == "LBRACE" and contexts[-1] is Context.OBJECT
            if previous == "_NL" or opens_object or contexts[-1] not in ends_items:
                continue
            token, chained = replace(token, type="_NL"), 0
        elif kind in _CLOSERS:
            brackets.open(token, previous)
        elif kind in _CLOSING:
            brackets.close(token)
            chained = 0
        elif kind in _CHAINING:
            chained = _chain_length(chained, token, previous)
        elif kind == "COMMENT":
            continue
        yield token
        if kind != "STRIP_MARKER":
            previous = token.type
    brackets.finish()


def _chain_length(length: int, token: Token, previous: str) -> int:
    if token.type == "COMMA":
        return 0
    length += token.type == "QMARK" or previous in _UNARY
    if length > MAX_NESTING:
        raise nested_too_deeply(token.span)
    return length


def top_level_items(tokens: Iterable[Token]) -> Iterator[list[Token]]:
    """The significant tokens of each attribute and block of a file."""
    item, depth = [], 0
    for token in tokens:
        item.append(token)
        depth += (token.type in _CLOSERS) - (token.type in _CLOSING)
        if token.type == "_NL" and not depth:
            yield item
            item = []


class _Brackets:
    """The brackets and quotes that are open."""

    def __init__(self, outermost: Context) -> None:
        self.contexts = [outermost]
        self._openers: list[Token] = []

    def open(self, token: Token, previous: str) -> None:
        if len(self._openers) >= MAX_NESTING:
            raise nested_too_deeply(token.span)
        context = Context.BRACKETS
        if token.type == "LBRACE":
            is_block = self.contexts[-1] is Context.BODY and previous in ENDS_LABEL
            context = Context.BODY if is_block else Context.OBJECT
        self.contexts.append(context)
        self._openers.append(token)

    def close(self, token: Token) -> None:
        if not self._openers:
            raise error("Unmatched bracket", f'This "{token.text}" closes nothing.', token.span)
        opener = self._openers.pop()
        if _CLOSERS[opener.type] != token.type:
            detail = f'The "{opener.text}" on line {opener.span.line} must be closed before this "{token.text}".'
            raise error("Unmatched bracket", detail, token.span)
        self.contexts.pop()

    def starts_clause(self, word: str, previous: str) -> bool:
        """Whether the word is a keyword here. None is reserved, so elsewhere each is an ordinary name."""
        context = self.contexts[-1]
        opens_value = previous == "LSQB" or (previous == "LBRACE" and context is Context.OBJECT)
        if word == "for" and (opens_value or previous == "DIRECTIVE_START"):
            self.contexts[-1] = Context.LOOP
            return True
        return previous == "DIRECTIVE_START" or (context is Context.LOOP and previous in _ENDS_OPERAND)

    def finish(self) -> None:
        if self._openers:
            opener = self._openers[-1]
            summary = "Unclosed block" if self.contexts[-1] is Context.BODY else "Unclosed bracket"
            raise error(summary, f'This "{opener.text}" is still open where the text ends.', opener.span)
