"""The order of an apply's steps.

References give edges that must hold. What Kubernetes implies gives edges that should: where those close a
cycle, the weakest in it gives way. Asking is a step apart from waiting, so that a wait can give way alone.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.applying.cycles import reached, reversed_edges, untangled
from hclk8s.engine.changes import DELETING, Action, Change, Plan
from hclk8s.engine.instances.needs import is_holder, needs_of
from hclk8s.engine.kinds import CLAIM, CLUSTER_ROLE, kind_of
from hclk8s.engine.language.nodes import Node, ResourceNode
from hclk8s.engine.records import is_partial
from hclk8s.engine.session import cluster_key
from hclk8s.mapping.objects import Identity, Kind


class Stage(IntEnum):  # hashed in C, unlike a plain Enum, and every step is a key many times over
    EVALUATE = auto()  # a node; for a resource, its instances are found
    PUBLISH = auto()  # a resource's values become known to what refers to it
    REPLAN = auto()  # a provisional change is planned again, with its values known
    WRITE = auto()
    WAIT = auto()
    DELETE = auto()
    GONE = auto()  # the wait after a deletion
    RELEASE = auto()  # everything that depended on a resource has let go of it


class Step(NamedTuple):
    stage: Stage
    #: A node, a change by its position in the plan, or a resource by its address.
    subject: Node | int | str


class Strength(IntEnum):
    CAUTION = auto()  # do not delete until the replacement can be worked out
    TIDINESS = auto()  # an object before its users; a user moves on before what it used goes
    REVERSAL = auto()  # deletions in the reverse of the order of creation
    PATIENCE = auto()  # what refers to an object waits until that is ready
    LIVENESS = auto()  # never wait for what only a later step can cause
    HOLDING = auto()  # a namespace or definition before its objects
    RIVALRY = auto()  # do not delete what another block may turn out to describe
    REFERENCE = auto()


_WRITES = (Action.CREATE, Action.UPDATE, Action.REPLACE, Action.READ, Action.WAIT)
#: The cluster keeps one of these for as long as something uses it.
_KEPT_IN_USE = (CLAIM, ("", "PersistentVolume"))


def keeps_identity(plan: Plan, change: Change) -> bool:
    """Whether a replacement is about the same name in the same cluster, so that old and new cannot overlap."""
    old = change.work.record
    if change.action is not Action.REPLACE or old is None or old.identity is None:
        return False
    # Until apply has worked a name out, it may be the old one. A generated name never is.
    if change.identity is None:
        return "generateName" not in old.sent.get("metadata", {}) and not change.create_before_destroy
    clusters = {cluster_key(plan.clusters.get(provider)) for provider in (old.provider, change.provider)}
    return old.identity == change.identity and len(clusters) == 1


def ordered(plan: Plan, nodes: Sequence[Node], kinds: Mapping[int, Kind | None]) -> dict[Step, set[Step]]:
    """Each step, with those that come before it. `kinds` has the kind of each change's existing object."""
    edges = _Edges(plan)
    edges.add_references(nodes)
    for index, change in enumerate(plan.changes):
        if change.action in _WRITES:
            edges.add_needs(index, change)
        if change.action in DELETING:
            edges.add(Step(Stage.DELETE, index), Step(Stage.GONE, index), Strength.REFERENCE)
            edges.add_rivals(index, change)
        edges.add_release(index, change, kinds.get(index))
    before, dropped = untangled(edges.before, Strength.REFERENCE)
    _restore_patience(before, [(wait, publish) for wait, publish in dropped if publish.stage is Stage.PUBLISH])
    return before


def _restore_patience(before: dict[Step, set[Step]], early: list[tuple[Step, Step]]) -> None:
    """Where a resource is published before it is ready, only the writes that it is waiting for go ahead."""
    after = reversed_edges(before) if early else {}
    for wait, publish in early:
        for step in reached(after, publish) - reached(before, wait):
            if step.stage is Stage.WRITE:
                before[step].add(wait)
                after[wait].add(step)


