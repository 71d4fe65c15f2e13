"""Which cluster each provider configuration is connected to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hclk8s.base.redaction import Redactor
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.connection import connect
from hclk8s.config.addresses import ProviderAddress
from hclk8s.engine.model.events import Connected, Listener
from hclk8s.engine.model.options import Settings
from hclk8s.mapping.objects import ApiObject


def replaces_connection(settings: Settings, provider: ProviderAddress) -> bool:
    """Whether flags choose this provider's cluster, so that its block is not evaluated."""
    if provider.key is None and any(each.startswith(f"{provider.alias}[") for each in settings.contexts):
        return True
    return bool(settings.kubeconfig or context_for(settings, provider))


def context_for(settings: Settings, provider: ProviderAddress) -> str | None:
    return None if settings.rehearsal_folder else settings.contexts.get(provider.keyed_alias)


class Connections:
    """A project's open connections, which outlive a run so that apply need not make them again."""

    def __init__(self, folder: Path, settings: Settings, listener: Listener, redactor: Redactor) -> None:
        self.folder, self.settings, self.listener, self._redactor = folder, settings, listener, redactor
        self._open: dict[ProviderAddress, tuple[Mapping[str, Any], Cluster]] = {}
        #: Custom resource definitions from files, which stand in for a cluster's in a run that has none.
        self.saved_definitions: Sequence[ApiObject] = ()
        self._announced: set[Connected] = set()

    def to(self, provider: ProviderAddress, provider_type: str, arguments: Mapping[str, Any]) -> Cluster:
        known = self._open.get(provider)
        if known and known[0] == arguments:
            return known[1]
        if known:
            known[1].close()
        cluster = connect(
            arguments,
            folder=self.folder,
            kubeconfig=self.settings.kubeconfig,
            context=context_for(self.settings, provider),
            environ=self.settings.environ,
            log=self.settings.log,
            provider_type=provider_type,
            redactor=self._redactor,
        )
        self._open[provider] = arguments, cluster
        if (event := Connected(str(provider), cluster.context, cluster.server)) not in self._announced:
            self._announced.add(event)
            self.listener(event)
        return cluster

    def close(self) -> None:
        for _, cluster in self._open.values():
            cluster.close()
