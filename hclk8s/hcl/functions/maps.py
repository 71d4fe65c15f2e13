"""Functions on maps and objects."""

from __future__ import annotations

from hclk8s.hcl.calls import CallError
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.functions.family import COLLECTION, UNTOUCHED, Family
from hclk8s.hcl.limits import check_elements
from hclk8s.hcl.types import ANY, STRING, ListType, MapType, Type
from hclk8s.hcl.values import (
    NO_MARKS,
    UNKNOWN,
    ListValue,
    MapValue,
    ObjectValue,
    SetValue,
    Unknown,
    Value,
    mark,
    unmark,
)

FAMILY = Family()

_LISTS_BY_NAME = MapType(ListType(STRING))


def _mapping(value: Value, argument: int = 0) -> dict[str, Value]:
    if not isinstance(value, dict):
        raise CallError("argument must be a map or an object", argument)
    return value


@FAMILY.define(COLLECTION)
def keys(mapping: Value) -> Value:
    names = sorted(_mapping(mapping))
    return ListValue(names, STRING) if isinstance(mapping, MapValue) else names


@FAMILY.define(COLLECTION, moves_elements=True)
def values(mapping: Value) -> Value:
    items = [mapping[name] for name in sorted(_mapping(mapping))]
    return ListValue(items, mapping.element_type) if isinstance(mapping, MapValue) else items


@FAMILY.define(COLLECTION, STRING, UNTOUCHED)
def lookup(mapping: Value, key: str, *default: Value) -> Value:
    if len(default) > 1:
        raise CallError("too many arguments: this function takes two or three", 3)
    if default and isinstance(mapping, MapValue):
        try:
            default = (convert(default[0], mapping.element_type),)
        except ConversionError:
            raise CallError("the default value must have the same type as the map's elements", 2) from None
    if key in _mapping(mapping):
        return mapping[key]
    if not default:
        raise CallError("no default is given, and there is no such key", 1, quoting=f'"{key}"')
    return default[0]


@FAMILY.define(UNTOUCHED)
def merge(*maps: Value) -> Value:
    merged: dict[str, Value] = {}
    declared: dict[str, Type] = {}
    marks, known, element_types = NO_MARKS, True, set()
    for argument, given in enumerate(maps):
        each, own = unmark(given)
        element_types.add(each.element_type if isinstance(each, MapValue) else None)
        if each is None:
            continue  # Its marks go with it.
        marks |= own
        if isinstance(each, Unknown):
            known = False
        else:
            merged.update(_mapping(each, argument))
            if declared or isinstance(each, ObjectValue):
                declared.update(getattr(each, "declared", None) or dict.fromkeys(each, ANY))
    check_elements(len(merged))
    shared = element_types.pop() if len(element_types) == 1 else None
    result = MapValue(merged, shared) if shared else ObjectValue(merged, declared) if declared else merged
    return mark(result if known else UNKNOWN, marks)


@FAMILY.define(_LISTS_BY_NAME, returns=_LISTS_BY_NAME)
def transpose(values: MapValue) -> Value:
    transposed: dict[str, ListValue] = {}
    for key in sorted(values):
        if values[key] is None or None in values[key]:
            raise CallError("neither a list nor its elements may be null", 0)
        for each in values[key]:
            transposed.setdefault(each, ListValue([], STRING)).append(key)
    return MapValue(transposed, ListType(STRING))


@FAMILY.define(ListType(STRING), COLLECTION)
def zipmap(keys: list[Value], values: Value) -> Value:
    if not isinstance(values, list) or isinstance(values, SetValue):
        raise CallError("argument must be a list or tuple", 1)
    if len(keys) != len(values):
        raise CallError("the number of keys does not match the number of values", quoting=f"{len(keys)}, {len(values)}")
    if None in keys:
        raise CallError(f"element {keys.index(None)} is null, which cannot be a key", 0)
    entries = dict(zip(keys, values, strict=True))
    return MapValue(entries, values.element_type) if isinstance(values, ListValue) else entries
