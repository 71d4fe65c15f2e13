"""Converting a value to a type, and finding the one type that several can convert to."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.hcl.made_up import as_type, is_open
from hclk8s.hcl.numbers import NEGATIVE_ZERO, format_number, parse_number
from hclk8s.hcl.types import (
    ANY,
    BOOL,
    NUMBER,
    STRING,
    CollectionType,
    ListType,
    MapType,
    ObjectType,
    PrimitiveType,
    SetType,
    TupleType,
    Type,
    has_any,
    type_of,
    without_optional,
)
from hclk8s.hcl.values import (
    ListValue,
    MapValue,
    Marked,
    ObjectValue,
    SetValue,
    TupleValue,
    TypedNull,
    Unknown,
    Value,
    ValuePath,
    is_known,
    is_null,
    kind_of,
    make_set,
    mark,
)

_BOOL_SPELLINGS = {"true": True, "false": False, "1": True, "0": False}


class ConversionError(DiagnosticError):
    """`message` says what is required at `path`, and `str()` says both. Neither quotes the value."""

    def __init__(self, message: str, path: ValuePath = ()) -> None:
        self.message = message
        self.path = path
        super().__init__(Diagnostic("Unsuitable value", f"{self}."))

    def __str__(self) -> str:
        steps = (f'attribute "{step}": ' if isinstance(step, str) else f"element {step}: " for step in self.path)
        return "".join(steps) + self.message


def convert(value: Value, target: Type) -> Value:
    """The value as that type, with the defaults of optional attributes filled in. Nulls, unknowns and marks stay."""
    kind = type(value)
    if (kind is str and target is STRING) or target is ANY or value is None:
        return value
    if kind is Marked:
        try:
            return mark(convert(value.value, target), value.marks)
        except ConversionError as problem:
            # The keys of a sensitive map are sensitive too.
            raise ConversionError(problem.message) from None
    if kind is Unknown:
        if not is_convertible(value.type, target):
            raise ConversionError(f"{target} required, but have {value.type}")
        return Unknown(without_optional(target), value.not_null, value.prefix if target is STRING else "")
    return _CONVERTERS[type(target)](as_type(value, target) if kind is str else value, target)


def _mismatch(value: Value, target: Type) -> ConversionError:
    return ConversionError(f"{target} required, but have {type_of(value)}")


def _to_primitive(value: Value, target: PrimitiveType) -> Value:
    kind = type(value)
    if kind is str:
        return _parse_bool(value) if target is BOOL else _parse_number(value)
    if kind is bool and target is not NUMBER:
        return value if target is BOOL else "true" if value else "false"
    if (kind is int or kind is Fraction) and target is not BOOL:
        return format_number(value) if target is STRING else 0 if value is NEGATIVE_ZERO else value
    raise _mismatch(value, target)


def _parse_bool(text: str) -> bool:
    if text not in _BOOL_SPELLINGS:
        raise ConversionError('a bool is required; only the strings "true" and "false", in lowercase, convert to one')
    return _BOOL_SPELLINGS[text]


def _parse_number(text: str) -> Value:
    try:
        return parse_number(text)
    except ValueError:
        raise ConversionError("a number is required") from None


def _convert_at(step: str | int, value: Value, target: Type) -> Value:
    try:
        return convert(value, target)
    except ConversionError as problem:
        raise ConversionError(problem.message, (step, *problem.path)) from None


def _convert_elements(
    steps: Collection[Any], elements: Iterable[Value], source: Value, target: CollectionType
) -> tuple[list[Value], Type]:
    """The converted elements and their type, in which what the target leaves open is settled."""
    wanted = target.element
    items = [_convert_at(step, each, wanted) for step, each in zip(steps, elements, strict=True)]
    wanted = without_optional(wanted)
    if not has_any(wanted):
        return items, wanted
    if wanted is ANY and hasattr(source, "element_type"):
        return items, source.element_type
    if not items:
        return items, wanted
    typed = items
    if wanted is ANY and isinstance(source, ObjectValue | TupleValue):
        pairs = zip(map(source.type_of_null, steps), items, strict=True)
        typed = [TypedNull(of) if of is not ANY and is_null(each) else each for of, each in pairs]
    common = unify_values(typed)
    if common is None or (common is ANY and any(type_of(each) is not ANY for each in items) and is_known(items)):
        raise ConversionError(f"all {target.kind} elements must have the same type")
    return [_convert_at(step, each, common) for step, each in zip(steps, items, strict=True)], common


def _to_list(value: Value, target: ListType) -> Value:
    if not isinstance(value, list):
        raise _mismatch(value, target)
    if type(value) is SetValue and not has_known_length(value):
        return Unknown(target)
    return ListValue(*_convert_elements(range(len(value)), value, value, target))


def has_known_length(elements: Sequence[Value]) -> bool:
    """Whether a set of these elements has a known length: an unknown one may turn out equal to another."""
    return len(elements) < 2 or is_known(elements)


def _to_set(value: Value, target: SetType) -> Value:
    if not isinstance(value, list):
        raise _mismatch(value, target)
    return make_set(*_convert_elements(range(len(value)), value, value, target))


def _to_map(value: Value, target: MapType) -> Value:
    if not isinstance(value, dict):
        raise _mismatch(value, target)
    if target.element is STRING and set(map(type, value.values())) <= {str}:
        return MapValue(value, STRING)
    items, element_type = _convert_elements(value, value.values(), value, target)
    return MapValue(zip(value, items, strict=True), element_type)


def _to_tuple(value: Value, target: TupleType) -> Value:
    if kind_of(value) is not list:
        raise _mismatch(value, target)
    if len(value) != len(target.elements):
        raise ConversionError(f"a tuple of {len(target.elements)} elements is required")
    items = [_convert_at(index, value[index], element) for index, element in enumerate(target.elements)]
    return TupleValue(items, dict(enumerate(target.elements))) if any(map(is_null, items)) else items


def _to_object(value: Value, target: ObjectType) -> Value:
    if not isinstance(value, dict):
        raise _mismatch(value, target)
    result, has_null = {}, False
    for name, attribute_type in target.attributes.items():
        if name not in value and name not in target.optional:
            raise ConversionError(_missing_attributes(value, target))
        attribute = value.get(name)
        if attribute is None:
            attribute = target.optional.get(name)
            has_null = has_null or attribute is None
        elif type(attribute) is Marked and attribute.value is None:
            attribute = mark(target.optional.get(name), attribute.marks)
            has_null = True
        result[name] = _convert_at(name, attribute, attribute_type)
    return ObjectValue(result, target.attributes) if has_null else result


def _missing_attributes(value: Value, target: ObjectType) -> str:
    names = [f'"{name}"' for name in sorted(target.attributes) if name not in value and name not in target.optional]
    if len(names) == 1:
        return f"attribute {names[0]} is required"
    return f"attributes {', '.join(names[:-1])} and {names[-1]} are required"


_CONVERTERS: Mapping[type, Callable[[Value, Any], Value]] = {
    PrimitiveType: _to_primitive,
    ListType: _to_list,
    SetType: _to_set,
    MapType: _to_map,
    TupleType: _to_tuple,
    ObjectType: _to_object,
}


def is_convertible(source: Type, target: Type) -> bool:
    """Whether some value of the source type converts to the target."""
    if source is ANY or target is ANY or source is target:
        return True
    if isinstance(source, PrimitiveType) or isinstance(target, PrimitiveType):
        return type(source) is type(target) and STRING in (source, target)
    if isinstance(source, MapType | ObjectType) != isinstance(target, MapType | ObjectType):
        return False
    if isinstance(target, CollectionType):
        return all(is_convertible(each, target.element) for each in _element_types(source))
    if isinstance(source, TupleType) and isinstance(target, TupleType):
        pairs = map(is_convertible, source.elements, target.elements)
        return len(source.elements) == len(target.elements) and all(pairs)
    if isinstance(source, ObjectType) and isinstance(target, ObjectType):
        return all(
            is_convertible(source.attributes[name], each) if name in source.attributes else name in target.optional
            for name, each in target.attributes.items()
        )
    return isinstance(target, ObjectType)


def _element_types(type: Type) -> Iterable[Type]:
    if isinstance(type, CollectionType):
        return (type.element,)
    if isinstance(type, TupleType):
        return type.elements
    return type.attributes.values() if isinstance(type, ObjectType) else ()


def unify_values(values: Sequence[Value]) -> Type | None:
    """The type that all these values convert to, or None if there is none."""
    common = unify(map(type_of, values), any_is_unknown=not is_known(list(values)))
    if common is None and any(map(is_open, values)):
        return unify_values([each for each in values if not is_open(each)])
    return common


def unify(types: Iterable[Type], *, any_is_unknown: bool = False) -> Type | None:
    """The type that all these types convert to, or None if there is none.

    `ANY` is taken as the type of a null, which fits whatever the others are. With `any_is_unknown` it may be the
    type of an unknown value instead, whose structure nothing can be assumed about.
    """
    distinct = list(dict.fromkeys(types))
    definite = [each for each in distinct if each is not ANY]
    if not definite:
        return ANY
    common = _unify_definite(definite, any_is_unknown)
    if len(definite) < len(distinct) and (common is None or (any_is_unknown and type(common) is not PrimitiveType)):
        return ANY
    return common


def _unify_definite(types: Sequence[Type], any_is_unknown: bool) -> Type | None:
    if len(types) == 1:
        return types[0]
    kinds = set(map(type, types))
    if kinds == {PrimitiveType}:
        return STRING if STRING in types else None
    objects = [each.attributes for each in types if isinstance(each, ObjectType)]
    if len(objects) == len(types) and all(each.keys() == objects[0].keys() for each in objects):
        columns = _unify_columns(([each[name] for each in objects] for name in objects[0]), any_is_unknown)
        return None if columns is None else ObjectType(dict(zip(objects[0], columns, strict=True)))
    tuples = [each.elements for each in types if isinstance(each, TupleType)]
    if len(tuples) == len(types) and len(set(map(len, tuples))) == 1:
        columns = _unify_columns(zip(*tuples, strict=True), any_is_unknown)
        return None if columns is None else TupleType(tuple(columns))
    collection = _common_collection(kinds)
    if collection is None:
        return None
    element = unify((inner for each in types for inner in _element_types(each)), any_is_unknown=any_is_unknown)
    return None if element is None else collection(element)


def _unify_columns(columns: Iterable[Iterable[Type]], any_is_unknown: bool) -> list[Type] | None:
    unified = []
    for column in columns:
        common = unify(column, any_is_unknown=any_is_unknown)
        if common is None:
            return None
        unified.append(common)
    return unified


def _common_collection(kinds: set[type[Type]]) -> type[CollectionType] | None:
    if kinds <= {MapType, ObjectType}:
        return MapType
    if kinds <= {ListType, SetType, TupleType}:
        return SetType if SetType in kinds and ListType not in kinds else ListType
    return None
