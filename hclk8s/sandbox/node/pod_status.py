"""The status that a kubelet would report for a pod, in a kubelet's words. No I/O."""

import hashlib
from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from hclk8s.base.times import format_time
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.sandbox.images import Failure
from hclk8s.sandbox.node.addresses import PODS, address_in
from hclk8s.sandbox.ports import LOOPBACK

FINISHED = ("Succeeded", "Failed")
_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff")
_NO_SUCH_IMAGE = "not found (the sandbox was told to fail this image)"


class Obstacles(Struct, frozen=True):
    images: Mapping[str, Failure]
    unmounted: bool  # a volume's ConfigMap or Secret is missing
    environment: Mapping[str, str]  # by container: why its variables cannot be set


def containers_of(pod: ApiObject) -> list[ApiObject]:
    return [*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]]


def statuses_of(status: ApiObject) -> list[ApiObject]:
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def has_started(pod: ApiObject, container: ApiObject) -> bool:
    """A container that runs is left alone, whatever has since become of its image or its Secrets."""
    known = _known_status(pod, container)
    return known.get("image") == container["image"] and "waiting" not in known["state"]


def is_stuck(status: ApiObject) -> bool:
    return status["phase"] not in FINISHED and any("waiting" in each["state"] for each in statuses_of(status))


def with_conditions(status: ApiObject, now: datetime, *conditions: ApiObject) -> ApiObject:
    merged = {condition["type"]: condition for condition in status.get("conditions", ())}
    for condition in conditions:
        before = merged.get(condition["type"], {})
        since = before.get("lastTransitionTime") if before.get("status") == condition["status"] else format_time(now)
        merged[condition["type"]] = {"lastProbeTime": None, "lastTransitionTime": since, **condition}
    return {**status, "conditions": list(merged.values())}


def next_status(pod: ApiObject, obstacles: Obstacles, now: datetime) -> ApiObject:
    """The status of a bound pod. Given a pod that has it already, it changes only as failures age."""
    start = _Start(pod, obstacles, now)
    initialised = True
    init_statuses = []
    for container in pod["spec"].get("initContainers", ()):
        finishes = start.is_job or container.get("restartPolicy") != "Always"
        init_statuses.append(start.status_of(container, may_start=initialised, finishes=finishes))
        initialised = initialised and _is_well(init_statuses[-1])
    statuses = [
        start.status_of(each, may_start=initialised, finishes=start.is_job) for each in pod["spec"]["containers"]
    ]
    phase = _phase(init_statuses, statuses)
    unready = " ".join(each["name"] for each in statuses if "running" not in each["state"])
    address = address_in(PODS, pod)
    status = {
        **pod["status"],
        "phase": phase,
        "observedGeneration": pod["metadata"]["generation"],
        "startTime": start.time,
        "hostIP": LOOPBACK,
        "hostIPs": [{"ip": LOOPBACK}],
        "podIP": address,
        "podIPs": [{"ip": address}],
        "containerStatuses": statuses,
        **({"initContainerStatuses": init_statuses} if init_statuses else {}),
    }
    return with_conditions(
        status,
        now,
        {"type": "PodScheduled", "status": "True"},
        {"type": "Initialized", "status": str(initialised)},
        *_readiness(phase, unready),
    )


def stopped_status(pod: ApiObject, now: datetime) -> ApiObject:
    """The status of a pod that is being deleted. A Job's controller waits for it before it moves on."""
    return with_conditions({**pod["status"], "phase": "Failed"}, now, *_readiness("Failed", ""))


def _readiness(phase: str, unready: str) -> list[ApiObject]:
    if phase in FINISHED:
        state = {"status": "False", "reason": "PodCompleted" if phase == "Succeeded" else "PodFailed"}
    elif unready:
        message = f"containers with unready status: [{unready}]"
        state = {"status": "False", "reason": "ContainersNotReady", "message": message}
    else:
        state = {"status": "True"}
    return [{"type": name, **state} for name in ("ContainersReady", "Ready")]


