"""Which other blocks describe an object that is about to be deleted, including those that the run leaves out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from hclk8s.cluster.arguments import PROVIDER_SCHEMAS
from hclk8s.cluster.fingerprint import Fingerprint, same_cluster
from hclk8s.config.addresses import InstanceAddress, ModuleStep
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.objects import Identity, dig
from hclk8s.mapping.typed import TypedResource
from hclk8s.mapping.untyped import PATCH_TYPES
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.declaring import known_type
from hclk8s.providers.kubernetes.blocks.request_types import REQUEST_TYPES
from hclk8s.state.records import ObjectRecord


class Description(NamedTuple):
    """The object that a block describes. A part that is not known yet is None, and matches anything."""

    address: InstanceAddress
    provider: str
    kind: str | None = None
    namespace: str | None = None
    name: str | None = None
    #: From `generate_name`.
    name_prefix: str = ""

    def may_describe(self, identity: Identity) -> bool:
        parts = zip((self.kind, self.namespace, self.name), identity[1:], strict=True)
        return all(ours in (None, theirs) for ours, theirs in parts) and identity.name.startswith(self.name_prefix)

    @property
    def is_exact(self) -> bool:
        return None not in (self.kind, self.namespace, self.name)


class Describers:
    def __init__(self, descriptions: Iterable[Description], clusters: Mapping[str, Fingerprint]) -> None:
        self._clusters = clusters
        self._by_name: dict[str | None, list[Description]] = defaultdict(list)
        for each in descriptions:
            self._by_name[each.name].append(each)

    def of(self, record: ObjectRecord) -> tuple[InstanceAddress, ...]:
        """The blocks at other addresses that describe the record's object, or may."""
        identity = record.identity
        if record.is_patch:
            return ()
        return tuple(
            each.address
            for each in (*self._by_name.get(identity.name, ()), *self._by_name.get(None, ()))
            if each.address != record.address
            and each.may_describe(identity)
            and self._may_share_cluster(each.provider, record.provider)
        )

    def _may_share_cluster(self, first: str, second: str) -> bool:
        known = self._clusters
        return first not in known or second not in known or same_cluster(known[first], known[second])


def description_of(declaration: Declaration) -> Description:
    api_object = declaration.desired.object
    # Only the kind's schema says whether an omitted namespace means the default one.
    namespace = dig(api_object, "metadata", "namespace") or ("" if declaration.kind else None)
    parts = (api_object.get("kind"), namespace, dig(api_object, "metadata", "name"))
    kind, namespace, name = (part if isinstance(part, str) else None for part in parts)
    provider, prefix = str(declaration.node.provider), declaration.name_prefix or ""
    return Description(declaration.address, provider, kind, namespace, name, prefix)


def descriptions(declarations: Iterable[Declaration]) -> Iterator[Description]:
    """A patch describes no object of its own, and a generated name is never an existing object's."""
    return (description_of(each) for each in declarations if not each.is_patch and each.name_prefix is None)


def surveyed_descriptions(
    declarations: Iterable[Declaration], incomplete: Iterable[ResourceNode], records: Iterable[ObjectRecord]
) -> Iterator[Description]:
    """What the whole configuration describes, as far as can be told with no cluster.

    A block that cannot be worked out is taken to go on describing its own object, if state gives it one.
    """
    addresses = {record.address for record in records}
    resources = {address.resource for address in addresses}
    yield from (each for each in descriptions(declarations) if each.is_exact or each.address not in addresses)
    catalog = Catalog()
    for node in incomplete:
        if describes_whole_object(node) and node.address not in resources:
            yield vague_description(node, catalog)


def describes_whole_object(node: ResourceNode) -> bool:
    is_ours = node.provider_type in PROVIDER_SCHEMAS and node.address.mode == "managed"
    return is_ours and node.address.type not in PATCH_TYPES | REQUEST_TYPES


def vague_description(node: ResourceNode, catalog: Catalog) -> Description:
    address = InstanceAddress(tuple(map(ModuleStep, node.address.module)), *node.address[1:])
    with suppress(DiagnosticError):
        if isinstance(resource_type := known_type(catalog, address), TypedResource):
            return Description(address, str(node.provider), resource_type.kind_name)
    return Description(address, str(node.provider))
