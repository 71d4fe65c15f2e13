"""The objects that a new sandbox starts with."""

from hclk8s.base.times import current_time
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.kinds import NODE, POLICY, POLICY_BINDING, STORAGE_CLASS
from hclk8s.mapping.objects import ApiObject, Kind
from hclk8s.sandbox.node.storage import DRIVER
from hclk8s.sandbox.node.writes import MANAGER, NODE_NAME, create_if_absent
from hclk8s.sandbox.ports import LOOPBACK
from hclk8s.sandbox.toolsets import KUBERNETES_VERSION

_DEFAULT_CLASS = {
    "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    "provisioner": DRIVER,
    "allowVolumeExpansion": True,
}

# When such a volume is released, the controller manager removes its path from the machine that it runs on.
_GUARD = "sandbox-keeps-host-files"
_GUARD_POLICY = {
    "metadata": {"name": _GUARD},
    "spec": {
        "matchConstraints": {
            "resourceRules": [
                {
                    "apiGroups": [""],
                    "apiVersions": ["v1"],
                    "operations": ["CREATE", "UPDATE"],
                    "resources": ["persistentvolumes"],
                }
            ]
        },
        "validations": [
            {
                "expression": "!has(object.spec.hostPath) || !object.spec.hostPath.path.contains('/tmp/')"
                " || object.spec.persistentVolumeReclaimPolicy != 'Delete'",
                "message": "the sandbox refuses the Delete policy for a hostPath under a tmp folder,"
                " since Kubernetes would remove that path from this machine",
            }
        ],
    },
}
_GUARD_BINDING = {"metadata": {"name": _GUARD}, "spec": {"policyName": _GUARD, "validationActions": ["Deny"]}}

_NODE = {
    "metadata": {
        "name": NODE_NAME,
        "labels": {"kubernetes.io/hostname": NODE_NAME, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"},
    }
}


def register(cluster: Cluster) -> None:
    """Make what is missing. The Node comes last, so a first start that was cut short is done again."""
    node = cluster.get(NODE, "", NODE_NAME)
    objects: list[tuple[Kind, ApiObject]] = [(POLICY, _GUARD_POLICY), (POLICY_BINDING, _GUARD_BINDING)]
    if node is None:  # Only the first time: a user may put another default class in its place.
        objects += [(STORAGE_CLASS, _DEFAULT_CLASS), (NODE, {**_NODE, "status": _node_status()})]
    for kind, body in objects:
        create_if_absent(cluster, kind, body)
    # The API server taints every new node, and the controller that would lift the taint is switched off.
    taints = (cluster.get(NODE, "", NODE_NAME) or {}).get("spec", {}).get("taints", ())
    kept = [taint for taint in taints if taint["key"] != "node.kubernetes.io/not-ready"]
    cluster.merge_patch(NODE, "", NODE_NAME, {"spec": {"taints": kept}}, manager=MANAGER)


def _node_status() -> ApiObject:
    now = current_time()
    capacity = {"cpu": "1000", "memory": "4000Gi", "pods": "100000"}
    ready = {"type": "Ready", "status": "True", "reason": "Simulated", "message": "no container runs on this node"}
    return {
        "capacity": capacity,
        "allocatable": capacity,
        "addresses": [{"type": "InternalIP", "address": LOOPBACK}, {"type": "Hostname", "address": NODE_NAME}],
        "conditions": [{**ready, "lastHeartbeatTime": now, "lastTransitionTime": now}],
        "nodeInfo": {
            "kubeletVersion": f"v{KUBERNETES_VERSION}",
            "containerRuntimeVersion": "simulated://0",
            "operatingSystem": "linux",
            "architecture": "amd64",
        },
    }
