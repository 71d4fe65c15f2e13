"""The provisioners that Terraform would run on deleting an instance. Deleting it without them could lose data."""

from collections.abc import Iterable, Iterator

from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.model import Configuration, ResourceName
from hclk8s.config.moves import removal_of
from hclk8s.hcl.diagnostics import Span


def provisioners_on_deleting(
    configuration: Configuration, addresses: Iterable[InstanceAddress]
) -> Iterator[tuple[str, Span]]:
    for resource, address in {each.resource: each for each in addresses}.items():
        module = configuration.modules.get(resource.module)
        block = module.resources.get(ResourceName(*resource[1:])) if module else None
        removal = None if block else removal_of(configuration, address)
        provisioners = block.provisioners if block else removal.provisioners if removal and removal.destroy else ()
        yield from ((f"a provisioner of {resource}", each.span) for each in provisioners if each.on_destroy)
