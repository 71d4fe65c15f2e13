"""`providers schema -json`."""

from collections.abc import Mapping

from hclk8s.cli.json_views.values import Json, without_empty
from hclk8s.config.addresses import Mode
from hclk8s.hcl.calls import Parameter
from hclk8s.hcl.types import type_to_json
from hclk8s.plugins.schema import Member, ObjectSchema, PluginSchema, Signature

_SECTIONS: Mapping[Mode, str] = {
    "managed": "resource_schemas",
    "data": "data_source_schemas",
    "ephemeral": "ephemeral_resource_schemas",
}
_FLAGS = ("description", "deprecated", "required", "optional", "computed", "sensitive", "write_only")


def schemas_json(schemas: Mapping[str, PluginSchema]) -> Json:
    return {"format_version": "1.0"} | without_empty(
        {"provider_schemas": {name: _provider(each) for name, each in schemas.items()}}
    )


def _provider(schema: PluginSchema) -> Json:
    sections: Json = {
        section: {
            name: {"version": each.version, "block": _block(each.object)} for name, each in schema.types[mode].items()
        }
        for mode, section in _SECTIONS.items()
    }
    sections["functions"] = {name: _function(each) for name, each in schema.functions.items()}
    return {"provider": {"version": 0, "block": _block(schema.provider)}} | without_empty(sections)


def _block(schema: ObjectSchema) -> Json:
    blocks = {
        name: {"block": _block(each.nested), **_nesting(each)}
        for name, each in sorted(schema.members.items())
        if each.is_block and each.nested
    }
    remarks = {"description": schema.description, "deprecated": schema.deprecated}
    return without_empty({"attributes": _attributes(schema), "block_types": blocks, **remarks})


def _attributes(schema: ObjectSchema) -> Json:
    return {name: _attribute(each) for name, each in sorted(schema.members.items()) if not each.is_block}


def _attribute(member: Member) -> Json:
    flags = without_empty({name: getattr(member, name) for name in _FLAGS})
    if member.nested:
        return {"nested_type": {"attributes": _attributes(member.nested), **_nesting(member)}} | flags
    return {"type": type_to_json(member.type)} | flags


def _nesting(member: Member) -> Json:
    return without_empty(
        {"nesting_mode": member.nesting.name.lower(), "min_items": member.min_items, "max_items": member.max_items}
    )


def _function(signature: Signature) -> Json:
    parameters = {
        "parameters": list(map(_parameter, signature.parameters)),
        "variadic_parameter": signature.variadic and _parameter(signature.variadic),
    }
    return {"return_type": type_to_json(signature.returns)} | without_empty(
        {"description": signature.description, **parameters}
    )


def _parameter(parameter: Parameter) -> Json:
    return without_empty(
        {"name": parameter.name, "type": type_to_json(parameter.type), "is_nullable": parameter.nullable}
    )
