"""Reading from one cluster during a run: connecting once, learning its kinds, and fetching objects in batches."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar

from msgspec import field

from hclk8s.base.redaction import Redactor
from hclk8s.base.structs import Opaque
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.discovery import Discovery, Served
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.cluster.kinds import DEFINITION
from hclk8s.cluster.reading import Unreadable, read_objects
from hclk8s.engine.run.walk import in_background
from hclk8s.engine.run.workers import Workers
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.objects import ApiObject, Identity, Kind
from hclk8s.mapping.provider_view import ProviderView
from hclk8s.providers.kubernetes.diff.strictness import Strictness
from hclk8s.state.records import ObjectRecord

Result = TypeVar("Result")
Live = ApiObject | Unreadable | None

#: With more, one list of all namespaces costs less than one of each.
_FEW_NAMESPACES = 4
#: A cluster that is slower to answer, or down, holds up only what needs it.
_CONNECTING_SECONDS = 0.25
_NOT_YET = Unreadable("The connection to its cluster is known only after apply.")


@cache
def _bundle() -> Catalog:
    return Catalog()


def built_in_kind(api_version: str, kind_name: str) -> Kind | None:
    return _bundle().kind(api_version, kind_name)


class ClusterReader(Opaque, weakref=True):
    """One provider configuration. It makes no request until something needs the cluster."""

    provider: str
    workers: Workers
    redactor: Redactor
    #: None in a run that must do without a cluster.
    connector: Callable[[], Cluster] | None
    #: Called with the cluster's fingerprint before anything else is asked of it.
    verify: Callable[[Fingerprint], None] = lambda _: None
    #: Set while the connection depends on what apply will do. Objects are unreadable until then, and requests raise it.
    awaited: DiagnosticError | None = None
    #: All the readers of the run, this one among them.
    neighbours: Mapping[str, ClusterReader] = field(default_factory=dict)
    catalog: Catalog = field(default_factory=Catalog)
    #: The custom resource definitions that the configuration holds, by name.
    definitions: dict[str, ApiObject] = field(default_factory=dict)
    fingerprint: Fingerprint | None = None
    connected: Cluster | None = None
    #: Set under `-strict`.
    strict: Strictness | None = None
    #: Set where Terraform shares the state.
    view: ProviderView | None = None
    _started: dict[Hashable, asyncio.Future[Any]] = field(default_factory=dict)
    _reads: dict[tuple[Kind, Identity], asyncio.Future[dict[Identity, Live]]] = field(default_factory=dict)
    _batch: dict[Identity, Kind] = field(default_factory=dict)
    _batch_read: asyncio.Future[dict[Identity, Live]] | None = None

    def once(self, key: Hashable, work: Callable[[], Awaitable[Result]]) -> asyncio.Future[Result]:
        if key not in self._started:
            self._started[key] = in_background(work())
        return self._started[key]

    async def cluster(self) -> Cluster:
        return self.connected or await self.once("connect", self._connect)

    async def _connect(self) -> Cluster:
        if self.connector is None:
            raise self.awaited or error(
                "A cluster is needed", "This command works without one, and so cannot read from one."
            )
        cluster = self.connector()
        self.fingerprint = await self.workers.run(cluster.fingerprint)
        self.verify(self.fingerprint)
        self.connected = cluster
        return cluster

    async def request(self, request: Callable[[Cluster], Result]) -> Result:
        return await self.workers.run(partial(request, await self.cluster()))

    async def fetch(self, kind: Kind, namespace: str, name: str) -> ApiObject | None:
        """The object as it is now, where `live` gives it as the run first saw it."""
        return await self.request(lambda cluster: cluster.get(kind, namespace, name))

    async def discovery(self) -> Discovery:
        async def start() -> Discovery:
            return Discovery(await self.cluster())

        return await self.once("discovery", start)

    async def served(self) -> list[Served]:
        discovery = await self.discovery()
        return await self.once("served", lambda: self.workers.run(discovery.all))

    async def served_kind(self, api_version: str, kind_name: str, *, fresh: bool = False) -> Kind | None:
        discovery = await self.discovery()
        ask = partial(self.workers.run, partial(discovery.kind, api_version, kind_name, fresh=fresh))
        return await (ask() if fresh else self.once((api_version, kind_name), ask))

    def define(self, definition: ApiObject) -> None:
        name = definition["metadata"]["name"]
        if self.definitions.get(name) != definition:
            self.definitions[name] = definition
            self.catalog.add_definition(definition)

    async def borrow_definitions(self) -> None:
        """Take in those that other providers bring to this cluster, as kubectl_manifest does for a typed resource."""
        for other in list(self.neighbours.values()):
            if names := other.definitions.keys() - self.definitions.keys():
                if self.connector and other.connector:
                    await asyncio.gather(self.cluster(), other.cluster())
                if cluster_key(self.fingerprint) == cluster_key(other.fingerprint):
                    for name in names:
                        self.define(other.definitions[name])

    async def learn(self, api_version: str, kind_name: str, *, fresh: bool = False) -> None:
        """Teach the catalog the cluster's own schema for a kind, if the cluster serves it."""

        async def teach() -> None:
            kind = await self.served_kind(api_version, kind_name, fresh=fresh)
            if kind:
                discovery = await self.discovery()
                fetch = partial(self.workers.run, partial(discovery.openapi, api_version, fresh))
                self.catalog.add_openapi([kind], await self.once(("openapi", api_version, fresh), fetch) or {})
                if not self.catalog.has_schema(kind):
                    # OpenAPI is published a moment after a kind is served.
                    with suppress(ApiError):
                        name = f"{kind.plural}.{kind.group}"
                        definition = await self.fetch(DEFINITION, "", name)
                        self.catalog.add_definition(definition or {}, in_cluster=True)

        if self.connector:
            await (teach() if fresh else self.once(("learn", api_version, kind_name), teach))

    async def kind_of(self, record: ObjectRecord) -> Kind | None:
        """How to reach a record's object today; None if the cluster no longer has its kind, in any version."""
        group, kind_name = record.identity[:2]
        kind = built_in_kind(record.api_version, kind_name) or await self.served_kind(record.api_version, kind_name)
        if kind:
            return kind
        versions = [each for each in await self.served() if (each.kind.group, each.kind.name) == (group, kind_name)]
        return max(versions, key=lambda each: each.preferred).kind if versions else None

    def expect(self, kind: Kind, identity: Identity) -> asyncio.Future[dict[Identity, Live]]:
        """Start reading an object. All that are asked for before the loop next turns are read together."""
        if (kind, identity) not in self._reads:
            if self._batch_read is None or identity in self._batch:
                self._batch = {}
                self._batch_read = in_background(self._read(self._batch))
            self._batch[identity] = kind
            self._reads[kind, identity] = self._batch_read
        return self._reads[kind, identity]

    def expect_record(self, record: ObjectRecord) -> None:
        if kind := built_in_kind(record.api_version, record.identity.kind):
            self.expect(kind, record.identity)
        else:
            self.once(record.key, partial(self.live_for, record))

    async def under_way(self) -> None:
        """Let the expected reads be sent, so that the server works while large blocks keep the loop busy."""
        if self._batch_read:
            await asyncio.wait([self.once("connect", self._connect)], timeout=_CONNECTING_SECONDS)

    async def _read(self, batch: dict[Identity, Kind]) -> dict[Identity, Live]:
        try:
            cluster = await self.cluster()
        finally:
            if self._batch is batch:
                self._batch_read = None
        wanted = [(kind, identity) for identity, kind in batch.items()]
        return await self.workers.run(partial(read_objects, cluster, wanted))

    async def live(self, kind: Kind, identity: Identity) -> Live:
        """The object as this run first saw it."""
        return _NOT_YET if self.awaited else (await self.expect(kind, identity))[identity]

    async def live_for(self, record: ObjectRecord) -> Live:
        if self.awaited:
            return _NOT_YET
        kind = await self.kind_of(record)
        return await self.live(kind, record.identity) if kind else None

    def forget(self, identity: Identity) -> None:
        """Make the next read of an object a fresh one."""
        for kind in {kind for kind, _ in self._reads}:
            self._reads.pop((kind, identity), None)

    async def listed(self, kind: Kind, namespaces: Iterable[str], *, metadata_only: bool = False) -> list[ApiObject]:
        """The objects of a kind in some namespaces, as far as the account may list them. Only for warnings."""
        wanted = set() if self.awaited else set(namespaces)

        async def list_in(namespace: str) -> list[ApiObject] | None:
            try:
                return await self.request(lambda cluster: cluster.list(kind, namespace, metadata_only=metadata_only))
            except ApiError:
                return None

        if len(wanted) > _FEW_NAMESPACES and (everywhere := await list_in("")) is not None:
            return [each for each in everywhere if each["metadata"].get("namespace") in wanted]
        return [each for found in await asyncio.gather(*map(list_in, wanted)) for each in found or ()]


def cluster_key(fingerprint: Fingerprint | None) -> str:
    """The same for two provider configurations that reach one cluster."""
    return (fingerprint.uid or fingerprint.server) if fingerprint else ""
