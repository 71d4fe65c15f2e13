"""Standing in for the scheduler and a kubelet: binding pods, starting them and letting them go."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from hclk8s.base.times import current_time
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.kinds import CLAIM, CONFIG_MAP, EVENT, POD, SECRET
from hclk8s.cluster.pod_needs import Need, claims_of, needs_of_container, needs_of_volume
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.sandbox.images import read_failures
from hclk8s.sandbox.node import pod_status, storage
from hclk8s.sandbox.node.writes import MANAGER, NODE_NAME, create_if_absent, delete_now, reference_to, set_status

#: The event that a kubelet records for each reason that a container waits with.
_EVENT_REASONS = {"ErrImagePull": "Failed", "CreateContainerConfigError": "Failed", "CrashLoopBackOff": "BackOff"}


class Pods:
    def __init__(self, cluster: Cluster, failing_images: Path) -> None:
        self._cluster = cluster
        self._failing_images = failing_images

    def tend(self, pod: ApiObject) -> bool:
        """Take a pod one step on. True if it waits for something else, and so needs another look."""
        if "deletionTimestamp" in pod["metadata"]:
            self._let_go(pod)
            return False
        if pod["status"]["phase"] in pod_status.FINISHED or pod["spec"].get("schedulingGates"):
            return False
        return self._start(pod) if pod["spec"].get("nodeName") else self._schedule(pod)

    def tend_namespace(self, namespace: ApiObject) -> None:
        """Clear a doomed namespace of pods. Its controller, finding any, would pause for half their grace period."""
        if "deletionTimestamp" in namespace["metadata"]:
            for pod in self._cluster.list(POD, namespace["metadata"]["name"], metadata_only=True):
                if "deletionTimestamp" not in pod["metadata"]:
                    delete_now(self._cluster, POD, pod)

    def _let_go(self, pod: ApiObject) -> None:
        metadata = pod["metadata"]
        if not metadata.get("deletionGracePeriodSeconds"):
            return  # Only finalizers hold it.
        if metadata.get("finalizers") and pod["status"]["phase"] not in pod_status.FINISHED:
            set_status(self._cluster, POD, pod, pod_status.stopped_status(pod, datetime.now(UTC)))
        delete_now(self._cluster, POD, pod)

    def _schedule(self, pod: ApiObject) -> bool:
        namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
        claims = {claim: self._cluster.get(CLAIM, namespace, claim) for claim in claims_of(pod)}
        unbound = {name: claim for name, claim in claims.items() if not claim or not storage.is_bound(claim)}
        if not unbound:
            metadata = {"name": name, "uid": pod["metadata"]["uid"]}
            binding = {"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"name": _node_for(pod)}}
            self._cluster.create(POD, binding, namespace=namespace, name=name, subresource="binding", manager=MANAGER)
            return False
        complaints = [self._claim_complaint(name, claim) for name, claim in unbound.items()]
        if complaint := next(filter(None, complaints), ""):
            message = f"0/1 nodes are available: {complaint}."
            condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
            status = pod_status.with_conditions(pod["status"], datetime.now(UTC), condition)
            self._report(pod, status, {"FailedScheduling": message})
        return True

    def _claim_complaint(self, name: str, claim: ApiObject | None) -> str:
        if claim is None:
            return f'persistentvolumeclaim "{name}" not found'
        if storage.offer_consumer(self._cluster, claim):
            return ""
        return "pod has unbound immediate PersistentVolumeClaims"

    def _start(self, pod: ApiObject) -> bool:
        containers = [each for each in pod_status.containers_of(pod) if not pod_status.has_started(pod, each)]
        if not containers:
            return False
        unmounted = [
            f'MountVolume.SetUp failed for volume "{volume["name"]}" : {complaint}'
            for volume in pod["spec"].get("volumes", ())
            if (complaint := self._first_complaint(pod, needs_of_volume(volume)))
        ]
        environment = {each["name"]: self._first_complaint(pod, needs_of_container(each)) for each in containers}
        obstacles = pod_status.Obstacles(read_failures(self._failing_images), bool(unmounted), environment)
        status = pod_status.next_status(pod, obstacles, datetime.now(UTC))
        warnings = {"FailedMount": unmounted[0]} if unmounted else {}
        for each in pod_status.statuses_of(status):
            if reason := _EVENT_REASONS.get(dig(each, "state", "waiting", "reason")):
                warnings[reason] = each["state"]["waiting"]["message"]
        self._report(pod, status, warnings)
        return pod_status.is_stuck(status)

    def _first_complaint(self, pod: ApiObject, needs: Iterable[Need]) -> str:
        namespace = pod["metadata"]["namespace"]
        for need in dict.fromkeys(needs):
            found = self._cluster.get(SECRET if need.kind == SECRET.name else CONFIG_MAP, namespace, need.name)
            if complaint := need.complaint(found, namespace):
                return complaint
        return ""

    def _report(self, pod: ApiObject, status: ApiObject, warnings: dict[str, str]) -> None:
        if status == pod["status"]:
            return
        set_status(self._cluster, POD, pod, status)
        now = current_time()
        for reason, message in warnings.items():
            metadata = {"namespace": pod["metadata"]["namespace"], "name": f"{pod['metadata']['uid']}.{reason.lower()}"}
            event = {
                "metadata": metadata,
                "involvedObject": reference_to(POD, pod),
                "type": "Warning",
                "reason": reason,
                "message": message,
                "source": {"component": MANAGER},
                "firstTimestamp": now,
                "lastTimestamp": now,
                "count": 1,
            }
            create_if_absent(self._cluster, EVENT, event)


def _node_for(pod: ApiObject) -> str:
    """A DaemonSet's pod names its node in an affinity, and counts only there. Other placement rules are ignored."""
    required = dig(pod, "spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    field = dig(required, "nodeSelectorTerms", 0, "matchFields", 0)
    return str(field["values"][0]) if field and field["operator"] == "In" else NODE_NAME
