"""What the folder's configuration can tell a merge, which the two states alone cannot."""

from collections.abc import Callable, Iterable
from functools import cached_property

from hclk8s.config.addresses import InstanceAddress, ResourceAddress, module_names
from hclk8s.config.model import Configuration
from hclk8s.config.moves import resolve_moves
from hclk8s.hcl.diagnostics import DiagnosticError

_NATIVE_PROVIDERS = ("kubernetes", "kubectl", "terraform")


def is_native(resource_type: str, provider_source: str) -> bool:
    """Whether the earlier releases ran the type themselves, and so took its instances over unasked."""
    provider = provider_source.rpartition("/")[2] or resource_type.partition("_")[0]
    return provider in _NATIVE_PROVIDERS or resource_type == "null_resource"


class Blocks:
    """The configuration is loaded on first use. One that cannot be loaded tells nothing."""

    def __init__(self, load: Callable[[], Configuration | None]) -> None:
        self._load = load

    @cached_property
    def _configuration(self) -> Configuration | None:
        try:
            return self._load()
        except DiagnosticError:
            return None

    def moved(self, addresses: Iterable[InstanceAddress]) -> dict[InstanceAddress, InstanceAddress]:
        """Where each address is after the `moved` blocks."""
        held = set(addresses)
        moves = resolve_moves(self._configuration, held) if self._configuration else {}
        return {each: moves.get(each, each) for each in held}

    def lacking(self, addresses: Iterable[InstanceAddress]) -> set[InstanceAddress]:
        """Those of which no `resource`, `moved` or `removed` block speaks. With no resource block at all, none."""
        configuration = self._configuration
        if not (configuration and any(module.resources for module in configuration.modules.values())):
            return set()

        def is_removed(address: InstanceAddress) -> bool:
            path = module_names(address.module)
            return any(
                each.target.touches(address.resource._replace(module=path[depth:]))
                for depth in range(len(path) + 1)
                if path[:depth] in configuration.modules
                for each in configuration.modules[path[:depth]].removed
            )

        moved = self.moved(addresses).items()
        return {each for each, now in moved if not (configuration.block(now.resource) or is_removed(now))}

    def hosted_beyond(self, addresses: Iterable[InstanceAddress]) -> list[ResourceAddress]:
        """The blocks of other providers that may have an instance besides these. Any repeated block may."""
        if (configuration := self._configuration) is None:
            return []
        single = (each for each in self.moved(addresses).values() if "[" not in str(each))
        blocks = {
            ResourceAddress(path, *name) for path, module in configuration.modules.items() for name in module.resources
        }
        return sorted(
            each
            for each in blocks - {each.resource for each in single}
            if each.mode == "managed" and not is_native(each.type, configuration.provider_source(each))
        )
