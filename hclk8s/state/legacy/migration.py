"""The door to states of earlier formats. Only the store, and the choice of its place, come through it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from threading import Event
from typing import NamedTuple, Protocol

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.backends.service import Service
from hclk8s.state.encryption.sealing import Sealing
from hclk8s.state.model import State
from hclk8s.state.places.settings import Access


class Merge(NamedTuple):
    """What a migration would store."""

    #: Its records are not yet interpreted. Its `merged` names the earlier state, and its `token` covers both.
    state: State
    #: Set unless it may migrate by itself. Then only `takeover` makes it.
    obstacle: DiagnosticError | None = None
    #: For `takeover` to show: each instance's key, and what becomes of it.
    rows: tuple[tuple[str, str], ...] = ()


class Earlier(Protocol):
    """A state of an earlier format that has been found."""

    #: It lies in the very file that the document takes, so that file is not read as a document.
    is_in_place: bool

    def merged_with(self, current: State) -> Merge:
        """`current` is the document at the place. If it has this state merged into it already, it is the result."""

    def locked(self, timeout: float, stop: Event | None) -> AbstractContextManager[None]:
        """Keep earlier releases out, with their own lock."""

    def back_up(self) -> None:
        """Called before the merged state is first written."""

    def retire(self) -> None:
        """Called after that: leave the mark that stops earlier releases."""


def earlier_finder(
    service: Service, workspace: str, sealing: Sealing, access: Access, terraforms: Callable[[], State] | None
) -> Callable[[], Earlier | None]:
    """Return what looks for the workspace's earlier state. The store calls that beside its own read, on a thread.

    `terraforms` reads the state in the block's backend, where HCLK8S_BACKEND or `-state` has chosen another place.
    """
    return lambda: None


def earlier_workspaces(service: Service) -> list[str]:
    """Those that have only an earlier state so far."""
    return []


def load_earlier(content: bytes, name: str) -> State | None:
    """The state in a file of an earlier format, as `state push` may be given. None if it is not of such a format."""
    return None
