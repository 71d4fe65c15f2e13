"""The provider of the data source `terraform_remote_state`."""

import asyncio
from collections.abc import Mapping
from functools import partial

from hclk8s.config.addresses import InstanceAddress, format_key
from hclk8s.config.schema import AttributeSchema, BlockSchema
from hclk8s.engine.provider import Block, Reading
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.types import ANY, STRING
from hclk8s.hcl.values import UNKNOWN, Marked, Value, concealed, is_known, unmark, unmark_deep
from hclk8s.providers.base import ReadOutputs
from hclk8s.providers.builtin.provider import BuiltinProvider
from hclk8s.state.document.values import stored_attributes

REMOTE_STATE = "terraform_remote_state"
_SCHEMA = BlockSchema(
    {
        "backend": AttributeSchema(STRING, required=True),
        "config": AttributeSchema(ANY),
        "workspace": AttributeSchema(STRING),
        "defaults": AttributeSchema(ANY),
    }
)


def outputs_named_by(address: InstanceAddress, given: Mapping[str, Value], read: ReadOutputs) -> dict[str, Value]:
    """Read the state that these arguments name. Its sensitive outputs are marked."""
    modules = "".join(f"{step.name}." for step in address.module)
    names = [f"{modules}{address.name}{format_key(address.key)}", modules + address.name]
    return read(given["backend"], to_plain(given.get("config") or {}), given.get("workspace") or "default", names)


class RemoteStateProvider(BuiltinProvider):
    async def validate(self, block: Block) -> Value:
        return dict.fromkeys(_SCHEMA.attributes) | block.decode(_SCHEMA) | {"outputs": UNKNOWN}

    async def schema(self, block: Block) -> BlockSchema:
        return BlockSchema({**_SCHEMA.attributes, "outputs": AttributeSchema(ANY, optional=False, computed=True)})

    async def read(self, block: Block, *, after_change: bool) -> Reading:
        value = await self.validate(block)
        given = unmark_deep({name: value[name] for name in _SCHEMA.attributes})[0]
        if after_change or not is_known(given):
            return Reading(value, block.decode(_SCHEMA), is_deferred=True)
        for name in ("config", "defaults"):
            if not isinstance(given[name], dict | None):
                raise error(f"Invalid {name}", f"The {name} of a {REMOTE_STATE} is an object.", block.node.span)
        read = partial(outputs_named_by, block.address, given, self.services.remote_outputs)
        # Terraform drops the sensitivity of these outputs, so configurations use them as they would any value.
        outputs = {
            name: concealed(unmark(each)[0]) if type(each) is Marked else each
            for name, each in (await asyncio.to_thread(read)).items()
        }
        # What Terraform has stored may be made of the values that it read then.
        readings = (each for each in self.run.state.remote_readings if each.address == block.address)
        earlier = [unmark_deep(stored_attributes(each))[0].get("outputs") or {} for each in readings]
        secrets = [name for name, each in outputs.items() if type(each) is Marked]
        self.run.redactor.learn(texts_in([each.get(name) for each in (outputs, *earlier) for name in secrets]))
        return Reading(value | {"outputs": (unmark(value["defaults"])[0] or {}) | outputs})
