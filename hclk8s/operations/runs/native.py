"""Which providers and resource types hclk8s runs itself. Any other is run by its plugin."""

from collections.abc import Collection, Mapping

from hclk8s.cluster.arguments import PROVIDER_SCHEMAS
from hclk8s.config.addresses import ProviderAddress, ResourceAddress
from hclk8s.config.model import Configuration
from hclk8s.engine.graph.nodes import Support
from hclk8s.engine.model.options import Settings
from hclk8s.providers.base import ProviderBase, complete
from hclk8s.providers.builtin.provider import BuiltinProvider
from hclk8s.providers.builtin.remote_state import REMOTE_STATE, RemoteStateProvider
from hclk8s.providers.builtin.server_version import ServerVersionProvider
from hclk8s.providers.builtin.types import BUILTIN_TYPES, SERVER_VERSION
from hclk8s.providers.kubernetes.access.connections import replaces_connection
from hclk8s.providers.kubernetes.provider import KubernetesProvider

#: By the type that a configuration gives them.
NATIVE_PROVIDERS: Mapping[str, type[ProviderBase]] = {
    "kubernetes": complete(KubernetesProvider),
    "kubectl": complete(KubernetesProvider),
    "terraform": complete(BuiltinProvider),
}
_NATIVE_TYPES: Mapping[tuple[str, str], type[ProviderBase]] = {
    **{("managed", name): complete(BuiltinProvider) for name in BUILTIN_TYPES},
    ("managed", SERVER_VERSION): complete(ServerVersionProvider),
    ("data", REMOTE_STATE): complete(RemoteStateProvider),
}


def native_provider(provider_type: str, address: ResourceAddress | None = None) -> type[ProviderBase] | None:
    by_type = _NATIVE_TYPES.get((address.mode, address.type)) if address else None
    return by_type or NATIVE_PROVIDERS.get(provider_type)


def hosted_sources(configuration: Configuration) -> set[str]:
    """The plugins that run some block, as the modules write them."""
    return {
        module.provider_source(block.provider.name)
        for path, module in configuration.modules.items()
        for name, block in module.resources.items()
        if not native_provider(module.provider_type(block.provider.name), ResourceAddress(path, *name))
    }


def support_of(provider_type: str, address: ResourceAddress | None) -> Support:
    return Support.NATIVE if native_provider(provider_type, address) else Support.HOSTED


def offline_support(provider_type: str, address: ResourceAddress | None) -> Support:
    """For commands that read no state and start no plugin."""
    return Support.NATIVE if native_provider(provider_type, address) else Support.EXTERNAL


def is_replaced(settings: Settings, provider_type: str, address: ProviderAddress) -> bool | Collection[str]:
    if provider_type == "helm" and replaces_connection(settings, address):
        return ("kubernetes",)
    return provider_type in PROVIDER_SCHEMAS and replaces_connection(settings, address)
