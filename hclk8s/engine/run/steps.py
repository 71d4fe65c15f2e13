"""The steps of an apply, and the edges that order them.

References give edges that must hold. Providers add edges that should: where those close a cycle, the weakest in it
gives way. A request and the wait after it are separate steps, so that the wait can give way alone.
"""

from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from hclk8s.engine.graph.nodes import Node
from hclk8s.engine.model.changes import Action, Change


class Stage(IntEnum):
    EVALUATE = auto()  # a node; for a resource, its instances are found
    PUBLISH = auto()  # a resource's values become known to what refers to it
    REPLAN = auto()  # a provisional change is planned again, with its values known
    WRITE = auto()
    WAIT = auto()
    INVOKE = auto()  # the actions that follow a write
    DELETE = auto()
    GONE = auto()  # the wait after a deletion
    JOIN = auto()  # no work: it stands between many steps and many others, which then need few edges


class Step(NamedTuple):
    stage: Stage
    #: A node, a change by its position in the plan, or the name of a join.
    subject: Node | int | str


class Strength(IntEnum):
    PREFERENCE = auto()  # better than no order, though Terraform gives none
    PRECEDENCE = auto()  # a deletion before the writes of what it uses, and of what uses it
    CAUTION = auto()  # do not delete until the replacement can be worked out
    TIDINESS = auto()  # an object before its users; a user moves on before what it used goes
    REVERSAL = auto()  # deletions in the reverse of the order of creation
    CONFIGURATION = auto()  # the same, by the references as they are now, which state may contradict
    SUCCESSION = auto()  # a dropped block goes before the one in its place, which may well make the same object
    PATIENCE = auto()  # what refers to an object waits until that is ready
    LIVENESS = auto()  # never wait for what only a later step can cause
    HOLDING = auto()  # a container, such as a namespace, before its contents
    RIVALRY = auto()  # do not delete what another block may turn out to describe
    REFERENCE = auto()


def is_deleted_last(change: Change) -> bool:
    """Whether `create_before_destroy` holds for the change's deletion. With no block, state says so."""
    if change.action is Action.REPLACE:
        return change.schedule.create_before_destroy and not change.schedule.reuses_name
    return change.record is not None and (change.record.create_before_destroy or bool(change.record.deposed))


class Edges:
    """Changes are known by their position in `changes`."""

    def __init__(self, changes: Sequence[Change]) -> None:
        self.changes = changes
        self.before: dict[Step, dict[Step, Strength]] = defaultdict(dict)

    def add(self, earlier: Step, later: Step, strength: Strength) -> None:
        if earlier != later:
            self.before.setdefault(earlier, {})
            self.before[later][earlier] = max(strength, self.before[later].get(earlier, strength))

    def done(self, index: int) -> Step:
        """The step after which a change's object is ready."""
        return Step(Stage.WAIT if self.changes[index].schedule.waits else Stage.WRITE, index)

    def letting_go(self, index: int) -> tuple[Step, Step, Strength]:
        """The steps at which an update or a deletion begins and ends, and how firmly what it used waits for that."""
        if self.changes[index].action is Action.UPDATE:
            return Step(Stage.WRITE, index), self.done(index), Strength.TIDINESS
        return Step(Stage.DELETE, index), Step(Stage.GONE, index), Strength.REVERSAL
