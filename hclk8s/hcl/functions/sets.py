"""Functions on sets."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from hclk8s.hcl.calls import CallError, Needs, Parameter
from hclk8s.hcl.conversion import convert, unify
from hclk8s.hcl.functions.family import COLLECTION, Family
from hclk8s.hcl.functions.sequences import has_unknown_length
from hclk8s.hcl.limits import check_elements
from hclk8s.hcl.types import ANY, ListType, SetType, TupleType, Type
from hclk8s.hcl.values import ListValue, SetValue, Unknown, Value, equality_key, make_set, mark, unmark_deep

FAMILY = Family()

_SET = SetType(ANY)
_PARTLY_KNOWN_SET = Parameter(type=_SET, needs=Needs.OUTLINE)


def _of_one_type(sets: Sequence[SetValue]) -> tuple[list[SetValue], Type]:
    # The literal [] has no element type to contribute.
    common = unify([each.element_type for each in sets if each or each.element_type is not ANY] or [ANY])
    if common is None:
        raise CallError("given sets must all have compatible element types")
    return [convert(each, SetType(common)) for each in sets], common


@FAMILY.define(_PARTLY_KNOWN_SET, _PARTLY_KNOWN_SET, returns=_SET)
def setunion(first_set: SetValue, *other_sets: SetValue) -> Value:
    sets, element_type = _of_one_type([first_set, *other_sets])
    union = make_set([item for each in sets for item in each], element_type)
    check_elements(len(union))
    return union


@FAMILY.define(_SET, _SET, returns=_SET)
def setintersection(first_set: SetValue, *other_sets: SetValue) -> Value:
    (first, *others), element_type = _of_one_type([first_set, *other_sets])
    shared = set(map(equality_key, first)).intersection(*(map(equality_key, each) for each in others))
    return make_set([item for item in first if equality_key(item) in shared], element_type)


@FAMILY.define(_SET, _SET, returns=_SET)
def setsubtract(a: SetValue, b: SetValue) -> Value:
    (first, second), element_type = _of_one_type([a, b])
    unwanted = set(map(equality_key, second))
    return make_set([item for item in first if equality_key(item) not in unwanted], element_type)


@FAMILY.define(COLLECTION)
def setproduct(*sets: Value) -> Value:
    if len(sets) < 2:
        raise CallError("at least two arguments are required")
    for argument, each in enumerate(sets):
        if not isinstance(each, list):
            raise CallError("a set or a list is required", argument)
    factors = [each if isinstance(each, ListValue | SetValue) else convert(each, ListType(ANY)) for each in sets]
    row_type = TupleType(tuple(each.element_type for each in factors))
    if any(map(has_unknown_length, factors)):
        return Unknown(SetType(row_type))
    check_elements(math.prod(map(len, factors)) * len(factors))
    rows = [list(row) for row in itertools.product(*factors)]
    if not any(isinstance(each, SetValue) for each in sets):
        return ListValue(rows, row_type)
    rows, marks = unmark_deep(rows)
    return mark(make_set(rows, row_type), marks)
