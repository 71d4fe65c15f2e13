"""The protocol's messages, built at run time from tables, so that no generated code has to be kept or imported.

Only the field numbers and types are the protocol's. The names are ours.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {"text": _Field.TYPE_STRING, "bytes": _Field.TYPE_BYTES, "bool": _Field.TYPE_BOOL, "int": _Field.TYPE_INT64}
#: A field is `number name type`, with `*` before a repeated type. These names imply their type.
_USUAL_TYPES = {
    **dict.fromkeys(("type_name", "name", "description"), "text"),
    **dict.fromkeys(("private", "deferred"), "bytes"),
    "problems": "*Problem",
    "capabilities": "Capabilities",
    "identity": "Identity",
}


class Method(NamedTuple):
    request: str
    response: str
    name_in_5: str = ""


#: By their names in version 6. A field with no type, stated or implied, is a `Value`.
METHODS: Mapping[str, Method] = {
    "GetProviderSchema": Method(
        "",
        "1 provider Schema, 2 resources *Entry, 3 data_sources *Entry, 4 problems, 5 meta Schema, "
        "6 server Server, 7 functions *Entry, 8 ephemerals *Entry, 11 actions *Entry",
        "GetSchema",
    ),
    "GetResourceIdentitySchemas": Method("", "1 identities *Entry, 2 problems"),
    "ValidateProviderConfig": Method("1 config", "2 problems", "PrepareProviderConfig"),
    "ConfigureProvider": Method("1 version text, 2 config, 3 capabilities", "1 problems", "Configure"),
    "ValidateResourceConfig": Method(
        "1 type_name, 2 config, 3 capabilities", "1 problems", "ValidateResourceTypeConfig"
    ),
    "ValidateDataResourceConfig": Method("1 type_name, 2 config", "1 problems", "ValidateDataSourceConfig"),
    "ValidateEphemeralResourceConfig": Method("1 type_name, 2 config", "1 problems"),
    "ValidateActionConfig": Method("1 type_name, 2 config", "1 problems"),
    "UpgradeResourceIdentity": Method("1 type_name, 2 version int, 3 stored Stored", "1 identity, 2 problems"),
    "UpgradeResourceState": Method("1 type_name, 2 version int, 3 stored Stored", "1 state, 2 problems"),
    "ReadResource": Method(
        "1 type_name, 2 state, 3 private, 4 meta, 5 capabilities, 6 identity",
        "1 state, 2 problems, 3 private, 4 deferred, 5 identity",
    ),
    "PlanResourceChange": Method(
        "1 type_name, 2 prior, 3 proposed, 4 config, 5 private, 6 meta, 7 capabilities, 8 identity",
        "1 state, 2 replace *Path, 3 private, 4 problems, 5 is_legacy bool, 6 deferred, 7 identity",
    ),
    "ApplyResourceChange": Method(
        "1 type_name, 2 prior, 3 planned, 4 config, 5 private, 6 meta, 7 identity",
        "1 state, 2 private, 3 problems, 4 is_legacy bool, 5 identity",
    ),
    "ImportResourceState": Method(
        "1 type_name, 2 id text, 3 capabilities, 4 identity", "1 found *Imported, 2 problems, 3 deferred"
    ),
    "MoveResourceState": Method(
        "1 old_source text, 2 old_type text, 3 version int, 4 stored Stored, 5 type_name, 6 private, "
        "7 old_identity Stored, 8 old_identity_version int",
        "1 state, 2 problems, 3 private, 4 identity",
    ),
    "ReadDataSource": Method("1 type_name, 2 config, 3 meta, 4 capabilities", "1 state, 2 problems, 3 deferred"),
    "OpenEphemeralResource": Method(
        "1 type_name, 2 config, 3 capabilities", "1 problems, 2 renew_at Time, 3 state, 4 private, 5 deferred"
    ),
    "RenewEphemeralResource": Method("1 type_name, 2 private", "1 problems, 2 renew_at Time, 3 private"),
    "CloseEphemeralResource": Method("1 type_name, 2 private", "1 problems"),
    "PlanAction": Method("1 type_name, 2 config, 3 capabilities", "1 problems, 2 deferred"),
    "InvokeAction": Method("1 type_name, 2 config, 3 capabilities", "1 progress Progress, 2 completed Completed"),
    "CallFunction": Method("1 name, 2 arguments *Value", "1 result, 2 error FunctionError"),
    "StopProvider": Method("", "1 error text", "Stop"),
}
_MESSAGES = {
    "Value": "1 msgpack bytes, 2 json bytes",
    "Stored": "1 json bytes",
    "Identity": "1 data",
    "Imported": "1 type_name, 2 state, 3 private, 4 identity",
    "Time": "1 seconds int",
    "Problem": "1 severity int, 2 summary text, 3 detail text, 4 path Path",
    "Path": "1 steps *Step",
    "Step": "1 name, 2 key text, 3 index int",
    "Capabilities": "2 write_only bool",
    "Server": "1 plans_deletions bool, 2 schema_is_optional bool, 3 moves bool",
    # A map's entry. Its value stays undecoded until it is used, as the aws plugin has thousands.
    "Entry": "1 key text, 2 value bytes",
    "Schema": "1 version int, 2 block Block",
    "IdentitySchema": "1 version int, 2 attributes *IdentityAttribute",
    "IdentityAttribute": "1 name, 2 type bytes, 3 required bool",
    "ActionSchema": "1 schema Schema",
    "Progress": "1 text text",
    "Completed": "1 problems",
    "Block": "2 attributes *Attribute, 3 blocks *NestedBlock, 4 description, 6 deprecated bool",
    "NestedBlock": "1 name, 2 block Block, 3 nesting int, 4 min_items int, 5 max_items int",
    "NestedAttributes": "1 attributes *Attribute, 3 nesting int",
    "Function": "1 parameters *Parameter, 2 variadic Parameter, 3 returns Returns, 5 description",
    "Parameter": "1 name, 2 type bytes, 3 takes_null bool, 4 takes_unknown bool",
    "Returns": "1 type bytes",
    "FunctionError": "1 text text, 2 argument int",
}
_ATTRIBUTE = (
    "1 name, 2 type bytes, 3 description, 4 required bool, 5 optional bool, 6 computed bool, 7 sensitive bool, "
    "9 deprecated bool, "
)
#: Version 5 has no nested attributes, so it gets a field that is never sent.
_ATTRIBUTE_ENDS = {
    5: "10 write_only bool, 999 nested NestedAttributes",
    6: "10 nested NestedAttributes, 11 write_only bool",
}
PROTOCOL_VERSIONS = tuple(_ATTRIBUTE_ENDS)


def method_path(version: int, name: str) -> str:
    return f"/tfplugin{version}.Provider/{(version == 5 and METHODS[name].name_in_5) or name}"


@cache
def message_class(version: int, name: str) -> Any:
    """A method's own messages are `NAMERequest` and `NAMEResponse`."""
    return message_factory.GetMessageClass(_pool(version).FindMessageTypeByName(name))


@cache
def _pool(version: int) -> descriptor_pool.DescriptorPool:
    messages = _MESSAGES | {"Attribute": _ATTRIBUTE + _ATTRIBUTE_ENDS[version]}
    for name, method in METHODS.items():
        messages |= {f"{name}Request": method.request, f"{name}Response": method.response}
    file = descriptor_pb2.FileDescriptorProto(name="plugin.proto", syntax="proto2")
    for name, fields in messages.items():
        file.message_type.add(name=name, field=[_field(*each.split()) for each in fields.split(",") if each])
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


def _field(number: str, name: str, type_name: str = "") -> descriptor_pb2.FieldDescriptorProto:
    type_name = type_name or _USUAL_TYPES.get(name, "Value")
    label = _Field.LABEL_REPEATED if type_name.startswith("*") else _Field.LABEL_OPTIONAL
    if type_name in _SCALARS:
        return _Field(name=name, number=int(number), label=label, type=_SCALARS[type_name])
    return _Field(name=name, number=int(number), label=label, type=_Field.TYPE_MESSAGE, type_name=type_name.lstrip("*"))
