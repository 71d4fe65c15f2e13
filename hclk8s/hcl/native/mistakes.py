"""Saying what is wrong when the grammar has no use for a token. No message quotes a name or a literal."""

from __future__ import annotations

from collections.abc import Set

from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.native.scanner import PUNCTUATION, Token

_DESCRIPTIONS = {
    **{name: f'"{text}"' for text, name in PUNCTUATION.items()},
    **{name: f'"{name.lower()}"' for name in ("FOR", "IN", "IF", "ELSE", "ENDIF", "ENDFOR")},
    **dict.fromkeys(("PLAIN_STRING", "OPEN_QUOTE", "HEREDOC_START"), "a string"),
    **dict.fromkeys(("INT_LITERAL", "FLOAT_LITERAL"), "a number"),
    "NAME": "a name",
    "STRIP_MARKER": '"~"',
    "_NL": "the end of the line",
    "$END": "the end of the text",
}
# What may follow any operand, and so says nothing about what is missing.
_CONTINUATIONS = frozenset(PUNCTUATION[text] for text in ("==", "!=", "<=", ">=", "&&", "||", "::", *"<>-+*/%?.[("))


def unexpected(token: Token, previous: Token | None, acceptable: Set[str]) -> DiagnosticError:
    """`acceptable` holds the types of token that could have stood in this one's place."""
    found = _DESCRIPTIONS.get(token.type, "something else")
    summary, advice = _explain(token.type, previous.type if previous else "_NL", acceptable)
    return error(summary, advice.format(found=found), token.span)


def _explain(kind: str, previous: str, acceptable: Set[str]) -> tuple[str, str]:
    if previous == "DOT":
        if kind == "FLOAT_LITERAL":
            return "Invalid legacy index", "Two indexes cannot be chained with dots. Write them as [0][1]."
        if kind == "ASTERISK":
            return "Nested splat", 'One ".*" cannot follow another. Write them as "[*]".'
        return "Invalid attribute name", "An attribute's name must follow the dot, but found {found}."
    if "INT_LITERAL" in acceptable:
        hint = " To continue an expression on the next line, put it in parentheses." if kind == "_NL" else ""
        return "Invalid expression", "Expected the start of an expression, but found {found}." + hint
    if "ENDFOR" in acceptable:
        hint = ' For the text "%{{" itself, write "%%{{".'
        return "Invalid template directive", 'Expected "if", "else", "endif", "for" or "endfor".' + hint
    if previous == "FOR":
        hint = ' For a key that is named "for", put it in quotes.'
        return "Invalid 'for' expression", 'A name must follow "for", but found {found}.' + hint
    return _explain_by_place(kind, previous, acceptable)


def _explain_by_place(kind: str, previous: str, acceptable: Set[str]) -> tuple[str, str]:
    if {"LBRACE", "PLAIN_STRING"} <= acceptable:
        if "EQ" in acceptable:
            return "Argument or block required", 'Expected "=" to set an argument, or "{{" to open a block.'
        return "Invalid block definition", 'A block\'s labels must be followed by "{{" on the same line.'
    if previous in ("_NL", "LBRACE") and "NAME" in acceptable:
        hint = " An argument's name is not quoted." if kind == "PLAIN_STRING" else ""
        return "Argument or block required", "Expected the name of an argument or a block, but found {found}." + hint
    wanted = acceptable - _CONTINUATIONS or acceptable
    if wanted == {"_NL"}:
        return "Missing newline", "Each argument and block must end its line, but found {found}."
    if wanted == {"RBRACE"} and "PLUS" in acceptable:
        return "Invalid one-line block", 'A block on one line holds one argument and then "}}", but found {found}.'
    if wanted == {"RBRACE", "STRIP_MARKER"}:
        hint = ' If this "${{" or "%{{" is meant for a shell or another program, double its first character.'
        return "Extra characters in interpolation", 'Expected "}}", but found {found}.' + hint
    names = sorted({_DESCRIPTIONS[each].replace("{", "{{").replace("}", "}}") for each in wanted & {*_DESCRIPTIONS}})
    summary = "Missing separator" if "COMMA" in wanted else "Invalid syntax"
    return summary, f"Expected {' or '.join(names)}, but found {{found}}."
