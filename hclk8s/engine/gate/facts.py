"""What the gate is told about an object. No field has a default: each is either answered or `Unchecked`."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum, auto

from hclk8s.config.addresses import InstanceAddress
from hclk8s.state.records import Record


@dataclass(frozen=True, slots=True)
class Unchecked:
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


@dataclass(frozen=True, slots=True, kw_only=True)
class Contents:
    """What the object is. Its provider is asked at plan, and again just before it is replaced."""

    #: The object as a message names it.
    name: str
    stake: Stake | Unchecked
    #: Its block asks that it is never deleted, as `apply_only` does.
    keep_on_destroy: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Ties:
    """Who else describes the object, and what goes with it. It takes a whole plan to tell, so apply keeps these."""

    #: Blocks at other addresses that describe it. Their `prevent_destroy` covers it too.
    described_by: tuple[InstanceAddress, ...]
    #: Those among them that still want it after this run.
    wanted_by: tuple[InstanceAddress, ...]
    #: Blocks in this plan that may turn out to describe it, once apply knows their names.
    rivals: tuple[InstanceAddress, ...]
    #: The other workspaces whose states have the object too.
    other_workspaces: tuple[str, ...] | Unchecked
    #: The other objects in state that would go with it, such as a namespace's contents. If the plan could not tell,
    #: apply asks again.
    swept: tuple[Loss, ...] | Unchecked


#: The answer for an object that only its own record can stand for, and that takes no other along.
NO_TIES = Ties(described_by=(), wanted_by=(), rivals=(), other_workspaces=(), swept=())


@dataclass(frozen=True, slots=True)
class Loss:
    """An object in state that a deletion would destroy."""

    record: Record
    contents: Contents
    ties: Ties

    @property
    def name(self) -> str:
        return self.contents.name


def without_data(record: Record) -> Contents:
    """The contents of a resource that is just what its arguments say."""
    name = record.object_name or str(record.address)
    return Contents(name=name, stake=Stake.NOTHING, keep_on_destroy=record.keep_on_destroy)
