"""What a plugin says of its types. Attributes and nested blocks are both members, since most rules treat them alike."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from hclk8s.config.addresses import Mode
from hclk8s.config.schema import BlockSchema
from hclk8s.hcl.calls import Parameter
from hclk8s.hcl.types import (
    ANY,
    CollectionType,
    ListType,
    MapType,
    ObjectType,
    SetType,
    Type,
    has_any,
    without_optional,
)
from hclk8s.hcl.values import ListValue, MapValue, ObjectValue, Value, ValuePath, make_set


class Nesting(IntEnum):
    SINGLE = 1
    LIST = 2
    SET = 3
    MAP = 4
    GROUP = 5  # a single block that is never null


_COLLECTIONS: Mapping[Nesting, type[CollectionType]] = {
    Nesting.LIST: ListType,
    Nesting.SET: SetType,
    Nesting.MAP: MapType,
}


class Member(Struct, frozen=True, dict=True):
    """It has either a `declared` type, or `nested` members of its own."""

    declared: Type = ANY
    nested: ObjectSchema | None = None
    nesting: Nesting = Nesting.SINGLE
    is_block: bool = False
    required: bool = False
    optional: bool = False
    computed: bool = False
    sensitive: bool = False
    write_only: bool = False
    deprecated: bool = False
    min_items: int = 0
    max_items: int = 0
    description: str = ""

    @property
    def is_single(self) -> bool:
        return self.nesting not in _COLLECTIONS

    @property
    def is_read_only(self) -> bool:
        return self.computed and not self.optional

    @cached_property
    def type(self) -> Type:
        if self.nested is None:
            return self.declared
        if self.is_single:
            return self.nested.type
        # The elements of a collection have one type, so blocks whose types may differ travel as a tuple.
        is_mixed = self.is_block and self.nesting is not Nesting.SET and has_any(self.nested.type)
        return ANY if is_mixed else _COLLECTIONS[self.nesting](self.nested.type)

    def objects(self, value: Value) -> Iterator[tuple[ValuePath, Value]]:
        """The known objects nested in a value of this member, each with the step to it. A set's have no step."""
        if self.nested is None or not isinstance(value, dict | list):
            return
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        for step, each in [(None, value)] if self.is_single else entries:
            if isinstance(each, dict):
                yield (() if step is None or self.nesting is Nesting.SET else (step,)), each

    def with_objects(self, value: Value, change: Callable[[ObjectSchema, Value], Value]) -> Value:
        """Return a value of this member, with each known object in it changed."""
        nested = self.nested
        if nested is None or not isinstance(value, dict | list):
            return value
        if self.is_single:
            return change(nested, value)
        items = value.values() if isinstance(value, dict) else value
        changed = [change(nested, each) if isinstance(each, dict) else each for each in items]
        return self.collected(dict(zip(value, changed, strict=True)) if isinstance(value, dict) else changed)

    def collected(self, objects: list[Value] | dict[str, Value]) -> Value:
        """The list, set or map that holds these nested objects."""
        assert self.nested
        element = without_optional(self.nested.type)
        if self.type is ANY:
            return objects
        if isinstance(objects, dict):
            return MapValue(objects, element)
        return make_set(objects, element) if self.nesting is Nesting.SET else ListValue(objects, element)


class ObjectSchema(Struct, frozen=True, dict=True):
    members: Mapping[str, Member]
    description: str = ""
    deprecated: bool = False

    @cached_property
    def type(self) -> ObjectType:
        types = {name: each.type for name, each in self.members.items()}
        return ObjectType(types, dict.fromkeys(name for name, each in self.members.items() if not each.required))

    def value(self, attributes: Mapping[str, Value]) -> Value:
        return ObjectValue(attributes, self.type.attributes)


class TypeSchema(NamedTuple):
    object: ObjectSchema
    version: int = 0
    identity_version: int = 0
    #: What tells one object of the type from another, if the plugin says. `required` is about imports.
    identity: ObjectSchema | None = None


class Signature(NamedTuple):
    parameters: tuple[Parameter, ...]
    variadic: Parameter | None
    returns: Type
    description: str


class PluginSchema(NamedTuple):
    provider: ObjectSchema
    types: Mapping[Mode, Mapping[str, TypeSchema]]
    functions: Mapping[str, Signature]
    plans_deletions: bool
    can_move: bool
    #: The plugin works without having been asked for its schema, so a stored copy spares the call.
    is_optional: bool
    #: What a module's `provider_meta` block may hold, if the plugin takes one.
    meta: ObjectSchema | None = None


def object_schema(block: BlockSchema, around: tuple[frozenset[str], ...] = ()) -> ObjectSchema:
    """A native type's schema, as a plugin would give it. A block that can hold itself is cut off where it recurs."""
    names = frozenset((*block.attributes, *block.blocks))
    members = {
        name: Member(
            each.type,
            required=each.required,
            optional=each.optional and not each.required,
            computed=each.computed,
            sensitive=each.sensitive,
            write_only=each.write_only,
        )
        for name, each in block.attributes.items()
    }
    if names not in around:
        for name, nested in block.blocks.items():
            members[name] = Member(
                nested=object_schema(nested.block, (*around, names)),
                nesting=Nesting.SINGLE if nested.single else Nesting.LIST,
                is_block=True,
                optional=True,
                min_items=nested.min_items,
                max_items=nested.max_items or 0,
            )
    return ObjectSchema(members)
