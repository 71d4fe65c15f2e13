"""Which objects of a namespace are someone else's to manage, and so are not imported."""

from __future__ import annotations

from collections.abc import Mapping

from hclk8s.mapping.assigned import CLUSTER_MANAGERS, managers_of
from hclk8s.mapping.objects import ApiObject, dig, identity_of

_BY_THE_CLUSTER = "made by the cluster"
_HOLDS_DATA = "made by a StatefulSet, whose data it holds; it goes with its namespace"
_RECORD = "a record that the cluster keeps"

#: By group and kind.
_KINDS: Mapping[tuple[str, str], str] = {
    ("", "ComponentStatus"): _RECORD,
    ("", "Event"): _RECORD,
    ("", "Node"): _BY_THE_CLUSTER,
    ("apps", "ControllerRevision"): _RECORD,
    ("coordination.k8s.io", "Lease"): "a lock that a running program holds",
    ("events.k8s.io", "Event"): _RECORD,
    ("metrics.k8s.io", "NodeMetrics"): _RECORD,
    ("metrics.k8s.io", "PodMetrics"): _RECORD,
    ("networking.k8s.io", "IPAddress"): _BY_THE_CLUSTER,
    ("storage.k8s.io", "CSINode"): _BY_THE_CLUSTER,
    ("storage.k8s.io", "CSIStorageCapacity"): _RECORD,
    ("storage.k8s.io", "VolumeAttachment"): _RECORD,
}
#: By core kind and name: what every namespace gets.
_NAMES = frozenset(
    {("ConfigMap", "kube-root-ca.crt"), ("ConfigMap", "openshift-service-ca.crt"), ("ServiceAccount", "default")}
)

#: Labels and annotations that give an object's maker away: the key, its value (None for any), and the reason.
Marker = tuple[str, str | None, str]
_MADE: tuple[Marker, ...] = (
    ("endpoints.kubernetes.io/managed-by", "endpoint-controller", _BY_THE_CLUSTER),
    ("kubernetes.io/bootstrapping", None, _BY_THE_CLUSTER),
    ("pv.kubernetes.io/provisioned-by", None, "made by a volume provisioner"),
    ("cert-manager.io/certificate-name", None, "made by cert-manager"),
    ("control-plane.alpha.kubernetes.io/leader", None, "a lock that a running program holds"),
    ("owner", "helm", "Helm's record of a release"),
    ("tfstate", "true", "Terraform's state"),
    ("hclk8s-backend", None, "hclk8s's own state"),
    ("hclk8s-state", None, "hclk8s's own state"),
)
#: Flux and Argo CD come first, as what they install with Helm has its markers too.
_MANAGED: tuple[Marker, ...] = (
    ("kustomize.toolkit.fluxcd.io/name", None, "managed by Flux"),
    ("helm.toolkit.fluxcd.io/name", None, "managed by Flux"),
    ("argocd.argoproj.io/tracking-id", None, "managed by Argo CD"),
    ("argocd.argoproj.io/instance", None, "managed by Argo CD"),
    ("meta.helm.sh/release-name", None, "managed by Helm"),
    ("app.kubernetes.io/managed-by", "Helm", "managed by Helm"),
)
_MANAGERS: Mapping[str, str] = {
    "kustomize-controller": "managed by Flux",
    "helm-controller": "managed by Flux",
    "argocd-controller": "managed by Argo CD",
    "argocd-application-controller": "managed by Argo CD",
    "helm": "managed by Helm",
}


def reason_to_leave_out(api_object: ApiObject, include_managed: bool) -> str | None:
    """A phrase such as "managed by Helm", the same for all objects of a sort; None for one to import."""
    group, kind, _, name = identity_of(api_object)
    metadata = api_object["metadata"]
    managers = managers_of(api_object)
    if reason := _KINDS.get((group, kind)):
        return reason
    if metadata.get("ownerReferences"):
        return f"owned by its {dig(metadata, 'ownerReferences', 0, 'kind')}"
    # An account made with nothing in it has no manager but the controller that gave it a token.
    only_the_clusters = managers and managers <= CLUSTER_MANAGERS and kind != "ServiceAccount"
    if only_the_clusters or (not group and (kind, name) in _NAMES):
        return _HOLDS_DATA if kind == "PersistentVolumeClaim" else _BY_THE_CLUSTER
    if metadata.get("deletionTimestamp"):
        return "being deleted"
    if reason := _marked(metadata, _MADE):
        return reason
    if include_managed:
        return None
    return _marked(metadata, _MANAGED) or next((why for who, why in _MANAGERS.items() if who in managers), None)


def _marked(metadata: ApiObject, markers: tuple[Marker, ...]) -> str | None:
    entries = (metadata.get("annotations") or {}) | (metadata.get("labels") or {})
    return next((reason for key, value, reason in markers if key in entries and value in (None, entries[key])), None)
