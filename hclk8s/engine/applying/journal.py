"""The state as an apply changes it, with each change on its way to the store's journal."""

import asyncio

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.model import Entry, State
from hclk8s.state.store import Store

#: How long results may gather before they are written. Intent never waits.
_GATHER_SECONDS = 0.5


class Journal:
    def __init__(self, store: Store, state: State) -> None:
        self.state = state
        self._store = store
        self._unwritten: list[Entry] = []
        self._batch: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        #: Once the journal cannot be written, nothing more may be written to a cluster.
        self.failure: DiagnosticError | None = None

    def note(self, *entries: Entry) -> None:
        """Record a result. If it is lost, the intent before it lets the next run find out."""
        for entry in entries:
            self.state.play(entry)
        self._unwritten += entries
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._next_batch)

    async def promise(self, *entries: Entry) -> None:
        """Record intent, and return once it is durable."""
        self.note(*entries)
        await self.flush()
        if self.failure:
            raise self.failure

    def confirm(self) -> None:
        """Raise unless what a write does can still be recorded. Any thread may ask."""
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
