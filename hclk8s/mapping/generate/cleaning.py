"""The part of an object that belongs in a configuration."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

from hclk8s.hcl.trees import leaves, with_value, without_paths
from hclk8s.mapping.assigned import CLUSTER_MANAGERS, LAST_APPLIED, managers_of
from hclk8s.mapping.manifest_object import as_written
from hclk8s.mapping.objects import ApiObject, ApiPath, Identity, dig, group_of
from hclk8s.mapping.server_defaults import without_defaults, without_server_fields
from hclk8s.mapping.shape import Shape

#: Annotations that hold a copy of the whole object, a Secret's values included.
_COPIES = (LAST_APPLIED, "kapp.k14s.io/original", "objectset.rio.cattle.io/applied", "banzaicloud.com/last-applied")
#: Labels and annotations in which controllers and deployment tools keep their notes.
_BOOKKEEPING = re.compile(
    "|".join(
        (
            r"(deployment|pv|endpoints)\.kubernetes\.io/.*",
            r"volume\.(beta\.)?kubernetes\.io/(storage-provisioner|storage-resizer|selected-node|provisioner-.*)",
            r"autoscaling\.alpha\.kubernetes\.io/(conditions|current-metrics)",
            r"kubernetes\.io/(limit-ranger|psp|legacy-token-.*)",
            r"kubectl\.kubernetes\.io/restartedAt",
            r"batch\.kubernetes\.io/(job-tracking|cronjob-scheduled-timestamp)",
            r"ingress\.kubernetes\.io/(backends|(https-)?(forwarding-rule|target-proxy)|url-map)",
            r"cloud\.google\.com/neg-status",
            r"cni\.projectcalico\.org/(containerID|podIPs?)",
            r"field\.cattle\.io/publicEndpoints",
            r"meta\.helm\.sh/.*",
            r"argocd\.argoproj\.io/tracking-id",
        )
    )
)
_BY_HAND = ("kubectl", "HashiCorp", "Terraform", "hclk8s")
_REPLICAS = ("spec", "replicas")
_AUTOMOUNT = "automountServiceAccountToken"
_POD_SPECS = (("spec",), ("spec", "template", "spec"), ("spec", "jobTemplate", "spec", "template", "spec"))
_SCALED_KINDS = {("apps", "Deployment"), ("apps", "ReplicaSet"), ("apps", "StatefulSet"), ("", "ReplicationController")}


def is_live(api_object: ApiObject) -> bool:
    """Whether the object came from a cluster, as opposed to a person or a template."""
    return any(dig(api_object, "metadata", name) for name in ("uid", "resourceVersion", "creationTimestamp"))


def scaled_objects(objects: Iterable[ApiObject]) -> set[Identity]:
    """What the autoscalers among the objects scale."""
    scaled = set()
    for each in objects:
        target = dig(each, "spec", "scaleTargetRef")
        if each["kind"] in ("HorizontalPodAutoscaler", "ScaledObject") and isinstance(target, dict):
            group, kind = group_of(str(target.get("apiVersion") or "apps/v1")), str(target.get("kind") or "Deployment")
            scaled.add(Identity(group, kind, dig(each, "metadata", "namespace") or "", str(target.get("name"))))
    return scaled


def cleaned(api_object: ApiObject, shape: Shape, *, autoscaled: bool) -> ApiObject:
    """A live object loses all that the cluster added. One that was written by hand keeps all that it says."""
    unwanted: list[ApiPath] = [("metadata", "annotations", key) for key in _COPIES]
    if is_live(api_object):
        kept = without_defaults(api_object, shape)
        unwanted += _added_by_controllers(api_object, kept)
        replicas = dig(api_object, *_REPLICAS)
        if autoscaled or managers_of(api_object, _REPLICAS) & CLUSTER_MANAGERS:
            unwanted.append(_REPLICAS)
        elif replicas not in (None, 1) and (group_of(kept["apiVersion"]), kept["kind"]) in _SCALED_KINDS:
            kept = with_value(kept, _REPLICAS, replicas)
    else:
        kept = as_written(without_server_fields(api_object), shape)
    unwanted += (path for path, value in leaves(kept) if value is None and path[-1] == "creationTimestamp")
    return dict(without_paths(kept, unwanted, prune=True))


def with_account_settings(api_object: ApiObject, namespace: str, others: Mapping[Identity, ApiObject]) -> ApiObject:
    """Has a pod say that it gets no token if its account says so. A typed block would otherwise mount one."""
    if group_of(api_object["apiVersion"]) not in ("", "apps", "batch"):
        return api_object
    for path in _POD_SPECS:
        pod = dig(api_object, *path)
        if isinstance(pod, dict) and "containers" in pod and _AUTOMOUNT not in pod:
            name = str(pod.get("serviceAccountName") or pod.get("serviceAccount") or "default")
            if dig(others.get(Identity("", "ServiceAccount", namespace, name)), _AUTOMOUNT) is False:
                api_object = with_value(api_object, (*path, _AUTOMOUNT), False)
    return api_object


def _added_by_controllers(live: ApiObject, kept: ApiObject) -> Iterator[ApiPath]:
    for path, _ in leaves(kept):
        in_metadata = path[-3:-1] in (("metadata", "annotations"), ("metadata", "labels"))
        if in_metadata and _BOOKKEEPING.fullmatch(str(path[-1])):
            yield path
    for path in (("metadata", "finalizers"), ("metadata", "ownerReferences")):
        if not any(manager.startswith(_BY_HAND) for manager in managers_of(live, path)):
            yield path
