"""What the provider does that neither its schema nor the API's can tell.

A row is keyed "Type.argument", where Type is the API type that the enclosing block stands for. A row keyed
"Kind Type.argument" wins within that kind, and a bare "argument" holds in any type. An object's own metadata
is the type "NamespacedMeta" or "ClusterMeta", and a StatefulSet's claim template's is "ClaimMeta".
"""

from collections.abc import Mapping
from typing import Any

from hclk8s.mapping.spellings import BASE64, ENCODED_TEXT, SERVICE_PORT, Spelling


def _rows(api_type: str, **values: Any) -> dict[str, Any]:
    return {f"{api_type}.{argument}": value for argument, value in values.items()}


#: Arguments whose field does not follow from their name. An empty path is a wrapper that only the provider has.
PATHS: Mapping[str, tuple[str, ...] | None] = {
    "DaemonSetSpec.strategy": ("updateStrategy",),
    "storage_provisioner": ("provisioner",),
    "data_disk_uri": ("diskURI",),
    "endpoints_name": ("endpoints",),
    "ceph_monitors": ("monitors",),
    "rados_user": ("user",),
    "rbd_image": ("image",),
    "rbd_pool": ("pool",),
    "persistent_volume_source": (),
    "LabelSelector.label_selector": (),
    **_rows("Secret", binary_data=("data",), data_wo=("data",), binary_data_wo=("data",), string_data=("data",)),
    "CertificateSigningRequest.certificate": ("status", "certificate"),
    **_rows("TokenRequest", token=("status", "token"), expiration_timestamp=("status", "expirationTimestamp")),
    "Pod.status": ("status", "phase"),
    "IngressSpec.backend": ("defaultBackend",),
    **_rows("IngressBackend", service_name=("service", "name"), service_port=("service", "port")),
    "ClusterMeta.namespace": None,
}

#: Arguments that are another way to write a field, and so are never read back from it.
ALIASES = frozenset({"Secret.binary_data", "Secret.data_wo", "Secret.binary_data_wo", "Secret.string_data"})

SPELLINGS: Mapping[str, Spelling] = {
    **_rows("Secret", binary_data=BASE64, binary_data_wo=BASE64, string_data=ENCODED_TEXT),
    "ConfigMap.binary_data": BASE64,
    "IngressBackend.service_port": SERVICE_PORT,
}

#: What an argument is when its block is there and it is not. Each is sent, unless it is a zero that is omitted.
DEFAULTS: Mapping[str, Any] = {
    "NamespacedMeta.namespace": "default",
    "ClaimMeta.namespace": "default",
    "ObjectReference.namespace": "default",
    # Pods
    **_rows(
        "PodSpec",
        automount_service_account_token=True,
        dns_policy="ClusterFirst",
        enable_service_links=True,
        restart_policy="Always",
        share_process_namespace=False,
        termination_grace_period_seconds=30,
    ),
    "Job PodSpec.restart_policy": "Never",
    "CronJob PodSpec.restart_policy": "Never",
    "ReplicationController PodSpec.termination_grace_period_seconds": 0,
    "Container.termination_message_path": "/dev/termination-log",
    "protocol": "TCP",
    **_rows("Probe", failure_threshold=3, period_seconds=10, success_threshold=1, timeout_seconds=1),
    "HTTPGetAction.scheme": "HTTP",
    **_rows("SecurityContext", allow_privilege_escalation=True, privileged=False, read_only_root_filesystem=False),
    "run_as_non_root": False,
    "host_process": False,
    "SeccompProfile.type": "Unconfined",
    "VolumeMount.mount_propagation": "None",
    "Toleration.operator": "Equal",
    "optional": False,
    **_rows("TopologySpreadConstraint", max_skew=1, when_unsatisfiable="DoNotSchedule"),
    "ObjectFieldSelector.api_version": "v1",
    "ResourceFieldSelector.divisor": "1",
    "PodDNSConfigOption.value": "",
    # Volumes and storage
    "default_mode": "0644",
    "ServiceAccountTokenProjection.expiration_seconds": 3600,
    **_rows("CSIVolumeSource", read_only=False, fs_type=""),
    **_rows("AzureDiskVolumeSource", read_only=False, fs_type=""),
    "iscsi_interface": "default",
    "rados_user": "admin",
    "rbd_pool": "rbd",
    **_rows("PersistentVolumeSpec", persistent_volume_reclaim_policy="Retain", volume_mode="Filesystem"),
    **_rows("StorageClass", allow_volume_expansion=True, reclaim_policy="Delete", volume_binding_mode="Immediate"),
    # Workloads
    **_rows("DeploymentSpec", progress_deadline_seconds=600, revision_history_limit=10),
    "DeploymentStrategy.type": "RollingUpdate",
    **_rows("RollingUpdateDeployment", max_surge="25%", max_unavailable="25%"),
    "DaemonSetSpec.revision_history_limit": 10,
    "DaemonSetUpdateStrategy.type": "RollingUpdate",
    **_rows("RollingUpdateDaemonSet", max_surge="0", max_unavailable="1"),
    "StatefulSetSpec.revision_history_limit": 0,
    "StatefulSetUpdateStrategy.type": "RollingUpdate",
    "RollingUpdateStatefulSetStrategy.partition": 0,
    **_rows("StatefulSetPersistentVolumeClaimRetentionPolicy", when_deleted="Retain", when_scaled="Retain"),
    "ReplicationControllerSpec.replicas": 1,
    **_rows(
        "JobSpec",
        backoff_limit=6,
        backoff_limit_per_index=0,
        completions=1,
        manual_selector=False,
        max_failed_indexes=0,
        parallelism=1,
    ),
    "PodFailurePolicyOnPodConditionsPattern.status": "True",
    **_rows(
        "CronJobSpec",
        concurrency_policy="Allow",
        failed_jobs_history_limit=1,
        successful_jobs_history_limit=3,
        suspend=False,
    ),
    **_rows("HorizontalPodAutoscalerSpec", min_replicas=1, behavior={}),
    "HPAScalingRules.stabilization_window_seconds": 0,
    **_rows("PriorityClass", preemption_policy="PreemptLowerPriority"),
    # Network
    **_rows("ServiceSpec", allocate_load_balancer_node_ports=True, session_affinity="None", type="ClusterIP"),
    "HTTPIngressPath.path_type": "ImplementationSpecific",
    **_rows("EndpointConditions", ready=False, serving=False, terminating=False),
    # Configuration, access and extension
    "ConfigMap.immutable": False,
    "Secret.type": "Opaque",
    "ServiceAccount.automount_service_account_token": True,
    "Subject.namespace": "default",
    "ServiceReference.port": 443,
    **_rows("MutatingWebhook", failure_policy="Fail", match_policy="Equivalent", timeout_seconds=10),
    "MutatingWebhook.reinvocation_policy": "Never",
    **_rows("ValidatingWebhook", failure_policy="Fail", match_policy="Equivalent", timeout_seconds=10),
    "RuleWithOperations.scope": "*",
    # Arguments that steer the run
    "auto_approve": True,
    "wait_for_completion": True,
    "wait_for_rollout": True,
    "wait_for_service_account_token": True,
    "wait_until_bound": True,
    "Service.wait_for_load_balancer": True,
}

