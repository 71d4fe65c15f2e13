"""What the provider knows during one planning walk, and gathers as it goes."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

from msgspec import field

from hclk8s.base.structs import Opaque, replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.model.changes import Change
from hclk8s.engine.model.reasons import Reason
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.prior import PriorState
from hclk8s.hcl.values import Value
from hclk8s.mapping.objects import ApiObject, Identity
from hclk8s.providers.base import WorkspacesHolding
from hclk8s.providers.kubernetes.access.clusters import Clusters
from hclk8s.providers.kubernetes.access.reader import ClusterReader, Live
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.diff.records import object_records
from hclk8s.providers.kubernetes.stored.attributes import Describer
from hclk8s.state.records import ObjectRecord, Record

if TYPE_CHECKING:
    from hclk8s.providers.kubernetes.plan.preview import UnverifiedWrite


class Planned(NamedTuple):
    """A block that describes an object, and what is to be done about it."""

    change: ObjectChange
    declaration: Declaration
    reader: ClusterReader


class ClusterPlanning(Opaque):
    run: RunContext
    clusters: Clusters
    prior: PriorState
    workspaces_holding: WorkspacesHolding
    #: Set by `import`. It says which of the objects that blocks describe are to be bound to those blocks.
    importing: Callable[[Identity], bool] | None = None
    objects: list[Planned] = field(default_factory=list)
    unverified_writes: list[tuple[InstanceAddress, "UnverifiedWrite"]] = field(default_factory=list)

    @property
    def records(self) -> list[ObjectRecord]:
        return object_records(self.prior.records)

    def as_of(self, changes: Iterable[Change]) -> Self:
        """The same, with the later versions of its objects' changes that are among these."""
        latest = {each.key: each for each in changes if isinstance(each, ObjectChange)}
        objects = [
            Planned(latest.get(change.key, change), declaration, reader) for change, declaration, reader in self.objects
        ]
        return replace(self, objects=objects)

    def workspace_known_to_hold(self, live: ApiObject) -> str:
        """Another workspace that has the object, for a message to name. It is empty if none is known to."""
        holders = self.workspaces_holding(live["metadata"]["uid"])
        return holders[0] if isinstance(holders, tuple) and holders else ""


class ObjectDraft(Opaque):
    """One instance that describes an object. Each step of planning puts a later version in `change`."""

    planning: ClusterPlanning
    reader: ClusterReader
    declaration: Declaration
    change: ObjectChange
    #: Why the instance must be replaced whatever its difference, if it must.
    forced: Reason | None
    import_id: str

    @property
    def planned(self) -> Planned:
        return Planned(self.change, self.declaration, self.reader)

    @property
    def own_record(self) -> ObjectRecord | None:
        return record if isinstance(record := self.planning.prior.at(self.change.address), ObjectRecord) else None

    async def live(self, record: ObjectRecord) -> Live:
        kind = self.declaration.kind
        return await (self.reader.live(kind, record.identity) if kind else self.reader.live_for(record))

    @property
    def describer(self) -> Describer:
        return Describer(self.declaration, self.planning.run.configuration, self.change.schedule.create_before_destroy)

    def attributes(
        self, live: ApiObject | None, record: ObjectRecord | None = None, *, changing: bool = False
    ) -> Value:
        return self.declaration.attributes(
            live, record, changing=changing, everything=self.planning.run.options.describe
        )

    def leave_as(self, record: ObjectRecord, live: ApiObject, *, describes: bool = False) -> None:
        """Let references see the object as it is. If it `describes` the block, apply updates the record from it."""
        attributes = self.attributes(live, record)
        describe = self.describing(live) if describes else self.change.describe
        self.change = replace(
            self.change, record=record, attributes=attributes, prior_attributes=attributes, describe=describe
        )

    def describing(self, live: ApiObject) -> Callable[[Record, bool], Record]:
        return partial(self.describer.described, live=live)
