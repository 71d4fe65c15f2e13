"""The provider of the data source `terraform_remote_state`."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from hclk8s.config.addresses import format_key
from hclk8s.config.schema import AttributeSchema, BlockSchema
from hclk8s.engine.provider import Block, Reading
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.types import ANY, STRING
from hclk8s.hcl.values import UNKNOWN, Marked, Value, concealed, is_known, unmark, unmark_deep
from hclk8s.providers.builtin.provider import BuiltinProvider

REMOTE_STATE = "terraform_remote_state"
#: Takes a backend's type, its arguments, a workspace, and the names by which an encryption block may know the block.
ReadOutputs = Callable[[str, Mapping[str, Any], str, Sequence[str]], dict[str, Value]]
_SCHEMA = BlockSchema(
    {
        "backend": AttributeSchema(STRING, required=True),
        "config": AttributeSchema(ANY),
        "workspace": AttributeSchema(STRING),
        "defaults": AttributeSchema(ANY),
    }
)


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
        address = block.address
        modules = "".join(f"{step.name}." for step in address.module)
        names = [f"{modules}{address.name}{format_key(address.key)}", modules + address.name]
        read = partial(
            self.services.remote_outputs,
            given["backend"],
            to_plain(given["config"] or {}),
            given["workspace"] or "default",
            names,
        )
        # Terraform drops the sensitivity of these outputs, so configurations use them as they would any value.
        outputs = {
            name: concealed(unmark(each)[0]) if type(each) is Marked else each
            for name, each in (await asyncio.to_thread(read)).items()
        }
        return Reading(value | {"outputs": (unmark(value["defaults"])[0] or {}) | outputs})