#: Types whose defaults are sent only if something else in the block is.
NO_DEFAULTS_WHEN_EMPTY = frozenset({"PodSecurityContext", "EndpointConditions"})

#: Arguments that are sent only while a sibling has a certain value.
ONLY_WHEN: Mapping[str, tuple[str, str]] = {
    "ServiceSpec.allocate_load_balancer_node_ports": ("type", "LoadBalancer"),
    "ServiceSpec.load_balancer_class": ("type", "LoadBalancer"),
    "JobSpec.backoff_limit_per_index": ("completion_mode", "Indexed"),
    "JobSpec.max_failed_indexes": ("completion_mode", "Indexed"),
    "MetricTarget.average_utilization": ("type", "Utilization"),
    "MetricTarget.average_value": ("type", "AverageValue"),
    "MetricTarget.value": ("type", "Value"),
}

#: Arguments whose `0`, `false` or `""` is a value. Any other of the provider's takes it to mean "unset".
ZERO_IS_SENT = frozenset(
    {
        "allocate_load_balancer_node_ports",
        "allow_privilege_escalation",
        "allow_volume_expansion",
        "attach_required",
        "automount_service_account_token",
        "backoff_limit",
        "backoff_limit_per_index",
        "enable_service_links",
        "failed_jobs_history_limit",
        "host_process",
        "manual_selector",
        "max_failed_indexes",
        "max_replicas",
        "min_replicas",
        "optional",
        "parallelism",
        "pod_info_on_mount",
        "privileged",
        "read_only_root_filesystem",
        "revision_history_limit",
        "run_as_non_root",
        "share_process_namespace",
        "stabilization_window_seconds",
        "successful_jobs_history_limit",
        "suspend",
        "termination_grace_period_seconds",
        "lun",
        "AzureDiskVolumeSource.fs_type",
        "AzureDiskVolumeSource.read_only",
        "ConfigMap.immutable",
        "CSIVolumeSource.fs_type",
        "CSIVolumeSource.read_only",
        "EndpointConditions.ready",
        "EndpointConditions.serving",
        "EndpointConditions.terminating",
        "PersistentVolumeClaimSpec.storage_class_name",  # Not so in the provider, where a claim cannot ask for none.
        "PodDNSConfigOption.value",
        "PriorityClass.value",
        "ReplicationControllerSpec.replicas",
        "RollingUpdateStatefulSetStrategy.partition",
    }
)

#: Blocks that keep their live value when they are left out. The schema flags such attributes, but not blocks.
COMPUTED_BLOCKS = frozenset(
    {
        "Container.resources",
        "PodSpec.image_pull_secrets",
        "PodSpec.readiness_gate",
        "DeploymentSpec.strategy",
        "DeploymentStrategy.rolling_update",
        "DaemonSetSpec.strategy",
        "DaemonSetUpdateStrategy.rolling_update",
        "StatefulSetSpec.persistent_volume_claim_retention_policy",
        "JobSpec.selector",
        "HorizontalPodAutoscalerSpec.metric",
        "HorizontalPodAutoscalerSpec.behavior",
        "HorizontalPodAutoscalerBehavior.scale_up",
        "HorizontalPodAutoscalerBehavior.scale_down",
        "ClusterRole.rule",
        "PersistentVolumeSpec.claim_ref",
        "PersistentVolumeSpec.node_affinity",
        "ServiceSpec.session_affinity_config",
        "SessionAffinityConfig.client_ip",
        "TokenRequest.spec",
        "TokenRequestSpec.bound_object_ref",
    }
)

#: Blocks that become one list item for each block inside them, in this order.
SPREAD: Mapping[str, tuple[str, ...]] = {
    "ProjectedVolumeSource.sources": ("secret", "config_map", "downward_api", "service_account_token"),
}

#: Sets that are ordered by the hash of each value with a semicolon after it. The rest hash the bare value.
HASHED_WITH_SEMICOLON = frozenset(
    {
        "supplemental_groups",
        "match_label_keys",
        "external_ips",
        "load_balancer_source_ranges",
        "ScopedResourceSelectorRequirement.values",
        "TopologySelectorLabelRequirement.values",
    }
)
