"""Refusing a literal that is past the limit on elements. Counting takes a fraction of the time that parsing would."""

from __future__ import annotations

from hclk8s.hcl.diagnostics import Source
from hclk8s.hcl.limits import MAX_ELEMENTS, too_many_elements
from hclk8s.hcl.native.postlexer import ENDS_LABEL
from hclk8s.hcl.native.scanner import Token, scan

_OPENERS = frozenset({"LSQB", "LBRACE", "LPAR", "INTERP_START", "DIRECTIVE_START"})
_CLOSERS = frozenset({"RSQB", "RBRACE", "RPAR"})
_BEFORE_ITEM = frozenset({"LSQB", "LBRACE", "COMMA", "NEWLINE"})


def check_literal_sizes(source: Source, *, template: bool = False) -> None:
    if sum(map(source.text.count, "[{,\n")) <= MAX_ELEMENTS:
        return
    # The open brackets from the outermost literal inwards. A block's braces are not among them.
    brackets: list[Token] = []
    inside, previous, size = "", "", 0
    for token in scan(source, template=template):
        kind = token.type
        if kind == "COMMENT" or (kind == "NEWLINE" and inside == "LSQB"):
            continue
        if kind in _CLOSERS:
            del brackets[-1:]
            inside, size = (brackets[-1].type, size) if brackets else ("", 0)
        elif previous in _BEFORE_ITEM and inside in ("LSQB", "LBRACE") and kind != "NEWLINE":
            size += 1
            if size > MAX_ELEMENTS:
                raise too_many_elements(brackets[0].span)
        if kind in _OPENERS and (brackets or kind == "LSQB" or (kind == "LBRACE" and previous not in ENDS_LABEL)):
            brackets.append(token)
            inside = kind
        previous = kind
