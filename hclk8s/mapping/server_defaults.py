"""An object as someone would have written it: without what the API server and its controllers filled in."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from hclk8s.hcl.trees import known_part
from hclk8s.mapping.assigned import without_assigned
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.mapping.shape import Shape

SERVER_METADATA = frozenset(
    {
        "creationTimestamp",
        "deletionGracePeriodSeconds",
        "deletionTimestamp",
        "generation",
        "managedFields",
        "resourceVersion",
        "selfLink",
        "uid",
    }
)

#: A default that depends on the rest of the enclosing object. None means that there is none.
Rule = Callable[[ApiObject], Any]


def _pull_policy(image: str) -> str:
    name, _, digest = image.partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return "Always" if tag == "latest" or (name and not tag and not digest) else "IfNotPresent"


def _crd_singular(names: ApiObject) -> str:
    return str(names.get("kind", "")).lower()


_CONTAINER: Mapping[str, Any] = {
    "imagePullPolicy": lambda container: _pull_policy(container.get("image", "")),
    "resources": {},
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
}
_FILES: Mapping[str, Any] = {"defaultMode": 0o644}
_ISCSI: Mapping[str, Any] = {"iscsiInterface": "default"}
_RBD: Mapping[str, Any] = {"keyring": "/etc/ceph/keyring", "pool": "rbd", "user": "admin"}
_SCALE_IO: Mapping[str, Any] = {"fsType": "xfs", "storageMode": "ThinProvisioned"}
_MATCHING: Mapping[str, Any] = {"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}}
_WEBHOOK: Mapping[str, Any] = {**_MATCHING, "failurePolicy": "Fail", "timeoutSeconds": 10}
_ROLLING: Mapping[str, Any] = {
    "type": "RollingUpdate",
    "rollingUpdate": lambda strategy: {} if strategy.get("type") in (None, "RollingUpdate") else None,
}
_TCP: Mapping[str, Any] = {"protocol": "TCP"}
_TEMPLATE: Mapping[str, Any] = {"metadata": {}}
_DEVICE_REQUEST: Mapping[str, Any] = {"allocationMode": "ExactCount", "count": 1}
_SCALE_UP = {
    "policies": [
        {"periodSeconds": 15, "type": "Pods", "value": 4},
        {"periodSeconds": 15, "type": "Percent", "value": 100},
    ],
    "stabilizationWindowSeconds": 0,
}
_SCALE_DOWN = {"policies": [{"periodSeconds": 15, "type": "Percent", "value": 100}]}

#: By API type and field: the default, or the rule for it, as it looks once its own defaults are gone.
DEFAULTS: Mapping[str, Mapping[str, Any | Rule]] = {
    # Pods
    "PodTemplateSpec": _TEMPLATE,
    "PodSpec": {
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "serviceAccount": lambda spec: spec.get("serviceAccountName"),
        "terminationGracePeriodSeconds": 30,
    },
    "Container": _CONTAINER,
    "EphemeralContainer": _CONTAINER,
    "ContainerPort": _TCP,
    "Probe": {"failureThreshold": 3, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1},
    "HTTPGetAction": {"path": "/", "scheme": "HTTP"},
    "GRPCAction": {"service": ""},
    "ObjectFieldSelector": {"apiVersion": "v1"},
    "ResourceFieldSelector": {"divisor": "0"},
    "FileKeySelector": {"optional": False},
    # Volumes
    "ConfigMapVolumeSource": _FILES,
    "DownwardAPIVolumeSource": _FILES,
    "ProjectedVolumeSource": _FILES,
    "SecretVolumeSource": _FILES,
    "ServiceAccountTokenProjection": {"expirationSeconds": 3600},
    "HostPathVolumeSource": {"type": ""},
    "ImageVolumeSource": {"pullPolicy": lambda volume: _pull_policy(volume.get("reference", ""))},
    "AzureDiskVolumeSource": {"cachingMode": "ReadWrite", "fsType": "ext4", "kind": "Shared", "readOnly": False},
    "ISCSIVolumeSource": _ISCSI,
    "ISCSIPersistentVolumeSource": _ISCSI,
    "RBDVolumeSource": _RBD,
    "RBDPersistentVolumeSource": _RBD,
    "ScaleIOVolumeSource": _SCALE_IO,
    "ScaleIOPersistentVolumeSource": _SCALE_IO,
    "PersistentVolumeClaimTemplate": _TEMPLATE,
    "PersistentVolumeClaimSpec": {"volumeMode": "Filesystem"},
    "PersistentVolumeSpec": {"persistentVolumeReclaimPolicy": "Retain", "volumeMode": "Filesystem"},
    "StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    "CSIDriverSpec": {
        "attachRequired": True,
        "fsGroupPolicy": "ReadWriteOnceWithFSType",
        "podInfoOnMount": False,
        "requiresRepublish": False,
        "seLinuxMount": False,
        "storageCapacity": False,
        "volumeLifecycleModes": ["Persistent"],
    },
    # Workloads
    "DeploymentSpec": {"progressDeadlineSeconds": 600, "replicas": 1, "revisionHistoryLimit": 10, "strategy": {}},
    "DeploymentStrategy": _ROLLING,
    "RollingUpdateDeployment": {"maxSurge": "25%", "maxUnavailable": "25%"},
    "DaemonSetSpec": {"revisionHistoryLimit": 10, "updateStrategy": {}},
    "DaemonSetUpdateStrategy": _ROLLING,
    "RollingUpdateDaemonSet": {"maxSurge": 0, "maxUnavailable": 1},
    "StatefulSetSpec": {
        "persistentVolumeClaimRetentionPolicy": {},
        "podManagementPolicy": "OrderedReady",
        "replicas": 1,
        "revisionHistoryLimit": 10,
        "serviceName": "",
        # Only a strategy that is left out altogether gets a partition.
        "updateStrategy": lambda spec: {} if dig(spec, "updateStrategy", "rollingUpdate") else None,
    },
    "StatefulSetUpdateStrategy": {
        "type": lambda strategy: "RollingUpdate" if strategy.get("rollingUpdate") else None,
        "rollingUpdate": {},
    },
    "RollingUpdateStatefulSetStrategy": {"maxUnavailable": 1, "partition": 0},
    "StatefulSetPersistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
    "ReplicaSetSpec": {"replicas": 1},
    "ReplicationControllerSpec": {"replicas": 1},
    "CronJobSpec": {
        "concurrencyPolicy": "Allow",
        "failedJobsHistoryLimit": 1,
        "successfulJobsHistoryLimit": 3,
        "suspend": False,
    },
    "JobTemplateSpec": _TEMPLATE,
    "PodFailurePolicyOnPodConditionsPattern": {"status": "True"},
    "HorizontalPodAutoscalerSpec": {"minReplicas": 1},
    "HorizontalPodAutoscalerBehavior": {"scaleDown": _SCALE_DOWN, "scaleUp": _SCALE_UP},
    "HPAScalingRules": {"selectPolicy": "Max"},
    # Networking
    "ServiceSpec": {
        "allocateLoadBalancerNodePorts": True,
        "externalTrafficPolicy": "Cluster",
        "internalTrafficPolicy": "Cluster",
        "sessionAffinity": "None",
        "sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 10800}},
        "type": "ClusterIP",
    },
    "ServicePort": {**_TCP, "targetPort": lambda port: port.get("port")},
    "EndpointPort": {**_TCP, "name": ""},
    "Endpoint": {"conditions": {}},
    "NetworkPolicyPort": _TCP,
    "NetworkPolicySpec": {"policyTypes": lambda spec: ["Ingress", "Egress"] if spec.get("egress") else ["Ingress"]},
    "IngressClassParametersReference": {"scope": "Cluster"},
    # Access, admission and extension
    "RoleRef": {"apiGroup": "rbac.authorization.k8s.io"},
    "Subject": {"apiGroup": "rbac.authorization.k8s.io"},
    "MutatingWebhook": {**_WEBHOOK, "reinvocationPolicy": "Never"},
    "ValidatingWebhook": _WEBHOOK,
    "RuleWithOperations": {"scope": "*"},
    "NamedRuleWithOperations": {"scope": "*"},
    "MatchResources": _MATCHING,
    "ValidatingAdmissionPolicySpec": {"failurePolicy": "Fail"},
    "ServiceReference": {"port": 443},
    "CustomResourceDefinitionSpec": {"conversion": {"strategy": "None"}},
    "CustomResourceDefinitionNames": {"listKind": lambda names: f"{names.get('kind')}List", "singular": _crd_singular},
    "FlowSchemaSpec": {"matchingPrecedence": 1000},
    "LimitedPriorityLevelConfiguration": {"lendablePercent": 0, "nominalConcurrencyShares": 30},
    "ExemptPriorityLevelConfiguration": {"lendablePercent": 0, "nominalConcurrencyShares": 0},
    "QueuingConfiguration": {"handSize": 8, "queueLengthLimit": 50, "queues": 64},
    # The rest
    "Secret": {"type": "Opaque"},
    "Namespace": {"spec": {"finalizers": ["kubernetes"]}},
    "Node": {"spec": {}},
    "ResourceQuota": {"spec": {}},
    "PriorityClass": {"preemptionPolicy": "PreemptLowerPriority"},
    "ExactDeviceRequest": _DEVICE_REQUEST,
    "DeviceSubRequest": _DEVICE_REQUEST,
    "DeviceToleration": {"operator": "Equal"},
    "ResourceClaimTemplateSpec": _TEMPLATE,
    # A claim that is a StatefulSet's template.
    "PersistentVolumeClaim": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": {"phase": "Pending"}},
}

_NO_DEFAULTS: Mapping[str, Any] = {}


def without_defaults(live: ApiObject, shape: Shape) -> ApiObject:
    """The object with no status, server-set metadata, default or allocated value. List items keep their indexes.

    Creating the result gives an equal object again. It shares its unchanged parts with `live`.
    """
    stripped: ApiObject = _strip(without_server_fields(without_assigned(live)), shape)
    return {"apiVersion": live["apiVersion"], "kind": live["kind"], **stripped}


def without_server_fields(api_object: ApiObject) -> ApiObject:
    """The object without its status and the metadata that only the server may set."""
    kept = {name: value for name, value in api_object.items() if name != "status"}
    if isinstance(metadata := kept.get("metadata"), dict):
        kept["metadata"] = {name: value for name, value in metadata.items() if name not in SERVER_METADATA}
    return kept


def default_of(parent: ApiObject, shape: Shape, name: str) -> Any:
    """What the server gives one field of `parent`, less the defaults within it. None if it gives nothing."""
    default = DEFAULTS.get(shape.name, _NO_DEFAULTS).get(name)
    if default is None:
        child = shape.child(name)
        return None if child.default is None else _strip(child.default, child)
    return default(known_part(parent)) if callable(default) else default


def _strip(value: Any, shape: Shape) -> Any:
    if shape.type == "array" and isinstance(value, list):
        return [_strip(item, shape.items) for item in value]
    if shape.type == "map" and isinstance(value, dict):
        return {key: _strip(item, shape.items) for key, item in value.items()}
    if shape.type != "object" or not isinstance(value, dict):
        return value
    kept = {}
    for name, item in value.items():
        if item is None:
            continue
        stripped, default = _strip(item, shape.child(name)), default_of(value, shape, name)
        if stripped != default or isinstance(stripped, bool) != isinstance(default, bool):
            kept[name] = stripped
    return kept
