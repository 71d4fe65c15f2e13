"""Which of a StatefulSet's pods are stuck on a revision that it leaves. No I/O."""

from collections.abc import Sequence

from hclk8s.cluster.readiness import condition
from hclk8s.mapping.objects import ApiObject, dig


def may_be_stuck(live: ApiObject, *, moves: bool) -> bool:
    """Whether the set's own status gives cause to look at its pods. `moves` says that it gets another template."""
    pods, ready, updated = (dig(live, "status", name) or 0 for name in ("replicas", "readyReplicas", "updatedReplicas"))
    return ready < pods and (moves or updated < pods)


def is_observed(live: ApiObject) -> bool:
    """Until its controller has seen the last write, a deleted pod would come back as it was."""
    return bool(dig(live, "status", "observedGeneration") == live["metadata"]["generation"])


def latest_revision(live: ApiObject) -> str:
    return str(dig(live, "status", "updateRevision") or "")


def revision_of(pod: ApiObject) -> str:
    return str(dig(pod, "metadata", "labels", "controller-revision-hash") or "")


def is_stuck(pod: ApiObject, live: ApiObject) -> bool:
    """Whether the pod is the set's, is not ready, and would come back as another revision if it were deleted."""
    if not _is_candidate(pod, live):
        return False
    return revision_of(pod) != (_settled_revision(live) if _is_held_back(pod, live) else latest_revision(live))


def stuck_after(spec: ApiObject, pods: Sequence[ApiObject], live: ApiObject, *, moves: bool) -> list[ApiObject]:
    """The pods that will be stuck once the set has this spec."""
    after = live | {"spec": spec}
    if not moves:
        return [pod for pod in pods if is_stuck(pod, after)]
    after["status"] = live["status"] | {"updateRevision": None}
    latest, settled = latest_revision(live), _settled_revision(live)
    has_set_out = any(revision_of(pod) == latest for pod in pods)

    def is_left(pod: ApiObject) -> bool:
        """The revision from before an unfinished rollout may be the very one to which the set returns."""
        if revision_of(pod) != settled or settled == latest:
            return True
        return not has_set_out and _images(pod) != _images(spec.get("template"))

    return [pod for pod in pods if is_stuck(pod, after) and is_left(pod)]


def claims_lost_with(pod: ApiObject, spec: ApiObject) -> tuple[str, ...]:
    """A set that deletes claims as it shrinks makes its surplus pods their owners."""
    is_surplus = not 0 <= _position(pod, spec) < _number(spec.get("replicas"), 1)
    if not (is_surplus and dig(spec, "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete"):
        return ()
    names = (dig(each, "persistentVolumeClaim", "claimName") for each in pod["spec"].get("volumes", ()))
    return tuple(filter(None, names))


def _is_candidate(pod: ApiObject, live: ApiObject) -> bool:
    metadata = pod["metadata"]
    owners = (each["uid"] for each in metadata.get("ownerReferences", ()) if each.get("controller"))
    return (
        live["metadata"]["uid"] in owners
        and dig(live, "spec", "updateStrategy", "type") != "OnDelete"
        and "deletionTimestamp" not in metadata
        and metadata["name"].rpartition("-")[2].isdecimal()
        and bool(revision_of(pod))
        and condition(pod, "Ready").get("status") != "True"
    )


def _is_held_back(pod: ApiObject, live: ApiObject) -> bool:
    """Whether the controller would make the pod from the settled revision, and not from the latest."""
    strategy, position = dig(live, "spec", "updateStrategy"), _position(pod, live["spec"])
    if dig(strategy, "type") and dig(strategy, "rollingUpdate") is None:
        # With no partition at all, the controller holds back as many pods as still have the settled revision.
        others = _number(dig(live, "status", "currentReplicas"), 0)
        return position < (others - 1 if revision_of(pod) == _settled_revision(live) else others)
    return position < _number(dig(strategy, "rollingUpdate", "partition"), 0)


def _settled_revision(live: ApiObject) -> str:
    """The set's first revision, or the last that was rolled out to the end."""
    return str(dig(live, "status", "currentRevision") or "")


def _position(pod: ApiObject, spec: ApiObject) -> int:
    return int(pod["metadata"]["name"].rpartition("-")[2]) - _number(dig(spec, "ordinals", "start"), 0)


def _number(value: object, default: int) -> int:
    """A planned value may be unknown. The set is read again before any deletion."""
    return value if isinstance(value, int) else default


def _images(pod: object) -> list[object]:
    containers = dig(pod, "spec", "containers")
    return [dig(each, "image") for each in containers] if isinstance(containers, list) else []
