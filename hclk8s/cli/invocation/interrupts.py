"""Ctrl-C and SIGTERM: the first lets a run end in good order, and the second ends it at once."""

import asyncio
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

_AT_ONCE = "Stopped at once. The next run carries on from here."
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stopping(stop: threading.Event, at_once: str = _AT_ONCE, *, is_patient: bool = False) -> Iterator[None]:
    """Outside a walk, as at a prompt or in a wait for the lock, nothing is in flight and the first is enough.

    A caller that `is_patient` has to clean up even then.
    """

    def interrupt(_number: int, _frame: FrameType | None) -> None:
        if stop.is_set():
            _say(at_once)
            os._exit(1)
        stop.set()
        if not (is_patient or _is_walking()):
            raise KeyboardInterrupt
        _say("Stopping when the requests in flight have finished. Interrupt again to stop at once.")

    previous = [signal.signal(number, interrupt) for number in _SIGNALS]
    try:
        yield
    finally:
        for number, earlier in zip(_SIGNALS, previous, strict=True):
            signal.signal(number, earlier)


def _is_walking() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _say(text: str) -> None:
    """Past Python's buffers, which the interrupted code may be holding."""
    with suppress(OSError):
        os.write(2, f"\n{text}\n".encode())