def _is_well(status: ApiObject) -> bool:
    return "running" in status["state"] or dig(status, "state", "terminated", "exitCode") == 0


def _phase(init_statuses: list[ApiObject], statuses: list[ApiObject]) -> str:
    if any(dig(each, "state", "terminated", "exitCode") for each in init_statuses):
        return "Failed"
    if all("terminated" in each["state"] for each in statuses):
        return "Succeeded" if all(map(_is_well, statuses)) else "Failed"
    return "Running" if all("containerID" in each for each in statuses) else "Pending"


def _known_status(pod: ApiObject, container: ApiObject) -> ApiObject:
    return next((each for each in statuses_of(pod["status"]) if each["name"] == container["name"]), {})


def _digest(*parts: str) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()


class _Start:
    """One attempt to start a pod's containers."""

    def __init__(self, pod: ApiObject, obstacles: Obstacles, now: datetime) -> None:
        self._pod = pod
        self._obstacles = obstacles
        self.time: str = pod["status"].get("startTime") or format_time(now)
        self._age = max(0, int((now - datetime.fromisoformat(self.time)).total_seconds()))
        self.is_job = any(owner["kind"] == "Job" for owner in pod["metadata"].get("ownerReferences", ()))

    def status_of(self, container: ApiObject, *, may_start: bool, finishes: bool) -> ApiObject:
        known = _known_status(self._pod, container)
        if has_started(self._pod, container):
            return known
        name, image = container["name"], container["image"]
        status = {
            "name": name,
            "image": image,
            "imageID": "",
            "ready": False,
            "started": False,
            "restartCount": known.get("restartCount", 0),
            "lastState": known.get("lastState", {}),
        }
        if waiting := self._why_waiting(container, known, may_start):
            return {**status, "state": {"waiting": waiting}}
        status["imageID"] = f"sha256:{_digest(image)}"
        status["containerID"] = f"simulated://{_digest(self._pod['metadata']['uid'], name)}"
        if self._obstacles.images.get(image) is Failure.CRASHING:
            return {**status, **self._crash(name)}
        if finishes:
            return {**status, "state": self._exit(0)}
        return {**status, "ready": True, "started": True, "state": {"running": {"startedAt": self.time}}}

    def _why_waiting(self, container: ApiObject, known: ApiObject, may_start: bool) -> ApiObject:
        if self._obstacles.unmounted or not may_start:
            return {"reason": "PodInitializing" if self._pod["spec"].get("initContainers") else "ContainerCreating"}
        image = container["image"]
        if self._obstacles.images.get(image) is Failure.UNPULLABLE:
            message = f'failed to pull image "{image}": {_NO_SUCH_IMAGE}'
            if self._age and dig(known, "state", "waiting", "reason") in _PULL_FAILURES:
                message = f'Back-off pulling image "{image}": ErrImagePull: {message}'
                return {"reason": "ImagePullBackOff", "message": message}
            return {"reason": "ErrImagePull", "message": message}
        if complaint := self._obstacles.environment.get(container["name"]):
            return {"reason": "CreateContainerConfigError", "message": complaint}
        return {}

    def _crash(self, name: str) -> ApiObject:
        if self._pod["spec"]["restartPolicy"] == "Never":
            return {"state": self._exit(1)}
        metadata = self._pod["metadata"]
        pod = f"{metadata['name']}_{metadata['namespace']}({metadata['uid']})"
        message = f"back-off 10s restarting failed container={name} pod={pod}"
        return {
            "state": {"waiting": {"reason": "CrashLoopBackOff", "message": message}},
            "lastState": self._exit(1),
            # Quick at first, so that a Job soon reaches its backoffLimit; then every five minutes, as on a real node.
            "restartCount": min(self._age + 1, 10) + self._age // 300,
        }

    def _exit(self, code: int) -> ApiObject:
        reason = "Error" if code else "Completed"
        return {"terminated": {"exitCode": code, "reason": reason, "startedAt": self.time, "finishedAt": self.time}}
