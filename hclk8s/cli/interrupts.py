"""Ctrl-C and SIGTERM: the first lets a run end in good order, and the second ends it at once."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stopping(stop: threading.Event) -> Iterator[None]:
    def interrupt(_number: int, _frame: FrameType | None) -> None:
        if stop.is_set():
            _say("Stopped at once. The next run carries on from the journal.")
            os._exit(1)
        stop.set()
        _say("Stopping when the requests in flight have finished. Interrupt again to stop at once.")

    with _handled_by(interrupt):
        yield


@contextmanager
def interruptible() -> Iterator[None]:
    """For a time when nothing is in flight, such as a prompt: a signal raises `KeyboardInterrupt`."""
    with _handled_by(signal.default_int_handler):
        yield


@contextmanager
def _handled_by(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    previous = [signal.signal(number, handler) for number in _SIGNALS]
    try:
        yield
    finally:
        for number, earlier in zip(_SIGNALS, previous, strict=True):
            signal.signal(number, earlier)


def _say(text: str) -> None:
    """Past Python's buffers, which the interrupted code may be holding."""
    with suppress(OSError):
        os.write(2, f"\n{text}\n".encode())
