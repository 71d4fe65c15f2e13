"""Which provider runs which block. The hosted provider is imported only by a run that needs it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, cast

from hclk8s.base.structs import replace
from hclk8s.engine.graph.nodes import ProviderNode, Support
from hclk8s.engine.provider import Block, Provider, Providers, SomeProvider
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.hcl.diagnostics import Diagnostic, error
from hclk8s.mapping.objects import ApiObject
from hclk8s.operations.runs.missing_plugins import explain_missing_plugins
from hclk8s.operations.runs.mocking import Mocks
from hclk8s.operations.runs.native import native_provider
from hclk8s.providers.base import ProviderBase, ReadOutputs, Services, WorkspacesHolding, complete
from hclk8s.providers.builtin.provider import BuiltinProvider
from hclk8s.providers.kubernetes.access.connections import Connections
from hclk8s.providers.kubernetes.provider import KubernetesProvider
from hclk8s.state.records import BuiltinRecord, ObjectRecord, PluginRecord, Record, RequestRecord

if TYPE_CHECKING:
    from hclk8s.operations.runs.mock_checks import MockChecks
    from hclk8s.plugins.installed import InstalledPlugins
    from hclk8s.providers.mock.filling import Mock

_BY_RECORD_TYPE: Mapping[type[Record], type[Provider]] = {
    ObjectRecord: KubernetesProvider,
    RequestRecord: KubernetesProvider,
    BuiltinRecord: BuiltinProvider,
}


class ProjectParts(NamedTuple):
    """What providers need of a project. These outlive a walk."""

    connections: Connections
    plugins: Callable[[], InstalledPlugins]
    workspaces_holding: WorkspacesHolding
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

    return complete(MockProvider)


def _provider_of_type(provider_type: str) -> type[Provider]:
    if native := native_provider(provider_type):
        return native
    if provider_type == "helm":
        from hclk8s.providers.helm.provider import HelmProvider

        return complete(HelmProvider)
    from hclk8s.providers.hosted.provider import HostedProvider

    return complete(HostedProvider)


class Routing(Providers):
    def __init__(self, run: RunContext, parts: ProjectParts) -> None:
        super().__init__(run)
        self._parts, self._has_mocks = parts, type(parts.mocks) is not Mocks
        self._services = Services(
            connections=parts.connections,
            plugins=parts.plugins,
            missing_plugins=self.explain_unavailable,
            workspaces_holding=parts.workspaces_holding,
            remote_outputs=parts.remote_outputs,
            read_from_cluster=lambda block: self.get(KubernetesProvider).read(block, after_change=False),
            cluster_of=lambda record: self.get(KubernetesProvider).clusters.home_of(record),
            declared_definitions=self._declared_definitions,
            mock_of=self._mock_of,
            check_mocked=lambda block: self._mock_checks.checked(block),
        )

    def get(self, provider_type: type[SomeProvider]) -> SomeProvider:
        if provider_type not in self.in_use:
            assert issubclass(provider_type, ProviderBase)
            built: type[ProviderBase] = provider_type
            if self.run.pretences is not None:
                from hclk8s.providers.stand_ins.providers import rehearsed

                built = rehearsed(provider_type)
            self.in_use[provider_type] = built(self.run, self._services)
        return cast(SomeProvider, self.in_use[provider_type])

    def _declared_definitions(self) -> Iterator[ApiObject]:
        if KubernetesProvider in self.in_use:
            for reader in self.get(KubernetesProvider).clusters.by_provider.values():
                yield from reader.definitions.values()

    def of_configuration(self, node: ProviderNode) -> list[Provider]:
        is_unused = node.support is Support.EXTERNAL or (node.body is None and not native_provider(node.provider_type))
        source = self.run.configuration.modules[node.module].provider_source(node.address.name)
        if self._parts.mocks.covers(node, source):
            return []
        if self.run.phase is Phase.APPLY and node.provider_type == "helm":
            self.get(_provider_of_type("helm"))  # With nothing to configure, it still has releases to order.
        return [] if is_unused else [self.get(_provider_of_type(node.provider_type))]

    def of_block(self, block: Block) -> Provider:
        node = block.node
        if node.address.mode == "action" and native_provider(node.provider_type):
            raise error("Unknown action type", f"The {node.provider_type} provider has no actions.", node.span)
        if self._mock_of(block):
            return self.get(_mock_provider())
        return self.get(native_provider(node.provider_type, node.address) or _provider_of_type(node.provider_type))

    def _mock_of(self, block: Block) -> Mock | None:
        if not self._has_mocks:
            return None
        return self._parts.mocks.of_block(block, self.run.configuration.provider_source(block.node.address), self.run)

    @cached_property
    def _mock_checks(self) -> MockChecks:
        from hclk8s.operations.runs.mock_checks import MockChecks

        return MockChecks(self, Routing(replace(self.run, phase=Phase.RENDER), self._parts))

    def of_record(self, record: Record) -> Provider:
        return self.get(provider_of_record(record))

    def for_run(self, run: RunContext) -> Providers:
        self._parts.on_walk(run)
        return Routing(run, self._parts)

    def explain_unavailable(self) -> Diagnostic:
        return self._missing_plugins

    @cached_property
    def _missing_plugins(self) -> Diagnostic:
        return explain_missing_plugins(self.run, self._parts.plugins())
