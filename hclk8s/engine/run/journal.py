"""The state as an apply changes it, and when each change must reach the store.

Every write is of the whole document. So all the intents that a plan foresees are stored at once, and a result can
wait for as long as a stored intent would lead the next run to it.
"""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Hashable, Iterable, Sequence
from contextlib import asynccontextmanager

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.run.walk import Stopped
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.model import Entry, Intend, Owe, Put, Remove, Restart, Settle, State, Withdraw
from hclk8s.state.records import Record, Status
from hclk8s.state.store import Store

#: How long entries may gather before they are written, if nothing waits for them.
_URGENT_SECONDS, _PATIENT_SECONDS = 0.2, 3
#: Results that can wait take at most this share of a run's time, however large the state or slow the backend.
_WRITING_SHARE = 0.05


class Journal:
    def __init__(
        self, store: Store, state: State, stop: threading.Event, skips_destroy: Callable[[InstanceAddress], bool]
    ) -> None:
        """`skips_destroy` says whether a block has `destroy = false`, which goes into all its records."""
        self.state = state
        self._store, self._stop, self._skips_destroy = store, stop, skips_destroy
        #: By key, the stored intents whose writes have not begun.
        self._foreseen: dict[str, Record] = {}
        #: How many urgent entries have been noted, and how many of those are stored.
        self._urgent = self._urgent_stored = 0
        self._patience: float = _PATIENT_SECONDS
        self._batch: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        #: The keys of the instances whose provisioners are yet to run, with the records that they had before.
        self._unprovisioned: dict[str, Record | None] = {}
        #: Once the state cannot be written, nothing more may be written anywhere else.
        self.failure: DiagnosticError | None = None
        #: Whether the run may be rolled back, so that providers must keep what they overwrite.
        self.keeps_writes = False
        #: Set between a failure and its rollback, when no further write may begin.
        self.is_halted = False
        self.owed_at_first = state.owed_restarts
        self._writes: dict[Hashable, list[object]] = {}

    def keep_write(self, change_key: Hashable, write: object) -> None:
        """Hold what a provider needs to undo a write. It may have secrets, and is never stored. Any thread may call."""
        if self.keeps_writes:
            self._writes.setdefault(change_key, []).append(write)

    def writes_of(self, change_key: Hashable) -> Sequence[object]:
        return self._writes.get(change_key, ())

    def begin_rollback(self) -> None:
        self.is_halted = self.keeps_writes = False
        self._unprovisioned.clear()

    async def begin(self, intents: Iterable[Record]) -> None:
        """Store the state with these intents, which also proves that it can be written."""
        self._foreseen = {each.key: self._kept(each) for each in intents if each.key not in self.state.intents}
        self.state.intents |= self._foreseen
        await self.promise()

    async def end(self) -> None:
        """Withdraw the intents whose writes never began, and write no more. The caller saves the state."""
        for key, intent in self._foreseen.items():
            if self.state.intents.get(key) is intent:
                self.state.play(Withdraw(key))
        if self._timer:
            self._timer.cancel()
        if self._batch:
            await self._batch
        async with self._turn:
            self._timer = None

    def has_begun(self, key: str) -> bool:
        """Whether a write for this key may have been sent, and has no result yet."""
        return key in self.state.intents and key not in self._foreseen

    def note(self, *entries: Entry) -> None:
        """Record a result. It is stored soon."""
        urgent_before = self._urgent
        for entry in map(self._tainted_if_unprovisioned, entries):
            self._urgent += not self._can_wait(entry)
            self.state.play(type(entry)(self._kept(entry.record)) if isinstance(entry, Put | Intend) else entry)
        loop = asyncio.get_running_loop()
        due = loop.time() + (_URGENT_SECONDS if self._urgent > urgent_before else self._patience)
        if self._timer is None or due < self._timer.when():
            if self._timer:
                self._timer.cancel()
            self._timer = loop.call_at(due, self._next_batch)

    def _kept(self, record: Record) -> Record:
        is_due = not record.skip_destroy and self._skips_destroy(record.address)
        return replace(record, skip_destroy=True) if is_due else record

    def _can_wait(self, entry: Entry) -> bool:
        """Whether the next run would find out by itself, if the entry were lost."""
        if not isinstance(entry, Put):
            return isinstance(entry, Remove | Withdraw)
        key = entry.record.key
        earlier = self.state.records.get(key)
        is_expected = key in self.state.intents or (earlier is not None and earlier.status is Status.PENDING)
        return is_expected and entry.record.status is not Status.TAINTED

    def taint_until_provisioned(self, key: str) -> None:
        """Whatever ends the run between a creation and its provisioners, the next run then makes the object again."""
        self._unprovisioned[key] = self.state.records.get(key)

    def note_provisioned(self, key: str) -> None:
        del self._unprovisioned[key]
        self.note(Put(replace(self.state.records[key], status=Status.READY)))

    def _tainted_if_unprovisioned(self, entry: Entry) -> Entry:
        if (
            isinstance(entry, Put | Intend)
            and self._unprovisioned.get(entry.record.key, entry.record) is not entry.record
        ):
            return type(entry)(replace(entry.record, status=Status.TAINTED))
        return entry

    async def promise(self, *entries: Entry) -> None:
        """Record the entries, and return once the state is stored with them."""
        self.note(*entries)
        # Others wait for the same batch, and must not be cancelled with this caller.
        await asyncio.shield(self._next_batch())
        if self.failure:
            raise self.failure

    @asynccontextmanager
    async def intending(
        self,
        intent: Record,
        *,
        is_replacement: bool,
        may_have_happened: Callable[[], bool],
        owes: tuple[Restart, ...] = (),
    ) -> AsyncIterator[None]:
        """Make the intent durable around a write, and withdraw it if the write certainly did not happen.

        In a replacement, the record that still has the address is deposed for as long as the intent stands. `owes` are
        the restarts that the write makes due, which stand or fall with the intent.
        """
        earlier = self.state.records.get(intent.key)
        newly_owed = tuple(each for each in owes if not each.is_among(self.state.owed_restarts))
        deposed = earlier.as_deposed() if earlier and is_replacement else None
        try:
            if deposed or not self._is_stored(intent) or owes:
                deposing: list[Entry] = [Remove(intent.key), Put(deposed)] if deposed else []
                await self.promise(*deposing, Intend(intent), Owe(owes))
            yield
        except (DiagnosticError, Stopped):
            if not may_have_happened():
                # The next run must not take someone else's object of that name for ours.
                self.note(Put(earlier) if earlier and not deposed else Remove(intent.key), Settle(newly_owed))
                if earlier and deposed and deposed.key in self.state.records:
                    self.note(Remove(deposed.key), Put(earlier))
            raise

    def _is_stored(self, intent: Record) -> bool:
        """Whether the store has all that must precede this write, which now begins."""
        foreseen = self._foreseen.pop(intent.key, None)
        if foreseen is None or self.state.intents.get(intent.key) is not foreseen:
            return False
        return foreseen.stands_for(intent) and self._urgent == self._urgent_stored

    def confirm(self, after: float = 0) -> None:
        """Pause for `after` seconds, then raise unless the run may still write. Any thread may call this."""
        if self._stop.wait(after) or self.is_halted:
            raise Stopped
        if self.failure is None:
            try:
                self._store.confirm_lock()
            except DiagnosticError as failure:
                self.failure = failure
        if self.failure:
            raise self.failure

    def _next_batch(self) -> asyncio.Task[None]:
        self._batch = self._batch or asyncio.create_task(self._write())
        return self._batch

    async def _write(self) -> None:
        async with self._turn:
            if self._timer:
                self._timer.cancel()
            self._batch = self._timer = None
            if self.failure:
                return
            urgent, started = self._urgent, time.monotonic()
            try:
                # Not on the workers' pool, where it would queue behind the requests that wait for it.
                await asyncio.to_thread(self._store.write, self.state.copy())
            except DiagnosticError as failure:
                self.failure = failure
            else:
                self._urgent_stored = urgent
                self._patience = max(_PATIENT_SECONDS, (time.monotonic() - started) / _WRITING_SHARE)
