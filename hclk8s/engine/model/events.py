"""What a run tells its caller while it works. Events arrive on one thread."""

from collections.abc import Callable
from enum import StrEnum
from typing import TypeAlias

from msgspec import Struct

from hclk8s.config.addresses import InstanceAddress


class Operation(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    READ = "read"
    WAIT = "wait"  # for a rollout that an earlier run left pending


class Connected(Struct, frozen=True):
    provider: str
    context: str
    server: str


class Notice(Struct, frozen=True):
    text: str


class Started(Struct, frozen=True):
    address: InstanceAddress
    operation: Operation


class Waiting(Struct, frozen=True):
    address: InstanceAddress
    operation: Operation
    reason: str


class Finished(Struct, frozen=True):
    address: InstanceAddress
    operation: Operation
    id: str = ""
    pending: bool = False  # written, and not waited for


class Failed(Struct, frozen=True):
    address: InstanceAddress
    operation: Operation


class Printed(Struct, frozen=True):
    """A line from a provisioner, or about it."""

    address: InstanceAddress
    text: str


Event: TypeAlias = Connected | Notice | Printed | Started | Waiting | Finished | Failed
Listener: TypeAlias = Callable[[Event], None]
