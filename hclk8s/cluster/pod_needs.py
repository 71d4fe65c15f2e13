"""What a pod needs before it can start: ConfigMaps, Secrets, their keys, claims, an account and classes. No I/O."""

from collections.abc import Iterator
from typing import NamedTuple

from hclk8s.cluster.kinds import CLAIM, CONFIG_MAP, SECRET, SERVICE_ACCOUNT
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.hcl.trees import leaves
from hclk8s.mapping.objects import ApiObject, ApiPath, Kind, dig

#: How the summary of each diagnostic about such a workload ends.
WILL_NOT_START = "will not start"

_PRIORITY_CLASS = Kind("scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", False)
_RUNTIME_CLASS = Kind("node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", False)
#: By name, the kinds that a pod may need.
KINDS = {each.name: each for each in (CLAIM, CONFIG_MAP, SECRET, SERVICE_ACCOUNT, _PRIORITY_CLASS, _RUNTIME_CLASS)}
#: Without what these fields name, the server refuses the pod.
ADMISSION_FIELDS = {
    "serviceAccountName": SERVICE_ACCOUNT,
    "serviceAccount": SERVICE_ACCOUNT,
    "priorityClassName": _PRIORITY_CLASS,
    "runtimeClassName": _RUNTIME_CLASS,
}
_WORKLOADS = ("DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet")


class Need(NamedTuple):
    kind: str
    name: str
    keys: tuple[str, ...] = ()

    def complaint(self, found: ApiObject | None, namespace: str) -> str:
        """What a kubelet says if the object that it found does not meet this need; else empty."""
        if found is None:
            return f'{self.kind.lower()} "{self.name}" not found'
        absent = self.absent_from(found)
        return f"couldn't find key {absent[0]} in {self.kind} {namespace}/{self.name}" if absent else ""

    def absent_from(self, found: ApiObject) -> tuple[str, ...]:
        present = {*(found.get("data") or ()), *(found.get("binaryData") or ())}
        return tuple(key for key in self.keys if key not in present)


_KINDS = {
    "configMap": "ConfigMap",
    "configMapRef": "ConfigMap",
    "configMapKeyRef": "ConfigMap",
    "secret": "Secret",
    "secretRef": "Secret",
    "secretKeyRef": "Secret",
}


def needs_of_workload(workload: ApiObject) -> Iterator[Need]:
    """Of any object, as declared or live. Only a token's Secret needs anything without making pods at once."""
    pod = _pod_spec(workload)
    if account := dig(workload, "metadata", "annotations", "kubernetes.io/service-account.name"):
        yield Need(SERVICE_ACCOUNT.name, account)
    # Of the two fields for an account, the first prevails.
    named = {kind.name: pod[field] for field, kind in reversed(ADMISSION_FIELDS.items()) if pod.get(field)}
    yield from (Need(*each) for each in reversed(named.items()))
    for container in (*(pod.get("initContainers") or ()), *(pod.get("containers") or ())):
        yield from needs_of_container(container)
    templates = _claim_templates(workload)
    for volume in pod.get("volumes") or ():
        if volume.get("name") not in templates:
            yield from needs_of_volume(volume)
            if name := dig(volume, "persistentVolumeClaim", "claimName"):
                yield Need(CLAIM.name, name)


def place_of(need: Need, pod: ApiObject, key: str = "") -> ApiPath:
    """Where a pod's spec names what it needs, or one key of that."""
    fields = {field for field, kind in _KINDS.items() if kind == need.kind}
    fields |= {field for field, kind in ADMISSION_FIELDS.items() if kind.name == need.kind}
    fields |= {"claimName"} if need.kind == CLAIM.name else set()
    for path, value in leaves(pod):
        if value == need.name and path[-1] != "key" and not fields.isdisjoint(path[-2:]):
            if not key:
                return path
            for inner, each in leaves(dig(pod, *path[:-1]), path[:-1]):
                if (inner[-1], each) == ("key", key):
                    return inner
    return ()


def claims_of_workload(live: ApiObject) -> Iterator[str]:
    """The claims that must be bound before it is ready. For a claim, that is itself."""
    name = live["metadata"]["name"]
    if live["kind"] == CLAIM.name:
        yield name
    yield from (each.name for each in needs_of_workload(live) if each.kind == CLAIM.name)
    for template in _claim_templates(live):
        yield from (f"{template}-{name}-{ordinal}" for ordinal in range(live["spec"].get("replicas", 1)))


def _pod_spec(workload: ApiObject) -> ApiObject:
    if workload.get("apiVersion") not in ("v1", "apps/v1", "batch/v1"):
        return {}
    if workload["kind"] == "Pod":
        return workload.get("spec") or {}
    is_idle = dig(workload, "spec", "replicas") == 0 or dig(workload, "spec", "suspend")
    return {} if is_idle or workload["kind"] not in _WORKLOADS else dig(workload, "spec", "template", "spec") or {}


def _claim_templates(workload: ApiObject) -> list[str]:
    return [dig(each, "metadata", "name") for each in dig(workload, "spec", "volumeClaimTemplates") or ()]


def needs_of_container(container: ApiObject) -> Iterator[Need]:
    for source in container.get("envFrom") or ():
        yield from _needs_of(source)
    for variable in container.get("env") or ():
        yield from _needs_of(variable.get("valueFrom") or {})


def needs_of_volume(volume: ApiObject) -> Iterator[Need]:
    for source in dig(volume, "projected", "sources") or [volume]:
        # Nearly every pod mounts this one, which the control plane always supplies.
        yield from (need for need in _needs_of(source) if need.name != "kube-root-ca.crt")


def claims_of(pod: ApiObject) -> Iterator[str]:
    for volume in pod["spec"].get("volumes", ()):
        if "persistentVolumeClaim" in volume:
            yield volume["persistentVolumeClaim"]["claimName"]
        elif "ephemeral" in volume:
            yield f"{pod['metadata']['name']}-{volume['name']}"


def _needs_of(source: ApiObject) -> Iterator[Need]:
    for field, kind in _KINDS.items():
        reference = source.get(field)
        if reference and not reference.get("optional"):
            keys = tuple(item["key"] for item in reference.get("items") or [reference] if "key" in item)
            if name := reference.get("name") or reference.get("secretName"):
                yield Need(kind, name, keys)


def says_will_not_start(diagnostic: Diagnostic) -> bool:
    return diagnostic.summary.endswith(WILL_NOT_START)
