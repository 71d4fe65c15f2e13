"""What an apply is doing, kept up from its events, and the words for it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from hclk8s.base.structs import Opaque
from hclk8s.cli.views.styles import one_line
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.model.events import Connected, Failed, Finished, Notice, Operation, Printed, Started, Waiting

Step = Started | Waiting | Finished | Failed


class Words(NamedTuple):
    doing: str
    deed: str


WORDS = {
    Operation.CREATE: Words("Creating", "Creation"),
    Operation.UPDATE: Words("Modifying", "Modifications"),
    Operation.DELETE: Words("Destroying", "Destruction"),
    Operation.READ: Words("Reading", "Read"),
    Operation.WAIT: Words("Waiting", "Rollout"),
}


class Task(Opaque):
    began: float
    reason: str = ""

    @property
    def age(self) -> int:
        return int(time.monotonic() - self.began)


class Activity:
    def __init__(self) -> None:
        self.running: dict[tuple[InstanceAddress, Operation], Task] = {}
        self.done = self.failed = 0

    def record(self, event: Step) -> int:
        """Gives the seconds since the event's operation began."""
        key = event.address, event.operation
        task = self.running.setdefault(key, Task(time.monotonic()))
        if isinstance(event, Waiting):
            task.reason = event.reason
        elif not isinstance(event, Started):
            del self.running[key]
            self.done += isinstance(event, Finished)
            self.failed += isinstance(event, Failed)
        return task.age


@contextmanager
def repeating(action: Callable[[], None], seconds: float) -> Iterator[None]:
    """On a thread of its own, until the block ends."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def duration(seconds: int) -> str:
    return f"{seconds // 60}m{seconds % 60}s" if seconds >= 60 else f"{seconds}s"


def step_text(event: Step, seconds: int) -> str:
    (doing, deed), elapsed = WORDS[event.operation], duration(seconds)
    if isinstance(event, Started):
        text = f"{doing}..."
    elif isinstance(event, Waiting):
        text = f"Still {doing.lower()}... [{elapsed} elapsed] {event.reason}".rstrip()
    elif isinstance(event, Failed):
        text = f"{deed} errored after {elapsed}"
    else:
        text = f"{deed} complete after {elapsed}{f' [id={event.id}]' if event.id else ''}"
        text += " (rollout not waited for)" if event.pending else ""
    return one_line(f"{event.address}: {text}")


def printed_text(event: Printed) -> str:
    return f"{event.address} (local-exec): {event.text}".replace("\n", f"\n{event.address} (local-exec): ")


def remark_text(event: Connected | Notice) -> str:
    if isinstance(event, Notice):
        return event.text
    place = f'context "{event.context}" at {event.server}' if event.context else event.server
    return one_line(f"Using {place}{'' if event.provider == 'kubernetes' else f' for provider {event.provider}'}.")
