"""The least that the server accepts as an object of each kind, to stand in for one that a folder expects."""

from collections.abc import Callable, Mapping

from hclk8s.mapping.objects import ApiObject, Identity, dig
from hclk8s.providers.stand_ins.marks import marked

_NAME = "stand-in"


def bare_object(api_version: str, identity: Identity, patch: ApiObject | None = None) -> ApiObject:
    """A workload has the containers that the patch names."""
    metadata = {"name": identity.name} | ({"namespace": identity.namespace} if identity.namespace else {})
    fields = _REQUIRED.get(identity[:2], lambda *_: {})(identity.name, patch or {})
    return marked({"apiVersion": api_version, "kind": identity.kind, "metadata": metadata, **fields})


def _pod(patched: object) -> ApiObject:
    def containers(field: str) -> list[ApiObject]:
        return [{"name": each["name"], "image": _NAME} for each in dig(patched, field) or ()]

    return {
        "containers": containers("containers") or [{"name": _NAME, "image": _NAME}],
        "initContainers": containers("initContainers"),
    }


def _workload(name: str, patch: ApiObject) -> ApiObject:
    labels = {_NAME: name[:63].rstrip("-.")}
    template = {"metadata": {"labels": labels}, "spec": _pod(dig(patch, "spec", "template", "spec"))}
    return {"spec": {"selector": {"matchLabels": labels}, "template": template}}


def _job(name: str, patch: object) -> ApiObject:
    return {"spec": {"template": {"spec": _pod(dig(patch, "spec", "template", "spec")) | {"restartPolicy": "Never"}}}}


def _cron_job(name: str, patch: ApiObject) -> ApiObject:
    job = _job(name, dig(patch, "spec", "jobTemplate"))
    return {"spec": {"schedule": "@yearly", "suspend": True, "jobTemplate": job}}


_RBAC = "rbac.authorization.k8s.io"
_BINDING = {"roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": _NAME}}
_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
_BACKEND = {"service": {"name": _NAME, "port": {"number": 80}}}
_REQUIRED: Mapping[tuple[str, ...], Callable[[str, ApiObject], ApiObject]] = {
    **{("apps", each): _workload for each in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")},
    ("batch", "Job"): _job,
    ("batch", "CronJob"): _cron_job,
    ("", "Pod"): lambda _, patch: {"spec": _pod(patch.get("spec"))},
    ("", "Service"): lambda *_: {"spec": {"ports": [{"port": 80}]}},
    ("", "PersistentVolumeClaim"): lambda *_: {"spec": _CLAIM},
    ("networking.k8s.io", "Ingress"): lambda *_: {"spec": {"defaultBackend": _BACKEND}},
    ("networking.k8s.io", "IngressClass"): lambda *_: {"spec": {"controller": f"hclk8s.invalid/{_NAME}"}},
    ("node.k8s.io", "RuntimeClass"): lambda *_: {"handler": _NAME},
    ("storage.k8s.io", "StorageClass"): lambda *_: {
        "provisioner": f"hclk8s.invalid/{_NAME}",
        "allowVolumeExpansion": True,
    },
    (_RBAC, "RoleBinding"): lambda *_: _BINDING,
    (_RBAC, "ClusterRoleBinding"): lambda *_: _BINDING,
}
