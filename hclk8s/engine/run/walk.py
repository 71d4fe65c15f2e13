"""Visiting a graph in dependency order, with as many visits under way at once as it allows."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping, Sequence
from enum import Enum, auto
from typing import Generic, TypeVar

from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError

Vertex = TypeVar("Vertex", bound=Hashable)
Result = TypeVar("Result")


class Postponed(Exception):
    """A visit asks to be made again once everything that does not depend on it has been visited."""


class Stopped(Exception):
    """The run was asked to stop before this work began."""


class SharedError(DiagnosticError):
    """A failure that many instances meet at once, such as a lost connection. It is reported once."""


class Round(Enum):
    """How far a walk has come, for a block that may wait for another with no reference to it."""

    FIRST = auto()
    LATER = auto()
    LAST = auto()  # Nothing else is left that postponing a visit could wait for.


class Walk(Generic[Vertex]):
    """Each vertex is visited after its dependencies. One that fails holds back only what depends on it."""

    def __init__(
        self,
        dependencies: Mapping[Vertex, Collection[Vertex]],
        visit: Callable[[Vertex], Awaitable[None]],
    ) -> None:
        self._visit = visit
        self._unmet = {vertex: len(needed) for vertex, needed in dependencies.items()}
        self._dependents: dict[Vertex, list[Vertex]] = {vertex: [] for vertex in dependencies}
        for vertex, needed in dependencies.items():
            for dependency in needed:
                self._dependents[dependency].append(vertex)
        self._postponed: list[Vertex] = []
        self.visited: set[Vertex] = set()
        self.problems: list[Diagnostic] = []
        self.round = Round.FIRST

    @property
    def is_complete(self) -> bool:
        return len(self.visited) == len(self._unmet)

    async def run(self) -> None:
        ready = [vertex for vertex, unmet in self._unmet.items() if not unmet]
        while ready:
            visited_before = len(self.visited)
            async with asyncio.TaskGroup() as group:
                for vertex in ready:
                    group.create_task(self._enter(vertex, group))
            ready, self._postponed = self._postponed, []
            is_stuck = self.round is not Round.FIRST and len(self.visited) == visited_before
            self.round = Round.LAST if is_stuck else Round.LATER

    async def _enter(self, vertex: Vertex, group: asyncio.TaskGroup) -> None:
        for each in await self._visit_and_release(vertex):
            group.create_task(self._enter(each, group))

    async def _visit_and_release(self, vertex: Vertex) -> list[Vertex]:
        """Return the vertices that were waiting only for this one."""
        ready = []
        try:
            await self._visit(vertex)
        except Postponed:
            self._postponed.append(vertex)
        except DiagnosticError as failure:
            self.problems += failure.diagnostics
        except Stopped:
            pass
        else:
            self.visited.add(vertex)
            for dependent in self._dependents[vertex]:
                self._unmet[dependent] -= 1
                if not self._unmet[dependent]:
                    ready.append(dependent)
        return ready


async def all_of(work: Sequence[Awaitable[Result]]) -> list[Result]:
    """Let all of it finish, then raise every problem together."""
    if len(work) == 1:
        return [await work[0]]
    results = await asyncio.gather(*work, return_exceptions=True)
    failures = [result for result in results if isinstance(result, BaseException)]
    problems = [failure for failure in failures if isinstance(failure, DiagnosticError)]
    for failure in failures:
        if not isinstance(failure, DiagnosticError):
            raise failure
    if problems:
        raise DiagnosticError(*dict.fromkeys(each for problem in problems for each in problem.diagnostics))
    return [result for result in results if not isinstance(result, BaseException)]


def in_background(work: Awaitable[Result]) -> asyncio.Future[Result]:
    """A failure is for those who wait for the result; if nobody does, it did not matter."""

    async def shared() -> Result:
        try:
            return await work
        except DiagnosticError as failure:
            raise SharedError(*failure.diagnostics) from None

    future = asyncio.ensure_future(shared())
    future.add_done_callback(lambda done: done.cancelled() or done.exception())
    if asyncio.iscoroutine(work):  # Python warns of one that was never begun, as when the run ends first.
        future.add_done_callback(lambda _: work.close())
    return future
