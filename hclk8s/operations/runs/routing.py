"""Which provider runs which block."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

from hclk8s.config.addresses import InstanceAddress, ResourceAddress
from hclk8s.engine.graph.nodes import ProviderNode, Support
from hclk8s.engine.provider import Block, Provider, Providers, SomeProvider
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import Diagnostic, Span
from hclk8s.providers.builtin.provider import BuiltinProvider
from hclk8s.providers.builtin.types import BUILTIN_TYPES
from hclk8s.providers.kubernetes.access.connections import Connections
from hclk8s.providers.kubernetes.provider import KubernetesProvider
from hclk8s.providers.terraform_state.provider import TerraformStateProvider, unsupported
from hclk8s.state.records import BuiltinRecord, ObjectRecord, PluginRecord, Record, RequestRecord
from hclk8s.state.terraform.format import TerraformState

#: The native providers, by the type that a configuration gives them.
_BY_PROVIDER_TYPE: Mapping[str, type[Provider]] = {"kubernetes": KubernetesProvider, "kubectl": KubernetesProvider}
_BY_RESOURCE_TYPE: Mapping[str, type[Provider]] = dict.fromkeys(BUILTIN_TYPES, BuiltinProvider)
_BY_RECORD_TYPE: Mapping[type[Record], type[Provider]] = {
    ObjectRecord: KubernetesProvider,
    RequestRecord: KubernetesProvider,
    BuiltinRecord: BuiltinProvider,
}


class Surroundings(NamedTuple):
    """What providers need of a project. These outlive a walk."""

    connections: Connections
    terraform: Callable[[], TerraformState | None]
    workspace_holding: Callable[[str], str]


#: For the providers that take more than the run, their further arguments.
_ARGUMENTS: Mapping[type[Provider], Callable[[Surroundings], tuple[Any, ...]]] = {
    KubernetesProvider: lambda around: (around.connections, around.workspace_holding),
    TerraformStateProvider: lambda around: (around.terraform,),
}


def native_provider(provider_type: str, address: ResourceAddress | None) -> type[Provider] | None:
    by_type = _BY_RESOURCE_TYPE.get(address.type) if address and address.mode == "managed" else None
    return by_type or _BY_PROVIDER_TYPE.get(provider_type)


def support_of(provider_type: str, address: ResourceAddress | None) -> Support:
    return Support.NATIVE if native_provider(provider_type, address) else Support.EXTERNAL


def provider_of_record(record: Record) -> type[Provider]:
    if isinstance(record, PluginRecord):
        return _BY_PROVIDER_TYPE[record.source.rpartition("/")[2]]
    return _BY_RECORD_TYPE[type(record)]


class Routing(Providers):
    def __init__(self, run: RunContext, surroundings: Surroundings) -> None:
        super().__init__(run)
        self._surroundings = surroundings

    def get(self, provider_type: type[SomeProvider]) -> SomeProvider:
        if provider_type not in self.in_use:
            arguments = _ARGUMENTS[provider_type](self._surroundings) if provider_type in _ARGUMENTS else ()
            self.in_use[provider_type] = provider_type(self.run, *arguments)
        return cast(SomeProvider, self.in_use[provider_type])

    def of_configuration(self, node: ProviderNode) -> list[Provider]:
        return [self.get(native)] if (native := native_provider(node.provider_type, None)) else []

    def of_block(self, block: Block) -> Provider:
        return self.get(native_provider(block.node.provider_type, block.node.address) or TerraformStateProvider)

    def of_record(self, record: Record) -> Provider:
        return self.get(provider_of_record(record))

    def explain_unavailable(self, blocks: Sequence[tuple[InstanceAddress | str, Span]]) -> list[Diagnostic]:
        return list(unsupported(blocks).diagnostics)

    def for_run(self, run: RunContext) -> Providers:
        return Routing(run, self._surroundings)
