"""The functions that providers add to the language, as `provider::NAME::FUNCTION`."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from hclk8s.config.model import Configuration
from hclk8s.hcl.calls import Function
from hclk8s.hcl.diagnostics import error
from hclk8s.mapping.functions import KUBERNETES_FUNCTIONS
from hclk8s.operations.runs.native import native_provider
from hclk8s.plugins.sources import ProviderSource


class ProviderFunctions(Mapping[str, Function]):
    """A plugin is started by the first call of one of its functions. Listing gives only the native ones."""

    def __init__(self, configuration: Configuration, find: Callable[[str], "Plugin | None"]) -> None:
        self._configuration, self._find = configuration, find

    def __getitem__(self, name: str) -> Function:
        prefix, *parts = name.split("::")
        if prefix != "provider" or len(parts) != 2 or native_provider(self._configuration.root.provider_type(parts[0])):
            return KUBERNETES_FUNCTIONS[name]
        (local_name, function), modules = parts, self._configuration.modules.values()
        sources = {each.provider_source(local_name) for each in modules if local_name in each.required_providers}
        if not sources or native_provider(min(sources).rpartition("/")[2]):
            return KUBERNETES_FUNCTIONS[name]
        if len({ProviderSource.parse(each).as_usually_written for each in sources}) > 1:
            raise error(
                "Ambiguous provider function",
                f'Modules use the name "{local_name}" for {" and ".join(sorted(sources))}.',
            )
        if (plugin := self._find(min(sources))) is None:
            raise error("A plugin is not installed", f'{name} needs {min(sources)}. Run "hclk8s init".')
        signature = plugin.schema.functions[function]
        call = partial(plugin.unconfigured.call_function, function)
        return Function(signature.parameters, call, signature.variadic, signature.returns)

    def __iter__(self) -> Iterator[str]:
        return iter(KUBERNETES_FUNCTIONS)

    def __len__(self) -> int:
        return len(KUBERNETES_FUNCTIONS)


if TYPE_CHECKING:
    from hclk8s.plugins.plugin import Plugin
