"""Journal appends from many threads, made durable together."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from hclk8s.state.model import Entry


class Batcher:
    """Entries that arrive while one write is under way share the next, so threads do not queue for a write each."""

    def __init__(self, write: Callable[[Sequence[Entry]], None]) -> None:
        self._write = write
        self._entries: list[Entry] = []
        self._outcome: Future[None] = Future()
        self._gathering = threading.Lock()
        #: Held during a write. Hold it to keep writes out.
        self.writing = threading.Lock()

    def append(self, entries: Sequence[Entry]) -> None:
        if not entries:
            return
        with self._gathering:
            self._entries.extend(entries)
            outcome = self._outcome
        with self.writing:
            if not outcome.done():
                self._flush()
        outcome.result()

    def _flush(self) -> None:
        with self._gathering:
            entries, outcome = self._entries, self._outcome
            self._entries, self._outcome = [], Future()
        try:
            self._write(entries)
        except BaseException as failure:  # raised again in every thread that waits for this write
            outcome.set_exception(failure)
        else:
            outcome.set_result(None)
