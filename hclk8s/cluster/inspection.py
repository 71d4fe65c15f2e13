"""Looking behind objects that are slow to become ready, with a few requests for each namespace."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.kinds import EVENT, POD, REPLICA_SET, STORAGE_CLASS
from hclk8s.cluster.troubles import Evidence, Trouble, awaits_consumer, find_trouble
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.objects import ApiObject, Kind, dig

_WORKLOADS = frozenset(
    {("v1", "ReplicationController"), ("batch/v1", "Job")}
    | {("apps/v1", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")}
)


class Finding(NamedTuple):
    trouble: Trouble | None
    #: Nothing more will happen until a later step, so waiting is pointless.
    is_idle: bool = False


def surroundings_of(cluster: Cluster, namespace: str, objects: Sequence[ApiObject]) -> Evidence:
    """Read the workloads' pods and events. A failed read is ignored, as these only explain or shorten a wait."""
    workloads = [each for each in objects if (each["apiVersion"], each["kind"]) in _WORKLOADS]
    deployments = [each for each in workloads if each["kind"] == "Deployment"]
    return Evidence(
        [pod for labels in _selectors(workloads) for pod in _list(cluster, POD, namespace, labels=labels)],
        [each for labels in _selectors(deployments) for each in _list(cluster, REPLICA_SET, namespace, labels=labels)],
        _list(cluster, EVENT, namespace or "default", fields="type=Warning"),
    )


def pods_selected_by(cluster: Cluster, workload: ApiObject) -> list[ApiObject]:
    """The pods that may be the workload's, as far as the account may list them."""
    (labels,) = _selectors([workload])
    with suppress(DiagnosticError):
        return cluster.list(POD, workload["metadata"]["namespace"], labels=labels)
    return []


def inspect_namespace(cluster: Cluster, namespace: str, objects: Sequence[ApiObject]) -> list[Finding]:
    """A finding for each object."""
    around = surroundings_of(cluster, namespace, objects)
    claims = [each for each in objects if (each["apiVersion"], each["kind"]) == ("v1", "PersistentVolumeClaim")]
    idle = _idle_claims(cluster, namespace, claims)
    return [Finding(find_trouble(each, around), each["metadata"]["uid"] in idle) for each in objects]


def _idle_claims(cluster: Cluster, namespace: str, claims: Sequence[ApiObject]) -> set[str]:
    classes = {}
    names = {claim["spec"].get("storageClassName") for claim in claims} - {None, ""}
    for name in names:
        with suppress(DiagnosticError):
            classes[name] = cluster.get(STORAGE_CLASS, "", name)
    # An account that is confined to a namespace may not read classes, but the claim's events say the same.
    events = _list(cluster, EVENT, namespace, fields="reason=WaitForFirstConsumer") if names - classes.keys() else []
    return {
        claim["metadata"]["uid"]
        for claim in claims
        if awaits_consumer(claim, classes.get(claim["spec"].get("storageClassName")), events)
    }


def _list(cluster: Cluster, kind: Kind, namespace: str, *, labels: str = "", fields: str = "") -> list[ApiObject]:
    try:
        return cluster.page(kind, namespace, labels=labels, fields=fields).items
    except DiagnosticError:
        return []


def _selectors(workloads: Sequence[ApiObject]) -> list[str]:
    """Few label selectors that between them cover all the workloads' pods. Ownership sorts them out afterwards."""
    values: defaultdict[tuple[str, ...], defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for workload in workloads:
        labels = dig(workload, "spec", "template", "metadata", "labels") or {}
        selector = workload["spec"].get("selector") or {}
        chosen = selector if workload["kind"] == "ReplicationController" else selector.get("matchLabels") or labels
        group = values[tuple(sorted(chosen))]
        for key, value in chosen.items():
            group[key].add(value)
    return [",".join(f"{key} in ({','.join(sorted(group[key]))})" for key in keys) for keys, group in values.items()]
