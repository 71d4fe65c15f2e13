"""Which other blocks describe an object that is about to be deleted, including those that the run leaves out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from hclk8s.cluster.fingerprint import Fingerprint, same_cluster
from hclk8s.config.addresses import InstanceAddress, ModuleStep
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.engine.instances.declaring import known_type
from hclk8s.engine.instances.roles import Role, role_of
from hclk8s.engine.language.nodes import ResourceNode
from hclk8s.engine.offline import Survey
from hclk8s.engine.records import is_partial
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.catalog import Catalog
from hclk8s.mapping.objects import dig
from hclk8s.mapping.typed import TypedResource
from hclk8s.mapping.untyped import PATCH_TYPES
from hclk8s.state.model import Record


class Description(NamedTuple):
    """The object that a block describes. A part that is not known yet is None, and matches anything."""

    address: InstanceAddress
    provider: str
    kind: str | None = None
    namespace: str | None = None
    name: str | None = None

    @property
    def is_exact(self) -> bool:
        return None not in (self.kind, self.namespace, self.name)


class Describers:
    def __init__(self, descriptions: Iterable[Description], clusters: Mapping[str, Fingerprint]) -> None:
        self._clusters = clusters
        self._by_name: dict[str | None, list[Description]] = defaultdict(list)
        for each in descriptions:
            self._by_name[each.name].append(each)

    def of(self, record: Record) -> tuple[InstanceAddress, ...]:
        """The blocks at other addresses that describe the record's object, or may."""
        identity = record.identity
        if identity is None or is_partial(record):
            return ()
        return tuple(
            each.address
            for each in (*self._by_name.get(identity.name, ()), *self._by_name.get(None, ()))
            if each.address != record.address
            and each.kind in (None, identity.kind)
            and each.namespace in (None, identity.namespace)
            and self._may_share_cluster(each.provider, record.provider)
        )

    def _may_share_cluster(self, first: str, second: str) -> bool:
        known = self._clusters
        return first not in known or second not in known or same_cluster(known[first], known[second])


def descriptions(declarations: Iterable[Declaration]) -> Iterator[Description]:
    """A patch describes no object of its own, and a generated name is never an existing object's."""
    for each in declarations:
        if not each.is_partial and each.name_prefix is None:
            api_object = each.desired.object
            # Only the kind's schema says whether an omitted namespace means the default one.
            namespace = dig(api_object, "metadata", "namespace") or ("" if each.kind else None)
            parts = (api_object.get("kind"), namespace, dig(api_object, "metadata", "name"))
            yield Description(
                each.address, str(each.node.provider), *(part if isinstance(part, str) else None for part in parts)
            )


def surveyed_descriptions(survey: Survey, records: Iterable[Record]) -> Iterator[Description]:
    """What the whole configuration describes, as far as can be told with no cluster.

    A block that cannot be worked out is taken to go on describing its own object, if state gives it one.
    """
    addresses = {record.address for record in records}
    resources = {address.resource for address in addresses}
    yield from (each for each in descriptions(survey.declarations) if each.is_exact or each.address not in addresses)
    catalog = Catalog()
    for node in survey.incomplete:
        if role_of(node) is Role.OBJECT and node.address.type not in PATCH_TYPES and node.address not in resources:
            yield _vague_description(node, catalog)


def _vague_description(node: ResourceNode, catalog: Catalog) -> Description:
    address = InstanceAddress(tuple(map(ModuleStep, node.address.module)), *node.address[1:])
    with suppress(DiagnosticError):
        if isinstance(resource_type := known_type(catalog, address), TypedResource):
            return Description(address, str(node.provider), resource_type.kind_name)
    return Description(address, str(node.provider))
