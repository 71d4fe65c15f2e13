"""Which provider runs which block. The hosted provider is imported only by a run that needs it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from hclk8s.config.addresses import ProviderAddress, ResourceAddress, parse_provider_address
from hclk8s.engine.graph.nodes import ProviderNode, Support
from hclk8s.engine.provider import Block, Provider, ProviderBlock, Providers, SomeProvider
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.operations.runs.mocking import Mocks
from hclk8s.operations.runs.native import native_provider
from hclk8s.providers.builtin.provider import BuiltinProvider
from hclk8s.providers.builtin.remote_state import ReadOutputs, RemoteStateProvider
from hclk8s.providers.builtin.server_version import ServerVersionProvider
from hclk8s.providers.kubernetes.access.connections import Connections
from hclk8s.providers.kubernetes.provider import KubernetesProvider
from hclk8s.state.records import BuiltinRecord, ObjectRecord, PluginRecord, Record, RequestRecord

if TYPE_CHECKING:
    from hclk8s.plugins.installed import InstalledPlugins
    from hclk8s.providers.mock.filling import Mock
    from hclk8s.providers.mock.provider import Checked

_BY_RECORD_TYPE: Mapping[type[Record], type[Provider]] = {
    ObjectRecord: KubernetesProvider,
    RequestRecord: KubernetesProvider,
    BuiltinRecord: BuiltinProvider,
}


class Surroundings(NamedTuple):
    """What providers need of a project. These outlive a walk."""

    connections: Connections
    plugins: Callable[[], InstalledPlugins]
    workspace_holding: Callable[[str], str]
    remote_outputs: ReadOutputs
    mocks: Mocks
    #: Told of each further walk that is begun.
    on_walk: Callable[[RunContext], None]


def provider_of_record(record: Record) -> type[Provider]:
    if isinstance(record, PluginRecord) and record.is_mock:
        return _mock_provider()
    return _BY_RECORD_TYPE.get(type(record)) or _provider_of_type(record.provider_source.rpartition("/")[2])


def _mock_provider() -> type[Provider]:
    from hclk8s.providers.mock.provider import MockProvider

    return MockProvider


def _provider_of_type(provider_type: str) -> type[Provider]:
    if native := native_provider(provider_type):
        return native
    if provider_type == "helm":
        from hclk8s.providers.helm.provider import HelmProvider

        return HelmProvider
    from hclk8s.providers.hosted.provider import HostedProvider

    return HostedProvider


class Routing(Providers):
    def __init__(self, run: RunContext, surroundings: Surroundings) -> None:
        super().__init__(run)
        self._around, self._has_mocks = surroundings, type(surroundings.mocks) is not Mocks
        self._configured_offline: set[tuple[type[Provider], ProviderAddress]] = set()

    def get(self, provider_type: type[SomeProvider]) -> SomeProvider:
        if provider_type not in self.in_use:
            self.in_use[provider_type] = provider_type(self.run, *self._arguments(provider_type))
        return cast(SomeProvider, self.in_use[provider_type])

    def _arguments(self, provider_type: type[Provider]) -> tuple[Any, ...]:
        """What a provider takes besides the run."""
        around = self._around
        if provider_type is KubernetesProvider:
            return around.connections, around.workspace_holding
        if provider_type.stands_in:
            return self._mock_of, self._checked
        if provider_type is ServerVersionProvider:
            return (partial(self.get(KubernetesProvider).read, after_change=False),)
        if provider_type is RemoteStateProvider:
            return (around.remote_outputs,)
        return (around.plugins(), self.explain_unavailable, around.connections) if provider_type.hosts_plugins else ()

    def of_configuration(self, node: ProviderNode) -> list[Provider]:
        is_unused = node.support is Support.EXTERNAL or (node.body is None and not native_provider(node.provider_type))
        source = self.run.configuration.modules[node.module].provider_source(node.address.name)
        return (
            []
            if is_unused or self._around.mocks.covers(node, source)
            else [self.get(_provider_of_type(node.provider_type))]
        )

    def of_block(self, block: Block) -> Provider:
        node = block.node
        if self._mock_of(block):
            return self.get(_mock_provider())
        return self.get(native_provider(node.provider_type, node.address) or _provider_of_type(node.provider_type))

    def _mock_of(self, block: Block) -> Mock | None:
        if not self._has_mocks:
            return None
        return self._around.mocks.of_block(block, self.run.configuration.provider_source(block.node.address))

    async def _checked(self, block: Block) -> Checked:
        """Have a mocked block validated by its real provider, which is given no configuration."""
        from hclk8s.plugins.schema import object_schema
        from hclk8s.providers.hosted.arguments import configured
        from hclk8s.providers.hosted.provider import HostedProvider
        from hclk8s.providers.mock.provider import Checked

        node = block.node
        if (native := native_provider(node.provider_type, node.address)) is None:
            calls, config = await self.get(HostedProvider).checked(block)
            return Checked(calls.source, calls.schema, config)
        real, address = self._offline.get(native), parse_provider_address(block.provider)
        if (native, address) not in self._configured_offline:
            self._configured_offline.add((native, address))
            await real.configure(
                ProviderBlock(
                    ProviderNode((), "", None, address, node.provider_type, None, False, Support.NATIVE),
                    address,
                    block.scope,
                )
            )
        await real.validate(block)
        schema = object_schema(await real.schema(block))
        return Checked(
            self.run.configuration.provider_source(node.address),
            schema,
            configured(node.resource.body, schema, block.scope),
        )

    @cached_property
    def _offline(self) -> Routing:
        return Routing(replace(self.run, phase=Phase.RENDER), self._around)

    def of_record(self, record: Record) -> Provider:
        return self.get(provider_of_record(record))

    def for_run(self, run: RunContext) -> Providers:
        self._around.on_walk(run)
        return Routing(run, self._around)

    def explain_unavailable(self) -> Diagnostic:
        lines = "".join(f"\n  {source}{f', for {block}' if block else ''}" for source, block in self._missing.items())
        advice = 'Run "hclk8s init" to install them.'
        return Diagnostic("Plugins are not installed", f"This run needs these providers' plugins:{lines}\n{advice}")

    @cached_property
    def _missing(self) -> dict[str, ResourceAddress | None]:
        """Each plugin that the run may need and lacks, with a block that uses it."""
        run, plugins = self.run, self._around.plugins()
        hosted = (name for name, node in run.graph.resources.items() if node.support is Support.HOSTED)
        users: list[tuple[str, ResourceAddress | None]] = [
            (run.configuration.provider_source(name), name) for name in hosted
        ]
        imported = (ResourceAddress((), "managed", *each.resource[2:4]) for each in run.configuration.root.imports)
        users += [
            (source, None)
            for each in imported
            if not native_provider((source := run.configuration.provider_source(each)).rpartition("/")[2], each)
        ]
        users += [(each.provider_source, None) for each in run.state.records.values() if each.provider_source]
        missing: dict[str, ResourceAddress | None] = {}
        for source, block in users:
            with suppress(DiagnosticError):  # One that does not match the lock file has an error of its own.
                if plugins.find(source) is None:
                    missing.setdefault(str(plugins.resolved(source)), block)
        return dict(sorted(missing.items()))
