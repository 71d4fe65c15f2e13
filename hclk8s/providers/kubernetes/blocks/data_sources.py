"""Reading data sources."""

from functools import partial
from pathlib import Path

from msgspec import Struct

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.discovery import Discovery
from hclk8s.cluster.reading import Unreadable
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.decode import ArgumentError, Arguments
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.engine.provider import Block, Reading
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.hcl.diagnostics import Diagnostic, error
from hclk8s.hcl.values import UNKNOWN, Value, is_known
from hclk8s.mapping.data_sources import QUERY_SOURCES, QuerySource
from hclk8s.mapping.objects import ApiObject, Kind
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.declaring import declare


class Query(Struct, frozen=True):
    """A data source that is more than one typed object."""

    node: ResourceNode
    address: InstanceAddress
    source: QuerySource
    arguments: Arguments


Source = Query | Declaration


class QueryClient:
    """What a query asks its questions of."""

    def __init__(self, reader: ClusterReader, discovery: Discovery | None) -> None:
        self._reader, self._discovery = reader, discovery

    @property
    def _cluster(self) -> Cluster:
        assert self._reader.connected
        return self._reader.connected

    def _kind(self, api_version: str, kind_name: str) -> Kind:
        assert self._discovery
        find = partial(self._discovery.kind, api_version, kind_name)
        if kind := find() or find(fresh=True):
            return kind
        raise error("Unknown kind", f'The cluster serves no kind "{kind_name}" in {api_version}.')

    def get(self, api_version: str, kind: str, namespace: str, name: str) -> ApiObject | None:
        found = self._kind(api_version, kind)
        return self._cluster.get(found, (namespace or "default") if found.namespaced else "", name)

    def shape(self, api_version: str, kind: str) -> Shape:
        return self._reader.catalog.shape(api_version, kind)

    def version(self) -> ApiObject:
        return self._cluster.version()

    def list(self, api_version: str, kind: str, namespace: str, labels: str, fields: str) -> list[ApiObject]:
        found = self._kind(api_version, kind)
        return self._cluster.list(found, namespace if found.namespaced else "", labels=labels, fields=fields)


async def read_data_source(block: Block, reader: ClusterReader, run: RunContext, *, after_change: bool) -> Reading:
    source: Source
    if query := QUERY_SOURCES.get(block.address.type):
        source = Query(block.node, block.address, query, block.decode(query.schema))
    else:
        source = await declare(block, reader)
    needs_cluster = not isinstance(source, Query) or source.source.needs_cluster
    is_too_early = after_change and (needs_cluster or block.node.is_ordered_by_hand)
    if is_too_early or not is_known(source.arguments) or (needs_cluster and (run.is_offline or reader.awaited)):
        return Reading(_unread(source), source.arguments, is_deferred=True)
    value = await _read(source, reader, run.configuration.folder, run.warnings, fresh=run.phase is Phase.APPLY)
    return Reading(value, source.arguments)


def _unread(source: Source) -> Value:
    """What references see until it is read."""
    if isinstance(source, Query):
        return source.source.unread(source.arguments)
    schema = source.type.schema
    metadata = source.type.attributes(source.arguments, None, only={"metadata"})["metadata"]
    unknowns = dict.fromkeys(schema.blocks["metadata"].block.attributes, UNKNOWN)
    named = (
        {name: metadata[0][name] for name in ("name", "namespace") if name in metadata[0]}
        if isinstance(metadata, list)
        else {}
    )
    return dict.fromkeys((*schema.attributes, *schema.blocks), UNKNOWN) | {"metadata": [unknowns | named]}


async def _read(
    source: Source, reader: ClusterReader, folder: Path, warnings: list[Diagnostic], *, fresh: bool
) -> Value:
    """`fresh` asks the cluster again, though this run may have seen the object already."""
    if isinstance(source, Query):
        return await _ask(source, reader, folder)
    kind, identity = source.kind, source.identity
    if kind is None or identity is None:
        raise source.error("Missing required argument", "A data source needs the name of the object to read.")
    live = None if fresh else await reader.live(kind, identity)
    if fresh or isinstance(live, Unreadable):
        live = await reader.fetch(kind, identity.namespace, identity.name)
    if live is None:
        warnings.append(source.warning(f"{identity} does not exist", "As with the provider, its attributes are empty."))
    return source.viewed(source.type.attributes(source.arguments, live or {}))


async def _ask(query: Query, reader: ClusterReader, folder: Path) -> Value:
    try:
        if not query.source.needs_cluster:
            return query.source.read(query.arguments, QueryClient(reader, None), folder)
        client = QueryClient(reader, await reader.discovery())
        return await reader.workers.run(partial(query.source.read, query.arguments, client, folder))
    except ArgumentError as failure:
        raise failure.located(query.node.resource.body) from None
