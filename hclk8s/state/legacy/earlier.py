"""A state of an earlier format that has been found: whether it migrates by itself, and the steps of doing so.

The backup comes first, then the document, which names the state that was merged into it, and then the mark. So the
run after one that was killed finds either both states as they were, or a document that only lacks its mark.
"""

from contextlib import AbstractContextManager, suppress
from functools import cached_property
from threading import Event
from typing import cast

from hclk8s.base.structs import replace
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.backends.place import Place
from hclk8s.state.history import History
from hclk8s.state.legacy.merging import Fate, Merged, Merger
from hclk8s.state.legacy.proposal import Merge
from hclk8s.state.legacy.sites.site import FORMAT, Contents, Mark, Site, mark_in
from hclk8s.state.legacy.surroundings import STATE_VARIABLE, Surroundings
from hclk8s.state.legacy.version_2 import OldState, assembled, journal_base, reading
from hclk8s.state.locking.holder import this_run
from hclk8s.state.locking.lease import TERM_SECONDS, Lease
from hclk8s.state.model import State

_ENVELOPE_OPENING = f'{{"format": "{FORMAT}", "version": 2, '.encode()
#: In a document's `merged`, before a serial: since that one, it has only been rewritten to renew a lock.
_WAITING = "waiting since "
_ADVICE = """Run "hclk8s takeover", which shows the merge and asks before it makes it.
To keep two separate states instead:
  1. Run "hclk8s takeover -separate=own.tfstate".
  2. Remove the blocks that Terraform is to keep from this folder.
  3. """
_MOVE_AND_PUSH = """Give the folder another backend key or path, and run "hclk8s init -reconfigure".
  4. Run "hclk8s state push own.tfstate"."""
_PUSH = 'Run "hclk8s state push -force own.tfstate".'


