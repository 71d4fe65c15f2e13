"""What to add to the error of a workload that did not become ready. It runs on a worker's thread."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hclk8s.base.wording import counted
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.inspection import surroundings_of
from hclk8s.cluster.kinds import POD, SECRET
from hclk8s.cluster.readiness import condition
from hclk8s.cluster.troubles import Evidence, pods_of
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.trees import with_value, without_paths
from hclk8s.mapping.objects import ApiObject, Kind, dig, identity_of
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.kinds import RUNS_PODS, kind_of
from hclk8s.providers.kubernetes.blocks.needs import needs_of
from hclk8s.providers.kubernetes.diff.differences import changes
from hclk8s.providers.kubernetes.diff.fields import MISSING, describe
from hclk8s.providers.kubernetes.plan.presentation import live_secrets
from hclk8s.state.records import ObjectRecord

_LOG_LINES, _FIELDS, _LONGEST_LINE = 10, 10, 300
_REVISION = Kind("apps", "v1", "ControllerRevision", "controllerrevisions", True)


def post_mortem(
    declaration: Declaration, record: ObjectRecord, was_ready: ApiObject | None, cluster: Cluster
) -> list[str]:
    """`was_ready` is the object before this apply, if it was ready then. What cannot be read is done without."""
    identity, lines = record.identity, list[str]()
    with suppress(DiagnosticError):
        is_workload = declaration.kind and kind_of(identity) in RUNS_PODS and not declaration.is_patch
        if (
            is_workload
            and declaration.kind
            and (live := cluster.get(declaration.kind, identity.namespace, identity.name))
        ):
            around = surroundings_of(cluster, identity.namespace, [live])
            current, earlier = pods_of(live, around)
            serving = [pod for pod in earlier if condition(pod, "Ready").get("status") == "True"]
            lines += _last_words(current, cluster)
            if "template" in live["spec"] and live["kind"] != "Job":
                lines.append(_what_serves(serving, current))
                lines += _differences(
                    declaration,
                    record,
                    live,
                    dig(was_ready, "spec", "template") or _template_of(serving, around, cluster),
                )
            for each in (live, was_ready):
                declaration.teach_live(record, each)
            # What is left of a secret after the cut could not be recognised.
            return [declaration.redactor.scrub(line)[:_LONGEST_LINE] for line in lines]
    return []


def _last_words(pods: list[ApiObject], cluster: Cluster) -> Iterator[str]:
    """Those of the first container that has failed. Without the pod's Secrets to mask in them, they are not shown."""
    for pod in pods:
        status, (namespace, name) = pod.get("status", {}), identity_of(pod)[2:]
        for container in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
            ended = dig(container, "state", "terminated") or dig(container, "lastState", "terminated") or {}
            is_unready = dig(container, "state", "running") and not container.get("ready")
            if not (ended.get("exitCode") or is_unready):
                continue
            if ended:
                yield (
                    f"Container {container['name']} exited with status {ended.get('exitCode')} "
                    f"({ended.get('reason', 'Error')})."
                )
            said = (ended.get("message") or "").splitlines()
            with suppress(DiagnosticError):
                said += cluster.last_log_lines(
                    namespace, name, container["name"], _LOG_LINES, previous=bool(dig(container, "state", "waiting"))
                )
            try:
                if said:
                    _read_secrets(pod, cluster)
            except DiagnosticError:
                yield "Its log is not shown, since this account may not read the Secrets that would have to be masked."
                return
            if said:
                yield "Its last lines:"
            yield from (f"  | {line}" for line in said[-_LOG_LINES:])
            return


def _read_secrets(pod: ApiObject, cluster: Cluster) -> None:
    """Reading a Secret teaches it to the redactor."""
    for each in needs_of(pod, POD):
        if each.kind == SECRET.name:
            cluster.get(SECRET, each.namespace, each.name)


def _what_serves(serving: list[ApiObject], current: list[ApiObject]) -> str:
    if serving:
        images = ", ".join(sorted({each["image"] for pod in serving for each in pod["spec"]["containers"]}))
        return f"{counted(len(serving), 'old pod')} still {'serves' if len(serving) == 1 else 'serve'}, with {images}."
    ready = sum(condition(pod, "Ready").get("status") == "True" for pod in current)
    return f"No old pod is serving, and {ready} of the new ones are." if ready else "No pod is serving."


def _template_of(serving: list[ApiObject], around: Evidence, cluster: Cluster) -> Any:
    """The template from which the pods that still serve were made."""
    for metadata in (pod["metadata"] for pod in serving):
        owner, revision = metadata["ownerReferences"][0], dig(metadata, "labels", "controller-revision-hash")
        for each in around.replica_sets:
            if each["metadata"]["uid"] == owner["uid"]:
                return without_paths(each["spec"]["template"], [("metadata", "labels", "pod-template-hash")])
        if revision:
            name = revision if owner["kind"] == "StatefulSet" else f"{owner['name']}-{revision}"
            with suppress(DiagnosticError):
                template = dig(cluster.get(_REVISION, metadata["namespace"], name), "data", "spec", "template") or {}
                return {name: each for name, each in template.items() if name != "$patch"}
    return None


def _differences(declaration: Declaration, record: ObjectRecord, live: ApiObject, template: Any) -> list[str]:
    if not template:
        return []
    shape, before = declaration.shape, with_value(live, ("spec", "template"), template)
    secrets = [path for each in (before, live) for path in live_secrets(record, each, shape, declaration.wanted())]
    lines = []
    for path, *values, _ in changes(before, live, shape)[:_FIELDS]:
        is_secret = any(path[: len(each)] == each[: len(path)] for each in secrets)
        old, new = ("null" if value is MISSING else json.dumps(value) for value in values)
        lines.append(f"  {describe(path)}: {'(sensitive value)' if is_secret else f'{old} -> {new}'}")
    return ["Changed since it was last ready:", *lines] if lines else []
