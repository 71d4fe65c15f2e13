"""Functions that change a value's type or its marks."""

from __future__ import annotations

from hclk8s.hcl.calls import CallError
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.functions.family import UNTOUCHED, Family
from hclk8s.hcl.types import ANY, BOOL, NUMBER, STRING, ListType, MapType, SetType, Type
from hclk8s.hcl.values import (
    EPHEMERAL,
    SECRET,
    SENSITIVE,
    ListValue,
    SetValue,
    Unknown,
    Value,
    mark,
    unmark,
    with_entries,
)

FAMILY = Family()

_CASTS: dict[str, Type] = {
    "bool": BOOL,
    "number": NUMBER,
    "string": STRING,
    "list": ListType(ANY),
    "map": MapType(ANY),
    "set": SetType(ANY),
}


def _define_cast(name: str, wanted: Type) -> None:
    @FAMILY.define(UNTOUCHED, returns=wanted, name=f"to{name}")
    def cast(v: Value) -> Value:
        try:
            return convert(v, wanted)
        except ConversionError as failure:
            shown = repr(v) if isinstance(v, str) else ""
            raise CallError(f"cannot convert to {name}: {failure}", 0, quoting=shown) from None


for _name, _type in _CASTS.items():
    _define_cast(_name, _type)


@FAMILY.define(UNTOUCHED)
def sensitive(value: Value) -> Value:
    return mark(value, frozenset({SENSITIVE}))


@FAMILY.define(UNTOUCHED)
def nonsensitive(value: Value) -> Value:
    bare, marks = unmark(value)
    return mark(bare, marks - SECRET)


@FAMILY.define(UNTOUCHED, returns=BOOL)
def issensitive(value: Value) -> Value:
    bare, marks = unmark(value)
    return SENSITIVE in marks or (Unknown(BOOL, not_null=True) if isinstance(bare, Unknown) else False)


@FAMILY.define(UNTOUCHED)
def ephemeralasnull(value: Value) -> Value:
    bare, marks = unmark(value)
    if EPHEMERAL in marks:
        return mark(bare if isinstance(bare, Unknown) else None, marks - {EPHEMERAL})
    if isinstance(bare, dict):
        return mark(with_entries(bare, {key: ephemeralasnull(each) for key, each in bare.items()}), marks)
    if isinstance(bare, list) and not isinstance(bare, SetValue):  # A set's elements carry no marks of their own.
        items = [ephemeralasnull(each) for each in bare]
        return mark(ListValue(items, bare.element_type) if isinstance(bare, ListValue) else items, marks)
    return value
