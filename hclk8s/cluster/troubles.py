"""Why a workload is not ready, from its pods and events, and whether that can still come right. No I/O."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from hclk8s.cluster.readiness import condition, last_written
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.mapping.quantity import parse_quantity


class Trouble(NamedTuple):
    #: What sort of trouble it is. This stays the same while the reason's wording moves on.
    topic: str
    reason: str
    #: Seconds that it must last before failure is certain; None if it never is.
    patience: float | None = None
    #: Whether something that is still starting could cure it, as a database does for its clients.
    curable: bool = False


class Evidence(NamedTuple):
    """What could be read in a namespace."""

    pods: Sequence[ApiObject] = ()
    replica_sets: Sequence[ApiObject] = ()
    events: Sequence[ApiObject] = ()


#: The topics that can end in certain failure.
HOPELESS_TOPICS = ("image", "crash", "quota")

_REVISION = "deployment.kubernetes.io/revision"
#: For kinds that own the pods of all their revisions: the pod's label, and where the owner has its current value.
_REVISION_LABELS: Mapping[str, tuple[str, tuple[str, ...]]] = {
    "StatefulSet": ("controller-revision-hash", ("status", "updateRevision")),
    "DaemonSet": ("pod-template-generation", ("metadata", "annotations", "deprecated.daemonset.template.generation")),
}
#: A node tries again after 10 seconds, and again 20 later.
_SECOND_ATTEMPT, _THIRD_ATTEMPT = 12.0, 35.0
_MOMENT = 5.0
_CRASHES = 3
_NO_SUCH_IMAGE = re.compile("not found|manifest unknown|does not exist")
_ROUTINE = ("ContainerCreating", "PodInitializing")
_QUOTA = re.compile(r"exceeded quota: .*requested: (\S+), used: \S+, limited: (\S+)")


def find_trouble(live: ApiObject, around: Evidence) -> Trouble | None:
    """The gravest trouble of the current revision. That of an old one is what the change may be there to fix."""
    owner = _current_owner(live, around.replica_sets)
    pods = [live] if live["kind"] == "Pod" else _current_pods(live, owner, around.pods)
    draining = any(dig(pod, "metadata", "deletionTimestamp") for pod in around.pods)
    troubles = [trouble for pod in pods for trouble in _pod_troubles(pod, restarts_count=live["kind"] != "Job")]
    if owner and (refused := condition(owner, "ReplicaFailure")).get("status") == "True":
        troubles.append(_creation_trouble(refused.get("message", ""), draining))
    troubles += _event_troubles(live, pods, around.events, draining)
    return min(troubles, key=lambda each: (each.patience is None, each.patience), default=None)


def pods_of(live: ApiObject, around: Evidence) -> tuple[list[ApiObject], list[ApiObject]]:
    """A workload's pods of the current revision, and those of earlier ones."""
    if live["kind"] == "Pod":
        return [live], []
    current = _current_pods(live, _current_owner(live, around.replica_sets), around.pods)
    owners = [live, *(each for each in around.replica_sets if _is_owned(each, live))]
    alive = (pod for pod in around.pods if "deletionTimestamp" not in pod["metadata"] and pod not in current)
    return current, [pod for pod in alive if any(_is_owned(pod, owner) for owner in owners)]


def _is_owned(dependent: ApiObject, owner: ApiObject) -> bool:
    return any(each["uid"] == owner["metadata"]["uid"] for each in dependent["metadata"].get("ownerReferences", ()))


def _current_owner(live: ApiObject, replica_sets: Sequence[ApiObject]) -> ApiObject | None:
    """What owns the current revision's pods; None while the controller has not said which revision that is."""
    if live["kind"] != "Job" and dig(live, "status", "observedGeneration") != live["metadata"].get("generation"):
        return None
    if live["kind"] != "Deployment":
        return live
    revision = dig(live, "metadata", "annotations", _REVISION)
    current = (each for each in replica_sets if dig(each, "metadata", "annotations", _REVISION) == revision)
    return next((each for each in current if _is_owned(each, live)), None)


def _current_pods(live: ApiObject, owner: ApiObject | None, pods: Sequence[ApiObject]) -> list[ApiObject]:
    owned = [pod for pod in pods if owner and _is_owned(pod, owner) and "deletionTimestamp" not in pod["metadata"]]
    if live["kind"] not in _REVISION_LABELS:
        return owned
    label, path = _REVISION_LABELS[live["kind"]]
    return [pod for pod in owned if dig(pod, "metadata", "labels", label) == dig(live, *path)]


