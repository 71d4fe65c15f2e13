"""Ending an apply at its first failure, so that it can be rolled back. Any other apply goes on with what it can."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from hclk8s.engine.provider import Provider, Result, Wait
from hclk8s.engine.run.journal import Journal
from hclk8s.engine.run.steps import Stage, Step
from hclk8s.engine.run.walk import Stopped
from hclk8s.hcl.diagnostics import DiagnosticError

_BEGINNING = (Stage.REPLAN, Stage.WRITE, Stage.INVOKE, Stage.DELETE)


class Halting:
    """The first failure ends every wait, and lets no further change begin."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._waits: set[asyncio.Future[Result]] = set()
        self._finishing: set[Step] = set()
        self._has_failed = False

    @contextmanager
    def around(self, step: Step, begun_by: Provider | None) -> Iterator[None]:
        """A replacement that has deleted its object goes on if its provider could not bring that back."""
        if step.stage is Stage.WRITE and begun_by and not begun_by.rolls_back:
            self._finishing.add(step)
        elif self._has_failed and step.stage in _BEGINNING:
            raise Stopped
        self._tell_journal()
        try:
            yield
        except DiagnosticError:
            self._has_failed = True
            for each in self._waits:
                each.cancel()
            raise
        finally:
            self._finishing.discard(step)
            self._tell_journal()

    async def outcome(self, wait: Wait) -> Result:
        """Raises `Stopped` if a step fails first."""
        if self._has_failed:
            raise Stopped
        self._waits.add(waiting := asyncio.ensure_future(wait()))
        await asyncio.wait([waiting])
        if waiting.cancelled():
            raise Stopped
        return waiting.result()

    def _tell_journal(self) -> None:
        self._journal.is_halted = self._has_failed and not self._finishing