class _Edges:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.before: dict[Step, dict[Step, Strength]] = defaultdict(dict)
        self.writes: dict[tuple[str, Identity], int] = {}
        self.deletes: dict[tuple[str, Identity], int] = {}
        self.by_address: dict[InstanceAddress, list[int]] = defaultdict(list)
        for index, change in enumerate(plan.changes):
            old = change.work.record
            if change.action in _WRITES and change.identity and change.identity not in change.work.needs:
                self.writes[self._place(change.provider, change.identity)] = index
            if change.action in DELETING and old and old.identity and not is_partial(old):
                self.deletes[self._place(old.provider, old.identity)] = index
            if change.action in _WRITES or change.action in DELETING:
                self.by_address[change.address].append(index)

    def _place(self, provider: str, identity: Identity) -> tuple[str, Identity]:
        return cluster_key(self.plan.clusters.get(provider)), identity

    def add(self, earlier: Step, later: Step, strength: Strength) -> None:
        if earlier != later:
            self.before.setdefault(earlier, {})
            self.before[later][earlier] = max(strength, self.before[later].get(earlier, strength))

    def _done(self, index: int) -> Step:
        return Step(Stage.WAIT if self.plan.changes[index].work.waits else Stage.WRITE, index)

    def add_references(self, nodes: Sequence[Node]) -> None:
        def end(node: Node) -> Step:
            return Step(Stage.PUBLISH if isinstance(node, ResourceNode) else Stage.EVALUATE, node)

        for node in nodes:
            start = Step(Stage.EVALUATE, node)
            self.before.setdefault(start, {})
            self.add(start, end(node), Strength.REFERENCE)
            for dependency in node.dependencies:
                self.add(end(dependency), start, Strength.REFERENCE)
        resources = {node.address: node for node in nodes if isinstance(node, ResourceNode)}
        for index, change in enumerate(self.plan.changes):
            if change.action in _WRITES:
                node, write = resources[change.address.resource], Step(Stage.WRITE, index)
                self.add(Step(Stage.EVALUATE, node), write, Strength.REFERENCE)
                self.add(write, end(node), Strength.REFERENCE)
                self.add(write, self._done(index), Strength.REFERENCE)
                self.add(self._done(index), end(node), Strength.PATIENCE)
                ready = Step(Stage.EVALUATE, node)
                if change.work.is_provisional:
                    self.add(ready, ready := Step(Stage.REPLAN, index), Strength.REFERENCE)
                    self.add(ready, write, Strength.REFERENCE)
                if change.action is Action.REPLACE:
                    self._add_replacement(index, change, ready)

    def _add_replacement(self, index: int, change: Change, ready: Step) -> None:
        """`ready` is the step after which the new object is known."""
        write, delete = Step(Stage.WRITE, index), Step(Stage.DELETE, index)
        is_same = keeps_identity(self.plan, change)
        if change.create_before_destroy and not is_same:
            self.add(write, delete, Strength.REFERENCE)
            self.add(self._done(index), delete, Strength.PATIENCE)
        else:
            # A rival may depend on this very write. If the name is needed after all, the write deletes first.
            firm = Strength.HOLDING if change.work.loss and change.work.loss.rivals else Strength.REFERENCE
            self.add(delete, write, firm)
            self.add(Step(Stage.GONE, index), write, firm if is_same else Strength.PATIENCE)
            self.add(ready, delete, Strength.CAUTION if change.is_certain else Strength.REFERENCE)

    def add_rivals(self, index: int, change: Change) -> None:
        for address in change.work.loss.rivals if change.work.loss else ():
            for rival in self.by_address[address]:
                if self.plan.changes[rival].work.is_provisional:
                    self.add(Step(Stage.REPLAN, rival), Step(Stage.DELETE, index), Strength.RIVALRY)

    def add_needs(self, index: int, change: Change) -> None:
        write = Step(Stage.WRITE, index)
        for identity in change.work.needs:
            needed = self.writes.get(self._place(change.provider, identity))
            if needed is None or needed == index:
                continue
            if identity == change.identity:
                # A patch: its object may well not become ready without it.
                self.add(Step(Stage.WRITE, needed), write, Strength.HOLDING)
                if not is_holder(identity):
                    self.add(write, self._done(needed), Strength.LIVENESS)
            elif is_holder(identity):
                self.add(self._done(needed), write, Strength.HOLDING)
            else:
                self.add(Step(Stage.WRITE, needed), write, Strength.TIDINESS)
                self.add(
                    Step(Stage.WRITE, needed),
                    self._done(index),
                    Strength.LIVENESS if change.work.waits else Strength.TIDINESS,
                )
        for other in (each for address in change.work.follows for each in self.by_address[address]):
            if self.plan.changes[other].action in DELETING:
                self.add(Step(Stage.GONE, other), write, Strength.PATIENCE)
            if self.plan.changes[other].action in _WRITES and other != index:
                self.add(Step(Stage.WRITE, other), write, Strength.PATIENCE)

    def add_release(self, index: int, change: Change, kind: Kind | None) -> None:
        """What an instance used before is deleted only after the instance has gone, or has been updated."""
        record = change.work.record
        if record is None or change.action not in (*DELETING, Action.UPDATE):
            return
        is_update = change.action is Action.UPDATE
        asks = Step(Stage.WRITE if is_update else Stage.DELETE, index)
        lets_go = self._done(index) if is_update else Step(Stage.GONE, index)
        strength = Strength.TIDINESS if is_update else Strength.REVERSAL
        for name in record.dependencies:
            self.add(lets_go, Step(Stage.RELEASE, name), strength)
        used = needs_of(change.work.live, kind) if change.work.live else ()
        for identity in (*used, *([record.identity] if record.identity and is_partial(record) else ())):
            if (other := self.deletes.get(self._place(record.provider, identity))) is not None:
                self.add(lets_go, Step(Stage.DELETE, other), Strength.HOLDING if is_holder(identity) else strength)
                if kind_of(identity) in _KEPT_IN_USE:
                    self.add(asks, Step(Stage.GONE, other), Strength.LIVENESS)
        if not is_update and record.identity and kind_of(record.identity) == CLUSTER_ROLE:
            # The controller applies an aggregated role when a part of it goes, which would bring a deleted one back.
            gathering = Step(Stage.RELEASE, "aggregated roles")
            is_aggregated = "aggregationRule" in (change.work.live or {})
            self.add(*((lets_go, gathering) if is_aggregated else (gathering, asks)), Strength.TIDINESS)
        if not is_update:
            self.add(Step(Stage.RELEASE, str(change.address.resource)), asks, Strength.REFERENCE)
            # One that only awaits deletion outlives the creation of its successor.
            for other in self.by_address[change.address]:
                if other != index and self.plan.changes[other].action in _WRITES:
                    self.add(self._done(other), asks, Strength.TIDINESS)
