"""What a run shows while it works: a live view on a terminal, and plain lines in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from hclk8s.cli.views.activity import Activity, remark_text, step_text
from hclk8s.cli.views.styles import DIM, styled
from hclk8s.cli.views.terminal import Terminal, is_interactive
from hclk8s.engine.changes import Action, Plan
from hclk8s.engine.events import Connected, Event, Listener, Notice

_STEPS = {Action.NONE: 0, Action.FORGET: 0, Action.REPLACE: 2}


@contextmanager
def progress(terminal: Terminal, plan: Plan | None = None) -> Iterator[Listener]:
    """With no plan to apply, it shows only which cluster is used, and notices."""
    if plan is None:
        yield partial(_remark, terminal)
        return
    total = sum(_STEPS.get(change.action, 1) for change in plan.changes)
    if total and is_interactive(sys.stdout):
        from hclk8s.cli.views.live import live_view

        with live_view(terminal, total) as listener:
            yield listener
    else:
        yield partial(_log, terminal, Activity())


def _remark(terminal: Terminal, event: Event) -> None:
    if isinstance(event, Connected):
        terminal.err(styled(DIM, remark_text(event)))
    elif isinstance(event, Notice):
        terminal.err(remark_text(event))


def _log(terminal: Terminal, activity: Activity, event: Event) -> None:
    if isinstance(event, Connected | Notice):
        _remark(terminal, event)
    else:
        terminal.out(step_text(event, activity.record(event)))
