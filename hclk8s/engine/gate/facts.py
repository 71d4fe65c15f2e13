"""What the gate is told about an object. No field has a default: each is either answered or `Unchecked`."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import NamedTuple, TypeVar

from msgspec import Struct

from hclk8s.config.addresses import InstanceAddress
from hclk8s.state.records import Record

Item = TypeVar("Item")


class Unchecked(Struct, frozen=True):
    """Stands for a fact that could not be found out. The gate takes it for the worst answer."""

    #: The end of a sentence, such as "this account may not read it".
    why: str
    #: Only apply can reach the object, so the gate waits for its answer.
    until_apply: bool = False


class Stake(StrEnum):
    """What an object holds that the configuration could not give back."""

    NOTHING = auto()
    DATA = auto()
    #: Data that was there before we were, and that a new object would lack altogether.
    ONLY_COPY = auto()


class Contents(Struct, frozen=True, kw_only=True):
    """What the object is. Its provider is asked at plan, and again just before it is replaced."""

    #: The object as a message names it.
    name: str
    stake: Stake | Unchecked
    #: Its block asks that it is never deleted, as `apply_only` does.
    keep_on_destroy: bool


class Ties(Struct, frozen=True, kw_only=True):
    """Who else describes the object, and what goes with it. It takes a whole plan to tell, so apply keeps these."""

    #: Blocks at other addresses that describe it. Their `prevent_destroy` covers it too.
    described_by: tuple[InstanceAddress, ...]
    #: Those among them that still want it after this run.
    wanted_by: tuple[InstanceAddress, ...]
    #: Instances that have the object too, and go on having it, as a release that it is a part of does.
    held_by: tuple[InstanceAddress, ...]
    #: Blocks in this plan that may turn out to describe it, once apply knows their names.
    rivals: tuple[InstanceAddress, ...]
    #: The other workspaces whose states have the object too.
    other_workspaces: tuple[str, ...] | Unchecked
    #: The other objects in state that would go with it, such as a namespace's contents. If the plan could not tell,
    #: apply asks again.
    swept: tuple[Loss, ...] | Unchecked

    def joined(self, other: Ties) -> Ties:
        """What two providers know of one object."""
        return Ties(
            described_by=self.described_by + other.described_by,
            wanted_by=self.wanted_by + other.wanted_by,
            held_by=self.held_by + other.held_by,
            rivals=self.rivals + other.rivals,
            other_workspaces=together(self.other_workspaces, other.other_workspaces),
            swept=together(self.swept, other.swept),
        )


def together(*answers: tuple[Item, ...] | Unchecked) -> tuple[Item, ...] | Unchecked:
    """All the answers as one. If any is unchecked, so is the whole, and for good if any is so for good."""
    if gaps := [each for each in answers if isinstance(each, Unchecked)]:
        return min(gaps, key=lambda each: each.until_apply)
    return tuple(item for each in answers if not isinstance(each, Unchecked) for item in each)


#: The answer for an object that only its own record can stand for, and that takes no other along.
NO_TIES = Ties(described_by=(), wanted_by=(), held_by=(), rivals=(), other_workspaces=(), swept=())


class Loss(Struct, frozen=True):
    """An object in state that a deletion would destroy."""

    record: Record
    contents: Contents
    ties: Ties

    @property
    def name(self) -> str:
        return self.contents.name


class Pruning(NamedTuple):
    """What a write deletes of the objects that its instance is made of."""

    #: The instance as a message names it.
    name: str
    #: The names of those among them that hold data.
    data: tuple[str, ...] | Unchecked
    #: What other blocks describe, and would go with them.
    swept: tuple[Loss, ...] | Unchecked
    #: A sentence that says how to keep such an object.
    keeping: str
    #: False if apply may find otherwise, once it knows every value.
    is_certain: bool


def without_data(record: Record) -> Contents:
    """The contents of a resource that is just what its arguments say."""
    name = record.object_name or str(record.address)
    return Contents(name=name, stake=Stake.NOTHING, keep_on_destroy=record.keep_on_destroy)
