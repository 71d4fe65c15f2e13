"""What a run shows while it works: a live view on a terminal, and plain lines in a log."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from hclk8s.cli.views.activity import Activity, printed_text, remark_text, repeating, step_text
from hclk8s.cli.views.styles import DIM, styled
from hclk8s.cli.views.terminal import Terminal, is_interactive
from hclk8s.engine.model.changes import Action, Plan
from hclk8s.engine.model.events import Connected, Event, Listener, Notice, Printed, Waiting

_STEPS = {Action.NONE: 0, Action.FORGET: 0, Action.REPLACE: 2}
_QUIET_SECONDS, _SECONDS_BETWEEN_REMINDERS = 2, 10


@contextmanager
def progress(terminal: Terminal, plan: Plan | None = None) -> Iterator[Listener]:
    """With no plan to apply, it shows only which cluster is used, and notices."""
    if plan is None:
        yield partial(_remark, terminal)
        return
    total = sum(_STEPS.get(change.action, 1) for change in plan.changes)
    if total:
        terminal.out()
    if total and is_interactive(sys.stdout):
        from hclk8s.cli.views.live import live_view

        with live_view(terminal, total) as listener:
            yield listener
    else:
        log = _Log(terminal)
        with repeating(log.remind, _SECONDS_BETWEEN_REMINDERS):
            yield log.listen


def _remark(terminal: Terminal, event: Event) -> None:
    if isinstance(event, Connected):
        terminal.err(styled(DIM, remark_text(event)))
    elif isinstance(event, Notice):
        terminal.err(remark_text(event))


class _Log:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._activity, self._lock = terminal, Activity(), threading.Lock()

    def listen(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, Connected | Notice):
                _remark(self._terminal, event)
            elif isinstance(event, Printed):
                self._terminal.out(printed_text(event))
            else:
                seconds = self._activity.record(event)
                # Most waits end at once, and their first reasons tell nothing. `remind` has a reason that lasts.
                if seconds >= _QUIET_SECONDS or not isinstance(event, Waiting):
                    self._terminal.out(step_text(event, seconds))

    def remind(self) -> None:
        """A CI runner ends a job that stays silent for long."""
        with self._lock:
            slow = [each for each in self._activity.running.items() if each[1].age >= _SECONDS_BETWEEN_REMINDERS]
            self._terminal.out(step_text(Waiting(*key, task.reason), task.age) for key, task in slow)
