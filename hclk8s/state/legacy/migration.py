"""The door to states of earlier formats. Only the store, and the choice of its place, come through it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from threading import Event
from typing import Protocol

from hclk8s.state.backends.service import Service, in_parallel
from hclk8s.state.encryption.sealing import UNSEALED, Sealing
from hclk8s.state.legacy.proposal import Merge
from hclk8s.state.legacy.sites.files import is_earlier_format
from hclk8s.state.legacy.sites.finding import site_names, site_of
from hclk8s.state.legacy.sites.site import Contents, mark_in
from hclk8s.state.model import State
from hclk8s.state.places.settings import Access

__all__ = ["Earlier", "Merge", "earlier_finder", "earlier_workspaces", "load_earlier"]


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
    service: Service,
    workspace: str,
    sealing: Sealing,
    access: Access,
    terraforms: Callable[[], State] | None,
    *,
    is_foreign: bool = False,
) -> Callable[[], Earlier | None]:
    """Return what looks for the workspace's earlier state. The store calls that beside its own read, on a thread.

    `terraforms` reads the state in the block's backend, where HCLK8S_BACKEND or `-state` has chosen another place.
    `is_foreign` is for another folder's state, of which this folder's blocks and variables say nothing.
    """
    with service.failing_to("read"):
        site = site_of(service, workspace, None if is_foreign else access["environ"])
    surroundings = None

    def find() -> Earlier | None:
        nonlocal surroundings
        if site is None or (head := site.head()) is None:
            return None
        if (mark := mark_in(head)) and not (mark.left or site.is_the_place):
            return None
        from hclk8s.state.legacy.earlier import EarlierState
        from hclk8s.state.legacy.surroundings import Surroundings

        surroundings = surroundings or Surroundings(
            service, workspace, sealing, None if is_foreign else access, terraforms
        )
        if mark and surroundings.place in mark.moved_to and not site.is_the_place:
            return None
        return EarlierState(site, head, surroundings)

    return find


def earlier_workspaces(service: Service) -> list[str]:
    """Those that have an earlier state that is still to be migrated."""

    def is_waiting(workspace: str) -> bool:
        site = site_of(service, workspace, {})
        head = site.head() if site else None
        return head is not None and ((mark := mark_in(head)) is None or bool(mark.left))

    with service.failing_to("read"):
        names = sorted(site_names(service))
        return [name for name, waits in zip(names, in_parallel(is_waiting, names), strict=True) if waits]


def load_earlier(content: bytes, name: str) -> State | None:
    """The state in a file of an earlier format, as `state push` may be given. None if it is not of such a format."""
    if not is_earlier_format(content):
        return None
    from hclk8s.state.legacy.version_2 import assembled, reading

    with reading(name):
        return assembled(Contents(b"", content, []), name, UNSEALED).as_state()
