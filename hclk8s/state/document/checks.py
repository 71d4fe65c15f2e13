"""Reading JSON that we did not just write: each fault is told with its place, and never with a value."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeVar

import msgspec
import orjson

from hclk8s.hcl.numbers import Number, parse_number
from hclk8s.hcl.plain import write_exact

T = TypeVar("T")

_NOUNS = {
    dict: "an object",
    list: "a list",
    str: "a string",
    int: "a whole number",
    float: "a number",
    Fraction: "a number",
    bool: "true or false",
    type(None): "null",
}


class Damage(Exception):
    """A fault in a document. Each level that it passes through puts its own step before the place."""

    def __init__(self, cause: str, *place: str) -> None:
        super().__init__(cause)
        self.cause = cause
        self.place = place

    def within(self, *steps: str) -> "Damage":
        return Damage(self.cause, *steps, *self.place)

    def __str__(self) -> str:
        place = ".".join(self.place).replace(".[", "[")
        return f"{place}: {self.cause}" if place else self.cause


def write_json(data: Any, *, readable: bool = False) -> bytes:
    """One line unless `readable`, and always a last newline."""
    try:
        return orjson.dumps(data, option=orjson.OPT_APPEND_NEWLINE | (orjson.OPT_INDENT_2 if readable else 0))
    except orjson.JSONEncodeError:  # orjson stops at 64 bits, and HCL's numbers do not
        return write_exact(data, indent=2 if readable else None).encode() + b"\n"


def read_json(content: bytes) -> Any:
    """Numbers keep all their digits."""
    # A large state takes it under half the time, and no copy. `json` says where a fault is, and takes a BOM.
    with suppress(ValueError, RecursionError, ArithmeticError):
        return msgspec.json.Decoder(float_hook=_exact_number).decode(content)
    if not content.strip():
        raise Damage("it is empty")
    try:
        return json.loads(content, parse_float=_exact_number, parse_constant=_refuse_constant)
    except json.JSONDecodeError as fault:
        raise Damage(f"invalid JSON ({fault.msg})", f"line {fault.lineno}, column {fault.colno}") from None
    except UnicodeDecodeError as fault:
        raise Damage("not UTF-8 text", f"byte {fault.start}") from None
    except (RecursionError, ValueError, ArithmeticError):
        raise Damage("its JSON is nested too deeply, or holds a number that is too long") from None


def _refuse_constant(name: str) -> None:
    raise Damage(f"invalid JSON ({name} is no number)")


def _exact_number(text: str) -> float | Number:
    """A float, unless that would lose digits."""
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else parse_number(text)


def expect(value: Any, expected: type[T], *place: str) -> T:
    if type(value) is not expected:
        raise Damage(f"expected {_NOUNS[expected]}, found {_NOUNS[type(value)]}", *place)
    return value


def expect_fields(data: Any, required: Mapping[str, type], optional: Mapping[str, type] | None = None) -> Any:
    """An object with those fields, of those types; `object` admits any. With `optional` given, no other may occur."""
    expect(data, dict)
    for name, expected in required.items():
        if name not in data:
            raise Damage("missing", name)
        if type(data[name]) is not expected and expected is not object:
            expect(data[name], expected, name)
    if optional is not None and len(data) > len(required):
        for name in data.keys() - required.keys():
            if name not in optional:
                raise Damage(f"unknown field {name!r}")
            if optional[name] is not object:
                expect(data[name], optional[name], name)
    return data


def read_field(data: Mapping[str, Any], name: str, read: Callable[[Any], T]) -> T:
    try:
        return read(data[name])
    except Damage as damage:
        raise damage.within(name) from None


def read_items(data: Mapping[str, Any], name: str, read: Callable[[Any], T]) -> tuple[T, ...]:
    """Each item of a list that may be absent."""
    if (items := data.get(name)) is None:
        return ()
    try:
        return read_list(expect(items, list), read)
    except Damage as damage:
        raise damage.within(name) from None


def read_list(items: list[Any], read: Callable[[Any], T]) -> tuple[T, ...]:
    results: list[T] = []
    try:
        for item in items:
            results.append(read(item))
    except Damage as damage:
        raise damage.within(f"[{len(results)}]") from None
    return tuple(results)


def read_members(data: Mapping[str, Any], name: str, read: Callable[[Any], T]) -> dict[str, T]:
    """Each member of an object that may be absent."""
    members = {} if data.get(name) is None else expect(data[name], dict, name)
    try:
        return {key: read_field(members, key, read) for key in members}
    except Damage as damage:
        raise damage.within(name) from None


def text(value: Any) -> str:
    return expect(value, str)


def instance_key(value: Any) -> int | str | None:
    if value is None or type(value) is str or type(value) is int:
        return value
    raise Damage(f"an instance key is a whole number or a string, not {_NOUNS[type(value)]}")
