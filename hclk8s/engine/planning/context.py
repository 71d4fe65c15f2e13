"""What one planning walk knows, and gathers as it goes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.changes import Change
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.engine.options import PlanOptions
from hclk8s.engine.planning.presentation import found_attributes, live_secrets
from hclk8s.engine.planning.preview import Doubt
from hclk8s.engine.planning.prior import Prior
from hclk8s.engine.reasons import Reason
from hclk8s.engine.run import Run
from hclk8s.engine.session import Session
from hclk8s.hcl.values import Value
from hclk8s.mapping.objects import ApiObject, Identity
from hclk8s.state.model import Record


@dataclass(frozen=True, slots=True)
class Binding:
    """What `import` asks of a walk: only to bind blocks to objects that exist."""

    by_address: Mapping[InstanceAddress, str] = field(default_factory=dict)
    #: Says which of the objects that blocks describe are to be bound.
    selects: Callable[[Identity], bool] = lambda _: False


class Planned(NamedTuple):
    """A block that describes an object, and what is to be done about it."""

    change: Change
    declaration: Declaration
    session: Session


@dataclass(slots=True)
class Planning:
    run: Run
    options: PlanOptions
    prior: Prior
    #: Instances to replace whatever their difference, each with the reason.
    forced: Mapping[InstanceAddress, Reason]
    binding: Binding | None
    #: Whether the walk only looks up values, and proposes nothing.
    is_passive: bool
    #: Given an object's UID, names another workspace whose state has that object.
    workspace_holding: Callable[[str], str] = lambda _: ""
    objects: list[Planned] = field(default_factory=list)
    doubts: list[tuple[Planned, Doubt]] = field(default_factory=list)


@dataclass(slots=True)
class Case:
    """One instance that describes an object, while its change is being worked out."""

    planning: Planning
    session: Session
    declaration: Declaration
    change: Change
    #: Why the instance must be replaced whatever its difference, if it must.
    forced: Reason | None
    import_id: str

    @property
    def planned(self) -> Planned:
        return Planned(self.change, self.declaration, self.session)

    def attributes_of(self, record: Record, live: ApiObject) -> Value:
        declaration = self.declaration
        secrets = live_secrets(record, live, declaration.shape, declaration.wanted())
        return found_attributes(declaration.type, secrets, live, declaration.shape)

    def set_attributes(self, live: ApiObject, *, changing: bool = False) -> None:
        everything = self.planning.options.describe
        self.change.attributes = self.declaration.attributes(live, changing=changing, everything=everything)
        self.change.prior_attributes = self.change.attributes
