"""Functions on lists and tuples."""

from __future__ import annotations

from collections.abc import Iterable

from hclk8s.base.structs import replace
from hclk8s.hcl.calls import CallError, Marks, Needs, Parameter
from hclk8s.hcl.conversion import convert, has_known_length, unify, unify_values
from hclk8s.hcl.functions.family import COLLECTION, Family, whole
from hclk8s.hcl.functions.graphemes import graphemes
from hclk8s.hcl.limits import check_elements
from hclk8s.hcl.types import ANY, BOOL, NUMBER, STRING, ListType, MapType, ObjectType, SetType, TupleType, type_of
from hclk8s.hcl.values import (
    UNKNOWN,
    ListValue,
    SetValue,
    TypedNull,
    Unknown,
    Value,
    equal,
    equality_key,
    is_known,
    mark,
    unmark,
)

FAMILY = Family()

_PARTLY_KNOWN = Parameter(needs=Needs.OUTLINE)
_CANDIDATE = Parameter(nullable=True, needs=Needs.NOTHING)


def _sequence(value: Value, argument: int = 0, *, sets: bool) -> list[Value]:
    if not isinstance(value, list):
        raise CallError(f"argument must be a list{', set' if sets else ''} or tuple", argument)
    if isinstance(value, SetValue) and not sets:
        raise CallError("a set's elements have no positions; convert it with tolist() first", argument)
    return value


def _like(original: list[Value], items: list[Value]) -> Value:
    """A tuple if the items came from one, and otherwise a list."""
    return ListValue(items, original.element_type) if isinstance(original, ListValue | SetValue) else items


def has_unknown_length(value: Value) -> bool:
    """Whether this is a set with unknown elements, which may turn out to equal others."""
    return isinstance(value, SetValue) and not has_known_length(value)


@FAMILY.define(Parameter(type=ListType(BOOL), needs=Needs.OUTLINE), returns=BOOL)
def alltrue(list_: list[Value]) -> Value:
    return next((each or False for each in list_ if each is not True), True)


@FAMILY.define(Parameter(type=ListType(BOOL), needs=Needs.OUTLINE), returns=BOOL)
def anytrue(list_: list[Value]) -> Value:
    return True in list_ or (False if is_known(list_) else Unknown(BOOL))


@FAMILY.define(replace(COLLECTION, type=ListType(ANY)), NUMBER, returns=ListType(ListType(ANY)))
def chunklist(list_: ListValue, size: Value) -> Value:
    if whole(size, 1) < 0:
        raise CallError("the size must not be negative", 1)
    step = size or len(list_) or 1
    chunks = [_like(list_, list_[start : start + step]) for start in range(0, len(list_), step)]
    return ListValue(chunks, ListType(list_.element_type))


@FAMILY.define(replace(_CANDIDATE, typed_nulls=True))
def coalesce(*vals: Value) -> Value:
    common = unify_values(vals) if vals else ANY
    if common is None:
        raise CallError("all arguments must have the same type")
    for each in vals:
        if each is not None and type(each) is not TypedNull and each != "":
            return convert(replace(each, not_null=True) if isinstance(each, Unknown) else each, common)
    raise CallError("no non-null, non-empty-string arguments")


@FAMILY.define(_CANDIDATE)
def coalescelist(*vals: Value) -> Value:
    for argument, each in enumerate(vals):
        if each is not None and not isinstance(each, Unknown):
            _sequence(each, argument, sets=False)
    for each in vals:
        if each is not None and each != []:
            return each
    raise CallError("no non-null, non-empty arguments")


@FAMILY.define(ListType(STRING), returns=ListType(STRING))
def compact(list_: list[Value]) -> Value:
    return ListValue([each for each in list_ if each], STRING)


@FAMILY.define(COLLECTION, moves_elements=True)
def concat(*seqs: Value) -> Value:
    if not seqs:
        raise CallError("at least one argument is required")
    check_elements(sum(len(_sequence(each, argument, sets=False)) for argument, each in enumerate(seqs)))
    if all(isinstance(each, ListValue) for each in seqs):
        common = unify([type_of(each) for each in seqs])
        if isinstance(common, ListType):
            return ListValue([item for each in seqs for item in convert(each, common)], common.element)
    return [item for each in seqs for item in each]


def _may_equal(left: Value, right: Value) -> bool:
    """False only if what is known of two partly unknown values already tells them apart."""
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return left is None or right is None or ANY in (types := {type_of(left), type_of(right)}) or len(types) == 1
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_may_equal(left[key], right[key]) for key in left)
    if isinstance(left, SetValue) and not is_known([left, right]):
        return isinstance(right, SetValue)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_may_equal, left, right))
    return equal(left, right)


@FAMILY.define(_PARTLY_KNOWN, Parameter(nullable=True, needs=Needs.OUTLINE), returns=BOOL)
def contains(list_: Value, value: Value) -> Value:
    items = _sequence(list_, sets=True)
    if is_known(value) and any(equal(each, value) for each in items):
        return True
    return Unknown(BOOL) if not is_known([items, value]) and any(_may_equal(each, value) for each in items) else False


