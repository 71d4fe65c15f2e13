"""Functions that search text, with RE2's syntax and its guarantee of linear time."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from hclk8s.base.patterns import compile_pattern
from hclk8s.hcl.calls import CallError
from hclk8s.hcl.functions.family import Family
from hclk8s.hcl.limits import check_elements, check_string_length
from hclk8s.hcl.types import ANY, STRING, ListType, ObjectType, TupleType, Type
from hclk8s.hcl.values import ListValue, Value

FAMILY = Family()

_GROUP_REFERENCE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)\})")


class _Pattern:
    """Searches UTF-8, because RE2 would encode a `str` again for every match."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled
        self.groups: int = compiled.groups
        self.names: dict[str, int] = {name.decode(): number for name, number in compiled.groupindex.items()}

    def matches(self, text: bytes) -> Iterator[Any]:
        """All matches, except an empty one that touches the match before it."""
        position, previous_end = 0, -1
        while position <= len(text) and (match := self._compiled.search(text, position)):
            if match.end() != previous_end:
                yield match
            previous_end = match.end()
            position = previous_end + (match.start() == previous_end)
            while position < len(text) and text[position] & 0xC0 == 0x80:
                position += 1

    def result_type(self) -> Type:
        if self.names and len(self.names) != self.groups:
            raise CallError("invalid regular expression: cannot mix named and unnamed capture groups", 0)
        if self.names:
            return ObjectType(dict.fromkeys(self.names, STRING))
        return TupleType((STRING,) * self.groups) if self.groups else STRING

    def result(self, match: Any) -> Value:
        if self.names:
            return {name: _group(match, number) for name, number in self.names.items()}
        return [_group(match, number + 1) for number in range(self.groups)] if self.groups else _group(match, 0)


def _group(match: Any, number: int) -> str | None:
    found: bytes | None = match.group(number)
    return None if found is None else found.decode(errors="replace")


@lru_cache(maxsize=256)
def _compile(pattern: str, argument: int) -> _Pattern:
    try:
        return _Pattern(compile_pattern(pattern.encode()))
    except ValueError as failure:
        raise CallError("invalid regular expression", argument, quoting=str(failure)) from None


@FAMILY.define(STRING, STRING)
def regex(pattern: str, string: str) -> Value:
    compiled = _compile(pattern, 0)
    compiled.result_type()
    for match in compiled.matches(string.encode()):
        return compiled.result(match)
    raise CallError("pattern did not match any part of the given string")


@FAMILY.define(STRING, STRING, returns=ListType(ANY))
def regexall(pattern: str, string: str) -> Value:
    compiled = _compile(pattern, 0)
    results = ListValue([], compiled.result_type())
    for match in compiled.matches(string.encode()):
        results.append(compiled.result(match))
        check_elements(len(results) * (compiled.groups or 1))
    return results


@FAMILY.define(STRING, STRING, STRING, returns=STRING)
def replace(text: str, substr: str, replacement: str) -> str:
    if len(substr) < 2 or not substr[0] == substr[-1] == "/":
        check_string_length(len(text) + text.count(substr) * (len(replacement) - len(substr)))
        return text.replace(substr, replacement)
    compiled = _compile(substr[1:-1], 1)
    parts = list(_replacement_parts(replacement, compiled))
    source, result, copied = text.encode(), bytearray(), 0
    for match in compiled.matches(source):
        result += source[copied : match.start()]
        for part in parts:
            result += part if isinstance(part, bytes) else match.group(part) or b""
            check_string_length(len(result))
        copied = match.end()
    return (result + source[copied:]).decode(errors="replace")


def _replacement_parts(replacement: str, pattern: _Pattern) -> Iterator[bytes | int]:
    """Literal text and group numbers. A reference to no group gives nothing."""
    numbers = {str(number): number for number in range(pattern.groups + 1)} | pattern.names
    copied = 0
    for reference in _GROUP_REFERENCE.finditer(replacement):
        yield replacement[copied : reference.start()].encode()
        yield b"$" if reference[1] else numbers.get(reference[2] or reference[3], b"")
        copied = reference.end()
    yield replacement[copied:].encode()
