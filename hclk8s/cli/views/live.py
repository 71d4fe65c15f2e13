"""The live view of an apply. What is done scrolls away above; what runs or waits, and why, stays below."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from hclk8s.base.structs import replace
from hclk8s.cli.views.activity import WORDS, Activity, duration, printed_text, remark_text, repeating, step_text
from hclk8s.cli.views.styles import escaped, one_line
from hclk8s.cli.views.terminal import Terminal
from hclk8s.engine.model.events import Connected, Event, Failed, Finished, Listener, Notice, Printed

_SECONDS_BETWEEN_FRAMES = 0.15
_MOST_TASKS_SHOWN = 8


class _View:
    """Events only note what happened. Drawing is left to a thread, so that a thousand of them cost a few frames."""

    def __init__(self, terminal: Terminal, total: int, live: Live) -> None:
        self._terminal, self._total, self._live = terminal, total, live
        self._activity, self._lock = Activity(), threading.Lock()
        self._unprinted: list[Text] = []

    def listen(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, Connected | Notice):
                self._remark(remark_text(event))
                return
            if isinstance(event, Printed):
                self._unprinted.append(Text(escaped(printed_text(event))))
                return
            seconds = self._activity.record(event)
            if isinstance(event, Finished | Failed):
                style = "red" if isinstance(event, Failed) else ""
                # The id is for searching logs, and would make most lines wrap.
                brief = replace(event, id="") if isinstance(event, Finished) else event
                self._unprinted.append(Text(escaped(step_text(brief, seconds)), style))

    def _remark(self, text: str) -> None:
        if sys.stderr.isatty():
            self._unprinted.append(Text(escaped(text)))
        else:
            self._terminal.err(text)

    def draw(self) -> None:
        with self._lock:
            lines, self._unprinted = self._unprinted, []
            self._live.update(Group(Text(), *self._tasks(), self._totals()))
        if lines:
            self._live.console.print(Text("\n").join(lines), soft_wrap=True)
        else:
            self._live.refresh()

    def _tasks(self) -> Iterator[RenderableType]:
        """Those that wait come first, as they are what holds a run up."""
        tasks = sorted(self._activity.running.items(), key=lambda item: not item[1].reason)
        for (address, operation), task in tasks[:_MOST_TASKS_SHOWN]:
            age = duration(task.age)
            yield Text.assemble((f"{WORDS[operation].doing} ", "cyan"), str(address), (f" {age}", "dim"))
            if task.reason:
                yield Padding.indent(Text(escaped(one_line(task.reason)), "yellow"), 2)
        if len(tasks) > _MOST_TASKS_SHOWN:
            yield Text(f"and {len(tasks) - _MOST_TASKS_SHOWN} more", "dim")

    def _totals(self) -> Table:
        activity = self._activity
        waiting = sum(bool(task.reason) for task in activity.running.values())
        counts = {"running": len(activity.running) - waiting, "waiting": waiting, "failed": activity.failed}
        parts = [f"{activity.done} of {self._total} done", *(f"{n} {word}" for word, n in counts.items() if n)]
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(self._total, activity.done, width=24, complete_style="green"), ", ".join(parts))
        return row


@contextmanager
def live_view(terminal: Terminal, total: int) -> Iterator[Listener]:
    console = Console(color_system="standard" if terminal.has_colour(sys.stdout) else None, highlight=False)
    # Lines of -v go above the view, unless they are meant for a file.
    live = Live(console=console, auto_refresh=False, transient=True, redirect_stderr=sys.stderr.isatty())
    view = _View(terminal, total, live)
    with live:
        # A run that is killed could not bring the cursor back.
        console.show_cursor()
        try:
            with repeating(view.draw, _SECONDS_BETWEEN_FRAMES):
                yield view.listen
        finally:
            view.draw()
