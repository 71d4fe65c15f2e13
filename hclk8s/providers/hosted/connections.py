"""The plugin processes of one walk: one for each provider configuration, started when it is first needed."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

from hclk8s.config.addresses import parse_provider_address
from hclk8s.config.bodies import body_references
from hclk8s.engine.provider import ProviderBlock, Unavailable
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import in_background
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.syntax import Traversal
from hclk8s.hcl.values import Value, is_known, unmark_deep
from hclk8s.plugins.client import Client
from hclk8s.plugins.installed import InstalledPlugins
from hclk8s.plugins.plugin import Plugin
from hclk8s.plugins.schema import ObjectSchema
from hclk8s.plugins.sources import ProviderSource
from hclk8s.providers.hosted.arguments import configured
from hclk8s.providers.hosted.calls import report
from hclk8s.providers.hosted.marks import learn_secrets

#: Given a provider configuration's address, schema and value, gives the value to send and the plugin's environment.
Adjust: TypeAlias = Callable[[str, ObjectSchema, Value], tuple[Value, Mapping[str, str] | None]]


class Connection(NamedTuple):
    client: Client
    source: str
    #: The provider block as an object, with no marks.
    config: Value
    #: The block depends on what apply will do, so the plugin may plan, but must not read or write.
    is_awaited: bool
    environ: Mapping[str, str] | None = None


def is_awaited(block: ProviderBlock) -> bool:
    """Judged without the schema, so that no plugin has to start for a provider that a run does not use."""
    references = body_references(block.node.body) if block.node.body and not block.node.replaced else ()
    return block.awaits_creation or not all(_is_known(each, block.scope) for each in references)


def _is_known(reference: Traversal, scope: Scope) -> bool:
    try:
        return is_known(evaluate(reference, scope))
    except DiagnosticError:
        return True  # A `try` may catch it. If not, decoding the block reports it.


class PluginConnections:
    def __init__(self, run: RunContext, plugins: InstalledPlugins, adjusted: Adjust) -> None:
        self._run, self._plugins, self._adjusted = run, plugins, adjusted
        self._blocks: dict[str, ProviderBlock] = {}
        self._found: dict[str, asyncio.Future[Plugin | None]] = {}
        self._connections: dict[tuple[str, str], asyncio.Future[Connection]] = {}
        self._clients: list[Client] = []

    def configure(self, block: ProviderBlock) -> None:
        """A later need starts a new process, with this block."""
        self._blocks[name := str(block.address)] = block
        self._connections = {key: each for key, each in self._connections.items() if key[1] != name}

    async def plugin(self, written_source: str) -> Plugin:
        """Raises `Unavailable` if it is not installed."""
        if written_source not in self._found:
            self._found[written_source] = in_background(
                self._run.workers.run(partial(self._plugins.find, written_source))
            )
        if (plugin := await self._found[written_source]) is None:
            raise Unavailable
        return plugin

    async def to(self, written_source: str, provider: str) -> Connection:
        plugin = await self.plugin(written_source)
        if (key := (str(plugin.source), provider)) not in self._connections:
            self._connections[key] = in_background(self._connect(plugin, provider))
        return await self._connections[key]

    async def another(self, source: str, config: Value, environ: Mapping[str, str]) -> Client:
        """Another process of a plugin, with a configuration of its own."""
        client = await self._run.workers.run(partial((await self.plugin(source)).start, environ))
        self._clients.append(client)
        self._run.workers.on_stop(client.interrupt)
        report(await self._run.workers.run(partial(client.configure, config)), None, "", [])
        return client

    def has_block(self, provider: str) -> bool:
        return provider in self._blocks

    def is_awaited(self, provider: str) -> bool:
        return provider in self._blocks and is_awaited(self._blocks[provider])

    async def close(self) -> None:
        await asyncio.gather(*self._connections.values(), return_exceptions=True)
        await asyncio.gather(*(asyncio.to_thread(each.close) for each in self._clients))

    async def _connect(self, plugin: Plugin, provider: str) -> Connection:
        block, address, workers = self._blocks.get(provider), parse_provider_address(provider), self._run.workers
        if block is None and (address.alias or address.module):
            detail = f'State has resources of provider "{provider}". Put that block back until they are destroyed.'
            raise error("Provider configuration not present", detail)
        if block and block.node.body:
            meant = ProviderSource.split(
                self._run.configuration.modules[block.node.module].provider_source(address.name)
            )
            if not meant.is_same_as(plugin.source):  # The block's credentials are not for this plugin.
                detail = (
                    f'State has resources of {plugin.source}, and provider "{provider}" is for {meant}. '
                    "Give the former a name in required_providers until they are destroyed."
                )
                raise error("Provider configuration not present", detail, block.node.span)
        schema = (await workers.run(lambda: plugin.schema)).provider
        body = block.node.body if block and not block.node.replaced else None
        try:
            written = configured(body, schema, block.scope if block else Scope({}, {}))
            config, environ = self._adjusted(provider, schema, unmark_deep(written)[0])
            client = await workers.run(partial(plugin.start, environ))
            self._clients.append(client)
            workers.on_stop(client.interrupt)
            learn_secrets(schema, written, self._run.redactor)
            for step in (partial(plugin.validate_configuration, client), client.configure):
                report(await workers.run(partial(step, config)), body, f"provider.{provider}", self._run.warnings)
        except DiagnosticError as failure:
            raise failure.at(block.node.span if block else None, f"provider.{provider}") from None
        return Connection(client, str(plugin.source), config, self.is_awaited(provider), environ)
