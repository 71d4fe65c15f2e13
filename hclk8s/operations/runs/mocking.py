"""Which blocks of a run are mocked. By default none is."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hclk8s.engine.graph.nodes import ProviderNode
from hclk8s.engine.provider import Block
from hclk8s.engine.run.context import RunContext

if TYPE_CHECKING:
    from hclk8s.providers.mock.filling import Mock


class Mocks:
    def covers(self, node: ProviderNode, source: str) -> bool:
        """Whether every block of this provider configuration is mocked, so that it is never evaluated."""
        return False

    def of_block(self, block: Block, source: str, run: RunContext) -> Mock | None:
        return None
