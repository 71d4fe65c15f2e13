"""The objects that Kubernetes needs to be there before another can work, with no reference to say so."""

from collections.abc import Iterator, Mapping
from typing import Any

from hclk8s.mapping.objects import ApiObject, Identity, Kind, dig
from hclk8s.providers.kubernetes.blocks.kinds import (
    CLAIM,
    CONFIG_MAP,
    DEFINITION,
    NAMESPACE,
    SECRET,
    SERVICE_ACCOUNT,
    TOKEN_SECRET_TYPE,
    GroupKind,
)

_RBAC = "rbac.authorization.k8s.io"
_CLUSTER_SCOPED = {"PriorityClass", "RuntimeClass", "StorageClass", "PersistentVolume", "ClusterRole"}

#: Fields that name another object, either themselves or in their own `name`.
_NAMING_FIELDS: Mapping[str, GroupKind] = {
    "claimName": CLAIM,
    "configMap": CONFIG_MAP,
    "configMapKeyRef": CONFIG_MAP,
    "configMapRef": CONFIG_MAP,
    "imagePullSecrets": SECRET,
    "priorityClassName": ("scheduling.k8s.io", "PriorityClass"),
    "runtimeClassName": ("node.k8s.io", "RuntimeClass"),
    "secret": SECRET,
    "secretKeyRef": SECRET,
    "secretName": SECRET,
    "secretRef": SECRET,
    "serviceAccountName": SERVICE_ACCOUNT,
    "storageClassName": ("storage.k8s.io", "StorageClass"),
    "volumeName": ("", "PersistentVolume"),
}


def holders(api_object: ApiObject, kind: Kind | None) -> Iterator[Identity]:
    """What the object lives in or belongs to, and would be deleted with."""
    namespace = dig(api_object, "metadata", "namespace")
    if namespace and isinstance(namespace, str):
        yield Identity(*NAMESPACE, "", namespace)
    if kind and "." in kind.group:
        yield Identity(*DEFINITION, "", f"{kind.plural}.{kind.group}")
    if api_object.get("type") == TOKEN_SECRET_TYPE:
        account = dig(api_object, "metadata", "annotations", "kubernetes.io/service-account.name")
        if isinstance(namespace, str) and isinstance(account, str):
            yield Identity(*SERVICE_ACCOUNT, namespace, account)


def is_holder(identity: Identity) -> bool:
    return identity[:2] in (NAMESPACE, DEFINITION)


def needs_of(api_object: ApiObject, kind: Kind | None) -> tuple[Identity, ...]:
    namespace = dig(api_object, "metadata", "namespace") or ""
    named = list(_named(api_object.get("spec"))) if kind and kind.name != DEFINITION[1] else []
    if role := api_object.get("roleRef"):
        named.append(((_RBAC, dig(role, "kind")), dig(role, "name")))
    others = (
        Identity(group, kind_name, "" if kind_name in _CLUSTER_SCOPED else namespace, name)
        for (group, kind_name), name in named
        if all(isinstance(part, str) for part in (kind_name, namespace, name))
    )
    return tuple(dict.fromkeys((*holders(api_object, kind), *others)))


def _named(tree: Any) -> Iterator[tuple[GroupKind, Any]]:
    if isinstance(tree, list):
        for item in tree:
            yield from _named(item)
    elif isinstance(tree, dict):
        for name, value in tree.items():
            if kind := _NAMING_FIELDS.get(name):
                for each in value if isinstance(value, list) else [value]:
                    yield kind, each.get("name") if isinstance(each, dict) else each
            if isinstance(value, dict | list):
                yield from _named(value)
