"""Which plugins a folder needs."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec import Struct, field

from hclk8s.config.addresses import ResourceAddress, module_names
from hclk8s.config.model import Configuration
from hclk8s.config.versions import normalised
from hclk8s.operations.runs.native import native_provider
from hclk8s.plugins.sources import ProviderSource
from hclk8s.state.records import Record


class Requirement(Struct):
    constraints: list[str] = field(default_factory=list)
    #: The blocks that use it. Where only state or a function call does, there are none.
    blocks: list[ResourceAddress] = field(default_factory=list)

    @property
    def version(self) -> str:
        return normalised(self.constraints)


def required_plugins(
    configuration: Configuration, records: Iterable[Record], resolved: Callable[[str], ProviderSource]
) -> dict[ProviderSource, Requirement]:
    """The native providers are not among them. `resolved` gives a source as it is written its host."""
    found: dict[ProviderSource, Requirement] = defaultdict(Requirement)
    for path, module in configuration.modules.items():
        named = [(name, each.version) for name, each in module.required_providers.items()]
        for name, version in (*named, *((each.name.name, each.version) for each in module.providers.values())):
            if not native_provider(module.provider_type(name)):
                found[resolved(module.provider_source(name))].constraints.append(version)
        blocks = [ResourceAddress(path, *name) for name in (*module.resources, *module.actions)]
        blocks += [
            ResourceAddress(module_names(each.resource.module), "managed", *each.resource[2:4])
            for each in module.imports
        ]
        for address in blocks:
            source = configuration.provider_source(address)
            if not native_provider(source.rpartition("/")[2], address):
                found[resolved(source)].blocks.append(address)
    for record in records:
        if record.provider_source:
            found.setdefault(resolved(record.provider_source), Requirement())
    # `null_resource` is native, so that provider's plugin is needed only for its data source.
    return {source: each for source, each in sorted(found.items()) if source.type != "null" or each.blocks}
