"""The types of the language, and their JSON form."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, ClassVar

from msgspec import Struct, field


class Type:
    """`str()` gives the name that messages use, such as "list of string"."""

    __slots__ = ()


class PrimitiveType(Type):
    """One of the four constants below, which are compared by identity."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return self.name.upper()

    def __reduce__(self) -> str:
        return self.name.upper()


STRING = PrimitiveType("string")
NUMBER = PrimitiveType("number")
BOOL = PrimitiveType("bool")
ANY = PrimitiveType("any")


class CollectionType(Struct, Type, frozen=True):
    element: Type
    kind: ClassVar[str]

    def __str__(self) -> str:
        return f"{self.kind} of {'any single type' if self.element is ANY else self.element}"


class ListType(CollectionType, frozen=True):
    kind = "list"


class SetType(CollectionType, frozen=True):
    kind = "set"


class MapType(CollectionType, frozen=True):
    kind = "map"


class TupleType(Struct, Type, frozen=True):
    elements: tuple[Type, ...]

    def __str__(self) -> str:
        return "tuple"


class ObjectType(Struct, Type, frozen=True):
    """`optional` maps each attribute that may be omitted to its default, which is None if it has none."""

    attributes: Mapping[str, Type]
    optional: Mapping[str, Any] = field(default_factory=dict)

    def __eq__(self, other: object) -> bool:
        return type(other) is ObjectType and self.attributes == other.attributes

    __ne__ = object.__ne__  # A struct's own would compare every field.

    def __hash__(self) -> int:
        return hash(frozenset(self.attributes))

    def __str__(self) -> str:
        return "object"


COLLECTION_TYPES: Mapping[str, type[CollectionType]] = {"list": ListType, "set": SetType, "map": MapType}
_SCALAR_TYPES: Mapping[type, Type] = {str: STRING, bool: BOOL, int: NUMBER, Fraction: NUMBER, type(None): ANY}
_JSON_NAMES: Mapping[str, Type] = {"string": STRING, "number": NUMBER, "bool": BOOL, "dynamic": ANY}


def type_of(value: Any) -> Type:
    """The type of a value. Null has no type of its own, so it gives `ANY`."""
    kind = type(value)
    if kind in _SCALAR_TYPES:
        return _SCALAR_TYPES[kind]
    if kind is list:
        return TupleType(tuple(map(type_of, value)))
    if kind is dict:
        return ObjectType({name: type_of(each) for name, each in value.items()})
    declared: Type = value.type
    return declared


def has_any(type: Type) -> bool:
    """Whether any part of the type is left open."""
    if isinstance(type, CollectionType):
        return has_any(type.element)
    if isinstance(type, TupleType):
        return any(map(has_any, type.elements))
    if isinstance(type, ObjectType):
        return any(map(has_any, type.attributes.values()))
    return type is ANY


def without_optional(type: Type) -> Type:
    """The type of a value that was converted to this one. Converting another value to it fills in no defaults."""
    if isinstance(type, PrimitiveType):
        return type
    if isinstance(type, CollectionType):
        return type.__class__(without_optional(type.element))
    if isinstance(type, TupleType):
        return TupleType(tuple(map(without_optional, type.elements)))
    assert isinstance(type, ObjectType)
    return ObjectType({name: without_optional(each) for name, each in type.attributes.items()})


def type_to_json(type: Type) -> Any:
    """The type as Terraform writes it in plans, state and schemas."""
    if isinstance(type, CollectionType):
        return [type.kind, type_to_json(type.element)]
    if isinstance(type, TupleType):
        return ["tuple", [type_to_json(each) for each in type.elements]]
    if isinstance(type, ObjectType):
        return ["object", {name: type_to_json(each) for name, each in sorted(type.attributes.items())}]
    return "dynamic" if type is ANY else str(type)


def type_from_json(data: Any) -> Type:
    """The reverse of `type_to_json`. Raises `ValueError` if the data is no type."""
    match data:
        case str() if data in _JSON_NAMES:
            return _JSON_NAMES[data]
        case ["list" | "set" | "map" as kind, element]:
            return COLLECTION_TYPES[kind](type_from_json(element))
        case ["tuple", list() as elements]:
            return TupleType(tuple(map(type_from_json, elements)))
        case ["object", dict() as attributes, *optional]:
            types = {name: type_from_json(each) for name, each in attributes.items()}
            return ObjectType(types, dict.fromkeys(optional[0]) if optional else {})
    raise ValueError("not a type")
