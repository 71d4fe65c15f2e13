"""Assembling a template from its flat pieces: escapes, strip markers, indentation, then directives, in that order."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from hclk8s.base.structs import replace
from hclk8s.hcl.diagnostics import DiagnosticError, Span, error
from hclk8s.hcl.limits import MAX_NESTING, nested_too_deeply
from hclk8s.hcl.native.scanner import WHITE_SPACE, Token
from hclk8s.hcl.syntax import Conditional, Expression, For, Group, Literal, Template, TemplateLoop
from hclk8s.hcl.values import nfc


class Tag(NamedTuple):
    """`${ }`, whose keyword is empty, or `%{ }`. `names` are the variables of a `for`."""

    keyword: str
    expression: Expression | None
    names: tuple[str, ...]
    strips_before: bool
    strips_after: bool
    span: Span


_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|\$\$\{|%%\{")
_SIMPLE_ESCAPES = {r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\"": '"', "\\\\": "\\", "$${": "${", "%%{": "%{"}


def build_template(pieces: Sequence[Token | Tag], span: Span, *, quoted: bool, dedent: bool = False) -> Expression:
    if len(pieces) == 1 and isinstance(pieces[0], Tag) and not pieces[0].keyword and pieces[0].expression:
        return Group(pieces[0].expression, span)
    decode = _unescape if quoted else _unescape_tags
    parts: list[str | Tag] = [each if isinstance(each, Tag) else decode(each) for each in pieces]
    _strip(parts)
    if dedent:
        _dedent(parts)
    return _nest(parts, span)


def _unescape_tags(token: Token) -> str:
    return token.text.replace("$${", "${").replace("%%{", "%{")


def _unescape(token: Token) -> str:
    def replacement(match: re.Match[str]) -> str:
        escape = match[0]
        if escape in _SIMPLE_ESCAPES:
            return _SIMPLE_ESCAPES[escape]
        if len(escape) > 2 and (code := int(escape[2:], 16)) <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
            return chr(code)
        detail = r"The escapes are \n, \r, \t, \", \\, and \uNNNN or \UNNNNNNNN for a Unicode character."
        span = Span(token.source, token.start + match.start(), token.start + match.end())
        raise error("Invalid escape sequence", detail + r" For a backslash itself, write \\.", span)

    return _ESCAPE.sub(replacement, token.text)


def _strip(parts: list[str | Tag]) -> None:
    for index in range(len(parts) - 1):
        first, second = parts[index], parts[index + 1]
        if isinstance(first, str) and isinstance(second, Tag) and second.strips_before:
            parts[index] = first.rstrip(WHITE_SPACE)
        elif isinstance(first, Tag) and isinstance(second, str) and first.strips_after:
            parts[index + 1] = second.lstrip(WHITE_SPACE)


def _dedent(parts: list[str | Tag]) -> None:
    """Remove the indentation that all lines share. Blank lines neither count nor change."""
    lines: dict[int, str] = {}
    starts_line = True
    for index, part in enumerate(parts):
        if isinstance(part, Tag):
            if starts_line:
                return
        else:
            if starts_line and (part.strip(WHITE_SPACE) or not part.endswith("\n")):
                lines[index] = part
            starts_line = part.endswith("\n")
    margin = min((len(line) - len(line.lstrip(WHITE_SPACE)) for line in lines.values()), default=0)
    for index, line in lines.items():
        parts[index] = line[margin:]


class _OpenDirective(NamedTuple):
    tag: Tag
    subject: Expression
    branches: list[list[str | Expression]]


def _nest(parts: Sequence[str | Tag], span: Span) -> Expression:
    outermost: list[str | Expression] = []
    stack: list[_OpenDirective] = []
    for part in parts:
        if isinstance(part, str):
            finished: str | Expression = part
        elif part.expression is None:
            _check_continues(part, stack)
            if part.keyword == "else":
                stack[-1].branches.append([])
                continue
            finished = _directive(stack.pop(), part)
        elif part.keyword:
            if len(stack) >= MAX_NESTING:
                raise nested_too_deeply(part.span)
            stack.append(_OpenDirective(part, part.expression, [[]]))
            continue
        else:
            finished = part.expression
        (stack[-1].branches[-1] if stack else outermost).append(finished)
    if stack:
        tag = stack[-1].tag
        raise _unbalanced(f'This "{tag.keyword}" has no "%{{ end{tag.keyword} }}".', tag)
    return _join(outermost, span)


def _check_continues(tag: Tag, stack: Sequence[_OpenDirective]) -> None:
    wanted = "for" if tag.keyword == "endfor" else "if"
    if not stack:
        raise _unbalanced(f'This "{tag.keyword}" has no "{wanted}" before it.', tag)
    opener = stack[-1].tag
    if opener.keyword != wanted or (tag.keyword == "else" and len(stack[-1].branches) > 1):
        detail = f'The "{opener.keyword}" on line {opener.span.line} needs its "%{{ end{opener.keyword} }}" first.'
        raise _unbalanced(detail, tag)


def _unbalanced(detail: str, tag: Tag) -> DiagnosticError:
    return error("Unbalanced template directive", detail, tag.span)


def _directive(directive: _OpenDirective, end: Tag) -> Expression:
    tag = directive.tag
    span = replace(tag.span, end=end.span.end)
    first, *others = (_join(branch, span) for branch in directive.branches)
    if tag.keyword == "if":
        return Conditional(directive.subject, first, others[0] if others else Literal("", span), span)
    key_name = tag.names[0] if len(tag.names) == 2 else None
    return TemplateLoop(For(key_name, tag.names[-1], directive.subject, None, first, None, False, span), span)


def _join(parts: Sequence[str | Expression], span: Span) -> Expression:
    joined: list[Expression] = []
    texts: list[str] = []
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
            continue
        if texts:
            joined.append(Literal(nfc("".join(texts)), span))
            texts.clear()
        joined.append(part)
    last = Literal(nfc("".join(texts)), span)
    if not joined:
        return last
    return Template((*joined, last) if texts else tuple(joined), span)
