"""The workloads that would keep the old value of a Secret or ConfigMap, since their pods read it only as they start."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace

from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.provider import Findings
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.mapping.objects import ApiObject, Identity, dig, identity_of
from hclk8s.providers.kubernetes.access.reader import built_in_kind
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.kinds import CONFIG_MAP, ROLLS_PODS, SECRET, GroupKind, kind_of
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning, Planned

_KINDS = {"secret": SECRET, "configMap": CONFIG_MAP}
#: An object's kind and name, and the one key that is read of it. With no key, all are.
_Reading = tuple[GroupKind, object, object]


async def stale_consumers(planning: ClusterPlanning) -> Findings:
    """Under `-restart-consumers`, plan the restart of those that we manage. Warnings name the rest."""
    changed = defaultdict(list)
    for planned in planning.objects:
        change = planned.change
        is_remade = change.action is Action.REPLACE and not change.is_new
        if change.identity and kind_of(change.identity) in (SECRET, CONFIG_MAP) and (change.changed_keys or is_remade):
            changed[planned.reader.provider].append(planned)
    warnings: list[Diagnostic] = []
    revisions: dict[str, ObjectChange] = {}
    for sources in changed.values():
        reader, namespaces = sources[0].reader, {dig(each.change.live, "metadata", "namespace") for each in sources}
        kinds = filter(None, (built_in_kind("apps/v1", name) for _, name in sorted(ROLLS_PODS)))
        workloads = [
            each for found in await all_of([reader.listed(kind, namespaces) for kind in kinds]) for each in found
        ]
        readers = defaultdict(list)
        for live in workloads:
            for kind, name, key in _read_at_start(live["spec"]["template"]["spec"]):
                readers[Identity(*kind, live["metadata"]["namespace"], str(name))].append((live, key))
        ours = {
            each.change.record.uid: each.change
            for each in planning.objects
            if each.change.record and not each.declaration.is_patch
        }
        for source in sources:
            keys, identity = source.change.changed_keys, source.change.identity
            assert identity
            stale = {
                live["metadata"]["uid"]: live for live, key in readers[identity] if not (key and keys) or key in keys
            }
            for uid in stale.keys() & ours.keys():
                if planning.run.options.restart_consumers or ours[uid].restarts_pods:
                    # Its new pods must not start before the new value is there.
                    change = ours[uid].following([source.change.address])
                    revisions[uid] = ours[uid] = with_restart(change, Reason(Why.CONSUMES, str(identity)))
                    del stale[uid]
            if stale:
                warnings.append(_keeping_old_value(source, stale, ours))
    return Findings(warnings=warnings, revisions=list(revisions.values()))


def _keeping_old_value(source: Planned, stale: dict[str, ApiObject], ours: Container[str]) -> Diagnostic:
    names = (f"{identity_of(live)}{'' if uid in ours else ' (not managed here)'}" for uid, live in stale.items())
    detail = f"Until they are restarted, these keep it: {', '.join(names)}."
    if any(uid in ours for uid in stale):
        detail += " To restart those that are managed here, add -restart-consumers."
    return source.declaration.warning(f"Pods keep the old value of {source.change.identity}", detail)


def with_restart(change: ObjectChange, reason: Reason | None) -> ObjectChange:
    if change.action in (Action.NONE, Action.WAIT):
        change = replace(change, action=Action.UPDATE, cause=reason)
    if change.action is Action.UPDATE and not change.restarts_pods:
        change = replace(change, needs_restart=True, restarts_pods=True)
    return change


def _read_at_start(pod: ApiObject) -> Iterator[_Reading]:
    """Variables, and files that are mounted by `subPath`. The kubelet keeps any other mounted file up to date."""
    containers = [*pod.get("initContainers", ()), *pod["containers"]]
    mounts = (mount for each in containers for mount in each.get("volumeMounts", ()))
    fixed = {mount["name"] for mount in mounts if mount.get("subPath") or mount.get("subPathExpr")}
    volumes = [each for each in pod.get("volumes", ()) if each["name"] in fixed]
    volumes += [source for each in volumes for source in dig(each, "projected", "sources") or ()]
    for field, kind in _KINDS.items():
        for container in containers:
            for variable in container.get("env", ()):
                if reference := dig(variable, "valueFrom", f"{field}KeyRef"):
                    yield kind, reference.get("name"), reference.get("key")
            yield from (
                (kind, name, None)
                for each in container.get("envFrom", ())
                if (name := dig(each, f"{field}Ref", "name"))
            )
        yield from (
            (kind, each[field].get("name") or each[field].get("secretName"), None) for each in volumes if field in each
        )
