"""OpenTofu's `assume` functions, which say at plan what is certain of an unknown value, and check that at apply."""

from __future__ import annotations

from hclk8s.base.structs import replace
from hclk8s.hcl.calls import CallError, Needs, Parameter
from hclk8s.hcl.conversion import convert, has_known_length
from hclk8s.hcl.functions.family import UNTOUCHED, Family, whole
from hclk8s.hcl.limits import check_elements
from hclk8s.hcl.operators import compare
from hclk8s.hcl.types import ANY, NUMBER, STRING, ListType, MapType, SetType, Type, type_of
from hclk8s.hcl.values import ListValue, SetValue, Unknown, Value, unmark_deep

FAMILY = Family()

_BROKEN = "assumption was not upheld"


def _subject(of: Type) -> Parameter:
    return Parameter(type=of, nullable=True, needs=Needs.NOTHING)


@FAMILY.define(UNTOUCHED, UNTOUCHED)
def assumeequal(actual_value: Value, expected_value: Value) -> Value:
    actual, expected = unmark_deep([actual_value, expected_value])[0]
    if compare(convert(actual, type_of(expected)), expected) is False:
        raise CallError("the actual value does not match the assumed value", 0)
    return expected_value


@FAMILY.define(_subject(ANY))
def assumenotnull(value: Value) -> Value:
    if value is None:
        raise CallError(_BROKEN, 0)
    return replace(value, not_null=True) if isinstance(value, Unknown) else value


@FAMILY.define(_subject(STRING), STRING, returns=STRING)
def assumestringprefix(value: Value, prefix: str) -> Value:
    if isinstance(value, Unknown) and prefix.startswith(value.prefix):
        return replace(value, prefix=prefix)
    if value is not None and not (value.prefix if isinstance(value, Unknown) else value).startswith(prefix):
        raise CallError(_BROKEN, 0)
    return value


def _bounded(value: Value, least: int, most: int | None) -> Value:
    if most is not None and most < least:
        raise CallError(_BROKEN, 0)
    if isinstance(value, Unknown):
        # An unknown value holds no bounds, so only a list of one exact length becomes any better known.
        if least == most and value.not_null and isinstance(value.type, ListType):
            check_elements(least)
            return ListValue([Unknown(value.type.element)] * least, value.type.element)
    elif value is not None:
        is_exact = not isinstance(value, SetValue) or has_known_length(value)
        if len(value) < least or (is_exact and most is not None and len(value) > most):
            raise CallError(_BROKEN, 0)
    return value


def _define_lengths(kind: str, of: Type) -> None:
    @FAMILY.define(_subject(of), NUMBER, NUMBER, name=f"assume{kind}length")
    def between(value: Value, min_length: Value, max_length: Value) -> Value:
        return _bounded(value, whole(min_length, 1), whole(max_length, 2))

    @FAMILY.define(_subject(of), NUMBER, name=f"assume{kind}lengthmin")
    def at_least(value: Value, min_length: Value) -> Value:
        return _bounded(value, whole(min_length, 1), None)

    @FAMILY.define(_subject(of), NUMBER, name=f"assume{kind}lengthmax")
    def at_most(value: Value, max_length: Value) -> Value:
        return _bounded(value, 0, whole(max_length, 1))


_define_lengths("list", ListType(ANY))
_define_lengths("set", SetType(ANY))
_define_lengths("map", MapType(ANY))