def _pod_troubles(pod: ApiObject, restarts_count: bool) -> Iterator[Trouble]:
    name, status = pod["metadata"]["name"], pod.get("status", {})
    if (scheduled := condition(pod, "PodScheduled")).get("status") == "False":
        # An autoscaler may yet add a node.
        yield Trouble("scheduling", f"pod {name}: {scheduled.get('reason')}: {scheduled.get('message', '')}")
    images = {
        each["name"]: each.get("image")
        for part in ("initContainers", "containers")
        for each in pod["spec"].get(part, ())
    }
    for container in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        if trouble := _container_trouble(container, images.get(container["name"]), restarts_count):
            yield trouble._replace(reason=f"pod {name}, container {container['name']}: {trouble.reason}")


def _container_trouble(container: ApiObject, image: str | None, restarts_count: bool) -> Trouble | None:
    waiting = dig(container, "state", "waiting") or {}
    reason, restarts = waiting.get("reason", ""), container.get("restartCount", 0)
    said = f"{reason}: {waiting['message']}" if waiting.get("message") else reason
    if reason in ("InvalidImageName", "ErrImageNeverPull"):
        # A pod whose image was just corrected still shows the old one's status.
        return Trouble("image", said, 0 if container.get("image") == image else _SECOND_ATTEMPT)
    if reason in ("ErrImagePull", "ImagePullBackOff"):
        return Trouble("image", said, _SECOND_ATTEMPT if _NO_SUCH_IMAGE.search(said) else _THIRD_ATTEMPT)
    ended = dig(container, "state", "terminated") or dig(container, "lastState", "terminated") or {}
    if reason == "CrashLoopBackOff" or dig(container, "state", "terminated", "exitCode"):
        said = f"{reason or 'crashed'}: exited with status {ended.get('exitCode')} ({ended.get('reason', 'Error')})"
        # A Job has a limit of its own on failures.
        certain = restarts_count and restarts >= _CRASHES
        return Trouble("crash", f"{said}, {restarts} restarts", _SECOND_ATTEMPT if certain else None, curable=True)
    return Trouble(reason, said) if reason and reason not in _ROUTINE else None


def _creation_trouble(message: str, draining: bool) -> Trouble:
    """Even a hopeless quota gets a moment, as the same apply may be raising it."""
    reason = f"FailedCreate: {message}"
    if "failed quota" in message:
        return Trouble("quota", reason, _SECOND_ATTEMPT)
    if not (found := _QUOTA.search(message)):
        return Trouble("creation", reason)
    requested, limited = map(_amounts, found.groups())
    if any(amount > limited.get(name, amount) for name, amount in requested.items()):
        return Trouble("quota", reason, _MOMENT)
    return Trouble("quota", reason, None if draining else _THIRD_ATTEMPT, curable=True)


def _amounts(text: str) -> dict[str, Fraction]:
    pairs = (pair.partition("=") for pair in text.split(","))
    return {name: amount for name, _, spelt in pairs if (amount := parse_quantity(spelt)) is not None}


def _event_troubles(
    live: ApiObject, pods: Sequence[ApiObject], events: Sequence[ApiObject], draining: bool
) -> Iterator[Trouble]:
    """Warnings about the object or its unready pods since it was written, the latest first."""
    subjects = {live["metadata"]["uid"]} | {
        pod["metadata"]["uid"] for pod in pods if condition(pod, "Ready").get("status") != "True"
    }
    since = last_written(live)
    newest_pod = max((pod["metadata"]["creationTimestamp"] for pod in pods), default="")
    ours = [each for each in events if dig(each, "involvedObject", "uid") in subjects and _time_of(each) >= since]
    for event in sorted(ours, key=_time_of, reverse=True):
        subject, reason, message = event["involvedObject"], event.get("reason", ""), event.get("message", "")
        if reason != "FailedCreate":
            yield Trouble(reason, f"{subject['kind'].lower()} {subject['name']}: {reason}: {message}")
        elif _time_of(event) >= newest_pod:  # Otherwise a pod has been created since.
            yield _creation_trouble(message, draining)


def _time_of(event: ApiObject) -> str:
    stamp = dig(event, "series", "lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime") or ""
    return f"{stamp[:19]}Z" if stamp else ""


def awaits_consumer(claim: ApiObject, storage_class: ApiObject | None, events: Sequence[ApiObject]) -> bool:
    """Whether a claim will stay pending until a pod uses it, which only a later step can bring about."""
    if claim["spec"].get("volumeName") or dig(claim, "metadata", "annotations", "volume.kubernetes.io/selected-node"):
        return False
    return dig(storage_class, "volumeBindingMode") == "WaitForFirstConsumer" or any(
        event.get("reason") == "WaitForFirstConsumer" and event["involvedObject"].get("uid") == claim["metadata"]["uid"]
        for event in events
    )
