"""The functions that only `console` has."""

from __future__ import annotations

from collections.abc import Mapping

from hclk8s.base.structs import replace
from hclk8s.hcl.calls import Function
from hclk8s.hcl.functions.family import UNTOUCHED
from hclk8s.hcl.types import ANY, CollectionType, ObjectType, TupleType, Type, type_of
from hclk8s.hcl.values import Value


class TypeDescription(str):
    """The result of `type()`, which is printed as it is, without quotes."""

    __slots__ = ()


def _type(value: Value) -> TypeDescription:
    return TypeDescription(_describe(type_of(value), ""))


def _describe(type_: Type, indent: str) -> str:
    inner = indent + "    "
    if isinstance(type_, CollectionType):
        if isinstance(type_.element, ObjectType | TupleType):
            return f"{type_.kind}(\n{inner}{_describe(type_.element, inner)},\n{indent})"
        return f"{type_.kind}({_describe(type_.element, indent)})"
    if isinstance(type_, ObjectType):
        opening, closing = "object({", "})"
        members = [f"{name}: {_describe(each, inner)}" for name, each in sorted(type_.attributes.items())]
    elif isinstance(type_, TupleType):
        opening, closing = "tuple([", "])"
        members = [_describe(each, inner) for each in type_.elements]
    else:
        return "dynamic" if type_ is ANY else str(type_)
    lines = "".join(f"{inner}{each},\n" for each in members)
    return f"{opening}\n{lines}{indent}{closing}" if members else opening + closing


CONSOLE_FUNCTIONS: Mapping[str, Function] = {"type": Function((replace(UNTOUCHED, name="value"),), _type)}
