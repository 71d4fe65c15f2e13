"""A lock that is a Lease: renewed while its holder lives, and taken over once it is seen to go unrenewed."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import LEASE
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.state.backends.holder import Holder, load_holder, locked, not_locked, pause

TERM_SECONDS = 15

_RENEWALS_PER_TERM = 10
#: The share of a term for which a renewal is relied on. The rest is for writes in flight to land.
_TRUSTED_SHARE = 2 / 3
_POLL_SECONDS = 0.25
_HOLDER_ANNOTATION = "hclk8s-holder"


def _holder_id(lease: ApiObject | None) -> str:
    return dig(lease, "spec", "holderIdentity") or ""


def _holder(lease: ApiObject | None) -> Holder | None:
    holder = load_holder((dig(lease, "metadata", "annotations", _HOLDER_ANNOTATION) or "").encode())
    return holder if holder and holder.id == _holder_id(lease) else None


class LeaseLock:
    """Every write is conditional on the version last seen, and no machine's clock is compared with another's."""

    def __init__(self, cluster: Cluster, metadata: Mapping[str, Any], description: str, term: int) -> None:
        self._cluster = cluster
        self._metadata = metadata
        self._description = description
        self._term = term
        self._renewing = threading.Lock()
        self._holder: Holder | None = None  # None once lost or released
        self._lease: ApiObject | None = None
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
            with suppress(DiagnosticError), self._renewing:  # a Lease that cannot be released lapses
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
        while _holder_id(lease := self._get()) == lock_id and lock_id:
            forced = True
            if self._write(lease, None):
                return
        if forced:  # the reply was lost, or the holder let go just then
            return
        if not _holder_id(lease):
            raise not_locked(self._description)
        raise error(
            "That is not the lock's ID",
            f"{self._description} is locked by {_holder(lease) or 'another run'}, with ID {_holder_id(lease)}.",
        )

    def remove(self) -> None:
        """Delete the Lease, which ends the lock."""
        self.confirm()
        with self._renewing:
            uid = dig(self._lease, "metadata", "uid")
            self._cluster.delete(LEASE, self._metadata["namespace"], self._metadata["name"], uid=uid)
            self._holder = None

    def _acquire(
        self, holder: Holder, timeout: float, notify: Callable[[str], None], stop: threading.Event | None
    ) -> None:
        """A holder is refused only once it is seen to renew, so a dead one is outwaited whatever the timeout."""
        started = seen_at = time.monotonic()
        seen = None
        while True:
            asked = time.monotonic()
            lease = self._get()
            renewal = (_holder_id(lease), dig(lease, "spec", "renewTime"))
            term = dig(lease, "spec", "leaseDurationSeconds") or self._term
            if renewal[0] in ("", holder.id) or (renewal == seen and asked - seen_at >= term):
                if self._write(lease, holder):
                    return
                continue
            if renewal != seen:
                if seen is None:
                    who = _holder(lease) or "another run"
                    notify(f"The state is locked by {who}. If that run has died, its lock lapses in {term} s.")
                elif asked - started >= timeout:
                    advice = f'That run is alive. To stop it from writing: "hclk8s force-unlock {renewal[0]}".'
                    raise locked(self._description, _holder(lease), advice)
                seen, seen_at = renewal, time.monotonic()
            pause(_POLL_SECONDS, stop)

    def _keep_renewing(self, stop: threading.Event) -> None:
        while not stop.wait(self._term / _RENEWALS_PER_TERM):
            with suppress(DiagnosticError), self._renewing:  # `confirm` reports it, if it lasts
                if not stop.is_set():
                    self._rewrite(self._holder)

    def _rewrite(self, holder: Holder | None) -> None:
        """Renew or release. A conflict may come from our own write, if its reply was lost."""
        lease = self._lease
        while self._holder and not self._write(lease, holder):
            lease = self._get()
            if _holder_id(lease) != self._holder.id:
                self._holder = None

    def _write(self, lease: ApiObject | None, holder: Holder | None) -> bool:
        """False if the Lease is no longer as given."""
        sent = (time.monotonic(), time.time())
        metadata = dict(lease["metadata"] if lease else self._metadata)
        metadata["annotations"] = {
            **metadata.get("annotations", {}),
            _HOLDER_ANNOTATION: holder.dump().decode().strip() if holder else "",
        }
        body = {"apiVersion": LEASE.api_version, "kind": LEASE.name, "metadata": metadata, "spec": {}}
        if holder:
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            body["spec"] = {"holderIdentity": holder.id, "leaseDurationSeconds": self._term, "renewTime": now}
        try:
            if lease:
                self._lease = self._cluster.replace(LEASE, body)
            else:
                self._lease = self._cluster.create(LEASE, body, namespace=metadata["namespace"])
        except ApiError as refusal:
            if refusal.status == 409 or (lease and refusal.reason == "NotFound"):
                return False
            raise
        self._holder, self._renewed = holder, sent
        return True

    def _is_fresh(self) -> bool:
        # The monotonic clock stands still while a laptop sleeps, and the wall clock can be set back.
        age = max(time.monotonic() - self._renewed[0], time.time() - self._renewed[1])
        return age < self._term * _TRUSTED_SHARE

    def _get(self) -> ApiObject | None:
        return self._cluster.get(LEASE, self._metadata["namespace"], self._metadata["name"])

    def _lost(self, cause: str) -> DiagnosticError:
        return error(
            "The state's lock was lost",
            f"This run no longer holds the lock on {self._description}, and has stopped writing. {cause}. "
            "The next run carries on from the journal.",
        )
