"""Reading and writing JSON, to the byte as Terraform does."""

from __future__ import annotations

import json
import re
from json.encoder import encode_basestring
from typing import Any, NoReturn

from hclk8s.hcl.calls import CallError, Parameter
from hclk8s.hcl.functions.family import Family
from hclk8s.hcl.limits import MAX_ELEMENTS, MAX_NESTING, check_elements, check_string_length, nested_too_deeply
from hclk8s.hcl.numbers import format_number, parse_number
from hclk8s.hcl.types import STRING, type_of
from hclk8s.hcl.values import Value, nfc

FAMILY = Family()

_UNSAFE_IN_HTML = {each: f"\\u{ord(each):04x}" for each in "<>&\u2028\u2029"}
_STRING = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"?')
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def _opening(value: Value) -> str:
    return "{" if isinstance(value, dict) else "[" if isinstance(value, list) else ""


@FAMILY.define(Parameter(nullable=True), returns=STRING, begins=_opening)
def jsonencode(value: Value) -> str:
    text = _encode(value)
    for character, escape in _UNSAFE_IN_HTML.items():
        check_string_length(len(text) + (len(escape) - 1) * text.count(character))
        text = text.replace(character, escape)
    return text


def _encode(value: Value) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if not isinstance(value, list | dict):
        return format_number(value)
    is_object = isinstance(value, dict)
    parts, length = [], 0
    for each in sorted(value) if is_object else value:
        parts.append(f"{encode_basestring(each)}:{_encode(value[each])}" if is_object else _encode(each))
        length += len(parts[-1])
        check_string_length(length)
    return f"{{{','.join(parts)}}}" if is_object else f"[{','.join(parts)}]"


@FAMILY.define(STRING)
def jsondecode(text: str) -> Value:
    if len(text) > MAX_ELEMENTS:
        # The parser cannot be stopped half way, so count first.
        outline = _STRING.sub("", text)
        check_elements(max(outline.count(","), outline.count("[") + outline.count("{") - 1))
    return _Decoder().decode(text)


class _Decoder:
    def __init__(self) -> None:
        self._elements = 0

    def decode(self, text: str) -> Value:
        try:
            data = json.loads(
                text,
                parse_float=parse_number,
                parse_int=parse_number,
                parse_constant=_refuse_constant,
                object_pairs_hook=self._object,
            )
        except json.JSONDecodeError as failure:
            raise CallError(
                f"invalid JSON at line {failure.lineno}, column {failure.colno}: {failure.msg}", 0
            ) from None
        except RecursionError:
            raise nested_too_deeply() from None
        return self._value(data, 0)

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for key, each in pairs:
            if key in entries and type_of(entries[key]) != type_of(each):
                raise CallError("an object has a key twice, with values of different types", 0, quoting=f'"{key}"')
            entries[key] = each
        return entries

    def _value(self, data: Any, depth: int) -> Value:
        if isinstance(data, str):
            return _text(data)
        if not isinstance(data, list | dict):
            return data
        self._elements += len(data)
        check_elements(self._elements)
        if depth == MAX_NESTING:
            raise nested_too_deeply()
        if isinstance(data, list):
            return [self._value(each, depth + 1) for each in data]
        return {_text(key): self._value(each, depth + 1) for key, each in data.items()}


def _text(decoded: str) -> str:
    return decoded if decoded.isascii() else nfc(_LONE_SURROGATE.sub("\ufffd", decoded))


def _refuse_constant(name: str) -> NoReturn:
    raise CallError("invalid JSON: NaN and Infinity are not numbers", 0)
