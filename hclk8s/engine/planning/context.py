"""What one planning walk knows, and gathers as it goes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.changes import Change
from hclk8s.engine.declaration import Declaration
from hclk8s.engine.options import PlanOptions
from hclk8s.engine.planning.preview import Doubt
from hclk8s.engine.planning.prior import Prior
from hclk8s.engine.run import Run
from hclk8s.engine.sessions import Session
from hclk8s.mapping.objects import Identity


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
    forced: Mapping[InstanceAddress, str]
    binding: Binding | None
    #: Whether the walk only looks up values, and proposes nothing.
    is_passive: bool
    objects: list[Planned] = field(default_factory=list)
    doubts: list[tuple[Planned, Doubt]] = field(default_factory=list)
