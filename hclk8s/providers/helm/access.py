"""What one walk knows of the releases that it meets, and its ways to their clusters."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hclk8s.cluster.arguments import without_cluster_variables
from hclk8s.config.addresses import InstanceAddress, parse_provider_address
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.engine.run.walk import Round
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.hcl.values import Value, is_known
from hclk8s.mapping.objects import ApiObject, Identity
from hclk8s.plugins.client import Client
from hclk8s.plugins.schema import ObjectSchema
from hclk8s.providers.base import Services
from hclk8s.providers.helm.connection import cluster_arguments, with_connection, with_host
from hclk8s.providers.helm.installed.drift import Installation
from hclk8s.providers.helm.installed.releases import NotInspectable, ReleaseHistory
from hclk8s.providers.helm.repositories import repository_cache
from hclk8s.providers.hosted.connections import PluginConnections
from hclk8s.providers.kubernetes.access.arguments import NotKnownYet
from hclk8s.providers.kubernetes.access.clusters import Clusters

if TYPE_CHECKING:
    from hclk8s.providers.helm.previews.preview import Preview, Previewer

#: A change's `key`.
Key = tuple[InstanceAddress, str]
#: A preview makes much garbage on one thread. This saves a quarter of the plugin's CPU time on large charts.
_GO_RUNTIME = {"GOGC": "400", "GOMAXPROCS": "1"}


class Releases:
    def __init__(self, run: RunContext, services: Services, plugins: PluginConnections) -> None:
        self.run, self.services, self._plugins = run, services, plugins
        self.clusters = Clusters(run, services.connections)
        #: What is installed for each change's record, and what Helm would install for its block.
        self.installations: dict[Key, Installation] = {}
        self.previews: dict[Key, Preview] = {}
        #: The round of the walk in which each block was last planned.
        self.rounds: dict[InstanceAddress, Round] = {}
        #: The definitions in each chart's `crds/`, where the plan has looked at them.
        self.shipped_definitions: dict[Key, Mapping[Identity, ApiObject]] = {}
        #: By provider configuration, the block as the plugin was given it.
        self._configs: dict[str, Value] = {}
        self._previewers: dict[str, Previewer] = {}

    def connect(self, provider: str, schema: ObjectSchema, config: Value) -> tuple[Value, Mapping[str, str]]:
        """Note where a provider block leads. Return the block and environment that send the plugin there too."""
        address, settings = parse_provider_address(provider), self.run.settings
        if settings.rehearsal_folder:  # With the driver "sql", Helm's records would go to a real database.
            config = config | {"helm_driver": "secret"}
        if self._plugins.is_awaited(provider):
            self.clusters.configure(address, "kubernetes", NotKnownYet(Diagnostic("The connection is not known yet")))
            # It only plans, and must not fall back on another cluster meanwhile.
            return with_host(schema, config, ""), without_cluster_variables(settings.environ)
        self.clusters.configure(address, "kubernetes", cluster_arguments(config))
        self._configs[provider], environ = with_connection(
            schema, config, settings, address, self.run.configuration.folder
        )
        return self._configs[provider], environ

    async def history(self, provider: str, release: Value) -> ReleaseHistory:
        """Raises `NotInspectable`. At apply, it is read afresh."""
        environ = self.run.settings.environ
        driver = self._configs[provider]["helm_driver"] or environ.get("HELM_DRIVER", "")
        namespace = release["namespace"] or environ.get("HELM_NAMESPACE") or "default"
        if not is_known([namespace, release["name"]]):
            raise NotInspectable("its name or namespace is known only after apply")
        reader, is_fresh = self.clusters.by_provider[provider], self.run.phase is Phase.APPLY
        return await ReleaseHistory.of(reader, driver, namespace, release["name"], fresh=is_fresh)

    async def checked_history(self, provider: str, release: Value) -> ReleaseHistory | None:
        """For a write. Raises unless the provider reaches the cluster that state records for it."""
        with suppress(NotInspectable):
            try:
                return await self.history(provider, release)
            finally:
                self.clusters.bind(self.run, is_saved=True)
        return None

    def repository_cache(self, provider: str) -> Path:
        """Where the plugin puts the charts that it downloads."""
        chosen = self._configs[provider]["repository_cache"] or repository_cache(self.run.settings.environ)
        return self.run.configuration.folder / chosen

    def previewer(self, source: str, provider: str) -> Previewer:
        """Only for a release whose `history` can be read: any other storage driver would write past the recorder."""
        from hclk8s.providers.helm.previews.preview import Previewer

        async def start_plugin(url: str) -> Client:
            connection = await self._plugins.to(source, provider)
            config = with_host(connection.client.schema.provider, connection.config, url)
            environ = {**_GO_RUNTIME, **without_cluster_variables(connection.environ or {})}
            return await self._plugins.another(source, config, environ)

        if provider not in self._previewers:
            self._previewers[provider] = Previewer(
                self.clusters.by_provider[provider], start_plugin, is_at_rest=self.run.phase is Phase.PLAN
            )
        return self._previewers[provider]

    async def close(self) -> None:
        for each in self._previewers.values():
            await each.close()
