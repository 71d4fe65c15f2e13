"""Visiting a graph as far as it allows at once: decisions on one thread, requests on a pool."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Hashable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error

Vertex = TypeVar("Vertex", bound=Hashable)
Result = TypeVar("Result")

_STOP_CHECK_SECONDS = 0.1


class Postponed(Exception):
    """A visit asks to be made again once everything that does not depend on it has been visited."""


class Stopped(Exception):
    """The run was asked to stop before this work began."""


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
        self.is_first_round = True
        #: Nothing else is left that postponing a visit could wait for.
        self.is_last_round = False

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
            self.is_last_round = not self.is_first_round and len(self.visited) == visited_before
            self.is_first_round = False

    async def _enter(self, vertex: Vertex, group: asyncio.TaskGroup) -> None:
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
                    group.create_task(self._enter(dependent, group))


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


class Workers:
    """The threads that make requests."""

    def __init__(self, pool: ThreadPoolExecutor, stop: threading.Event) -> None:
        self._pool = pool
        self.stop = stop
        self._stopped: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def run(self, request: Callable[[], Result]) -> Result:
        """Raises `Stopped` if the run is asked to stop before a thread is free. Once begun, it finishes."""

        def unless_stopped() -> Result:
            if self.stop.is_set():
                raise Stopped
            return request()

        return await asyncio.wrap_future(self._pool.submit(unless_stopped))

    async def outcome(self, future: Future[Result]) -> Result:
        """Wait without holding a thread, and give up if the run is asked to stop."""
        wrapped = asyncio.wrap_future(future)
        await asyncio.wait((wrapped, self._stopped), return_when=asyncio.FIRST_COMPLETED)
        if wrapped.cancel():
            raise Stopped
        return wrapped.result()

    async def pause(self, seconds: float) -> None:
        if (await asyncio.wait((self._stopped,), timeout=seconds))[0]:
            raise Stopped

    def _watch_for_stop(self) -> None:
        if self.stop.is_set():
            self._stopped.set_result(None)
        else:
            asyncio.get_running_loop().call_later(_STOP_CHECK_SECONDS, self._watch_for_stop)


@asynccontextmanager
async def hired(parallelism: int, stop: threading.Event) -> AsyncIterator[Workers]:
    pool = ThreadPoolExecutor(parallelism, "hclk8s")
    workers = Workers(pool, stop)
    workers._watch_for_stop()
    try:
        yield workers
    except Stopped:
        # Whatever writes is a visit of a walk, which this does not get out of.
        raise error("Interrupted", "Nothing was changed.") from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