@FAMILY.define(_PARTLY_KNOWN, _PARTLY_KNOWN, returns=NUMBER)
def index(list_: Value, value: Value) -> Value:
    for position, each in enumerate(_sequence(list_, sets=False)):
        if not is_known([each, value]):
            if _may_equal(each, value):
                return Unknown(NUMBER)
        elif equal(each, value):
            return position
    raise CallError("item not found")


@FAMILY.define(ListType(ANY), returns=ListType(ANY))
def distinct(list_: ListValue) -> Value:
    return _like(list_, list({equality_key(each): each for each in list_}.values()))


@FAMILY.define(COLLECTION, NUMBER, moves_elements=True)
def element(list_: Value, index: Value) -> Value:
    if not _sequence(list_, sets=False):
        raise CallError("cannot take an element of an empty list", 0)
    return list_[whole(index, 1) % len(list_)]


@FAMILY.define(COLLECTION)
def flatten(list_: Value) -> Value:
    flat: list[Value] = []
    marks: set[str] = set()
    complete = _flatten_into(flat, marks, _sequence(list_, sets=True))
    return mark(flat if complete else UNKNOWN, frozenset(marks))


def _flatten_into(flat: list[Value], marks: set[str], items: Iterable[Value]) -> bool:
    """Returns whether the number of leaves is known."""
    complete = not has_unknown_length(items)
    for item in items:
        bare, own = unmark(item)
        if isinstance(bare, list):
            marks |= own
            complete &= _flatten_into(flat, marks, bare)
            check_elements(len(flat))
        elif isinstance(bare, Unknown) and (bare.type is ANY or isinstance(bare.type, ListType | SetType | TupleType)):
            marks |= own
            complete = False
        else:
            flat.append(item)
    return complete


@FAMILY.define(replace(COLLECTION, needs=Needs.NOTHING), returns=NUMBER)
def length(value: Value) -> Value:
    if isinstance(value, list | dict):
        return Unknown(NUMBER) if has_unknown_length(value) else len(value)
    if isinstance(value, str):
        return len(graphemes(value))
    if isinstance(value, Unknown):
        if isinstance(value.type, TupleType):
            return len(value.type.elements)
        if isinstance(value.type, ObjectType):
            return len(value.type.attributes)
        if value.type in (ANY, STRING) or isinstance(value.type, ListType | SetType | MapType):
            return Unknown(NUMBER)
    raise CallError("argument must be a string, a collection type, or a structural type", 0)


@FAMILY.define(ListType(ANY), ListType(ANY), ListType(ANY), returns=ListType(ANY))
def matchkeys(values: ListValue, keys: ListValue, searchset: ListValue) -> Value:
    common = unify([type_of(keys), type_of(searchset)])
    if common is None:
        raise CallError("keys and searchset must be of the same type")
    if len(values) != len(keys):
        raise CallError("length of keys and values should be equal")
    wanted = set(map(equality_key, convert(searchset, common)))
    pairs = zip(convert(keys, common), values, strict=True)
    return _like(values, [each for key, each in pairs if equality_key(key) in wanted])


@FAMILY.define(Parameter(needs=Needs.OUTLINE, lifts=Marks.ALL), moves_elements=True)
def one(list_: Value) -> Value:
    if has_unknown_length(list_):
        return Unknown(list_.element_type)
    if len(_sequence(list_, sets=True)) > 1:
        raise CallError("must be a list, set, or tuple value with either zero or one elements", 0)
    return list_[0] if list_ else None


@FAMILY.define(COLLECTION, moves_elements=True)
def reverse(list_: Value) -> Value:
    if isinstance(list_, SetValue) and has_unknown_length(list_):
        return Unknown(ListType(list_.element_type))
    return _like(list_, _sequence(list_, sets=True)[::-1])


@FAMILY.define(COLLECTION, NUMBER, NUMBER, moves_elements=True)
def slice_(list_: Value, start_index: Value, end_index: Value) -> Value:
    items = _sequence(list_, sets=False)
    if whole(start_index, 1) < 0:
        raise CallError("start index must not be less than zero", 1)
    if whole(end_index, 2) > len(items):
        raise CallError("end index must not be greater than the length of the list", 2)
    if start_index > end_index:
        raise CallError("start index must not be greater than end index", 1)
    return _like(items, items[start_index:end_index])


@FAMILY.define(Parameter(type=ListType(STRING), needs=Needs.OUTLINE), returns=ListType(STRING))
def sort(list_: list[Value]) -> Value:
    if not is_known(list_):
        return ListValue([Unknown(STRING)] * len(list_), STRING)
    if None in list_:
        raise CallError(f"element {list_.index(None)} is null; a null string cannot be sorted", 0)
    return ListValue(sorted(list_), STRING)
