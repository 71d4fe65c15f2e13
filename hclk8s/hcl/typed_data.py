"""Values of a given type as plain data: as Terraform's state stores them, and in any other `Form`.

The data does not say what type a value has, except where the given type leaves that open. Values here carry no marks.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.numbers import normalise, parse_number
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


class Form(NamedTuple):
    """What differs between one encoding and another."""

    write_number: Callable[[Any], Any]
    #: Puts a value together with the JSON form of its type, and takes the two apart again.
    wrap: Callable[[Any, Any], Any]
    unwrap: Callable[[Any], tuple[Any, Any]]
    unknown: Any
    #: The unknown value of a type that some data stands for, if it does.
    read_unknown: Callable[[Any, Type], Unknown | None]


def _stored_number(number: int | Fraction) -> int | float | Fraction:
    """A fraction stays one only if a float would lose digits of it."""
    if number.denominator == 1:
        return number.numerator
    return float(number) if -(2**63) < number < 2**63 and normalise(float(number)) == number else number


_STORED = Form(
    _stored_number,
    lambda data, of: {"value": data, "type": of},
    lambda pair: (pair["value"], pair["type"]),
    None,
    lambda data, of: None,
)


def to_stored(value: Value, of: Type) -> Any:
    """An unknown value becomes null."""
    return write_typed(value, of, _STORED)


def from_stored(data: Any, of: Type) -> Value:
    """Raises `ValueError` if the data is no value of the type."""
    return read_typed(data, of, _STORED)


def write_typed(value: Value, of: Type, form: Form) -> Any:
    if value is None:
        return None
    if type(value) is Unknown:
        return form.unknown
    if of is ANY:
        actual = type_of(value)
        return form.wrap(write_typed(value, actual, form), type_to_json(actual))
    if isinstance(of, ObjectType):
        return {name: write_typed(value.get(name), each, form) for name, each in of.attributes.items()}
    if isinstance(of, MapType):
        return {key: write_typed(value[key], of.element, form) for key in sorted(value)}
    if isinstance(of, CollectionType):
        return [write_typed(each, of.element, form) for each in value]
    if isinstance(of, TupleType):
        return [write_typed(*pair, form) for pair in zip(value, of.elements, strict=True)]
    return form.write_number(value) if of is NUMBER else value


def read_typed(data: Any, of: Type, form: Form) -> Value:
    """Raises `ValueError` if the data is no value of the type."""
    try:
        return _read(data, of, form)
    except (TypeError, LookupError, AttributeError, DiagnosticError):
        raise ValueError("the value does not have its type") from None


def _read(data: Any, of: Type, form: Form) -> Value:
    if data is None:
        return None
    if unknown := form.read_unknown(data, of):
        return unknown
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


def _read_collection(data: Any, of: CollectionType, form: Form) -> Value:
    element = without_optional(of.element)
    if isinstance(of, MapType):
        return MapValue({nfc(key): _read(each, element, form) for key, each in data.items()}, element)
    if type(data) is not list:
        raise TypeError
    items = [_read(each, element, form) for each in data]
    return make_set(items, element) if isinstance(of, SetType) else ListValue(items, element)
