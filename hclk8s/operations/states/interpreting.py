"""Our records of the instances that came with no notes of ours. This is the one path for "Terraform wrote last"."""

from functools import cache, partial

from hclk8s.base.structs import replace
from hclk8s.config.addresses import parse_provider_address
from hclk8s.config.model import Configuration
from hclk8s.engine.provider import Provider
from hclk8s.mapping.catalog import Catalog
from hclk8s.operations.runs.native import native_provider
from hclk8s.plugins.sources import ProviderSource
from hclk8s.providers.builtin.records import recovered_builtin, with_attributes
from hclk8s.providers.builtin.types import BUILTIN_TYPES, keeps_secrets
from hclk8s.providers.kubernetes.provider import KubernetesProvider
from hclk8s.providers.kubernetes.stored.attributes import described_by_itself
from hclk8s.providers.kubernetes.stored.recovery import recovered
from hclk8s.state.model import State
from hclk8s.state.records import BuiltinRecord, PluginRecord, Record

#: The native data sources whose results can hold the data of a Secret without calling it sensitive.
_UNTYPED_READINGS = ("kubernetes_secret", "kubernetes_resource", "kubectl_", "terraform_remote_state")


def interpreted(state: State, configuration: Configuration) -> State:
    """Secrets are blank in the result. Nothing is asked of a cluster or a plugin."""
    catalog, local_name = Catalog(), cache(partial(_local_name, configuration))

    def interpret(record: Record) -> Record:
        if not isinstance(record, PluginRecord):
            return record if record.attributes else _described(record, configuration, catalog)
        if (provider := local_name(record.provider, record.source)) != record.provider:
            record = replace(record, provider=provider)
        if record.is_mock or (native := _native_provider_of(record)) is None:
            return record
        if record.address.type not in BUILTIN_TYPES:
            return recovered(record, catalog) if native is KubernetesProvider else record
        block = configuration.block(record.address.resource)
        return recovered_builtin(record, whole=state.is_shared or keeps_secrets(block))

    return replace(
        state,
        records={key: interpret(each) for key, each in state.records.items()},
        readings={key: each for key, each in state.readings.items() if not _may_hold_secret_data(each)},
        remote_readings=tuple(
            each
            for each in state.readings.values()
            if isinstance(each, PluginRecord) and each.address.type == "terraform_remote_state"
        ),
    )


def _native_provider_of(record: Record) -> type[Provider] | None:
    return native_provider(record.source.rpartition("/")[2], record.address.resource)


def _may_hold_secret_data(reading: Record) -> bool:
    """Such a result is dropped. Terraform reads it again in every plan."""
    return _native_provider_of(reading) is not None and (
        bool(reading.sensitive_attributes) or reading.address.type.startswith(_UNTYPED_READINGS)
    )


def _described(record: Record, configuration: Configuration, catalog: Catalog) -> Record:
    """Give a native record of an earlier format what Terraform needs to find its object."""
    address = record.address
    if not record.source:
        name = parse_provider_address(record.provider or address.type.partition("_")[0])
        module = configuration.modules.get(name.module or address.resource.module, configuration.root)
        record = replace(record, source=module.provider_source(name.name))
    return with_attributes(record) if isinstance(record, BuiltinRecord) else described_by_itself(record, catalog)


def _local_name(configuration: Configuration, provider: str, source: str) -> str:
    """The document names a provider by its source, which a module may know by any name."""
    address = parse_provider_address(provider) if provider else None
    if address is None or (module := configuration.modules.get(address.module)) is None:
        return provider
    wanted = ProviderSource.split(source).without_host
    names = [
        name
        for name in module.required_providers
        if ProviderSource.split(module.provider_source(name)).without_host == wanted
    ]
    return str(address._replace(name=names[0])) if names and address.name not in names else provider
