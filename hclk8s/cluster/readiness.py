"""Whether a written object is done: a function of that object alone, with a row for each kind that has a rule."""

import re
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from hclk8s.base.patterns import compile_pattern
from hclk8s.base.wording import counted
from hclk8s.hcl.diagnostics import error
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject, ApiPath, dig, group_of
from hclk8s.mapping.quantity import parse_quantity


class State(Enum):
    DONE = auto()
    WAITING = auto()
    FAILED = auto()


DONE, WAITING, FAILED = State.DONE, State.WAITING, State.FAILED


class Progress(NamedTuple):
    state: State
    reason: str = ""


_FINISHED = Progress(DONE)
_UNSEEN = Progress(WAITING, "its controller has not seen the change yet")
#: A pod that has got further than was asked for has been there, if only between two looks.
_POD_PHASES = ("Pending", "Running", "Succeeded")


def progress(live: ApiObject, wait: Wait) -> Progress:
    """Done when all that is asked for holds; failed as soon as any of it never can."""
    rule = _RULES.get((group_of(live["apiVersion"]), live["kind"]), _generic)
    unmet = [each for each in _demands(live, wait, rule) if each.state is not DONE]
    if not unmet:
        return _FINISHED
    if dig(live, "metadata", "deletionTimestamp") and rule is not _job:
        return Progress(FAILED, "it is being deleted")
    if rule in (_job, _pod) and (ending := rule(live)).state is FAILED:
        return ending  # A Job or pod that has failed stays as it is, whatever was waited for.
    return next((each for each in unmet if each.state is FAILED), unmet[0])


def _demands(live: ApiObject, wait: Wait, rule: Callable[[ApiObject], Progress]) -> Iterator[Progress]:
    if (wait.ready or wait.conditions) and _lags(live, dig(live, "status", "observedGeneration")):
        yield _UNSEEN
        return
    if wait.ready:
        yield rule(live)
    if wait.phases:
        yield _in_phase(live, wait.phases)
    for name, status in wait.conditions:
        yield _has_condition(live, name, status)
    for path, pattern in wait.fields:
        yield _field_matches(live, path, pattern)


def condition(live: ApiObject, name: str) -> Mapping[str, Any]:
    """One of `status.conditions`; empty if it is not there."""
    conditions = dig(live, "status", "conditions")
    return next((each for each in conditions if dig(each, "type") == name), {}) if isinstance(conditions, list) else {}


def last_written(live: ApiObject) -> str:
    """When anything but the status last changed, by the server's clock. RFC 3339 times in UTC sort as text."""
    entries = dig(live, "metadata", "managedFields") or ()
    return max((each.get("time", "") for each in entries if each.get("subresource") != "status"), default="")


def _holds(live: ApiObject, name: str) -> bool:
    return condition(live, name).get("status") == "True"


def _explained(about: Mapping[str, Any], otherwise: str) -> str:
    return ": ".join(str(about[key]) for key in ("reason", "message") if about.get(key)) or otherwise


def _lags(live: ApiObject, observed: object) -> bool:
    return isinstance(observed, int) and observed < live["metadata"].get("generation", 0)


def _when(done: object, otherwise: str) -> Progress:
    return _FINISHED if done else Progress(WAITING, otherwise)


def _in_phase(live: ApiObject, phases: tuple[str, ...]) -> Progress:
    phase = dig(live, "status", "phase") or "Pending"
    is_pod = live["kind"] == "Pod"
    if phase in phases or (is_pod and phase in _POD_PHASES and {*phases} & {*_POD_PHASES[: _POD_PHASES.index(phase)]}):
        return _FINISHED
    final = phase in ("Failed", "Lost") or (is_pod and phase == "Succeeded")
    return Progress(FAILED if final else WAITING, f"it is {phase}, not {' or '.join(phases)}")


def _has_condition(live: ApiObject, name: str, status: str) -> Progress:
    found = condition(live, name)
    if _lags(live, found.get("observedGeneration")):
        return _UNSEEN
    said = _explained(found, "")
    return _when(
        str(found.get("status")).lower() == status.lower(), f"{name} is not {status} yet" + (said and f" ({said})")
    )


