"""Requests about a workload's pods and claims, which no block declares. They run on the workers' threads."""

import re
from contextlib import suppress

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import CLAIM, POD
from hclk8s.hcl.trees import with_value
from hclk8s.mapping.objects import ApiObject, Kind, dig

RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
_RESTART = ("spec", "template", "metadata", "annotations", RESTARTED_AT)
#: A restart is made as `kubectl rollout restart` makes it, so that plans treat the two alike.
_RESTARTER = "kubectl-rollout"


def resize_claim(namespace: str, name: str, size: str, cluster: Cluster, *, dry_run: bool = False) -> None:
    operation = {"op": "replace", "path": "/spec/resources/requests/storage", "value": size}
    cluster.json_patch(CLAIM, namespace, name, [operation], manager="hclk8s-resize", dry_run=dry_run)


def last_restart(workload: ApiObject) -> str:
    return str(dig(workload, *_RESTART) or "")


def restart(kind: Kind, live: ApiObject, time: str, cluster: Cluster) -> ApiObject:
    metadata = live["metadata"]
    patch = {
        "metadata": {"uid": metadata["uid"]},
        "spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: time}}}},
    }
    return cluster.merge_patch(kind, metadata["namespace"], metadata["name"], patch, manager=_RESTARTER)


def orphaned_pods(stateful_set: ApiObject, cluster: Cluster) -> dict[int, ApiObject]:
    """By ordinal, the running pods that a new StatefulSet will adopt."""
    metadata, labels = stateful_set["metadata"], dig(stateful_set, "spec", "selector", "matchLabels") or {}
    pods: list[ApiObject] = []
    with suppress(ApiError):  # An account may have no right to list pods.
        selector = ",".join(map("=".join, labels.items()))
        pods = cluster.list(POD, metadata["namespace"], labels=selector, metadata_only=True)
    free = (each for each in pods if not (each["metadata"].keys() & {"ownerReferences", "deletionTimestamp"}))
    matches = ((re.fullmatch(re.escape(metadata["name"]) + r"-(\d+)", each["metadata"]["name"]), each) for each in free)
    return {int(found[1]): each for found, each in matches if found}


def with_restart_of(pods: dict[int, ApiObject], stateful_set: ApiObject) -> ApiObject | None:
    """The set with the time of the pods' last restart, without which it would restart them. None if there was none."""
    time = max((dig(each, "metadata", "annotations", RESTARTED_AT) or "" for each in pods.values()), default="")
    if not time or dig(stateful_set, *_RESTART):
        return None
    annotations = (dig(stateful_set, *_RESTART[:-1]) or {}) | {RESTARTED_AT: time}
    return dict(with_value(stateful_set, _RESTART[:-1], annotations))


def disown_restart(kind: Kind, created: ApiObject, declared: ApiObject, manager: str, cluster: Cluster) -> ApiObject:
    """Hand that annotation to the manager who usually has it. Once two own it, ours can let go and it stays."""
    names = {name: created["metadata"][name] for name in ("name", "namespace", "uid")}
    template = {"metadata": {"annotations": {RESTARTED_AT: dig(created, *_RESTART)}}}
    shared = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": names, "spec": {"template": template}}
    cluster.apply(kind, shared, manager=_RESTARTER, force=False)
    return cluster.apply(kind, declared | {"metadata": declared["metadata"] | names}, manager=manager, force=False)
