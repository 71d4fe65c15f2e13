"""The objects that one deletion or upgrade removes from a cluster, and what the cluster removes along with them."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct

from hclk8s.mapping.objects import ApiObject, Identity, dig
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, NAMESPACE, GroupKind, kind_of
from hclk8s.providers.kubernetes.blocks.needs import is_holder
from hclk8s.state.records import ReleaseName


class Sweep(Struct, frozen=True, dict=True):
    reader: ClusterReader
    #: Each as it is live, or else as it is recorded.
    objects: Mapping[Identity, ApiObject]

    @cached_property
    def _kinds(self) -> set[GroupKind]:
        specs = (each.get("spec") for name, each in self.objects.items() if kind_of(name) == DEFINITION)
        return {(dig(spec, "group"), dig(spec, "names", "kind")) for spec in specs}

    @cached_property
    def _uids(self) -> set[str]:
        return {uid for each in self.objects.values() if (uid := dig(each, "metadata", "uid"))}

    @cached_property
    def _namespaces(self) -> set[str]:
        return {name.namespace for name in self.objects}

    @property
    def has_holders(self) -> bool:
        return any(map(is_holder, self.objects))

    def takes_namespace(self, namespace: str) -> bool:
        return Identity(*NAMESPACE, "", namespace) in self.objects

    def takes(self, identity: Identity) -> bool:
        """Whether the object is one of these, or goes with its namespace or its definition."""
        return identity in self.objects or self.takes_namespace(identity.namespace) or kind_of(identity) in self._kinds

    def may_own(self, identity: Identity) -> bool:
        return bool(identity.namespace) and identity.namespace in self._namespaces

    def owns(self, live: ApiObject) -> bool:
        """Whether the garbage collector would delete it, since all its owners go."""
        owners = dig(live, "metadata", "ownerReferences") or ()
        return bool(owners) and all(each.get("uid") in self._uids for each in owners)


def release_of(live: ApiObject | None) -> ReleaseName | None:
    """The release that last wrote the object, by the annotations that Helm gives it."""
    namespace, name = (
        dig(live, "metadata", "annotations", f"meta.helm.sh/release-{each}") for each in ReleaseName._fields
    )
    return ReleaseName(namespace, name) if namespace and name else None
