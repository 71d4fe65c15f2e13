"""The resource `kubectl_server_version`. State holds its triggers, and its version is read anew in each run."""

from collections.abc import Awaitable, Callable

from hclk8s.engine.model.changes import Change
from hclk8s.engine.provider import Block, PlanRequest, Reading, Result
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.values import UNKNOWN, Value
from hclk8s.providers.builtin.provider import BuiltinProvider
from hclk8s.providers.builtin.types import VERSION_ATTRIBUTES


class ServerVersionProvider(BuiltinProvider):
    def __init__(self, run: RunContext, read: Callable[[Block], Awaitable[Reading]]) -> None:
        """`read` takes the block for the data source of the same name."""
        super().__init__(run)
        self._read = read

    async def _version(self, block: Block) -> dict[str, Value]:
        value = (await self._read(block)).value
        return {name: value[name] for name in VERSION_ATTRIBUTES}

    async def validate(self, block: Block) -> Value:
        return await super().validate(block) | dict.fromkeys(VERSION_ATTRIBUTES, UNKNOWN)

    async def plan(self, request: PlanRequest) -> Change:
        change = await super().plan(request)
        change.attributes |= await self._version(request.block)
        return change

    async def apply(self, block: Block, change: Change) -> Result:
        version = await self._version(block)
        return Result((await super().apply(block, change)).value | version)
