"""Who holds a lock, as told to those who want it."""

import getpass
import os
import platform
import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from threading import Event
from typing import NamedTuple

from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.format.documents import Damage, expect_fields, read_json, write_json


class Holder(NamedTuple):
    id: str
    operation: str
    who: str
    process: int
    since: str

    def dump(self) -> bytes:
        return write_json(self._asdict())

    def __str__(self) -> str:
        return f"{self.who} (process {self.process}), for {self.operation}, since {self.since}"


def this_run(operation: str) -> Holder:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user often has no name
        user = "unknown"
    since = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
    return Holder(str(uuid.uuid4()), operation, f"{user}@{platform.node()}", os.getpid(), since)


def load_holder(content: bytes) -> Holder | None:
    """None if it cannot be read: it only serves a message."""
    try:
        data = expect_fields(read_json(content), Holder.__annotations__)
    except Damage:
        return None
    return Holder(*(data[name] for name in Holder._fields))


def locked(description: str, holder: Holder | None, advice: str) -> DiagnosticError:
    return error(
        "The state is locked",
        f"The state in {description} is locked by {holder or 'another run'}. "
        f"To wait for it, use -lock-timeout=5m. {advice}",
    )


def pause(seconds: float, stop: Event | None) -> None:
    """Between two attempts at a lock."""
    if (stop or Event()).wait(seconds):
        raise error("Interrupted", "Nothing was changed.")


def not_locked(description: str) -> DiagnosticError:
    return error("The state is not locked", f"No run holds the lock on {description}.")


def await_terraform(
    holder_now: Callable[[], str | None], description: str, deadline: float, stop: Event | None
) -> None:
    """`holder_now` gives None unless Terraform holds its own lock, and then the end of a sentence that says so."""
    while (holder := holder_now()) is not None:
        if time.monotonic() >= deadline:
            raise error(
                "Terraform holds its lock",
                f"Terraform's state beside {description} is locked{holder}. "
                f"Nothing is applied while it may be changing "
                'the same objects. To wait, use -lock-timeout=5m. If that run has died, use "terraform force-unlock".',
            )
        pause(1, stop)