def _field_matches(live: ApiObject, path: ApiPath, pattern: str) -> Progress:
    """The reason never quotes the value, which may be a Secret's."""
    value, name = dig(live, *path), "its " + ".".join(map(str, path))
    if value is None or pattern == "*":
        return _when(value is not None, f"{name} is not set yet")
    if isinstance(value, dict | list):
        return Progress(FAILED, f'{name} is not a string, number or bool, so it can only match "*"')
    try:
        compiled = compile_pattern(pattern)
    except ValueError:
        raise error(f"Invalid regular expression in the wait for {name}") from None
    found = compiled.search(str(value).lower() if isinstance(value, bool) else str(value))
    return _when(found, f"{name} does not match yet")


def _counts(live: ApiObject, wanted: int, noun: str, **fields: str) -> Progress:
    """Waits until each status field, given with the word for what it counts, has reached the wanted number."""
    if dig(live, "status", "observedGeneration") is None:
        return _UNSEEN
    for field, word in fields.items():
        if (count := live["status"].get(field, 0)) < wanted:
            return Progress(WAITING, f"{count} of {wanted} {noun} are {word}")
    surplus = live["status"].get("replicas", 0) - wanted
    return _when(surplus <= 0, f"{counted(surplus, 'old pod')} {'has' if surplus == 1 else 'have'} yet to stop")


def _replicas(live: ApiObject) -> int:
    return int(live["spec"].get("replicas", 1))


def _deployment(live: ApiObject) -> Progress:
    if live["spec"].get("paused"):
        return _FINISHED  # Only a later change can resume it.
    count = _counts(live, _replicas(live), "replicas", updatedReplicas="updated", availableReplicas="available")
    stalled = condition(live, "Progressing")
    # After a rollback, the controller leaves the last rollout's verdict in place until something moves.
    is_current = stalled.get("lastUpdateTime", "") >= last_written(live)
    if count.state is WAITING and stalled.get("reason") == "ProgressDeadlineExceeded" and is_current:
        return Progress(FAILED, f"it passed its progress deadline; {count.reason}")
    return count


def _updates_on_delete(live: ApiObject) -> bool:
    return bool(dig(live, "spec", "updateStrategy", "type") == "OnDelete")


def _stateful_set(live: ApiObject) -> Progress:
    if _updates_on_delete(live):
        return _FINISHED
    ready = _counts(live, _replicas(live), "replicas", readyReplicas="ready")
    due = _replicas(live) - (dig(live, "spec", "updateStrategy", "rollingUpdate", "partition") or 0)
    updated = dig(live, "status", "updatedReplicas") or 0
    return _when(updated >= due, f"{updated} of {due} replicas are updated") if ready.state is DONE else ready


def _daemon_set(live: ApiObject) -> Progress:
    if _updates_on_delete(live):
        return _FINISHED
    wanted = dig(live, "status", "desiredNumberScheduled") or 0
    return _counts(live, wanted, "pods", updatedNumberScheduled="updated", numberAvailable="available")


def _replica_set(live: ApiObject) -> Progress:
    return _counts(live, _replicas(live), "replicas", readyReplicas="ready")


def _replication_controller(live: ApiObject) -> Progress:
    return _counts(live, _replicas(live), "replicas", fullyLabeledReplicas="created")


def _job(live: ApiObject) -> Progress:
    for name in ("Failed", "FailureTarget"):
        if _holds(live, name):
            return Progress(FAILED, _explained(condition(live, name), "it failed"))
    active, failed = (dig(live, "status", name) or 0 for name in ("active", "failed"))
    done = _holds(live, "Complete") or live["spec"].get("suspend")
    return _when(done, f"it has not completed; {active} pods are active and {failed} have failed")


def _pod(live: ApiObject) -> Progress:
    phase = dig(live, "status", "phase")
    if phase == "Failed":
        statuses = [*live["status"].get("initContainerStatuses", ()), *live["status"].get("containerStatuses", ())]
        exits = [
            f"container {each['name']} exited with status {code}"
            for each in statuses
            if (code := dig(each, "state", "terminated", "exitCode"))
        ]
        return Progress(FAILED, _explained(live["status"], "; ".join(exits) or "it failed"))
    return _when(phase == "Succeeded" or _holds(live, "Ready"), f"it is {phase or 'Pending'}, and not ready")


