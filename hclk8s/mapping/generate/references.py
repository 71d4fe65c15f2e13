"""Where one object names another, and the order that keeps references between them free of cycles."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from hclk8s.mapping.objects import ApiObject, ApiPath, Identity, dig, group_of
from hclk8s.mapping.shape import Shape

_RBAC = "rbac.authorization.k8s.io"
_NAMESPACE, _CONFIG_MAP, _SECRET, _SERVICE, _ACCOUNT = (
    ("", kind) for kind in ("Namespace", "ConfigMap", "Secret", "Service", "ServiceAccount")
)
_STORAGE_CLASS = ("storage.k8s.io", "StorageClass")
_ACCOUNT_OF_TOKEN = ("metadata", "annotations", "kubernetes.io/service-account.name")

#: By API type and field: the group and kind of what it names. None if a `kind` beside the field says which.
_NAMING_FIELDS: Mapping[str, Mapping[str, tuple[str, str] | None]] = {
    "PodSpec": {
        "serviceAccountName": _ACCOUNT,
        "priorityClassName": ("scheduling.k8s.io", "PriorityClass"),
        "runtimeClassName": ("node.k8s.io", "RuntimeClass"),
    },
    **{f"ConfigMap{use}": {"name": _CONFIG_MAP} for use in ("EnvSource", "KeySelector", "Projection", "VolumeSource")},
    **{f"Secret{use}": {"name": _SECRET} for use in ("EnvSource", "KeySelector", "Projection")},
    "SecretVolumeSource": {"secretName": _SECRET},
    "LocalObjectReference": {"name": _SECRET},
    "PersistentVolumeClaimVolumeSource": {"claimName": ("", "PersistentVolumeClaim")},
    "PersistentVolumeClaimSpec": {"storageClassName": _STORAGE_CLASS, "volumeName": ("", "PersistentVolume")},
    "PersistentVolumeSpec": {"storageClassName": _STORAGE_CLASS},
    "StatefulSetSpec": {"serviceName": _SERVICE},
    "IngressSpec": {"ingressClassName": ("networking.k8s.io", "IngressClass")},
    "IngressServiceBackend": {"name": _SERVICE},
    "IngressTLS": {"secretName": _SECRET},
    "ServiceReference": {"name": _SERVICE, "namespace": _NAMESPACE},
    "RoleRef": {"name": None},
    "Subject": {"name": None, "namespace": _NAMESPACE},
    "CrossVersionObjectReference": {"name": None},
    "ValidatingAdmissionPolicyBindingSpec": {
        "policyName": ("admissionregistration.k8s.io", "ValidatingAdmissionPolicy")
    },
}
_GROUPS = {"Role": _RBAC, "ClusterRole": _RBAC}

#: Blocks come in this order, and refer only to those of an earlier line. Any other kind is at "*".
_ORDER = (
    "Namespace",
    "CustomResourceDefinition PriorityClass RuntimeClass StorageClass IngressClass ValidatingAdmissionPolicy",
    "ConfigMap Secret PersistentVolume",
    "ServiceAccount PersistentVolumeClaim Role ClusterRole",
    "RoleBinding ClusterRoleBinding Service",
    "*",
    "HorizontalPodAutoscaler Ingress",
)
_RANKS = {kind: rank for rank, kinds in enumerate(_ORDER) for kind in kinds.split()}


def rank_of(api_object: ApiObject) -> int:
    is_token = dig(api_object, *_ACCOUNT_OF_TOKEN) is not None and api_object["kind"] == "Secret"
    return _RANKS.get("*" if is_token else api_object["kind"], _RANKS["*"])


def named_objects(api_object: ApiObject, shape: Shape, namespace: str) -> Iterator[tuple[ApiPath, Identity]]:
    """Each field that names an object, with that object. A cluster-scoped one comes with a needless namespace."""
    if isinstance(name := dig(api_object, "metadata", "namespace"), str):
        yield ("metadata", "namespace"), Identity(*_NAMESPACE, "", name)
    if api_object["kind"] == "Secret" and isinstance(name := dig(api_object, *_ACCOUNT_OF_TOKEN), str):
        yield _ACCOUNT_OF_TOKEN, Identity(*_ACCOUNT, namespace, name)
    yield from _within(api_object, shape, (), namespace)


def _within(value: Any, shape: Shape, path: ApiPath, namespace: str) -> Iterator[tuple[ApiPath, Identity]]:
    if shape.type == "array" and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _within(item, shape.items, (*path, index), namespace)
    elif shape.type == "object" and isinstance(value, dict):
        naming = _NAMING_FIELDS.get(shape.name, {})
        for field, child in value.items():
            if field in naming and isinstance(child, str):
                kind = str(value.get("kind"))
                target = naming[field] or (_GROUPS.get(kind) or group_of(str(value.get("apiVersion", ""))), kind)
                yield (*path, field), Identity(*target, str(value.get("namespace") or namespace), child)
            else:
                yield from _within(child, shape.child(field), (*path, field), namespace)
