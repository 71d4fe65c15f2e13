"""A lock that is a lease: renewed while its holder lives, and taken over once it is seen to go unrenewed."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Protocol

from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.locking.holder import Holder, locked, not_locked, pause

TERM_SECONDS = 15

_RENEWALS_PER_TERM = 10
#: The share of a term for which a renewal is relied on. The rest is for writes in flight to land.
_TRUSTED_SHARE = 2 / 3
_POLL_SECONDS = 0.25


class Tenancy(NamedTuple):
    """A lease as it was last seen."""

    holder_id: str = ""
    holder: Holder | None = None
    #: Changes with each renewal.
    renewal: str = ""
    term: int = 0
    #: What its slot needs to make a write conditional.
    stamp: Any = None


class Slot(Protocol):
    """Where a lease is kept."""

    def read(self) -> Tenancy: ...

    def write(self, seen: Tenancy, holder: Holder | None, term: int) -> Tenancy | None:
        """None if the lease is no longer as it was seen."""

    def evict(self) -> None:
        """Called before the lease is taken from its holder."""


class LeaseLock:
    """Every write is conditional on the version last seen, and no machine's clock is compared with another's."""

    def __init__(self, slot: Slot, description: str, term: int, renewals: int = _RENEWALS_PER_TERM) -> None:
        self._slot = slot
        self._pause = term / renewals
        self._description = description
        self._term = term
        self._renewing = threading.Lock()
        self._holder: Holder | None = None  # None once lost or released
        self._lease = Tenancy()
        self._renewed = (0.0, 0.0)

    @contextmanager
    def held(
        self, holder: Holder, timeout: float, notify: Callable[[str], None], stop: threading.Event | None = None
    ) -> Iterator[None]:
        self._acquire(holder, timeout, notify, stop)
        released = threading.Event()
        threading.Thread(target=self._keep_renewing, args=(released,), name="lease", daemon=True).start()
        try:
            yield
        finally:
            released.set()
            with suppress(DiagnosticError), self._renewing:  # a lease that cannot be released lapses
                self._rewrite(None)
            self._holder = None

    def confirm(self) -> None:
        """After a gap in the renewals, only a renewal that succeeds shows that nobody took over."""
        if self._holder and not self._is_fresh():
            with self._renewing:
                try:
                    if not self._is_fresh():
                        self._rewrite(self._holder)
                except DiagnosticError as failure:
                    raise self._lost(f"It could not be renewed ({failure})") from None
        if not self._holder:
            raise self._lost("It was taken over or forced open")

    def force(self, lock_id: str) -> None:
        forced = False
        while (lease := self._slot.read()).holder_id == lock_id and lock_id:
            forced = True
            self._slot.evict()
            if self._write(lease, None):
                return
        if forced:  # the reply was lost, or the holder let go just then
            return
        if not lease.holder_id:
            raise not_locked(self._description)
        raise error(
            "That is not the lock's ID",
            f"{self._description} is locked by {lease.holder or 'another run'}, with ID {lease.holder_id}.",
        )

    def end(self, remove: Callable[[Tenancy], None]) -> None:
        """End the lock by removing the lease itself."""
        self.confirm()
        with self._renewing:
            remove(self._lease)
            self._holder = None

    def _acquire(
        self, holder: Holder, timeout: float, notify: Callable[[str], None], stop: threading.Event | None
    ) -> None:
        """A holder is refused only once it is seen to renew, so a dead one is outwaited whatever the timeout."""
        started = seen_at = time.monotonic()
        seen = None
        while True:
            asked = time.monotonic()
            lease = self._slot.read()
            renewal, term = (lease.holder_id, lease.renewal), lease.term or self._term
            if has_lapsed := renewal == seen and asked - seen_at >= term:
                self._slot.evict()
            if has_lapsed or lease.holder_id in ("", holder.id):
                if self._write(lease, holder):
                    return
                continue
            if renewal != seen:
                if seen is None:
                    who = lease.holder or "another run"
                    notify(f"The state is locked by {who}. If that run has died, its lock lapses in {term} s.")
                elif asked - started >= timeout:
                    advice = f'That run is alive. To stop it from writing: "hclk8s force-unlock {renewal[0]}".'
                    raise locked(self._description, lease.holder, advice)
                seen, seen_at = renewal, time.monotonic()
            pause(_POLL_SECONDS, stop)

    def _keep_renewing(self, stop: threading.Event) -> None:
        while not stop.wait(self._pause):
            with suppress(DiagnosticError), self._renewing:  # `confirm` reports it, if it lasts
                if not stop.is_set():
                    self._rewrite(self._holder)

    def _rewrite(self, holder: Holder | None) -> None:
        """Renew or release. A conflict may come from our own write, if its reply was lost."""
        lease = self._lease
        while self._holder and not self._write(lease, holder):
            lease = self._slot.read()
            if lease.holder_id != self._holder.id:
                self._holder = None

    def _write(self, lease: Tenancy, holder: Holder | None) -> bool:
        """False if the lease is no longer as given."""
        sent = (time.monotonic(), time.time())
        if (written := self._slot.write(lease, holder, self._term)) is None:
            return False
        self._lease, self._holder, self._renewed = written, holder, sent
        return True

    def _is_fresh(self) -> bool:
        # The monotonic clock stands still while a laptop sleeps, and the wall clock can be set back.
        age = max(time.monotonic() - self._renewed[0], time.time() - self._renewed[1])
        return age < self._term * _TRUSTED_SHARE

    def _lost(self, cause: str) -> DiagnosticError:
        return error(
            "The state's lock was lost",
            f"This run no longer holds the lock on {self._description}, and has stopped writing. {cause}. "
            "The next run carries on from the journal.",
        )
