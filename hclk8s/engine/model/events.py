"""What a run tells its caller while it works. Events arrive on one thread."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from hclk8s.config.addresses import InstanceAddress


class Operation(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    READ = "read"
    WAIT = "wait"  # for a rollout that an earlier run left pending


@dataclass(frozen=True, slots=True)
class Connected:
    provider: str
    context: str
    server: str


@dataclass(frozen=True, slots=True)
class Notice:
    text: str


@dataclass(frozen=True, slots=True)
class Started:
    address: InstanceAddress
    operation: Operation


@dataclass(frozen=True, slots=True)
class Waiting:
    address: InstanceAddress
    operation: Operation
    reason: str


@dataclass(frozen=True, slots=True)
class Finished:
    address: InstanceAddress
    operation: Operation
    id: str = ""
    pending: bool = False  # written, and not waited for


@dataclass(frozen=True, slots=True)
class Failed:
    address: InstanceAddress
    operation: Operation


@dataclass(frozen=True, slots=True)
class Printed:
    """A line from a provisioner, or about it."""

    address: InstanceAddress
    text: str


Event: TypeAlias = Connected | Notice | Printed | Started | Waiting | Finished | Failed
Listener: TypeAlias = Callable[[Event], None]
