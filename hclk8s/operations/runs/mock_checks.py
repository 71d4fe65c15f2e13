"""Having a mocked block validated by its real provider, which is given no configuration."""

from contextlib import nullcontext

from hclk8s.base.structs import replace
from hclk8s.config.addresses import ProviderAddress, parse_provider_address
from hclk8s.engine.graph.nodes import ProviderNode, Support
from hclk8s.engine.provider import Block, Provider, ProviderBlock, Providers
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.operations.rehearsal.blind import RehearsedEvaluation, blindly
from hclk8s.operations.runs.native import native_provider
from hclk8s.plugins.schema import object_schema
from hclk8s.providers.base import Checked
from hclk8s.providers.hosted.arguments import configured
from hclk8s.providers.hosted.provider import HostedProvider


class MockChecks:
    def __init__(self, providers: Providers, offline: Providers) -> None:
        """`offline` are providers for the same configuration that contact nothing."""
        self._providers, self._offline = providers, offline
        self._configured: set[tuple[Provider, ProviderAddress]] = set()

    async def checked(self, block: Block) -> Checked:
        """In a rehearsal, the provider judges only what does not rest on a made-up value."""
        try:
            return await self._checked(block, block)
        except DiagnosticError:
            if not isinstance(walk := self._providers.run.evaluation, RehearsedEvaluation):
                raise
        return await self._checked(block, replace(block, scope=walk.blind_scope(block.node, block.address)))

    async def _checked(self, block: Block, judged: Block) -> Checked:
        node, judging = block.node, nullcontext() if judged is block else blindly()
        if (native := native_provider(node.provider_type, node.address)) is None:
            hosted = self._providers.get(HostedProvider)
            with judging:
                calls, config = await hosted.checked(judged)
            return Checked(calls.source, calls.schema, config if judged is block else hosted.evaluated(block, calls))
        real, address = self._offline.get(native), parse_provider_address(block.provider)
        if (real, address) not in self._configured:
            self._configured.add((real, address))
            empty = ProviderNode((), "", None, address, node.provider_type, None, False, Support.NATIVE)
            await real.configure(ProviderBlock(empty, address, block.scope))
        with judging:
            await real.validate(judged)
            schema = object_schema(await real.schema(judged))
        source = real.run.configuration.provider_source(node.address)
        return Checked(source, schema, configured(node.resource.body, schema, block.scope))