class EarlierState:
    def __init__(self, site: Site, head: bytes, around: Surroundings) -> None:
        self._site, self._around, self._mark = site, around, mark_in(head)
        self.is_in_place = site.is_the_place and bool(head)
        if self._mark and self.is_in_place:
            raise error(
                "The state has moved",
                f"{site.description} only marks that its state went to {self._mark.moved_to[-1]}, which this run does "
                "not find or use. Put that back, or remove the mark to start from an empty state.",
            )

    def _load(self) -> OldState:
        site = self._site
        with reading(site.description):
            contents = Contents(b"", site.backup(), []) if self._mark else site.contents()
            old = assembled(contents, site.description, self._around.sealing)
        return old.only(self._mark.left) if self._mark else old

    @cached_property
    def _old(self) -> OldState:
        return self._load()

    @cached_property
    def _left(self) -> list[str]:
        """What has no block here may be another stack's, for which it stays behind."""
        if not self._site.sharing:
            return []
        held = self._old.addresses()
        lacking = self._around.blocks.lacking(held.values())
        return [key for key, address in held.items() if address in lacking]

    def merged_with(self, current: State) -> Merge:
        if self._is_merged_into(current):
            return Merge(current)
        old = self._old.only(self._old.addresses().keys() - self._left)
        ours, theirs = old.as_state(), self._theirs(old, current)
        merged = Merger(ours, old.origin, _as_terraform_left_it(theirs), self._around.blocks, self._history).merged()
        base = current if current.exists else State(current.lineage if old.is_part else ours.lineage)
        state = replace(
            merged.state,
            lineage=base.lineage,
            serial=max(current.serial, ours.serial),
            readings=current.readings,
            remainder=(current if current.exists else theirs).remainder,
            merged=old.name,
            token=f"{current.token}+{old.name}+{theirs.token}",
        )
        merged.rows.update(dict.fromkeys(self._left, Fate.LEFT))
        cause = _difference(merged, theirs is current) if theirs.exists else self._note_unseen(old, ours, merged)
        doubt = self._site.sharing and f"An earlier hclk8s used {self._site.description}. {self._site.sharing}"
        cause = cause or self._sign_of_sharing(old, theirs)
        found = f"An earlier hclk8s kept a state of its own, in {self._site.description}."
        advice = _ADVICE + (_MOVE_AND_PUSH if current.exists else _PUSH)
        obstacle = error("Two states must be merged first", f"{found} {cause}\n{advice}") if cause else None
        rows, separate = tuple(sorted(merged.rows.items())), replace(ours, merged=old.name)
        unmerged = replace(current, merged=f"{_WAITING}{_as_terraform_left_it(current).serial}")
        is_waiting = obstacle or doubt
        return Merge(state, obstacle, rows, merged.disputes, doubt, separate, unmerged if is_waiting else None)

    def _is_merged_into(self, current: State) -> bool:
        if self._site.is_the_place and not self.is_in_place:  # The document has replaced all but the journal.
            with reading(self._site.description):
                if current.merged.startswith(journal_base(self._site.contents(), self._site.description)):
                    return True
        return current.merged == self._old.name or not self._old.exists

    def _theirs(self, old: OldState, current: State) -> State:
        """An empty state that ours was not made from, as `init` leaves one in some backends, counts as none."""

        def counts(state: State) -> bool:
            return not state.is_empty or (old.origin is not None and state.lineage == old.origin.lineage)

        if counts(current):
            return current
        if old.origin and old.origin.is_ended:
            return State()
        found = self._around.elsewhere
        return found if isinstance(found, State) and counts(found) else State()

    def _note_unseen(self, old: OldState, ours: State, merged: Merged) -> str:
        """With no state of Terraform's to read, a resource that was left to it would be made a second time."""
        origin = old.origin
        if origin and (origin.is_ended or origin.left_nothing):
            return ""
        failure = found if isinstance(found := self._around.elsewhere, DiagnosticError) else None
        if not (origin or failure):
            return ""
        held = {each.address for each in (*ours.records.values(), *ours.intents.values())}
        if not (unseen := self._around.blocks.hosted_beyond(held)):
            return ""
        known = {each for each in old.left_addresses if each.resource in unseen} - held
        merged.rows.update(dict.fromkeys(map(str, unseen), Fate.UNSEEN) | dict.fromkeys(map(str, known), Fate.MISSING))
        merged.disputes.update(dict.fromkeys(map(str, known)))
        why = f" ({failure.diagnostics[0].summary})" if failure else ""
        return (
            f"Terraform's state is not found{why}, and may hold {', '.join(map(str, unseen))}, which an apply would "
            f'make anew. If it is elsewhere, set {STATE_VARIABLE} to a file with the output of "terraform state pull".'
        )

    def _sign_of_sharing(self, old: OldState, theirs: State) -> str:
        if not self._site.sharing:
            return ""
        if self._mark:
            sign = f"A part of it went to {self._mark.moved_to[-1]}, and the rest was left for another stack."
        elif self._left:
            sign = (
                f"This folder has no block for {', '.join(self._left)}. If you removed one, put it back for one apply."
            )
        elif old.origin and not (old.origin.is_ended or theirs.exists):
            sign = "It was made from a state of Terraform's that this stack does not have."
        else:
            return ""
        return f'{self._site.sharing} {sign} If it is all another stack\'s, run "hclk8s apply" there first.'

    def _history(self) -> list[OldState]:
        history, past = History(self._around.service, self._site.shelf, self._around.sealing), []
        with suppress(DiagnosticError):
            for entry in reversed(history.entries()):
                with suppress(DiagnosticError), reading("the history"):
                    past.append(assembled(Contents(b"", history.content(entry.serial), []), "the history"))
        return past

    def locked(self, timeout: float, stop: Event | None) -> AbstractContextManager[None]:
        # A lease uses only the lock and the description of a place.
        lease = Lease(self._around.service, cast("Place", self._site), TERM_SECONDS, lambda: None)
        return lease.held(this_run("migration"), timeout, self._around.notify, stop)

    def back_up(self) -> None:
        if not self._mark:
            self._site.keep_backup(self._around.sealing.seal(self._old.dump(), _ENVELOPE_OPENING))

    def retire(self) -> None:
        site, place = self._site, self._around.place
        if not site.is_the_place and self._load().name != self._old.name:
            raise error(
                "An earlier hclk8s has written its state",
                f'{site.description} changed while it was being migrated. Run "hclk8s takeover" to merge it.',
            )
        site.retire(Mark([*(self._mark.moved_to if self._mark else ()), place], self._left).dump())
        self._around.notify(f"The state of an earlier hclk8s has been migrated, and is now in {place}.")


def _as_terraform_left_it(state: State) -> State:
    serial = state.merged.removeprefix(_WAITING)
    return replace(state, serial=int(serial)) if serial.isdecimal() else state


def _difference(merged: Merged, is_at_the_place: bool) -> str:
    """Why the merge needs the user's consent, if it does."""
    terraforms = "Terraform's state" if is_at_the_place else "Terraform's state, which stays where it is,"
    if merged.left:
        more = f" and {len(merged.left) - 5} more" if merged.left[5:] else ""
        return f"{terraforms} holds {', '.join(merged.left[:5])}{more}, which that release did not manage."
    if merged.disputes or not merged.is_unwritten:
        return f"{terraforms} has been written since that release read it."
    return ""
