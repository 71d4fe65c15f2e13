"""The provider's types that have a fixed kind: what each one makes, and what it waits for."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hclk8s.mapping.desired import Timeouts, Wait
from hclk8s.mapping.objects import ApiPath

MINUTE = 60
_READY = Wait(ready=True)


class Waiting(NamedTuple):
    wait: Wait | None = None
    #: The argument that turns the wait on or off, if there is one.
    switch: str = ""
    on_update: bool = False
    #: A field and the value that it must have for there to be anything to wait for.
    only_if: tuple[ApiPath, str] | None = None
    timeouts: Timeouts = Timeouts()


class ProviderType(NamedTuple):
    api_version: str
    kind: str
    waiting: Waiting = Waiting()
    warning: str = ""
    #: Arguments to add or change, by their dotted path, with what the provider's bundle would say of them.
    amendments: Mapping[str, Mapping[str, Any]] = {}


def _within(minutes: float, delete: float | None = None) -> Timeouts:
    return Timeouts(minutes * MINUTE, minutes * MINUTE, None if delete is None else delete * MINUTE)


_ROLLOUT = Waiting(_READY, "wait_for_rollout", on_update=True, timeouts=_within(10, delete=10))
_UNTIL_GONE = Waiting(timeouts=_within(20, delete=20))
_RBAC = "rbac.authorization.k8s.io/v1"
_NETWORKING = "networking.k8s.io/v1"
_ADMISSION = "admissionregistration.k8s.io/v1"
_DAEMON_SET = ProviderType("apps/v1", "DaemonSet", _ROLLOUT._replace(timeouts=_within(10)))

#: Each of these is a type with `_v1` after its name, and also without if the provider's schema has that.
_V1_TYPES: Mapping[str, ProviderType] = {
    "namespace": ProviderType("v1", "Namespace", Waiting(timeouts=_within(20, delete=5))),
    "config_map": ProviderType("v1", "ConfigMap"),
    "secret": ProviderType(
        "v1",
        "Secret",
        Waiting(
            Wait(fields=((("data", "token"), "*"),)),
            "wait_for_service_account_token",
            only_if=(("type",), "kubernetes.io/service-account-token"),
            timeouts=_within(1),
        ),
        amendments={"string_data": {"type": ["map", "string"], "optional": True, "sensitive": True, "added": True}},
    ),
    "service": ProviderType(
        "v1",
        "Service",
        Waiting(
            _READY,
            "wait_for_load_balancer",
            only_if=(("spec", "type"), "LoadBalancer"),
            timeouts=_within(10, delete=20),
        ),
    ),
    "service_account": ProviderType("v1", "ServiceAccount", Waiting(timeouts=_within(0.5))),
    "default_service_account": ProviderType(
        "v1", "ServiceAccount", Waiting(timeouts=_within(0.5)), amendments={"metadata.name": {"default": "default"}}
    ),
    "pod": ProviderType("v1", "Pod", Waiting(Wait(phases=("Running",)), timeouts=_within(5, delete=5))),
    "endpoints": ProviderType("v1", "Endpoints"),
    "limit_range": ProviderType("v1", "LimitRange"),
    "persistent_volume": ProviderType(
        "v1", "PersistentVolume", Waiting(Wait(phases=("Available", "Bound")), timeouts=_within(5, delete=20))
    ),
    "persistent_volume_claim": ProviderType(
        "v1", "PersistentVolumeClaim", Waiting(_READY, "wait_until_bound", timeouts=_within(5, delete=20))
    ),
    "replication_controller": ProviderType("v1", "ReplicationController", _ROLLOUT._replace(switch="")),
    "resource_quota": ProviderType("v1", "ResourceQuota", Waiting(_READY, on_update=True, timeouts=_within(1))),
    "deployment": ProviderType("apps/v1", "Deployment", _ROLLOUT),
    "stateful_set": ProviderType("apps/v1", "StatefulSet", _ROLLOUT),
    "daemon_set": _DAEMON_SET,
    "job": ProviderType(
        "batch/v1",
        "Job",
        Waiting(_READY, "wait_for_completion", on_update=True, timeouts=_within(1, delete=1)),
        amendments={"run_once": {"type": "bool", "optional": True, "added": True}},
    ),
    "cron_job": ProviderType("batch/v1", "CronJob", Waiting(timeouts=_within(10, delete=1))),
    "horizontal_pod_autoscaler": ProviderType("autoscaling/v1", "HorizontalPodAutoscaler"),
    "role": ProviderType(_RBAC, "Role"),
    "role_binding": ProviderType(_RBAC, "RoleBinding"),
    "cluster_role": ProviderType(_RBAC, "ClusterRole"),
    "cluster_role_binding": ProviderType(_RBAC, "ClusterRoleBinding"),
    "ingress": ProviderType(
        _NETWORKING, "Ingress", Waiting(_READY, "wait_for_load_balancer", timeouts=_within(20, delete=20))
    ),
    "ingress_class": ProviderType(_NETWORKING, "IngressClass", _UNTIL_GONE),
    "network_policy": ProviderType(_NETWORKING, "NetworkPolicy"),
    "endpoint_slice": ProviderType("discovery.k8s.io/v1", "EndpointSlice"),
    "mutating_webhook_configuration": ProviderType(_ADMISSION, "MutatingWebhookConfiguration"),
    "validating_webhook_configuration": ProviderType(_ADMISSION, "ValidatingWebhookConfiguration"),
    "validating_admission_policy": ProviderType(_ADMISSION, "ValidatingAdmissionPolicy"),
    "storage_class": ProviderType("storage.k8s.io/v1", "StorageClass", _UNTIL_GONE),
    "csi_driver": ProviderType("storage.k8s.io/v1", "CSIDriver", _UNTIL_GONE),
    "api_service": ProviderType("apiregistration.k8s.io/v1", "APIService"),
    "priority_class": ProviderType("scheduling.k8s.io/v1", "PriorityClass"),
    "pod_disruption_budget": ProviderType("policy/v1", "PodDisruptionBudget"),
    "runtime_class": ProviderType("node.k8s.io/v1", "RuntimeClass"),
    "certificate_signing_request": ProviderType(
        "certificates.k8s.io/v1",
        "CertificateSigningRequest",
        Waiting(Wait(fields=((("status", "certificate"), "*"),)), timeouts=_within(5)),
    ),
    "token_request": ProviderType("authentication.k8s.io/v1", "TokenRequest"),
}

#: The types whose state has this version of their schema. That of all others is 0.
AT_SCHEMA_VERSION_1 = frozenset(
    {"kubernetes_cron_job", "kubernetes_daemonset", "kubernetes_daemon_set_v1", "kubernetes_ingress"}
    | {"kubernetes_manifest", "kubectl_manifest"}
    | {
        f"kubernetes_{kind}{suffix}"
        for kind in ("deployment", "job", "pod", "replication_controller", "service", "stateful_set")
        for suffix in ("", "_v1")
    }
)

_AUTOSCALER_V2 = ProviderType("autoscaling/v2", "HorizontalPodAutoscaler")


def _beta(name: str, gone: str, *, today: ProviderType | None = None, **changes: Any) -> ProviderType:
    successor = f"kubernetes_{name}_v2" if today else f"kubernetes_{name}_v1"
    today = today or _V1_TYPES[name]
    warning = f"Kubernetes no longer serves {gone}, so this type uses {today.api_version}, as {successor} does."
    return today._replace(warning=warning, **changes)


PROVIDER_TYPES: Mapping[str, ProviderType] = {
    **{f"kubernetes_{name}{suffix}": row for name, row in _V1_TYPES.items() for suffix in ("_v1", "")},
    "kubernetes_daemonset": _DAEMON_SET,
    "kubernetes_horizontal_pod_autoscaler_v2": _AUTOSCALER_V2,
    "kubernetes_horizontal_pod_autoscaler_v2beta2": _beta(
        "horizontal_pod_autoscaler", "autoscaling/v2beta2", today=_AUTOSCALER_V2
    ),
    "kubernetes_cron_job": _beta("cron_job", "batch/v1beta1"),
    "kubernetes_csi_driver": _beta("csi_driver", "storage.k8s.io/v1beta1"),
    "kubernetes_pod_disruption_budget": _beta("pod_disruption_budget", "policy/v1beta1"),
    "kubernetes_ingress": _beta(
        "ingress",
        "extensions/v1beta1",
        amendments={"spec.rule.http.path.path_type": {"type": "string", "optional": True, "added": True}},
    ),
    "kubernetes_certificate_signing_request": _beta(
        "certificate_signing_request",
        "certificates.k8s.io/v1beta1",
        amendments={
            "spec.signer_name": {"required": True},
            "spec.usages": {"default": ["digital signature", "key encipherment"]},
        },
    ),
}
