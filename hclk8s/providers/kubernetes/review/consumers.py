"""The workloads that would keep the old value of a Secret or ConfigMap, since their pods read it only as they start."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.reasons import Why
from hclk8s.engine.provider import Findings, PlanDraft
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.hcl.values import Unknown
from hclk8s.mapping.objects import ApiObject, Identity, dig, identity_of
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange, RunsWorkloads
from hclk8s.providers.kubernetes.blocks.kinds import CONFIG_MAP, ROLLS_PODS, SECRET, GroupKind, kind_of
from hclk8s.providers.kubernetes.blocks.workloads import last_restart
from hclk8s.providers.kubernetes.diff.records import object_records
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning, Planned
from hclk8s.state.model import Restart

_KINDS = {"secret": SECRET, "configMap": CONFIG_MAP}
#: An object's kind and name, and the one key that is read of it. With no key, all are.
_Reading = tuple[GroupKind, object, object]


class _Stale(NamedTuple):
    source: Planned
    workload: ApiObject
    restart: Restart
    #: An earlier run was asked for the restart, and ended before it.
    is_owed: bool


async def stale_consumers(draft: PlanDraft, planning: ClusterPlanning) -> Findings:
    """Plan the restarts that are owed, and those that `-restart-consumers` asks for. Warnings name the rest."""
    found = [*await _owed(draft, planning), *await _newly_stale(planning)]
    if not found:
        return Findings()
    changes = {each.key: each for each in draft.changes}
    managers = [each for each in draft.changes if isinstance(each, RunsWorkloads)]
    is_asked_for = planning.run.options.restart_consumers
    left: dict[Identity, dict[Identity, bool]] = defaultdict(dict)
    left_out = {each.uid for each in object_records(draft.untouched)}
    for source, workload, restart, is_owed in found:
        uid, writing = workload["metadata"]["uid"], changes[source.change.key]
        manager = next((changes[each.key] for each in managers if each.runs(uid)), None)
        is_managed = manager is not None or uid in left_out
        if is_asked_for and is_managed and writing.action is not Action.NONE and isinstance(writing, ObjectChange):
            changes[writing.key] = replace(writing, owes=(*writing.owes, restart))
        if isinstance(manager, RunsWorkloads) and (is_owed or is_asked_for or manager.rolls(restart.workload)):
            from hclk8s.providers.kubernetes.stuck.pods import with_pods_left_by_restart

            manager = await with_pods_left_by_restart(
                manager.restarting(restart), workload, source.reader, planning.run
            )
        else:
            left[restart.source][restart.workload] = is_managed
        if manager and manager.restarts_pods:
            # Its new pods must not start before the new value is there.
            changes[manager.key] = manager.following([source.change.address])
    sources = {each.restart.source: each.source for each in found}
    warnings = [_keeping_old_value(sources[identity], workloads) for identity, workloads in left.items()]
    return Findings(warnings=warnings, revisions=list(changes.values()))


async def _owed(draft: PlanDraft, planning: ClusterPlanning) -> list[_Stale]:
    """The owed restarts that are still needed. The state lets go of those that are known not to be."""
    state, found = planning.run.state, []
    out_of_sight = {each.identity for each in object_records(draft.untouched)}
    for restart in sorted(state.owed_restarts):
        source = _source_of(restart, planning)
        kind = built_in_kind("apps/v1", restart.workload.kind)
        live = await source.reader.live(kind, restart.workload) if source and kind else None
        if source and isinstance(live, dict) and last_restart(live) == restart.restarted_at:
            found.append(_Stale(source, live, restart, is_owed=True))
        elif isinstance(live, dict) or (live is None and (source or restart.source not in out_of_sight)):
            state.owed_restarts -= {restart}
    return found


def _source_of(restart: Restart, planning: ClusterPlanning) -> Planned | None:
    """If its provider block has been renamed since, any that has an object of that name."""
    namesakes = (each for each in planning.objects if each.change.identity == restart.source)
    is_renamed = restart.provider not in planning.clusters.by_provider
    return next((each for each in namesakes if is_renamed or each.reader.provider == restart.provider), None)


async def _newly_stale(planning: ClusterPlanning) -> list[_Stale]:
    changed: dict[ClusterReader, list[Planned]] = defaultdict(list)
    for planned in planning.objects:
        change = planned.change
        if change.identity and kind_of(change.identity) in (SECRET, CONFIG_MAP) and _may_change_values(planned):
            changed[planned.reader].append(planned)
    found = {}
    for reader, sources in changed.items():
        readings = await _readings(reader, sources)
        for source in sources:
            keys, identity = source.change.changed_keys, source.change.identity
            assert identity
            for live, key in readings[identity]:
                restart = Restart(reader.provider, identity, identity_of(live), last_restart(live))
                if (not (key and keys) or key in keys) and not restart.is_among(planning.run.state.owed_restarts):
                    found[restart] = _Stale(source, live, restart, is_owed=False)
    return list(found.values())


def _may_change_values(planned: Planned) -> bool:
    """An object that is made again under its name may have any values, and so may one whose data is not known yet."""
    change, desired = planned.change, planned.declaration.desired.object
    is_remade = (change.action is Action.REPLACE and not change.is_new) or change.why is Why.GONE
    is_unknown = change.action is Action.UPDATE and any(
        isinstance(desired.get(each), Unknown) for each in ("kind", "data")
    )
    return bool(change.changed_keys) or is_remade or is_unknown


async def due_restarts(planning: ClusterPlanning) -> tuple[Restart, ...]:
    """For a cluster that the plan could not reach, the restarts that its changes make due. The next run makes them."""
    return tuple(each.restart for each in await _newly_stale(planning))


async def _readings(
    reader: ClusterReader, sources: Sequence[Planned]
) -> dict[Identity, list[tuple[ApiObject, object]]]:
    """By Secret or ConfigMap, the workloads that read it, each with the key that it reads."""
    namespaces = {each.change.identity.namespace for each in sources if each.change.identity}
    kinds = filter(None, (built_in_kind("apps/v1", name) for _, name in sorted(ROLLS_PODS)))
    readings = defaultdict(list)
    for workloads in await all_of([reader.listed(kind, namespaces) for kind in kinds]):
        for live in workloads:
            for kind, name, key in _read_at_start(live["spec"]["template"]["spec"]):
                readings[Identity(*kind, live["metadata"]["namespace"], str(name))].append((live, key))
    return readings


def _keeping_old_value(source: Planned, is_managed: dict[Identity, bool]) -> Diagnostic:
    names = (f"{workload}{'' if is_ours else ' (not managed here)'}" for workload, is_ours in is_managed.items())
    detail = f"Until they are restarted, these keep it: {', '.join(names)}."
    if any(is_managed.values()):
        detail += " To restart those that are managed here, add -restart-consumers."
    return source.declaration.warning(f"Pods keep the old value of {source.change.identity}", detail)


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
