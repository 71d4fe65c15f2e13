"""Holding Terraform's lock as a lease: renewed while its holder lives, and taken over once seen to go unrenewed.

Only a lock of ours is ever taken over. No machine's clock is compared with another's.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.backends.place import Place, Renewal
from hclk8s.state.backends.service import Service
from hclk8s.state.locking.holder import Holder, LockInfo

TERM_SECONDS = 15

#: Google's store takes about one write a second to an object, and GitLab keeps every version.
_RENEWALS_PER_TERM = 5
#: The share of a term for which a renewal is relied on. The rest is for writes in flight to land.
_TRUSTED_SHARE = 2 / 3
_POLL_SECONDS = 0.25


class Lease:
    def __init__(self, service: Service, place: Place, term: float, rewrite_document: Callable[[], None]) -> None:
        self._failing_to, self._lock, self._description = service.failing_to, place.lock, place.description
        self._term, self._rewrite_document = term, rewrite_document
        self._renewing = threading.Lock()
        #: None once the lock is lost or released.
        self._ours: LockInfo | None = None
        self._renewals = 0
        self._renewed = (0.0, 0.0)

    @contextmanager
    def held(
        self, ours: LockInfo, timeout: float, notify: Callable[[str], None], stop: threading.Event | None
    ) -> Iterator[None]:
        with self._failing_to("lock"):
            self._acquire(ours, timeout, notify, stop or threading.Event())
        released = threading.Event()
        threading.Thread(target=self._keep_renewing, args=(released,), name="lease", daemon=True).start()
        try:
            if self._lock.caveat:
                notify(self._lock.caveat)
            yield
        finally:
            released.set()
            self._release(ours, notify)

    def confirm(self) -> None:
        """Raise unless the lock is still ours. After a gap in the renewals, only a new one shows that."""
        if self._ours and not self._is_fresh():
            with self._renewing:
                try:
                    if not self._is_fresh():
                        self._renew()
                except DiagnosticError as failure:
                    raise self._lost(f"It could not be renewed ({failure})") from None
        if not self._ours:
            raise self._lost("It was taken over or forced open")

    def force(self, lock_id: str) -> None:
        with self._failing_to("unlock"):
            if (holder := self._lock.holder()) is None:
                raise error("The state is not locked", f"No run holds the lock on {self._description}.")
            if holder.lock_id not in (lock_id, ""):
                detail = f"{self._description} is locked by {holder.info}, with ID {holder.lock_id}."
                raise error("That is not the lock's ID", detail)
            self._lock.force(holder)

    def _acquire(self, ours: LockInfo, timeout: float, notify: Callable[[str], None], stop: threading.Event) -> None:
        """A run of ours is given way to only once it is seen to renew, so a dead one is outwaited in any case."""
        started = seen_at = time.monotonic()
        seen, lapsed = None, None
        while True:
            asked = _now()
            holder = self._lock.take_over(ours, lapsed) if lapsed else self._lock.acquire(ours)
            if holder is None:
                self._ours, self._renewed = ours, asked
                return
            sign = holder.lock_id, holder.renewal
            is_alive = not self._can_lapse(holder) or seen not in (None, sign)
            if is_alive and time.monotonic() - started >= timeout:
                raise self._refusal(holder)
            if seen is None:
                lapse = f"If that run has died, its lock lapses in {self._term} s."
                notify(f"The state is locked by {holder.info}. {'Waiting for it.' if is_alive else lapse}")
            if sign != seen:
                seen, seen_at = sign, time.monotonic()
            is_due = not is_alive and not lapsed and asked[0] - seen_at >= self._term
            lapsed = holder if is_due else None
            if stop.wait(0 if lapsed else _POLL_SECONDS):
                raise error("Interrupted", "Nothing was changed.")

    def _can_lapse(self, holder: Holder) -> bool:
        return holder.info.is_ours and self._lock.renewal is not Renewal.NEEDLESS

    def _refusal(self, holder: Holder) -> DiagnosticError:
        forcing = f'"hclk8s force-unlock {holder.lock_id or "unknown"}"'
        if self._lock.renewal is Renewal.NEEDLESS:
            advice = "The lock ends with that run."
        elif holder.info.is_ours:
            advice = f"That run is alive. To stop it from writing: {forcing}."
        else:
            advice = f"A lock of Terraform's never lapses. If that run has died: {forcing}."
        named = f", with ID {holder.lock_id}" if holder.lock_id else ""
        return error(
            "The state is locked",
            f"The state in {self._description} is locked by {holder.info}{named}. "
            f"To wait for it, use -lock-timeout=5m. {advice}",
        )

    def _keep_renewing(self, released: threading.Event) -> None:
        while not released.wait(self._term / _RENEWALS_PER_TERM):
            with suppress(DiagnosticError), self._renewing:  # `confirm` reports it, if it lasts.
                if not released.is_set():
                    self._renew()

    def _renew(self) -> None:
        if self._ours is None:
            return
        sent, self._renewals = _now(), self._renewals + 1
        with self._failing_to("lock"):
            if not self._lock.renew(self._ours.renewed(self._renewals)):
                self._ours = None
                return
        if self._lock.renewal is Renewal.IN_DOCUMENT:
            self._rewrite_document()
        self._renewed = sent

    def _release(self, ours: LockInfo, notify: Callable[[str], None]) -> None:
        with self._renewing:
            self._ours = None
            try:
                with self._failing_to("unlock"):
                    self._lock.release(ours.renewed(self._renewals))
            except DiagnosticError:
                if self._lock.renewal is not Renewal.NEEDLESS:
                    notify(
                        "The lock could not be released. hclk8s will take it over, and Terraform needs force-unlock."
                    )

    def _is_fresh(self) -> bool:
        return max(now - then for now, then in zip(_now(), self._renewed, strict=True)) < self._term * _TRUSTED_SHARE

    def _lost(self, cause: str) -> DiagnosticError:
        detail = f"This run no longer holds the lock on {self._description}, and has stopped writing. {cause}."
        return error("The state's lock was lost", detail)


def _now() -> tuple[float, float]:
    """By two clocks: the monotonic one stands still while a laptop sleeps, and the other can be set back."""
    return time.monotonic(), time.time()