def _load_balancer(live: ApiObject) -> Progress:
    return _when(dig(live, "status", "loadBalancer", "ingress"), "its load balancer has no address yet")


def _service(live: ApiObject) -> Progress:
    return _load_balancer(live) if live["spec"].get("type") == "LoadBalancer" else _FINISHED


def _secret(live: ApiObject) -> Progress:
    is_token = live.get("type") == "kubernetes.io/service-account-token"
    return _when(not is_token or dig(live, "data", "token"), "it has no token yet; does its service account exist?")


def _quota(live: ApiObject) -> Progress:
    asked, enforced = (
        {name: parse_quantity(amount) for name, amount in (dig(live, part, "hard") or {}).items()}
        for part in ("spec", "status")
    )
    return _when(asked == enforced, "its limits are not in force yet")


def _signing_request(live: ApiObject) -> Progress:
    for name in ("Denied", "Failed"):
        if _holds(live, name):
            return Progress(FAILED, _explained(condition(live, name), name))
    missing = "it has no certificate yet" if _holds(live, "Approved") else "it is not approved yet"
    return _when(dig(live, "status", "certificate"), missing)


def _definition(live: ApiObject) -> Progress:
    names = condition(live, "NamesAccepted")
    if names.get("status") == "False":
        return Progress(FAILED, _explained(names, "its names are taken"))
    return _has_condition(live, "Established", "True")


def _generic(live: ApiObject) -> Progress:
    """The conventions that custom kinds follow, where they follow any."""
    if _holds(live, "Stalled") and not _lags(live, condition(live, "Stalled").get("observedGeneration")):
        return Progress(FAILED, _explained(condition(live, "Stalled"), "it has stalled"))
    if _holds(live, "Reconciling"):
        return Progress(WAITING, _explained(condition(live, "Reconciling"), "it is reconciling"))
    return _has_condition(live, "Ready", "True") if condition(live, "Ready") else _FINISHED


_RULES: Mapping[tuple[str, str], Callable[[ApiObject], Progress]] = {
    ("", "PersistentVolume"): lambda live: _in_phase(live, ("Available", "Bound")),
    ("", "PersistentVolumeClaim"): lambda live: _in_phase(live, ("Bound",)),
    ("", "Pod"): _pod,
    ("", "ReplicationController"): _replication_controller,
    ("", "ResourceQuota"): _quota,
    ("", "Secret"): _secret,
    ("", "Service"): _service,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _definition,
    ("apiregistration.k8s.io", "APIService"): lambda live: _has_condition(live, "Available", "True"),
    ("apps", "DaemonSet"): _daemon_set,
    ("apps", "Deployment"): _deployment,
    ("apps", "ReplicaSet"): _replica_set,
    ("apps", "StatefulSet"): _stateful_set,
    ("batch", "Job"): _job,
    ("certificates.k8s.io", "CertificateSigningRequest"): _signing_request,
    ("networking.k8s.io", "Ingress"): _load_balancer,
}


def deletion_obstacle(live: ApiObject) -> str:
    """What keeps an object that was deleted from going."""
    finalizers = [*live["metadata"].get("finalizers", ())]
    remarks = []
    if live["kind"] == "Namespace":
        finalizers += dig(live, "spec", "finalizers") or ()
        conditions = dig(live, "status", "conditions") or ()
        remarks = [each["message"] for each in conditions if each["status"] == "True" and each.get("message")]
        said = " ".join(remarks)
        if remaining := re.findall(r"([a-z0-9]+)\.\S* has (\d+) resource instances", said):
            holding = ", ".join(re.findall(r"(\S+) in \d+ resource instances", said))
            waited = ", ".join(f"{count} of its {plural}" for plural, count in remaining)
            return f"waiting for {waited}{holding and ', held by '}{holding}"
    held = f"it is held by finalizers: {', '.join(finalizers)}" if finalizers else "it is still terminating"
    return "; ".join([held, *remarks])


def has_finished(live: ApiObject) -> bool:
    """Whether a Job or a Pod has run to its end, well or badly."""
    conditions = dig(live, "status", "conditions") or ()
    is_over = any(each["type"] in ("Complete", "Failed") and each["status"] == "True" for each in conditions)
    return is_over or dig(live, "status", "phase") in ("Succeeded", "Failed")
