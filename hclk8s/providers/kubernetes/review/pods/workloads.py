"""An object that makes pods, the pod that its controller would ask for, and what may stand in that pod's way."""

from functools import cached_property
from typing import Any, NamedTuple

from hclk8s.base.structs import Opaque
from hclk8s.cluster.readiness import has_finished
from hclk8s.engine.model.changes import Change
from hclk8s.hcl.trees import leaves
from hclk8s.hcl.values import Unknown, is_known
from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.providers.kubernetes.review.pods.planned import PlannedObject

_TEMPLATE = ("spec", "template")
#: By API version and kind, where the pod is described.
TEMPLATES: dict[tuple[str, str], ApiPath] = {
    **{("apps/v1", kind): _TEMPLATE for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")},
    ("batch/v1", "Job"): _TEMPLATE,
    ("batch/v1", "CronJob"): ("spec", "jobTemplate", *_TEMPLATE),
    ("v1", "ReplicationController"): _TEMPLATE,
    ("v1", "Pod"): (),
}
#: No Pod Security level, LimitRange or quota looks into these, so they may be unknown.
_INCIDENTAL = frozenset(
    {"annotations", "labels", "image", "command", "args", "env", "envFrom", "imagePullSecrets", "serviceAccountName"}
    | {"configMap", "secret", "projected", "persistentVolumeClaim", "nodeSelector"}
)
_ANY_UID = "00000000-0000-0000-0000-000000000000"


class Obstacle(NamedTuple):
    text: str
    #: The field of the workload that runs into it.
    path: ApiPath = ()
    #: The write or deletion by which the plan puts it there, if it does, and the field of that object.
    cause: PlannedObject | None = None
    cause_path: ApiPath = ()
    #: Something that the plan cannot see into may yet remove it.
    is_doubtful: bool = False
    #: The server would not create the pod at all.
    is_refusal: bool = False


class Workload(Opaque, dict=True):
    #: As it will be, and as it is.
    object: ApiObject
    live: ApiObject | None
    #: None if nothing in the configuration describes it.
    planned: PlannedObject | None

    def __post_init__(self) -> None:
        self.kind: str = self.object["kind"]
        self.namespace: str = self.object["metadata"]["namespace"]
        name, prefix = (self.object["metadata"].get(each) for each in ("name", "generateName"))
        self.name: str = next((each for each in (name, prefix) if each and isinstance(each, str)), "")
        self.template_path = TEMPLATES[self.object["apiVersion"], self.kind]
        self.spec_path = (*self.template_path, "spec")
        self.replicas = replicas_of(self.object)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.name else f"A {self.kind} in {self.namespace}"

    @property
    def change(self) -> Change | None:
        return self.planned.change if self.planned else None

    def precedes(self, write: PlannedObject) -> bool:
        """Whether it is a hook that ends before its own release makes that write. Helm makes the namespace first."""
        is_early = self.planned is not None and self.planned.hook_event.startswith("pre-")
        is_ordinary = not write.hook_event and dig(write.after, "kind") != "Namespace"
        return is_early and is_ordinary and write.change is self.change

    @cached_property
    def is_touched(self) -> bool:
        """Whether the plan itself asks for new pods."""
        if not (self.planned and self.planned.is_written):
            return False
        if self.live is None or self.planned.restarts_pods or self.replicas > replicas_of(self.live):
            return True
        keeps_pods = self.kind in ("CronJob", "ReplicaSet", "ReplicationController") or self.planned.amend
        return bool(keeps_pods) and dig(self.object, *self.spec_path) != dig(self.live, *self.spec_path)

    @property
    def is_transient(self) -> bool:
        """Whether its pods end, and give back their share of a quota."""
        return self.kind in ("Job", "CronJob") or bool(self.planned and self.planned.hook_event)

    @cached_property
    def known(self) -> ApiObject:
        known: ApiObject = _known(self.object)
        return known

    @cached_property
    def unknown_fields(self) -> frozenset[str] | None:
        """The pod's incidental fields that are known only after apply. None if any other is."""
        template = dig(self.object, *self.template_path)
        if is_known(template):
            return frozenset()
        paths = (path for path, leaf in leaves(template) if isinstance(leaf, Unknown) and path != ("metadata", "name"))
        fields = {next((step for step in path if step in _INCIDENTAL), None) for path in paths}
        return None if None in fields else frozenset(map(str, fields))

    @cached_property
    def pod(self) -> ApiObject:
        """What its controller would send, less what is unknown."""
        template = dig(self.known, *self.template_path) or {}
        metadata = {name: dig(template, "metadata", name) or {} for name in ("labels", "annotations")}
        metadata |= {"namespace": self.namespace, "name": f"{self.name[:50].rstrip('-.') or 'pod'}-0"}
        spec = dict(template.get("spec") or {})
        for name in ("containers", "initContainers"):
            spec[name] = [{"image": "unknown"} | each for each in spec.get(name) or ()]
        if self.kind == "Pod":
            metadata["name"] = self.name.rstrip("-.") or "pod"
        else:
            # A policy may forbid pods that nothing owns.
            kind = {"Deployment": "ReplicaSet", "CronJob": "Job"}.get(self.kind, self.kind)
            owner = {"apiVersion": self.object["apiVersion"], "kind": kind, "name": self.name or "pod"}
            metadata["ownerReferences"] = [owner | {"uid": _ANY_UID, "controller": True}]
        if claims := [dig(each, "metadata", "name") for each in self.claim_templates]:
            own = [{"name": each, "persistentVolumeClaim": {"claimName": f"{each}-{self.name}-0"}} for each in claims]
            spec["volumes"] = [*(each for each in spec.get("volumes") or () if each.get("name") not in claims), *own]
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}

    @property
    def claim_templates(self) -> list[ApiObject]:
        return dig(self.known, "spec", "volumeClaimTemplates") or []

    @property
    def claims(self) -> dict[str, ApiObject]:
        """By the name of each claim that a StatefulSet's replicas need, its template."""
        start = dig(self.known, "spec", "ordinals", "start") or 0
        return {
            f"{dig(each, 'metadata', 'name')}-{self.name}-{ordinal}": each
            for each in self.claim_templates
            if self.name and dig(each, "metadata", "name")
            for ordinal in range(start, start + self.replicas)
        }


