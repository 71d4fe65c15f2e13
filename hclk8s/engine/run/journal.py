"""The state as an apply changes it, with each change on its way to the store's journal."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

from hclk8s.engine.run.walk import Stopped
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.model import Entry, Intend, Put, Remove, State
from hclk8s.state.records import Record, Status
from hclk8s.state.store import Store

#: How long results may gather before they are written. Intent never waits.
_GATHER_SECONDS = 0.5


class Journal:
    def __init__(self, store: Store, state: State, stop: threading.Event) -> None:
        self.state = state
        self._store, self._stop = store, stop
        self._unwritten: list[Entry] = []
        self._batch: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        #: The keys of the instances whose provisioners are yet to run, with the records that they had before.
        self._unprovisioned: dict[str, Record | None] = {}
        #: Once the journal cannot be written, nothing more may be written anywhere else.
        self.failure: DiagnosticError | None = None

    def note(self, *entries: Entry) -> None:
        """Record a result. If it is lost, the intent before it lets the next run find out."""
        entries = tuple(map(self._tainted_if_unprovisioned, entries)) if self._unprovisioned else entries
        for entry in entries:
            self.state.play(entry)
        self._unwritten += entries
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._next_batch)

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
        """Record intent, and return once it is durable."""
        self.note(*entries)
        await self.flush()
        if self.failure:
            raise self.failure

    @asynccontextmanager
    async def intending(
        self, intent: Record, *, is_replacement: bool, may_have_happened: Callable[[], bool]
    ) -> AsyncIterator[None]:
        """Make the intent durable around a write, and withdraw it if the write certainly did not happen.

        In a replacement, the record that still has the address is deposed for as long as the intent stands.
        """
        earlier = self.state.records.get(intent.key)
        deposed = earlier.as_deposed() if earlier and is_replacement else None
        try:
            deposing: list[Entry] = [Remove(intent.key), Put(deposed)] if deposed else []
            await self.promise(*deposing, Intend(intent))
            yield
        except (DiagnosticError, Stopped):
            if not may_have_happened():
                # The next run must not take someone else's object of that name for ours.
                self.note(Put(earlier) if earlier and not deposed else Remove(intent.key))
                if earlier and deposed and deposed.key in self.state.records:
                    self.note(Remove(deposed.key), Put(earlier))
            raise

    def confirm(self, after: float = 0) -> None:
        """Pause for `after` seconds, then raise unless the run may still write. Any thread may call this."""
        if self._stop.wait(after):
            raise Stopped
        if self.failure is None:
            try:
                self._store.confirm_lock()
            except DiagnosticError as failure:
                self.failure = failure
        if self.failure:
            raise self.failure

    async def flush(self) -> None:
        # Others wait for the same batch, and must not be cancelled with this caller.
        await asyncio.shield(self._next_batch())

    def _next_batch(self) -> asyncio.Task[None]:
        self._batch = self._batch or asyncio.create_task(self._write())
        return self._batch

    async def _write(self) -> None:
        async with self._turn:
            if self._timer:
                self._timer.cancel()
            entries, self._unwritten, self._batch, self._timer = self._unwritten, [], None, None
            if entries and not self.failure:
                try:
                    # Not on the workers' pool, where it would queue behind the requests that wait for it.
                    await asyncio.to_thread(self._store.append, entries)
                except DiagnosticError as failure:
                    self.failure = failure
