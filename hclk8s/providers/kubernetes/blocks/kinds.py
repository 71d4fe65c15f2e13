"""The kinds that the engine has a rule about, by group and name."""

from hclk8s.mapping.objects import Identity

GroupKind = tuple[str, str]

CLAIM: GroupKind = ("", "PersistentVolumeClaim")
CLUSTER_ROLE: GroupKind = ("rbac.authorization.k8s.io", "ClusterRole")
CONFIG_MAP: GroupKind = ("", "ConfigMap")
DEFINITION: GroupKind = ("apiextensions.k8s.io", "CustomResourceDefinition")
JOB: GroupKind = ("batch", "Job")
NAMESPACE: GroupKind = ("", "Namespace")
SECRET: GroupKind = ("", "Secret")
SERVICE: GroupKind = ("", "Service")
SERVICE_ACCOUNT: GroupKind = ("", "ServiceAccount")
STATEFUL_SET: GroupKind = ("apps", "StatefulSet")
AUTOSCALER: GroupKind = ("autoscaling", "HorizontalPodAutoscaler")

TOKEN_SECRET_TYPE = "kubernetes.io/service-account-token"

#: Replacing one of these loses what it holds, so that takes `-replace`.
HOLDS_DATA = frozenset({CLAIM, ("", "PersistentVolume"), NAMESPACE, DEFINITION})
#: Only the live object says whether one of these holds data.
MAY_HOLD_DATA = frozenset({SECRET, STATEFUL_SET})
#: Deleting one of these may delete a volume or other objects with it.
MAY_TAKE_DATA_ALONG = HOLDS_DATA | {STATEFUL_SET}
#: A change to the pod template replaces the pods.
ROLLS_PODS = frozenset({("apps", "Deployment"), ("apps", "DaemonSet"), STATEFUL_SET})
#: These run once: a failed one can only be made again.
RUNS_ONCE = frozenset({JOB, ("", "Pod")})
RUNS_PODS = ROLLS_PODS | RUNS_ONCE | {("apps", "ReplicaSet"), ("", "ReplicationController")}


def kind_of(identity: Identity) -> GroupKind:
    return identity.group, identity.kind
