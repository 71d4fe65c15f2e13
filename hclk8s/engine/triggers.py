"""`terraform_data` and `null_resource`: instances that live only in state, and exist to trigger others."""

import secrets
import uuid
from collections.abc import Callable, Mapping
from typing import NamedTuple

from hclk8s.config.decode import Arguments
from hclk8s.config.schema import AttributeSchema, BlockSchema
from hclk8s.hcl.types import ANY, STRING, MapType
from hclk8s.hcl.values import Value


class TriggerType(NamedTuple):
    schema: BlockSchema
    #: The argument whose change replaces the instance; a change to any other updates it.
    trigger: str
    new_id: Callable[[], str]


_ID = AttributeSchema(STRING, optional=False, computed=True)
_OUTPUT = AttributeSchema(ANY, optional=False, computed=True)

TRIGGERS: Mapping[str, TriggerType] = {
    "terraform_data": TriggerType(
        BlockSchema(
            {"input": AttributeSchema(ANY), "triggers_replace": AttributeSchema(ANY), "output": _OUTPUT, "id": _ID}
        ),
        "triggers_replace",
        lambda: str(uuid.uuid4()),
    ),
    "null_resource": TriggerType(
        BlockSchema({"triggers": AttributeSchema(MapType(STRING)), "id": _ID}),
        "triggers",
        lambda: str(secrets.randbits(63)),
    ),
}


def trigger_attributes(type_name: str, arguments: Arguments, instance_id: Value) -> dict[str, Value]:
    attributes = {name: arguments.get(name) for name in TRIGGERS[type_name].schema.attributes} | {"id": instance_id}
    return attributes | ({"output": attributes["input"]} if "output" in attributes else {})
