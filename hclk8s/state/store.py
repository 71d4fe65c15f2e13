"""The one interface behind which a workspace's state, journal and lock sit."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from threading import Event
from typing import Protocol

from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.history import History
from hclk8s.state.model import Entry, State, Version


class Store(Protocol):
    """Take the lock, read, append entries as work is done, save. Only `read` needs no lock."""

    @property
    def description(self) -> str:
        """Where the state is, for messages."""

    @property
    def history(self) -> History:
        """The last states that were saved."""

    def read(self) -> State:
        """The saved state with its journal replayed, or an empty one. Writes nothing."""

    def lock(
        self, operation: str, timeout: float = 0, *, exclusive: bool = True, stop: Event | None = None
    ) -> AbstractContextManager[None]:
        """Keep other runs out, waiting up to `timeout` seconds for one, and prove that writing is possible.

        `exclusive=False` is `-lock=false`: it prepares for writing and keeps nobody out. Setting `stop` ends the wait.
        """

    def confirm_lock(self) -> None:
        """Raise unless the lock is still ours. Cheap: call it before each write to the cluster."""

    def append(self, entries: Sequence[Entry]) -> None:
        """Add to the journal, from any thread. Durable on return, at a cost that the state's size does not affect."""

    def save(self, state: State) -> State:
        """Make `state` current, atomically and with the next serial, and empty the journal.

        The first save gives a state the lineage that its journal was written under.
        """

    def force_unlock(self, lock_id: str) -> None:
        """End another run's lock."""

    def delete(self) -> None:
        """Remove this workspace's state and journal. Needs the lock."""

    def close(self) -> None:
        """Let go of connections."""


def next_version(state: State, stored: Version, serial_at_lock: int, description: str) -> State:
    """What saving `state` makes current. One that was read before another run's save would undo that run."""
    if state.serial < serial_at_lock:
        raise moved(description)
    lineage = state.lineage if state.serial else stored.lineage
    return replace(
        state.copy(), lineage=lineage, serial=max(state.serial, stored.serial) + 1, played=0, is_outdated=False
    )


def moved(description: str) -> DiagnosticError:
    return error(
        "Another run has written the state",
        f"The state in {description} changed during this run, which has stopped writing to it. Plan again.",
    )


def check_workspace_name(name: str) -> str:
    """Terraform's rule, that a name needs no escaping in a URL's path. It also keeps it a plain file name."""
    if not re.fullmatch(r"[A-Za-z0-9_.~$&+=:@-]{1,200}", name) or name in (".", ".."):
        raise error(
            "Invalid workspace name",
            f"{name!r} cannot be used. A name has up to 200 ASCII letters, digits and _ . - ~ $ & + = : @.",
        )
    return name
