"""What the cluster gives to a whole object: allocated addresses, generated labels, admission's additions.

Unlike the defaults of one API type, these depend on the object's kind and on who wrote each field.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from hclk8s.hcl.trees import known_part, without_paths
from hclk8s.mapping.objects import ApiObject, ApiPath, dig, group_of

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

CLUSTER_MANAGERS = frozenset(
    {
        "kube-apiserver",
        "kube-controller-manager",
        "kube-scheduler",
        "k3s",
        "api-priority-and-fairness-config-producer-v1",
    }
)
_CLUSTER_FINALIZERS = frozenset(
    {
        "kubernetes.io/pv-protection",
        "kubernetes.io/pvc-protection",
        "kubernetes.io/vac-protection",
        "kubernetes.io/pv-controller",
        "batch.kubernetes.io/job-tracking",
        "networking.k8s.io/service-cidr-finalizer",
        "resource.kubernetes.io/delete-protection",
        "service.kubernetes.io/load-balancer-cleanup",
    }
)
_JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
_NODE_TOLERATIONS = [
    {"effect": "NoExecute", "key": f"node.kubernetes.io/{state}", "operator": "Exists", "tolerationSeconds": 300}
    for state in ("not-ready", "unreachable")
]
_CPU_AT_80_PERCENT = [
    {"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}}
]
_UNLIMITED_RETRIES = 2**31 - 1


def without_assigned(live: ApiObject) -> ApiObject:
    stripped: ApiObject = without_paths(live, assigned_paths(known_part(live)), prune=True)
    return stripped


def assigned_paths(live: ApiObject) -> list[ApiPath]:
    """The fields that the cluster filled in. A list item is among them only if all after it are too."""
    finder = _FINDERS.get((group_of(live["apiVersion"]), live["kind"]))
    paths = [*finder(live)] if finder else []
    paths += _trailing(live, ("metadata", "finalizers"), _CLUSTER_FINALIZERS.__contains__)
    if dig(live, "metadata", "name"):
        paths.append(("metadata", "generateName"))
    return [path for path in paths if dig(live, *path) is not None]


def managers_of(live: ApiObject, path: ApiPath = ()) -> set[str]:
    """Who wrote a field, or any part of the object but its status."""
    entries = (each for each in dig(live, "metadata", "managedFields") or () if each.get("subresource") != "status")
    return {entry.get("manager", "") for entry in entries if _holds(entry.get("fieldsV1"), live, path)}


def _was_written(live: ApiObject, path: ApiPath, *, if_unrecorded: bool = False) -> bool:
    """Whether a client asked for a field. What the server allocates or admits has no field manager."""
    if dig(live, "metadata", "managedFields"):
        return bool(managers_of(live, path) - CLUSTER_MANAGERS)
    # `kubectl get` hides the managers, but may show what kubectl last applied.
    try:
        return dig(json.loads(dig(live, "metadata", "annotations", LAST_APPLIED) or ""), *path) is not None
    except ValueError:
        return if_unrecorded


def _holds(fields: Any, value: Any, path: ApiPath) -> bool:
    for step in path:
        value = dig(value, step)
        if not fields or value is None:
            return False
        if isinstance(step, str):
            fields = fields.get(f"f:{step}")
        else:
            keyed = (key for key in fields if key.startswith("k:") and json.loads(key[2:]).items() <= value.items())
            fields = fields.get(next(keyed, None))
    return fields is not None


def _unwritten(live: ApiObject, *paths: ApiPath, if_unrecorded: bool = False) -> Iterator[ApiPath]:
    for path in paths:
        if dig(live, *path) is not None and not _was_written(live, path, if_unrecorded=if_unrecorded):
            yield path


def _trailing(live: ApiObject, path: ApiPath, is_added: Callable[[Any], bool]) -> Iterator[ApiPath]:
    items = dig(live, *path) or []
    for index in reversed(range(len(items))):
        if not is_added(items[index]):
            return
        yield (*path, index)


def _equal_to(live: ApiObject, base: ApiPath, defaults: Mapping[str, Any]) -> Iterator[ApiPath]:
    return ((*base, name) for name, default in defaults.items() if dig(live, *base, name) == default)


def ip_family_policy(spec: ApiObject) -> str:
    """What the server gives a new Service that names none."""
    return "RequireDualStack" if spec.get("clusterIP") == "None" and not spec.get("selector") else "SingleStack"


def _service(live: ApiObject) -> Iterator[ApiPath]:
    spec = live.get("spec", {})
    headless = spec.get("clusterIP") == "None"
    if not headless:
        yield from _unwritten(live, ("spec", "clusterIP"))
    if len(spec.get("clusterIPs", ())) == 1 and (headless or _was_written(live, ("spec", "clusterIP"))):
        yield ("spec", "clusterIPs")
    else:
        yield from _unwritten(live, ("spec", "clusterIPs"))
    yield from _equal_to(live, ("spec",), {"ipFamilyPolicy": ip_family_policy(spec)})
    node_ports = [("spec", "ports", index, "nodePort") for index in range(len(spec.get("ports", ())))]
    yield from _unwritten(live, ("spec", "ipFamilies"), ("spec", "healthCheckNodePort"), *node_ports)


def _claim(live: ApiObject) -> Iterator[ApiPath]:
    if dig(live, "metadata", "annotations", "pv.kubernetes.io/bound-by-controller"):
        yield ("spec", "volumeName")
    yield from _unwritten(live, ("spec", "storageClassName"), if_unrecorded=True)
    # The server copies either data source to the other.
    if dig(live, "spec", "dataSourceRef") == dig(live, "spec", "dataSource"):
        yield ("spec", "dataSourceRef")


def _volume(live: ApiObject) -> Iterator[ApiPath]:
    if dig(live, "metadata", "annotations", "pv.kubernetes.io/bound-by-controller"):
        yield ("spec", "claimRef")
    else:
        yield from (("spec", "claimRef", name) for name in ("apiVersion", "kind", "resourceVersion", "uid"))


def _job(live: ApiObject) -> Iterator[ApiPath]:
    spec = live.get("spec", {})
    template_labels = dig(spec, "template", "metadata", "labels") or {}
    generated = () if spec.get("manualSelector") else _JOB_LABELS
    if generated:
        yield ("spec", "selector")
    yield from (("spec", "template", "metadata", "labels", key) for key in generated)
    if dig(live, "metadata", "labels") == template_labels:
        yield ("metadata", "labels")
    defaults = {
        "backoffLimit": _UNLIMITED_RETRIES if "backoffLimitPerIndex" in spec else 6,
        "completionMode": "NonIndexed",
        "manualSelector": False,
        "podReplacementPolicy": "Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed",
        "suspend": False,
    }
    # A Job with parallelism but no completions is a work queue, which must keep saying so.
    if "completions" in spec and spec.get("parallelism") == 1:
        defaults |= {"completions": 1, "parallelism": 1}
    yield from _equal_to(live, ("spec",), defaults)


def _pod(live: ApiObject) -> Iterator[ApiPath]:
    spec = live.get("spec", {})
    defaults = {"enableServiceLinks": True, "serviceAccount": "default", "serviceAccountName": "default"}
    yield from _equal_to(live, ("spec",), defaults)
    yield from (("spec", name) for name in ("priority", "preemptionPolicy", "overhead", "ephemeralContainers"))
    yield from _unwritten(live, ("spec", "nodeName"))
    yield from _unwritten(live, ("spec", "imagePullSecrets"), if_unrecorded=True)
    yield from _trailing(live, ("spec", "tolerations"), _NODE_TOLERATIONS.__contains__)
    yield from _trailing(live, ("spec", "volumes"), _is_token_volume)
    for group in ("containers", "initContainers"):
        for index, container in enumerate(spec.get(group, ())):
            base = ("spec", group, index)
            yield from _trailing(live, (*base, "volumeMounts"), _is_token_volume)
            yield from _equal_to(live, (*base, "resources", "requests"), dig(container, "resources", "limits") or {})
            if spec.get("hostNetwork"):
                yield from ((*base, "ports", each, "hostPort") for each in range(len(container.get("ports", ()))))


def _is_token_volume(volume: ApiObject) -> bool:
    return str(volume.get("name")).startswith("kube-api-access-")


def _replication_controller(live: ApiObject) -> Iterator[ApiPath]:
    labels = dig(live, "spec", "template", "metadata", "labels")
    yield from _equal_to(live, ("metadata",), {"labels": labels})
    yield from _unwritten(live, *_equal_to(live, ("spec",), {"selector": labels}), if_unrecorded=True)


def _limit_range(live: ApiObject) -> Iterator[ApiPath]:
    for index, limit in enumerate(dig(live, "spec", "limits") or ()):
        if limit.get("type") == "Container":
            base = ("spec", "limits", index)
            yield from _equal_to(live, (*base, "default"), limit.get("max", {}))
            yield from _equal_to(live, (*base, "defaultRequest"), limit.get("min", {}) | limit.get("default", {}))


def _secret(live: ApiObject) -> Iterator[ApiPath]:
    if live.get("type") == "kubernetes.io/service-account-token":
        yield from (("data", key) for key in ("ca.crt", "namespace", "token"))
        yield ("metadata", "annotations", "kubernetes.io/service-account.uid")


def _service_account(live: ApiObject) -> Iterator[ApiPath]:
    return _unwritten(live, ("secrets",), if_unrecorded=True)


def _node(live: ApiObject) -> Iterator[ApiPath]:
    return _trailing(live, ("spec", "taints"), lambda taint: taint.get("key", "").startswith("node.kubernetes.io/"))


def _namespace(live: ApiObject) -> Iterator[ApiPath]:
    yield ("metadata", "labels", "kubernetes.io/metadata.name")


def _cluster_role(live: ApiObject) -> Iterator[ApiPath]:
    if live.get("aggregationRule"):
        yield ("rules",)


def _daemon_set(live: ApiObject) -> Iterator[ApiPath]:
    yield ("metadata", "annotations", "deprecated.daemonset.template.generation")


def _autoscaler(live: ApiObject) -> Iterator[ApiPath]:
    return _equal_to(live, ("spec",), {"metrics": _CPU_AT_80_PERCENT})


def _ingress(live: ApiObject) -> Iterator[ApiPath]:
    return _unwritten(live, ("spec", "ingressClassName"), if_unrecorded=True)


def _signing_request(live: ApiObject) -> Iterator[ApiPath]:
    return (("spec", name) for name in ("extra", "groups", "uid", "username"))


_FINDERS: Mapping[tuple[str, str], Callable[[ApiObject], Iterator[ApiPath]]] = {
    ("", "LimitRange"): _limit_range,
    ("", "Namespace"): _namespace,
    ("", "Node"): _node,
    ("", "PersistentVolume"): _volume,
    ("", "PersistentVolumeClaim"): _claim,
    ("", "Pod"): _pod,
    ("", "ReplicationController"): _replication_controller,
    ("", "Secret"): _secret,
    ("", "Service"): _service,
    ("", "ServiceAccount"): _service_account,
    ("apps", "DaemonSet"): _daemon_set,
    ("autoscaling", "HorizontalPodAutoscaler"): _autoscaler,
    ("batch", "Job"): _job,
    ("certificates.k8s.io", "CertificateSigningRequest"): _signing_request,
    ("networking.k8s.io", "Ingress"): _ingress,
    ("rbac.authorization.k8s.io", "ClusterRole"): _cluster_role,
}
