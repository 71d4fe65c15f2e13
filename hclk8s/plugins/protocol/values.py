"""Values as a plugin sends and receives them (MessagePack), and as Terraform's state stores them (JSON).

Neither form says what type a value has, except where the schema leaves that open. Values here carry no marks.
"""

import json
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import msgpack

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.numbers import format_number, normalise, parse_number
from hclk8s.hcl.types import (
    ANY,
    BOOL,
    NUMBER,
    STRING,
    CollectionType,
    MapType,
    ObjectType,
    PrimitiveType,
    SetType,
    TupleType,
    Type,
    type_from_json,
    type_of,
    type_to_json,
    without_optional,
)
from hclk8s.hcl.values import ListValue, MapValue, ObjectValue, Unknown, Value, make_set, nfc


class _Form(NamedTuple):
    """What differs between the two forms."""

    write_number: Callable[[Any], Any]
    #: Puts a value together with the JSON form of its type, and takes the two apart again.
    wrap: Callable[[Any, Any], Any]
    unwrap: Callable[[Any], tuple[Any, Any]]
    unknown: Any


def _packed_number(number: int | Fraction) -> int | float | str:
    is_small = -(2**63) <= number < 2**63
    if is_small and number.denominator == 1:
        return number.numerator
    return float(number) if is_small and float(number) == number else format_number(number)


def _stored_number(number: int | Fraction) -> int | float | Fraction:
    """A fraction stays one only if a float would lose digits of it."""
    if number.denominator == 1:
        return number.numerator
    return float(number) if abs(number) < 2**63 and normalise(float(number)) == number else number


_PACKED = _Form(
    _packed_number,
    lambda data, of: [json.dumps(of).encode(), data],
    lambda pair: (pair[1], json.loads(pair[0])),
    msgpack.ExtType(0, b"\0"),
)
_STORED = _Form(
    _stored_number, lambda data, of: {"value": data, "type": of}, lambda pair: (pair["value"], pair["type"]), None
)


def pack(value: Value, of: Type) -> bytes:
    return bytes(msgpack.packb(_written(value, of, _PACKED)))


def unpack(content: bytes, of: Type) -> Value:
    """Raises `ValueError` if the content is no value of the type."""
    return _checked(msgpack.unpackb(content, strict_map_key=False), of, _PACKED)


def to_stored(value: Value, of: Type) -> Any:
    """An unknown value becomes null."""
    return _written(value, of, _STORED)


def from_stored(data: Any, of: Type) -> Value:
    """Raises `ValueError` if the data is no value of the type."""
    return _checked(data, of, _STORED)


def _written(value: Value, of: Type, form: _Form) -> Any:
    if value is None:
        return None
    if type(value) is Unknown:
        return form.unknown
    if of is ANY:
        actual = type_of(value)
        return form.wrap(_written(value, actual, form), type_to_json(actual))
    if isinstance(of, ObjectType):
        return {name: _written(value.get(name), each, form) for name, each in of.attributes.items()}
    if isinstance(of, MapType):
        return {key: _written(value[key], of.element, form) for key in sorted(value)}
    if isinstance(of, CollectionType):
        return [_written(each, of.element, form) for each in value]
    if isinstance(of, TupleType):
        return [_written(*pair, form) for pair in zip(value, of.elements, strict=True)]
    return form.write_number(value) if of is NUMBER else value


def _checked(data: Any, of: Type, form: _Form) -> Value:
    try:
        return _read(data, of, form)
    except (TypeError, LookupError, AttributeError, DiagnosticError):
        raise ValueError("the value does not have its type") from None


def _read(data: Any, of: Type, form: _Form) -> Value:
    if data is None:
        return None
    if isinstance(data, msgpack.ExtType):
        return Unknown(without_optional(of), not_null=_is_refined_as_not_null(data))
    if of is ANY:
        inner, actual = form.unwrap(data)
        return _read(inner, type_from_json(actual), form)
    if isinstance(of, PrimitiveType):
        return _read_primitive(data, of)
    if isinstance(of, ObjectType):
        return ObjectValue(
            {name: _read(data.get(name), each, form) for name, each in of.attributes.items()}, of.attributes
        )
    if isinstance(of, TupleType):
        return [_read(*pair, form) for pair in zip(data, of.elements, strict=True)]
    assert isinstance(of, CollectionType)
    return _read_collection(data, of, form)


def _read_primitive(data: Any, of: Type) -> Value:
    if of is NUMBER and type(data) in (int, float, Fraction, str):
        return parse_number(data) if type(data) is str else normalise(data)
    if type(data) is not (str if of is STRING else bool if of is BOOL else None):
        raise TypeError
    return nfc(data) if isinstance(data, str) else data


def _read_collection(data: Any, of: CollectionType, form: _Form) -> Value:
    element = without_optional(of.element)
    if isinstance(of, MapType):
        return MapValue({nfc(key): _read(each, element, form) for key, each in data.items()}, element)
    if type(data) is not list:
        raise TypeError
    items = [_read(each, element, form) for each in data]
    return make_set(items, element) if isinstance(of, SetType) else ListValue(items, element)


def _is_refined_as_not_null(unknown: msgpack.ExtType) -> bool:
    """Extension 12 holds what is certain of an unknown value. Its key 1 says whether the value is null."""
    return unknown.code == 12 and msgpack.unpackb(unknown.data, strict_map_key=False).get(1) is False
