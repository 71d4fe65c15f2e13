"""The order that Kubernetes implies among objects, where no reference gives one."""

from collections.abc import Mapping

from hclk8s.cluster.fingerprint import Fingerprint
from hclk8s.engine.model.changes import DELETING, WRITING, Action
from hclk8s.engine.run.steps import Edges, Stage, Step, Strength
from hclk8s.mapping.objects import Identity
from hclk8s.providers.kubernetes.access.reader import cluster_key
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.kinds import CLAIM, CLUSTER_ROLE, kind_of
from hclk8s.providers.kubernetes.blocks.needs import is_holder
from hclk8s.state.records import ObjectRecord

#: The cluster keeps one of these for as long as something uses it.
_KEPT_IN_USE = (CLAIM, ("", "PersistentVolume"))


class ImpliedOrder:
    def __init__(self, edges: Edges, clusters: Mapping[str, Fingerprint]) -> None:
        self._edges, self._clusters = edges, clusters
        self._changes = {index: each for index, each in enumerate(edges.changes) if isinstance(each, ObjectChange)}
        self._writes: dict[tuple[str, Identity], int] = {}
        self._deletes: dict[tuple[str, Identity], int] = {}
        for index, change in self._changes.items():
            if change.action in WRITING and change.identity and change.identity not in change.needs:
                self._writes[self._place(change.provider, change.identity)] = index
            if change.action in DELETING and (old := change.record) and not old.is_patch:
                self._deletes[self._place(old.provider, old.identity)] = index

    def add(self) -> None:
        for index, change in self._changes.items():
            if change.action in WRITING:
                self._add_needs(index, change)
            if change.record and change.action in (*DELETING, Action.UPDATE):
                self._add_release(index, change, change.record)

    def _place(self, provider: str, identity: Identity) -> tuple[str, Identity]:
        return cluster_key(self._clusters.get(provider)), identity

    def _add_needs(self, index: int, change: ObjectChange) -> None:
        edges, write = self._edges, Step(Stage.WRITE, index)
        for identity in change.needs:
            needed = self._writes.get(self._place(change.provider, identity))
            if needed is None or needed == index:
                continue
            written = Step(Stage.WRITE, needed)
            if identity == change.identity:
                # This is a patch, without which its object may well not become ready.
                edges.add(written, write, Strength.HOLDING)
                if not is_holder(identity):
                    edges.add(write, edges.done(needed), Strength.LIVENESS)
            elif is_holder(identity):
                edges.add(edges.done(needed), write, Strength.HOLDING)
            else:
                edges.add(written, write, Strength.TIDINESS)
                edges.add(written, edges.done(index), Strength.LIVENESS if change.schedule.waits else Strength.TIDINESS)

    def _add_release(self, index: int, change: ObjectChange, record: ObjectRecord) -> None:
        """What an object has used is deleted only after the object has gone, or has been updated."""
        edges = self._edges
        begins, lets_go, strength = edges.letting_go(index)
        for identity in (*change.used, *([record.identity] if record.is_patch else ())):
            if (other := self._deletes.get(self._place(record.provider, identity))) is not None:
                edges.add(lets_go, Step(Stage.DELETE, other), Strength.HOLDING if is_holder(identity) else strength)
                if kind_of(identity) in _KEPT_IN_USE:
                    edges.add(begins, Step(Stage.GONE, other), Strength.LIVENESS)
        if change.action in DELETING and kind_of(record.identity) == CLUSTER_ROLE:
            # The controller applies an aggregated role when a part of it goes, which would bring a deleted one back.
            gathering = Step(Stage.JOIN, "aggregated roles")
            is_aggregated = "aggregationRule" in (change.live or {})
            edges.add(*((lets_go, gathering) if is_aggregated else (gathering, begins)), Strength.TIDINESS)
