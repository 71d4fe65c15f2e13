"""What a migration would store, and what it needs from the user first."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hclk8s.hcl.diagnostics import DiagnosticError, did_you_mean, error
from hclk8s.state.model import State
from hclk8s.state.records import Record


class Merge(NamedTuple):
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
    #: Set while the merge is not known to be wanted. It is what a lock that must rewrite the document writes instead.
    unmerged: State | None = None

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
