"""Work that a run starts in the background."""

import asyncio
import inspect

from hclk8s.engine.run.walk import in_background


def test_work_that_a_run_ends_before_is_closed_so_that_python_does_not_warn_of_it():
    work = asyncio.sleep(0)

    async def run():
        in_background(work).cancel()

    asyncio.run(run())
    assert inspect.getcoroutinestate(work) == inspect.CORO_CLOSED
