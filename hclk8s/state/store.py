"""The one interface behind which a workspace's state, journal and lock sit."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from hclk8s.state.model import Entry, State


class Store(Protocol):
    """Take the lock, read, append entries as work is done, save. Only `read` and `workspaces` need no lock."""

    @property
    def description(self) -> str:
        """Where the state is, for messages."""

    def read(self) -> State:
        """The saved state with its journal replayed, or an empty one. Writes nothing."""

    def lock(self, operation: str, timeout: float = 0, *, exclusive: bool = True) -> AbstractContextManager[None]:
        """Keep other runs out, waiting up to `timeout` seconds for one, and prove that writing is possible.

        `exclusive=False` is `-lock=false`: it prepares for writing and keeps nobody out.
        """

    def append(self, entries: Sequence[Entry]) -> None:
        """Add to the journal, from any thread. Durable on return, at a cost that the state's size does not affect."""

    def save(self, state: State) -> State:
        """Make `state` current, atomically and with the next serial, and empty the journal.

        The first save gives a state the lineage that its journal was written under.
        """

    def force_unlock(self, lock_id: str) -> None:
        """End another run's lock."""

    def workspaces(self) -> list[str]:
        """The names of the workspaces that have a state in this backend."""

    def delete(self) -> None:
        """Remove this workspace's state and journal. Needs the lock."""

    def close(self) -> None:
        """Let go of connections."""
