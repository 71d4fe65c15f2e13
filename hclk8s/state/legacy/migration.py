"""The door to states of earlier formats. Only the store, and the choice of its place, come through it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from threading import Event
from typing import NamedTuple, Protocol

from hclk8s.hcl.diagnostics import DiagnosticError, did_you_mean, error
from hclk8s.state.backends.service import Service, in_parallel
from hclk8s.state.encryption.sealing import UNSEALED, Sealing
from hclk8s.state.legacy.sites.files import is_earlier_format
from hclk8s.state.legacy.sites.finding import site_names, site_of
from hclk8s.state.legacy.sites.site import Contents, mark_in
from hclk8s.state.model import State
from hclk8s.state.places.settings import Access
from hclk8s.state.records import Record


class Merge(NamedTuple):
    """What a migration would store."""

    #: Its records are not yet interpreted. Its `merged` names the earlier state, and its `token` covers both.
    state: State
    #: Set unless it may migrate by itself. Then only `takeover` makes it.
    obstacle: DiagnosticError | None = None
    #: For `takeover` to show: each instance's key, and what becomes of it.
    rows: tuple[tuple[str, str], ...] = ()
    #: The keys that the user must decide, each with Terraform's record if that can be read. `state` has ours.
    disputes: Mapping[str, Record | None] = {}
    #: Why the earlier state may be another stack's, if it may.
    doubt: str = ""
    #: The earlier state with nothing of Terraform's in it.
    separate: State | None = None

    def settled(self, ours: Sequence[str], theirs: Sequence[str]) -> State:
        """The state, given the keys for which each side's version is to be kept."""
        for key in (*ours, *theirs):
            if key not in self.disputes:
                raise error("There is nothing to choose", f"{key} is not in dispute.{did_you_mean(key, self.disputes)}")
        state = self.state.copy()
        for key in theirs:
            if key in ours or (record := self.disputes[key]) is None:
                raise error("That cannot be chosen", f"{key} is also given to -ours, or Terraform's is not known.")
            state.records[key] = record
        if undecided := [key for key in self.disputes if key not in (*ours, *theirs)]:
            raise error(
                "The merge needs a choice",
                f"Either version of these may be the one in use, and the other would be lost: {', '.join(undecided)}. "
                "For each, give -ours=ADDRESS to keep that of hclk8s, or -theirs=ADDRESS to keep Terraform's. "
                "Nothing was changed.",
            )
        return state

    def refuse_losses(self, addresses: Iterable[str]) -> None:
        """Given what a plan would delete or replace. A state that fits the folder's blocks is the folder's own."""
        if self.doubt and (lost := list(addresses)):
            raise error(
                "The earlier state may be another stack's",
                f"{self.doubt} This folder would delete or replace {', '.join(lost)}. If they are another stack's, "
                'run "hclk8s apply" there first. If they are this one\'s, run "hclk8s takeover".',
            )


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
