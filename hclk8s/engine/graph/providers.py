"""Which provider configuration a name means in a module: its own, one passed in, or an inherited one."""

from __future__ import annotations

from collections.abc import Callable

from hclk8s.base.structs import replace
from hclk8s.config.addresses import ProviderAddress
from hclk8s.config.bodies import block_name
from hclk8s.config.model import Configuration, Provider, ProviderName
from hclk8s.engine.graph.nodes import IsReplaced, ProviderKey, ProviderNode, Support, SupportOf
from hclk8s.hcl.diagnostics import Span, did_you_mean, error
from hclk8s.hcl.syntax import Body
from hclk8s.plugins.sources import ProviderSource

_Found = tuple[ProviderNode, ProviderKey | None]


class ProviderResolver:
    def __init__(self, configuration: Configuration, support_of: SupportOf, replaced: IsReplaced | None) -> None:
        self.nodes: dict[ProviderAddress, ProviderNode] = {}
        #: Of each block that is replaced, wholly or in part, what is not evaluated.
        self.replaced_parts: dict[ProviderAddress, Body] = {}
        self._modules = configuration.modules
        self.support_of, self._replaced = support_of, replaced
        self._resolved: dict[tuple[tuple[str, ...], ProviderName], _Found] = {}

    def declare(self, path: tuple[str, ...], provider: Provider) -> None:
        """Add the node for a provider block, unless the block only stands for one that is passed in."""
        if path and provider.name in self._modules[path[:-1]].calls[path[-1]].providers:
            return
        node = self._node(path, provider.name, self._modules[path].provider_type(provider.name.name))
        if node.support is Support.EXTERNAL:
            return
        node.for_each = provider.for_each
        for depth, name in enumerate(() if provider.is_empty else path):
            call = self._modules[path[:depth]].calls[name]
            if call.count or call.for_each or call.enabled or call.depends_on:
                detail = f'The module has a provider block, at {provider.span}. Move it out, and use "providers".'
                raise error("Module is incompatible with count, for_each, enabled and depends_on", detail, call.span)

    def resolve(self, path: tuple[str, ...], name: ProviderName, span: Span) -> ProviderNode:
        return self._resolve(path, name, span)[0]

    def choose(self, path: tuple[str, ...], name: ProviderName, key: ProviderKey | None, span: Span) -> _Found:
        """The block, and the key of its instance: the given one, or one that a call has chosen already."""
        node, chosen = self._resolve(path, name, span)
        if node.support is Support.EXTERNAL:
            return node, None
        if key and (chosen or not node.for_each):
            raise error("Unexpected provider instance key", f"{name} is a single configuration.", key.expression.span)
        if node.for_each and not (key or chosen):
            raise error("Missing provider instance key", f"{name} has for_each. Choose one with {name}[KEY].", span)
        return node, key or chosen

    def passed(self, path: tuple[str, ...], name: ProviderName) -> _Found:
        """What the call of the module at `path` passes under that name."""
        call = self._modules[path[:-1]].calls[path[-1]]
        key = ProviderKey(call.provider_keys[name], len(path)) if name in call.provider_keys else None
        return self.choose(path[:-1], call.providers[name], key, call.span)

    def _resolve(self, path: tuple[str, ...], name: ProviderName, span: Span) -> _Found:
        if (path, name) not in self._resolved:
            self._resolved[path, name] = self._find(path, name, self._modules[path].provider_type(name.name), span)
        return self._resolved[path, name]

    def _find(self, path: tuple[str, ...], name: ProviderName, provider_type: str, span: Span) -> _Found:
        module, source = self._modules[path], self._source(path, name.name)
        if path:
            call = self._modules[path[:-1]].calls[path[-1]]
            if name in call.providers:
                passed, key = self.passed(path, name)
                if not self._is_same(source, given := self._source(path[:-1], call.providers[name].name)):
                    detail = f"{name} is a {source} provider, but is given a {given} one."
                    raise error("Provider type mismatch", detail, call.span)
                return passed, key
        if name in module.providers or not (path or name.alias):
            return self._node(path, name, provider_type), None
        if name.alias:
            advice = ' Pass it in with "providers".' if path else did_you_mean(str(name), map(str, module.providers))
            raise error("Provider configuration not present", f"There is no provider block for {name}.{advice}", span)
        return self._inherited(path, source, span)

    def _inherited(self, path: tuple[str, ...], source: ProviderSource, span: Span) -> _Found:
        """A default configuration is inherited by source, whatever each module calls it."""
        for caller in (path[:depth] for depth in reversed(range(len(path)))):
            required = sorted(self._modules[caller].required_providers, key=lambda name: name != source.type)
            for name in (*required, source.type):
                if self._is_same(source, self._source(caller, name)):
                    return self._resolve(caller, ProviderName(name), span)
        root, name = self._modules[()], source.type
        if name in root.required_providers or ProviderName(name) in root.providers:
            detail = (
                f'This is for {source}, and the root module calls {self._source((), name)} "{name}". '
                f"Give {source} a name in its required_providers."
            )
            raise error("Provider type mismatch", detail, span)
        return self._node((), ProviderName(name), name), None

    def _source(self, path: tuple[str, ...], name: str) -> ProviderSource:
        return ProviderSource.split(self._modules[path].provider_source(name))

    def _is_same(self, one: ProviderSource, other: ProviderSource) -> bool:
        """A built-in provider stands for all of its type. A plugin may not get a namesake's arguments."""
        is_built_in = self.support_of(one.type, None) is Support.NATIVE
        return one.type == other.type if is_built_in else one.is_same_as(other)

    def _node(self, path: tuple[str, ...], name: ProviderName, provider_type: str) -> ProviderNode:
        address = ProviderAddress(path, *name)
        if address not in self.nodes:
            block = self._modules[path].providers.get(name)
            body, span = (block.body, block.span) if block else (None, None)
            support = self.support_of(provider_type, None)
            parts = self._replaced(provider_type, address) if self._replaced else False
            replaced = support is Support.EXTERNAL or parts is True
            if body and replaced:
                self.replaced_parts[address] = body
            elif body and not isinstance(parts, bool):
                self.replaced_parts[address] = _part_of(body, lambda name: name in parts)
                body = _part_of(body, lambda name: name not in parts)
            self.nodes[address] = ProviderNode(
                path, f"provider.{name}", span, address, provider_type, body, replaced, support
            )
        return self.nodes[address]


def _part_of(body: Body, is_meant: Callable[[str], bool]) -> Body:
    return replace(
        body,
        attributes={name: each for name, each in body.attributes.items() if is_meant(name)},
        blocks=tuple(each for each in body.blocks if is_meant(block_name(each))),
    )
