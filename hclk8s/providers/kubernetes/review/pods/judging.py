"""The review itself: which workloads to ask about, and what to say of each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hclk8s.base.structs import replace
from hclk8s.cluster.kinds import CLAIM, LIMIT_RANGE, NAMESPACE, NODE, POD, QUOTA
from hclk8s.cluster.pod_needs import KINDS, WILL_NOT_START
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.provider import Findings
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic, Severity
from hclk8s.hcl.values import is_known
from hclk8s.mapping.objects import ApiObject, Identity, dig, group_of, identity_of
from hclk8s.providers.kubernetes.access.reader import built_in_kind, cluster_key
from hclk8s.providers.kubernetes.review.pods.admission import Admitted, admitted
from hclk8s.providers.kubernetes.review.pods.future import Future, identity_in
from hclk8s.providers.kubernetes.review.pods.nodes import eligible_nodes, misfit
from hclk8s.providers.kubernetes.review.pods.planned import PlannedObject, keys_of
from hclk8s.providers.kubernetes.review.pods.quota import (
    Demand,
    claim_shortages,
    counts_claims,
    pod_name,
    pods_of,
    shortages,
)
from hclk8s.providers.kubernetes.review.pods.references import References
from hclk8s.providers.kubernetes.review.pods.supply import Supply
from hclk8s.providers.kubernetes.review.pods.workloads import TEMPLATES, Obstacle, Workload, has_ended, is_workload


async def judged(objects: Sequence[PlannedObject], changes: Sequence[Change], run: RunContext) -> Findings:
    by_cluster: dict[str, list[PlannedObject]] = defaultdict(list)
    for each in objects:
        if each.reader.connected:
            by_cluster[cluster_key(each.reader.fingerprint)].append(each)
    found: list[Diagnostic] = []
    for group in by_cluster.values():
        future = Future(group, is_rehearsal=run.pretences is not None)
        await future.settle()
        found += await _Review(future, References(future, Supply(future, changes, run.configuration))).make()
    if not run.options.strict:
        return Findings(warnings=found)
    errors = [replace(each, severity=Severity.ERROR) for each in found if each.severity is Severity.WARNING]
    return Findings(errors, [each for each in found if each.severity is Severity.NOTE])


class _Review:
    def __init__(self, future: Future, references: References) -> None:
        self._future, self._references = future, references
        self._obstacles: dict[Workload, list[Obstacle]] = defaultdict(list)
        #: Each pod as the server would admit it.
        self._specs: dict[Workload, ApiObject] = {}
        written = [(name, each) for name, each in future.planned.items() if each.is_written]
        #: The namespaces whose rules change, and those that lose something which pods use. "" stands for all.
        self._tightened = {home for name, each in written if (home := self._ruled_by(name, each))}
        self._deprived = {name.namespace for name, each in written if name.kind in KINDS and _takes_away(each)}

    def _ruled_by(self, identity: Identity, planned: PlannedObject) -> str:
        if identity.kind == NAMESPACE.name:
            return identity.name if planned.after and self._future.relabelling(identity.name) else ""
        return identity.namespace if identity.kind in (LIMIT_RANGE.name, QUOTA.name) else ""

    async def make(self) -> list[Diagnostic]:
        future = self._future
        own = [
            Workload(each.after, each.before, each)
            for each in (*future.planned.values(), *future.nameless)
            if each.is_written and each.after and is_workload(each.after)
        ]
        own += await self._bystanders()
        workloads = [each for each in own if each.replicas and not self._goes(each.namespace)]
        # A Job that has ended does not run again for a new label.
        workloads = [each for each in workloads if each.is_touched or not has_ended(each.live or {})]
        await all_of([self._examine(each) for each in workloads])
        homes: dict[str, list[Workload]] = defaultdict(list)
        for each in workloads:
            homes[each.namespace].append(each)
        await all_of([self._weigh(*each) for each in homes.items()])
        found = [each for workload in workloads for each in _said_of(workload, self._obstacles[workload])]
        return [*found, *await self._claims(workloads), *await self._misfits(workloads)]

    def _goes(self, namespace: str) -> bool:
        planned = self._future.planned.get(identity_in(NAMESPACE, "", namespace))
        return planned is not None and planned.is_written and planned.after is None

    async def _bystanders(self) -> list[Workload]:
        """The workloads that the plan does not write, where it takes something away or changes the rules."""
        future, homes = self._future, self._tightened | self._deprived
        homes = {""} if "" in homes else {each for each in homes if not self._goes(each)}
        kinds = list(filter(None, (built_in_kind(*each) for each in TEMPLATES)))
        found = []
        for listed in await all_of([future.all_now(kind, home) for home in sorted(homes) for kind in kinds]):
            for live in listed or ():
                planned = future.planned.get(identity_of(live))
                if not ((planned and planned.is_written) or has_ended(live) or self._is_anothers(live)):
                    found.append(Workload(live, live, planned))
        return found

    def _is_anothers(self, live: ApiObject) -> bool:
        """Whether its owner is judged in its place, or is one that the plan writes."""
        for owner in live["metadata"].get("ownerReferences", ()):
            name = Identity(group_of(owner["apiVersion"]), owner["kind"], live["metadata"]["namespace"], owner["name"])
            planned = self._future.planned.get(name)
            if live["kind"] == POD.name or (owner["apiVersion"], owner["kind"]) in TEMPLATES:
                return True
            if planned and planned.is_written:
                return True
        return False

    async def _examine(self, workload: Workload) -> None:
        # A bare pod that is running is never admitted again.
        is_exposed = workload.namespace in self._tightened and workload.kind != POD.name
        verdict = await admitted(workload, self._future) if workload.is_touched or is_exposed else Admitted([], None)
        self._obstacles[workload] += [*verdict.obstacles, *await self._references.of(workload)]
        if verdict.spec:
            self._specs[workload] = verdict.spec

    async def _weigh(self, namespace: str, workloads: Sequence[Workload]) -> None:
        future = self._future
        asking = [
            each
            for each in workloads
            if each in self._specs and not any(obstacle.is_refusal for obstacle in self._obstacles[each])
        ]
        quotas = await future.all_then(QUOTA, namespace) if asking else None
        if not quotas or (listed := await future.all_now(POD, namespace)) is None:
            return
        pods = sorted((each for each in listed if not has_ended(each)), key=pod_name)
        demands = [
            Demand(each, self._specs[each], await self._count(each), pods_of(each.live, pods)) for each in asking
        ]
        accounted = {id(pod) for each in demands for pod in each.present}
        accounted |= {id(pod) for pod in self._leaving(namespace, pods, asking)}
        others = [each for each in pods if id(each) not in accounted]
        writes = {id(each.after): each for each in future.written(QUOTA, namespace)}
        claiming = [each for each in asking if each.is_touched and each.claim_templates]
        for quota in (each for each in quotas if is_known(each["metadata"].get("name"))):
            found = list(shortages(quota, writes.get(id(quota)), demands, others))
            if claiming and counts_claims(quota) and (claims := await future.all_then(CLAIM, namespace)) is not None:
                found += claim_shortages(quota, claiming, claims)
            for workload, obstacle in found:
                self._obstacles[workload].append(obstacle)

    def _leaving(self, namespace: str, pods: Sequence[ApiObject], asking: Sequence[Workload]) -> Iterator[ApiObject]:
        """The pods that the plan deletes or scales away, and those that it replaces with pods of unknown size."""
        judged_apart = {each.planned for each in asking}
        for name, planned in self._future.planned.items():
            is_own = name.namespace == namespace and planned.is_written and planned not in judged_apart
            if is_own and is_workload(planned.before):
                after = Workload(planned.after, planned.before, planned) if planned.after else None
                staying = after.replicas if after and after.unknown_fields is not None else 0
                if not (staying and name.kind == "DaemonSet"):
                    yield from pods_of(planned.before, pods)[staying:]

    async def _count(self, workload: Workload) -> int:
        if workload.kind != "DaemonSet" or (nodes := await self._future.all_now(NODE)) is None:
            return workload.replicas
        return len(eligible_nodes(self._specs[workload], nodes))

    async def _claims(self, workloads: Sequence[Workload]) -> list[Diagnostic]:
        found = []
        for name, planned in self._future.planned.items():
            claim = planned.after
            if name.kind != CLAIM.name or planned.before or not (planned.is_written and claim):
                continue
            if is_known(claim.get("spec")) and (why := await self._references.unprovisioned(claim, planned.change)):
                users = [str(each) for each in workloads if each.namespace == name.namespace and _mounts(each, name)]
                subject = users[0] if len(users) == 1 else f"A pod that mounts {name}"
                span, address = planned.locate(why.path), str(planned.change.address)
                found.append(_diagnostic(subject, why, Diagnostic("", why.text, span, address)))
        return found

    async def _misfits(self, workloads: Sequence[Workload]) -> list[Diagnostic]:
        """Only a note, since clusters grow. A DaemonSet may well be meant for nodes that are not there."""
        new = [each for each in workloads if each.is_touched and each.kind != "DaemonSet" and each in self._specs]
        nodes = await self._future.all_now(NODE) if new and not self._future.is_rehearsal else None
        return [
            Diagnostic(
                f"{each} fits no present node",
                f"{why} Its pods will wait until there is one.",
                each.planned.locate(each.spec_path),
                str(each.planned.change.address),
                Severity.NOTE,
            )
            for each in new
            if each.planned and (why := misfit(self._specs[each], nodes or ()))
        ]


def _takes_away(planned: PlannedObject) -> bool:
    if planned.after is None:
        return True
    old, new = keys_of(planned.before or {}), keys_of(planned.after)
    return bool(old and new is not None and old - new)


def _mounts(workload: Workload, claim: Identity) -> bool:
    volumes = workload.pod["spec"].get("volumes") or ()
    return any(dig(each, "persistentVolumeClaim", "claimName") == claim.name for each in volumes)


def _said_of(workload: Workload, obstacles: Sequence[Obstacle]) -> Iterator[Diagnostic]:
    """Of a workload that gets no new pods, only what this plan does to it."""
    own = workload.planned
    for obstacle in obstacles:
        if obstacle.cause and workload.precedes(obstacle.cause):
            continue
        if workload.is_touched and own:
            place = Diagnostic("", obstacle.text, own.locate(obstacle.path), str(own.change.address))
        elif cause := obstacle.cause:
            # A block that has been removed has no line, so the line that still needs its object is shown.
            is_removed = cause.change.action is Action.DELETE and own
            blamed, path = (own, obstacle.path) if is_removed and own else (cause, obstacle.cause_path)
            fate = (
                "Its next run fails." if workload.kind == "CronJob" else "Its pods run today, and will not start again."
            )
            place = Diagnostic("", f"{obstacle.text} {fate}", blamed.locate(path), str(blamed.change.address))
        else:
            continue
        yield _diagnostic(str(workload), obstacle, place)


def _diagnostic(subject: str, obstacle: Obstacle, place: Diagnostic) -> Diagnostic:
    if obstacle.is_doubtful:
        return replace(place, summary=f"{subject} may have to wait", detail=obstacle.text, severity=Severity.NOTE)
    return replace(place, summary=f"{subject} {WILL_NOT_START}", severity=Severity.WARNING)
