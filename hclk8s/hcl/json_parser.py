"""Parsing JSON syntax to the same tree as native syntax.

The standard library's decoder reads strings; it cannot read the structure, since it keeps no positions.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import TypeVar

from hclk8s.base.structs import replace
from hclk8s.hcl.diagnostics import DiagnosticError, Source, Span, error
from hclk8s.hcl.expression_parser import parse_template
from hclk8s.hcl.json_syntax import as_body, parse_embedded
from hclk8s.hcl.limits import MAX_ELEMENTS, MAX_NESTING, check_elements, nested_too_deeply
from hclk8s.hcl.numbers import parse_number
from hclk8s.hcl.syntax import Body, Expression, JsonTemplate, Literal, ObjectExpression, TupleExpression
from hclk8s.hcl.values import nfc

Item = TypeVar("Item")

_TOKEN = re.compile(
    r"""[ \t\r\n]*+(
        "(?>(?:[^"\\\n]++|\\.)*)" | -?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?
      | true | false | null | (?s:.) |
    )""",
    re.VERBOSE,
)
_STRING = re.compile(r'"(?>(?:[^"\\\n]++|\\.)*)"?')
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONSTANTS = {"true": True, "false": False, "null": None}
_HINTS = {
    **dict.fromkeys("/#", ' JSON has no comments; use a property named "//".'),
    **dict.fromkeys("]}", " JSON allows no comma after the last item."),
    "'": " JSON strings take double quotes.",
    '"': " This string does not end on its line.",
}


def parse_json_body(source: Source) -> Body:
    if source.text.count(",") >= MAX_ELEMENTS:
        # The file is one value. Its commas outside strings tell its size much sooner than reading it would.
        check_elements(_STRING.sub("", source.text).count(",") + 1, Span(source, 0, 1))
    reader = _Reader(source)
    root = reader.value(depth=0)
    reader.expect("", "the end of the file")
    return as_body(root)


class _Reader:
    """Holds the next token, and moves on as values are read."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._matches = _TOKEN.finditer(source.text)
        self._token, self._span = "", Span(source, 0, 0)
        self._advance()

    def _advance(self) -> Span:
        passed = self._span
        if match := next(self._matches, None):
            self._token, self._span = match[1], Span(self._source, *match.span(1))
        return passed

    def expect(self, token: str, description: str) -> Span:
        if self._token != token:
            raise error("Invalid JSON", f"Expected {description}.", self._span)
        return self._advance()

    def _mistake(self, description: str) -> DiagnosticError:
        return error("Invalid JSON", f"Expected {description}.{_HINTS.get(self._token, '')}", self._span)

    def value(self, depth: int) -> Expression:
        token = self._token
        if token == "{":
            return ObjectExpression(*self._items(self._property, "}", depth))
        if token == "[":
            return TupleExpression(*self._items(self.value, "]", depth))
        if token in _CONSTANTS:
            return Literal(_CONSTANTS[token], self._advance())
        if token[-1:].isascii() and token[-1:].isdigit():
            try:
                return Literal(parse_number(token), self._advance())
            except DiagnosticError as problem:
                raise problem.at(self._span) from None
        return self._string("a value")

    def _items(self, read: Callable[[int], Item], closer: str, depth: int) -> tuple[tuple[Item, ...], Span]:
        opener = self._advance()
        if depth >= MAX_NESTING:
            raise nested_too_deeply(opener)
        items = [] if self._token == closer else [read(depth + 1)]
        while self._token == ",":
            self._advance()
            items.append(read(depth + 1))
        return tuple(items), replace(opener, end=self.expect(closer, f'"," or "{closer}"').end)

    def _property(self, depth: int) -> tuple[Expression, Expression]:
        name = self._string("a property's name in double quotes")
        self.expect(":", '":" after the property\'s name')
        return name, self.value(depth)

    def _string(self, description: str) -> Expression:
        if len(self._token) < 2 or self._token[0] != '"':
            raise self._mistake(description)
        try:
            text = _SURROGATE.sub("\ufffd", json.loads(self._token))
        except json.JSONDecodeError:
            detail = "This string has an invalid escape, or a tab or other control character that needs one."
            raise error("Invalid JSON", detail, self._span) from None
        span = self._advance()
        if "${" not in text and "%{" not in text:
            return Literal(nfc(text), span)
        try:
            return JsonTemplate(nfc(text), parse_embedded(text, span, parse_template), (), span)
        except DiagnosticError as problem:
            return JsonTemplate(nfc(text), None, problem.diagnostics, span)
