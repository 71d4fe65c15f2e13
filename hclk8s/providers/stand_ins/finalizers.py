"""Removing the finalizers that only an operator would, so that a rehearsal's deletions end."""

from contextlib import suppress

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.discovery import Discovery
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import DEFINITION, NAMESPACE
from hclk8s.cluster.readiness import condition
from hclk8s.engine.model.pretences import Pretence, Pretended
from hclk8s.mapping.objects import ApiObject, Identity, Kind, identity_of
from hclk8s.providers.stand_ins.marks import MANAGER

#: The sandbox's own controllers remove these.
_HONOURED = frozenset(
    {
        "batch.kubernetes.io/job-tracking",
        "customresourcecleanup.apiextensions.k8s.io",
        "foregroundDeletion",
        "kubernetes.io/pv-controller",
        "kubernetes.io/pv-protection",
        "kubernetes.io/pvc-protection",
        "kubernetes.io/vac-protection",
        "networking.k8s.io/service-cidr-finalizer",
        "orphan",
    }
)


def let_go(kind: Kind, identity: Identity, pretences: set[Pretence], cluster: Cluster) -> None:
    """Free an object that is being deleted, and whatever in it holds it up."""
    with suppress(ApiError):  # Objects and their kinds go meanwhile. The next look sees what is left.
        live = cluster.get(kind, identity.namespace, identity.name)
        if live and "deletionTimestamp" in live["metadata"]:
            _free(kind, live, pretences, cluster)
            for inner in _kinds_within(kind, live, cluster):
                for each in cluster.list(inner, identity.name if kind == NAMESPACE else "", metadata_only=True):
                    _free(inner, each, pretences, cluster)


def _kinds_within(kind: Kind, live: ApiObject, cluster: Cluster) -> list[Kind]:
    is_held = kind == NAMESPACE and condition(live, "NamespaceFinalizersRemaining").get("status") == "True"
    if not (is_held or kind == DEFINITION):
        return []
    kinds = [each.kind for each in Discovery(cluster).all() if each.preferred and "list" in each.verbs]
    if kind == NAMESPACE:
        # Listing Endpoints would earn the run a warning that they are deprecated.
        return [each for each in kinds if each.namespaced and each.name != "Endpoints"]
    return [each for each in kinds if f"{each.plural}.{each.group}" == live["metadata"]["name"]]


def _free(kind: Kind, live: ApiObject, pretences: set[Pretence], cluster: Cluster) -> None:
    metadata, identity = live["metadata"], identity_of(live)
    finalizers = metadata.get("finalizers", [])
    if "deletionTimestamp" not in metadata or not (foreign := [each for each in finalizers if each not in _HONOURED]):
        return
    kept = [each for each in finalizers if each in _HONOURED]
    patch = {"metadata": {"finalizers": kept, "resourceVersion": metadata["resourceVersion"]}}
    cluster.merge_patch(kind, identity.namespace, identity.name, patch, manager=MANAGER)
    pretences.update(Pretence(Pretended.SKIPPED, f"The finalizer {each}", f"of {identity}") for each in foreign)
