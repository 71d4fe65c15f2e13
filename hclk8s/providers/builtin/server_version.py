"""The resource `kubectl_server_version`. State holds its triggers, and its version is read anew in each run."""

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Change
from hclk8s.engine.provider import Block, PlanRequest, Result
from hclk8s.hcl.values import UNKNOWN, Value
from hclk8s.providers.builtin.provider import BuiltinProvider
from hclk8s.providers.builtin.types import VERSION_ATTRIBUTES


class ServerVersionProvider(BuiltinProvider):
    async def _version(self, block: Block) -> dict[str, Value]:
        value = (await self.services.read_from_cluster(block)).value
        return {name: value[name] for name in VERSION_ATTRIBUTES}

    async def validate(self, block: Block) -> Value:
        return await super().validate(block) | dict.fromkeys(VERSION_ATTRIBUTES, UNKNOWN)

    async def plan(self, request: PlanRequest) -> Change:
        change = await super().plan(request)
        return replace(change, attributes=change.attributes | await self._version(request.block))

    async def apply(self, block: Block, change: Change) -> Result:
        version = await self._version(block)
        return Result((await super().apply(block, change)).value | version)
