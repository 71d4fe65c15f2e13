"""Reading data sources."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.discovery import Discovery
from hclk8s.cluster.reading import Unreadable
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.decode import ArgumentError, Arguments, decode
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.engine.instances.declaring import Patience, declare
from hclk8s.engine.language.evaluation import Instance
from hclk8s.engine.language.nodes import ResourceNode
from hclk8s.engine.run import Run
from hclk8s.engine.session import Session
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity, error
from hclk8s.hcl.values import UNKNOWN, Value, is_known
from hclk8s.mapping.data_sources import QUERY_SOURCES, QuerySource
from hclk8s.mapping.objects import ApiObject, Kind
from hclk8s.mapping.shape import Shape


@dataclass(frozen=True, slots=True)
class Query:
    """A data source that is more than one typed object."""

    node: ResourceNode
    address: InstanceAddress
    source: QuerySource
    arguments: Arguments


Source = Query | Declaration


class ClusterReader:
    """What a query asks its questions of."""

    def __init__(self, session: Session, discovery: Discovery | None) -> None:
        self._session, self._discovery = session, discovery

    @property
    def _cluster(self) -> Cluster:
        assert self._session.connected
        return self._session.connected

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
        return self._session.catalog.shape(api_version, kind)

    def version(self) -> ApiObject:
        return self._cluster.version()

    def list(self, api_version: str, kind: str, namespace: str, labels: str, fields: str) -> list[ApiObject]:
        found = self._kind(api_version, kind)
        return self._cluster.list(found, namespace if found.namespaced else "", labels=labels, fields=fields)


async def evaluate_source(node: ResourceNode, instance: Instance, session: Session, patience: Patience) -> Source:
    if query := QUERY_SOURCES.get(instance.address.type):
        return Query(node, instance.address, query, decode(node.resource.body, query.schema, instance.scope))
    return await declare(node, instance, session, patience)


def needs_cluster(source: Source) -> bool:
    return not isinstance(source, Query) or source.source.needs_cluster


def is_readable(source: Source) -> bool:
    return is_known(source.arguments)


def unread(source: Source) -> Value:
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


async def read_or_warn(source: Source, session: Session, run: Run, *, fresh: bool) -> Value:
    """A check block's own data source may fail with only a warning."""
    try:
        return await _read(source, session, run.subject.configuration.folder, run.warnings, fresh=fresh)
    except DiagnosticError as failure:
        if not source.node.resource.check:
            raise
        run.warnings += [replace(each, severity=Severity.WARNING) for each in failure.diagnostics]
        return unread(source)


async def _read(source: Source, session: Session, folder: Path, warnings: list[Diagnostic], *, fresh: bool) -> Value:
    """`fresh` asks the cluster again, though this run may have seen the object already."""
    if isinstance(source, Query):
        return await _ask(source, session, folder)
    kind, identity = source.kind, source.identity
    if kind is None or identity is None:
        raise source.error("Missing required argument", "A data source needs the name of the object to read.")
    live = None if fresh else await session.live(kind, identity)
    if fresh or isinstance(live, Unreadable):
        live = await session.request(lambda cluster: cluster.get(kind, identity.namespace, identity.name))
    if live is None:
        warnings.append(source.warning(f"{identity} does not exist", "As with the provider, its attributes are empty."))
    return source.type.attributes(source.arguments, live or {})


async def _ask(query: Query, session: Session, folder: Path) -> Value:
    try:
        if not query.source.needs_cluster:
            return query.source.read(query.arguments, ClusterReader(session, None), folder)
        reader = ClusterReader(session, await session.discovery())
        return await session.workers.run(partial(query.source.read, query.arguments, reader, folder))
    except ArgumentError as failure:
        raise failure.located(query.node.resource.body) from None
