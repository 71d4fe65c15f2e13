"""What the provider knows during one planning walk, and gathers as it goes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from hclk8s.engine.model.reasons import Reason
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.prior import PriorState
from hclk8s.mapping.objects import ApiObject, Identity
from hclk8s.providers.kubernetes.access.clusters import Clusters
from hclk8s.providers.kubernetes.access.reader import ClusterReader, Live
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.stored.attributes import Describer
from hclk8s.providers.kubernetes.stored.records import object_records
from hclk8s.state.records import ObjectRecord

if TYPE_CHECKING:
    from hclk8s.providers.kubernetes.plan.preview import UnverifiedWrite


class Planned(NamedTuple):
    """A block that describes an object, and what is to be done about it."""

    change: ObjectChange
    declaration: Declaration
    reader: ClusterReader


@dataclass(eq=False, repr=False, slots=True)
class ClusterPlanning:
    run: RunContext
    clusters: Clusters
    prior: PriorState
    #: Given an object's UID, names another workspace whose state has that object.
    workspace_holding: Callable[[str], str]
    #: Set by `import`. It says which of the objects that blocks describe are to be bound to those blocks.
    importing: Callable[[Identity], bool] | None = None
    objects: list[Planned] = field(default_factory=list)
    unverified_writes: list[tuple[Planned, "UnverifiedWrite"]] = field(default_factory=list)

    @property
    def records(self) -> list[ObjectRecord]:
        return object_records(self.prior.records)


@dataclass(eq=False, repr=False, slots=True)
class ObjectDraft:
    """One instance that describes an object, while its change is being worked out."""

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
        return Describer(self.declaration, self.planning.run.configuration, self.change.create_before_destroy)

    def set_attributes(self, live: ApiObject, *, changing: bool = False) -> None:
        everything = self.planning.run.options.describe
        self.change.attributes = self.declaration.attributes(live, changing=changing, everything=everything)
        self.change.prior_attributes = self.change.attributes
