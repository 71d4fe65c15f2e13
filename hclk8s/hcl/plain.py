"""Values as JSON data: plainly for the cluster, and without loss for plans and state."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from hclk8s.hcl.numbers import NEGATIVE_ZERO, format_number, normalise, parse_number
from hclk8s.hcl.types import type_from_json, type_to_json
from hclk8s.hcl.values import (
    ListValue,
    MapValue,
    Marked,
    ObjectValue,
    SetValue,
    TupleValue,
    Unknown,
    Value,
    is_null,
    mark,
    nfc,
)

# Beyond this, JSON readers and writers differ on whether an integer survives.
_SAFE_INTEGER = 2**53


def to_plain(value: Value) -> Any:
    """A fresh copy as JSON data. Marks are dropped, fractions become floats, and an `Unknown` stays in its place."""
    kind = type(value)
    if kind is str:
        return value
    if isinstance(value, dict):
        return {key: each if type(each) is str else to_plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [to_plain(each) for each in value]
    if kind is Marked:
        return to_plain(value.value)
    return (float(value) or 0) if kind is Fraction else value


def to_exact(value: Value) -> Any:
    """As `to_plain`, but a number that is not a plain whole one is a `Fraction`, for `write_exact` to spell."""
    if isinstance(value, dict):
        return {key: to_exact(each) for key, each in value.items()}
    if isinstance(value, list):
        return [to_exact(each) for each in value]
    if type(value) is Marked:
        return to_exact(value.value)
    if value is NEGATIVE_ZERO:  # JSON readers do not keep its sign.
        return 0
    return Fraction(value) if type(value) is int and abs(value) > _SAFE_INTEGER else value


def write_exact(data: Any, **options: Any) -> str:
    """As `json.dumps`, with every digit of each `Fraction`."""
    # `json` has no way to write a number as given, so each goes in as a string whose quotes are then cut off.
    marker = os.urandom(16).hex()
    text = json.dumps(data, default=lambda number: f"{marker}{format_number(number)}{marker}", **options)
    return text.replace(f'"{marker}', "").replace(f'{marker}"', "")


def spelt_alike(left: Value, right: Value) -> bool:
    """Whether two known values are the same JSON, to the last digit."""
    return write_exact(to_exact(left), sort_keys=True) == write_exact(to_exact(right), sort_keys=True)


def from_plain(data: Any) -> Value:
    """JSON data as a value: arrays become tuples and objects become objects."""
    kind = type(data)
    if kind is str:
        return nfc(data)
    if kind is dict:
        return {nfc(key): from_plain(each) for key, each in data.items()}
    if kind is list:
        return [from_plain(each) for each in data]
    return normalise(data) if kind is float else data


def dump_value(value: Value) -> Any:
    """JSON data from which `load_value` gives the same value back.

    Strings, bools, null, small integers and tuples are themselves. Anything else is an object whose keys say what
    it is: `object`, `number`, `unknown`, `marks` with `value`, or `list`, `set` or `map` with `of`. An `object`, or a
    `tuple`, may have the types of its `nulls`.
    """
    kind = type(value)
    if kind is list:
        return [dump_value(each) for each in value]
    if kind is TupleValue:
        return {"tuple": [dump_value(each) for each in value]} | _null_types(value, enumerate(value))
    if kind is ListValue or kind is SetValue:
        return {value.type.kind: [dump_value(each) for each in value], "of": type_to_json(value.element_type)}
    if isinstance(value, dict):
        entries = {key: dump_value(value[key]) for key in sorted(value)}
        if isinstance(value, MapValue):
            return {"map": entries, "of": type_to_json(value.element_type)}
        return {"object": entries} | _null_types(value, value.items())
    if kind is Marked:
        return {"marks": sorted(value.marks), "value": dump_value(value.value)}
    if kind is Unknown:
        return {"unknown": type_to_json(value.type)}
    if kind is Fraction or (kind is int and abs(value) > _SAFE_INTEGER):
        return {"number": format_number(value)}
    return value


def _null_types(container: Value, members: Iterable[tuple[Any, Value]]) -> dict[str, Any]:
    if type(container) is dict:
        return {}
    types = {str(key): type_to_json(container.type_of_null(key)) for key, each in members if is_null(each)}
    return {"nulls": types} if types else {}


def load_value(data: Any) -> Value:
    """The reverse of `dump_value`. Raises `ValueError` if the data did not come from it."""
    match data:
        case str() | int() | None:
            return data
        case list():
            return [load_value(each) for each in data]
        case {"tuple": list() as items}:
            types = data.get("nulls", {})
            return TupleValue(map(load_value, items), {int(at): type_from_json(each) for at, each in types.items()})
        case {"object": dict() as entries, "nulls": dict() as types}:
            declared = {name: type_from_json(each) for name, each in types.items()}
            return ObjectValue({key: load_value(each) for key, each in entries.items()}, declared)
        case {"object": dict() as entries}:
            return {key: load_value(each) for key, each in entries.items()}
        case {"map": dict() as entries, "of": element}:
            return MapValue(((key, load_value(each)) for key, each in entries.items()), type_from_json(element))
        case {"list": list() as items, "of": element}:
            return ListValue(map(load_value, items), type_from_json(element))
        case {"set": list() as items, "of": element}:
            return SetValue(map(load_value, items), type_from_json(element))
        case {"marks": list() as marks, "value": inner}:
            return mark(load_value(inner), marks)
        case {"unknown": unknown_type}:
            return Unknown(type_from_json(unknown_type))
        case {"number": str() as text}:
            return parse_number(text)
    raise ValueError("not a stored value")
