"""Reading a plugin's schema from its messages. Each type is decoded when it is first looked up."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from hclk8s.hcl.calls import Needs, Parameter
from hclk8s.hcl.types import Type, type_from_json
from hclk8s.plugins.protocol.messages import message_class
from hclk8s.plugins.schema import Member, Nesting, ObjectSchema, PluginSchema, Signature, TypeSchema

Decoded = TypeVar("Decoded")


class _Lazy(Mapping[str, Decoded]):
    def __init__(self, entries: Iterable[Any], decode: Callable[[str, bytes], Decoded]) -> None:
        self._entries, self._decode = {each.key: each for each in entries}, decode
        self._decoded: dict[str, Decoded] = {}

    def __getitem__(self, name: str) -> Decoded:
        if name not in self._decoded:
            self._decoded[name] = self._decode(name, self._entries[name].value)
        return self._decoded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._entries))

    def __len__(self) -> int:
        return len(self._entries)


def read_schema(version: int, content: bytes, identities: bytes) -> PluginSchema:
    """The contents are the answers to GetProviderSchema and GetResourceIdentitySchemas."""

    def parsed(name: str, data: bytes) -> Any:
        return message_class(version, name).FromString(data)

    answer, identity_entries = (
        parsed("GetProviderSchemaResponse", content),
        parsed("GetResourceIdentitySchemasResponse", identities).identities,
    )
    identity_schemas = _Lazy(identity_entries, lambda _, data: parsed("IdentitySchema", data))

    def type_schema(name: str, data: bytes) -> TypeSchema:
        schema = parsed("Schema", data)
        if (identity := identity_schemas.get(name)) is None:
            return TypeSchema(_object(schema.block), schema.version)
        return TypeSchema(_object(schema.block), schema.version, identity.version, _identity(identity))

    return PluginSchema(
        _object(answer.provider.block),
        {
            "managed": _Lazy(answer.resources, type_schema),
            "data": _Lazy(answer.data_sources, type_schema),
            "ephemeral": _Lazy(answer.ephemerals, type_schema),
            "action": _Lazy(
                answer.actions, lambda _, data: TypeSchema(_object(parsed("ActionSchema", data).schema.block))
            ),
        },
        _Lazy(answer.functions, lambda _, data: _signature(parsed("Function", data))),
        answer.server.plans_deletions,
        answer.server.moves,
        answer.server.schema_is_optional,
        _object(answer.meta.block) if answer.HasField("meta") else None,
    )


def _identity(schema: Any) -> ObjectSchema:
    return ObjectSchema(
        {
            each.name: Member(_type(each.type), required=each.required, optional=not each.required)
            for each in schema.attributes
        }
    )


def _object(block: Any) -> ObjectSchema:
    members = {each.name: _attribute(each) for each in block.attributes}
    for each in block.blocks:
        members[each.name] = Member(
            nested=_object(each.block),
            nesting=Nesting(each.nesting),
            is_block=True,
            optional=True,
            min_items=each.min_items,
            max_items=each.max_items,
        )
    return ObjectSchema(members, block.description, block.deprecated)


def _attribute(attribute: Any) -> Member:
    names = ("required", "optional", "computed", "sensitive", "write_only", "deprecated", "description")
    facts = {name: getattr(attribute, name) for name in names}
    if not attribute.HasField("nested"):
        return Member(_type(attribute.type), **facts)
    nested = ObjectSchema({each.name: _attribute(each) for each in attribute.nested.attributes})
    return Member(nested=nested, nesting=Nesting(attribute.nested.nesting), **facts)


def _type(content: bytes) -> Type:
    return type_from_json(json.loads(content))


def _signature(function: Any) -> Signature:
    variadic = _parameter(function.variadic) if function.HasField("variadic") else None
    parameters = tuple(map(_parameter, function.parameters))
    return Signature(parameters, variadic, _type(function.returns.type), function.description)


def _parameter(parameter: Any) -> Parameter:
    needs = Needs.NOTHING if parameter.takes_unknown else Needs.EVERYTHING
    return Parameter(parameter.name, _type(parameter.type), parameter.takes_null, needs)
