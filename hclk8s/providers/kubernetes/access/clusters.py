"""The clusters of one run, each checked against the one that state records for its provider configuration."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.fingerprint import Fingerprint, same_cluster
from hclk8s.config.addresses import ProviderAddress, parse_provider_address
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.providers.kubernetes.access.arguments import NotKnownYet
from hclk8s.providers.kubernetes.access.connections import Connections, replaces_connection
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.state.model import Bind
from hclk8s.state.records import ObjectRecord, Record, RequestRecord


class Clusters:
    """The provider configurations of one run."""

    def __init__(self, run: RunContext, connections: Connections) -> None:
        self._connections = None if run.is_offline else connections
        self.workers, self._redactor, self._expected = run.workers, run.redactor, _expected_clusters(run)
        self.by_provider: dict[str, ClusterReader] = {}

    def configure(
        self, provider: ProviderAddress, provider_type: str, arguments: Mapping[str, Any] | DiagnosticError
    ) -> ClusterReader:
        """A provider whose arguments cannot be used is a problem only once something needs its cluster."""
        name, connections = str(provider), self._connections

        def connector() -> Cluster:
            assert connections
            if isinstance(arguments, DiagnosticError):
                raise arguments
            return connections.to(provider, provider_type, arguments)

        awaited = arguments if connections and isinstance(arguments, NotKnownYet) else None
        reader = ClusterReader(
            name,
            self.workers,
            self._redactor,
            connector if connections and not awaited else None,
            partial(self._verify, name),
            awaited,
        )
        reader.neighbours = self.by_provider
        self.by_provider[name] = reader
        return reader

    def _verify(self, provider: str, current: Fingerprint) -> None:
        expected = self._expected.get(provider)
        if expected and not same_cluster(expected, current):
            raise error(
                "This is another cluster",
                f'Provider "{provider}" last ran against {_spelt(expected)}, and now reaches {_spelt(current)}. '
                "Choose the right one with --context or --kubeconfig. If the objects have really moved to this "
                "cluster, confirm that with -accept-cluster.",
            )

    async def shares_cluster(self, record: Record, reader: ClusterReader) -> bool:
        """Whether a record's object lives in the cluster that a reader reaches."""
        if record.provider == reader.provider:
            return True
        await reader.cluster()
        assert reader.fingerprint
        recorded = self._expected.get(record.provider)
        if recorded is None and (home := self.by_provider.get(record.provider)):
            await home.cluster()
            recorded = home.fingerprint
        return recorded is None or same_cluster(recorded, reader.fingerprint)

    async def home_of(self, record: ObjectRecord) -> ClusterReader:
        """The reader for a record's cluster, though its provider block may since have been renamed or removed."""
        if reader := self.by_provider.get(record.provider):
            return reader
        provider = parse_provider_address(record.provider)
        is_implicit = not provider.alias and not provider.module
        assert self._connections
        chosen = replaces_connection(self._connections.settings, provider)
        for reader in [] if chosen or record.provider not in self._expected else list(self.by_provider.values()):
            if await self.shares_cluster(record, reader):
                return reader
        if chosen or is_implicit:
            return self.by_provider.get(record.provider) or self.configure(provider, "kubernetes", {})
        raise error(
            "Provider configuration not present",
            f'{record.address} was made through provider "{record.provider}", which the configuration no longer '
            "has. Put that block back until its resources are destroyed, or name their cluster with --context.",
        )

    def bind(self, run: RunContext, *, is_saved: bool) -> None:
        """Tie the providers to the clusters that they have reached.

        Once the state `is_saved`, that takes the journal.
        """
        unrecorded = [Bind(*each) for each in self.fingerprints.items() if run.state.clusters.get(each[0]) != each[1]]
        if unrecorded and is_saved:
            run.journal.note(*unrecorded)
        else:
            run.state.clusters |= dict(unrecorded)

    def release_awaited(self, run: RunContext) -> None:
        """A provider whose cluster only apply knows is tied to the recorded one just while it has objects there."""
        for name, reader in self.by_provider.items():
            if reader.awaited and name not in self._expected:
                run.state.clusters.pop(name, None)

    @property
    def fingerprints(self) -> dict[str, Fingerprint]:
        return {name: each.fingerprint for name, each in self.by_provider.items() if each.fingerprint}

    @property
    def server_warnings(self) -> list[str]:
        clusters = (each.connected for each in self.by_provider.values() if each.connected)
        return list(dict.fromkeys(text for cluster in clusters for text in cluster.warnings))


def _spelt(fingerprint: Fingerprint) -> str:
    return fingerprint.server + (f" (kube-system UID {fingerprint.uid})" if fingerprint.uid else "")


def _expected_clusters(run: RunContext) -> Mapping[str, Fingerprint]:
    """A plan ties a provider to its cluster only while it has objects. An apply ties all to what the plan saw."""
    state = run.state
    if run.phase is Phase.APPLY:
        return dict(state.clusters)
    records = (*state.records.values(), *state.intents.values())
    in_use = {
        each.provider for each in records if not isinstance(each, RequestRecord) and not run.settings.accept_cluster
    }
    return {name: each for name, each in state.clusters.items() if name in in_use}