def is_workload(api_object: ApiObject | None) -> bool:
    """Whether it is known to make pods, and where."""
    names = [dig(api_object, *path) for path in (("apiVersion",), ("kind",), ("metadata", "namespace"))]
    return all(isinstance(each, str) for each in names) and (names[0], names[1]) in TEMPLATES


def replicas_of(workload: ApiObject) -> int:
    """How many pods it needs at once. It is 0 where that is not known, and 1 for a Job, whose pods can take turns."""
    spec = workload.get("spec")
    job = dig(spec, "jobTemplate", "spec") or spec
    counts = [dig(spec, "replicas"), dig(job, "parallelism"), dig(job, "completions")]
    pauses = [dig(spec, "suspend"), dig(job, "suspend"), dig(spec, "paused")]
    if not isinstance(spec, dict) or not is_known([counts, pauses]) or 0 in counts or any(pauses):
        return 0
    return counts[0] if isinstance(counts[0], int) else 1


def has_ended(live: ApiObject) -> bool:
    return has_finished(live) or dig(live, "metadata", "deletionTimestamp") is not None


def containers_of(spec: ApiObject) -> list[tuple[ApiPath, ApiObject]]:
    names = ("initContainers", "containers")
    return [((name, index), each) for name in names for index, each in enumerate(spec.get(name) or ())]


def _known(tree: Any) -> Any:
    """Without unknown values. A reference that may be optional is taken to be."""
    if isinstance(tree, list):
        return [_known(each) for each in tree if not isinstance(each, Unknown)]
    if not isinstance(tree, dict):
        return tree
    known = {name: _known(each) for name, each in tree.items() if each is not None and not isinstance(each, Unknown)}
    return known | {"optional": True} if isinstance(tree.get("optional"), Unknown) else known
