"""The schemas and attributes of the resource types that live only in state."""

import secrets
import uuid
from collections.abc import Callable, Mapping
from typing import NamedTuple

from hclk8s.config.bodies import block_name
from hclk8s.config.decode import Arguments, decode, locate
from hclk8s.config.model import Resource
from hclk8s.config.schema import AttributeSchema, BlockSchema
from hclk8s.hcl.diagnostics import did_you_mean, error
from hclk8s.hcl.evaluator import Scope
from hclk8s.hcl.types import ANY, STRING, MapType
from hclk8s.hcl.values import EPHEMERAL, Value, marked_paths
from hclk8s.providers.builtin.store import STORE, STORE_SCHEMA, store_attributes, with_store_settled


class BuiltinType(NamedTuple):
    schema: BlockSchema
    #: The argument whose change replaces the instance; a change to any other updates it.
    trigger: str
    new_id: Callable[[], str]


SERVER_VERSION = "kubectl_server_version"
VERSION_ATTRIBUTES = ("version", "major", "minor", "patch", "git_version", "git_commit", "build_date", "platform")
_ID = AttributeSchema(STRING, optional=False, computed=True)
_OUTPUT = AttributeSchema(ANY, optional=False, computed=True)

BUILTIN_TYPES: Mapping[str, BuiltinType] = {
    "terraform_data": BuiltinType(
        BlockSchema(
            {"input": AttributeSchema(ANY), "triggers_replace": AttributeSchema(ANY), "output": _OUTPUT, "id": _ID},
            {STORE: STORE_SCHEMA},
        ),
        "triggers_replace",
        lambda: str(uuid.uuid4()),
    ),
    SERVER_VERSION: BuiltinType(
        BlockSchema({"triggers": AttributeSchema(MapType(STRING)), **dict.fromkeys(("id", *VERSION_ATTRIBUTES), _ID)}),
        "triggers",
        lambda: str(uuid.uuid4()),
    ),
    "null_resource": BuiltinType(
        BlockSchema({"triggers": AttributeSchema(MapType(STRING)), "id": _ID}),
        "triggers",
        lambda: str(secrets.randbits(63)),
    ),
}


def builtin_arguments(resource: Resource, scope: Scope) -> Arguments:
    if resource.type not in BUILTIN_TYPES:
        advice = did_you_mean(resource.type, BUILTIN_TYPES)
        raise error("Unknown resource type", f'There is no resource type "{resource.type}".{advice}', resource.span)
    schema = BUILTIN_TYPES[resource.type].schema
    for name, *_ in resource.lifecycle.ignore_changes:
        if name not in (*schema.attributes, *schema.blocks):
            detail = f'ignore_changes names "{name}", which a {resource.type} does not have.'
            advice = did_you_mean(str(name), schema.attributes)
            raise error("Unsupported attribute", detail + advice, resource.lifecycle.span)
    arguments = with_store_settled(decode(resource.body, schema, scope))
    if paths := marked_paths(arguments, EPHEMERAL):
        detail = f"The arguments of a {resource.type} are kept in state."
        raise error("Ephemeral value not allowed", detail, locate(resource.body, paths[0]))
    return arguments


def builtin_attributes(type_name: str, arguments: Arguments, instance_id: Value) -> dict[str, Value]:
    attributes = {name: arguments.get(name) for name in BUILTIN_TYPES[type_name].schema.attributes} | {
        "id": instance_id
    }
    if STORE in arguments:
        attributes[STORE] = store_attributes(arguments[STORE])
    return attributes | ({"output": attributes["input"]} if "output" in attributes else {})


def keeps_secrets(resource: Resource | None) -> bool:
    """Whether state holds sensitive arguments and not hashes: for a `store`, or a destroy provisioner's `self`."""
    if resource is None:
        return False
    has_store = STORE in (*resource.body.attributes, *map(block_name, resource.body.blocks))
    return has_store or any(each.on_destroy for each in resource.provisioners)
