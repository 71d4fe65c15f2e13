"""The threads that make a run's requests. Decisions stay on the event loop's thread."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from hclk8s.engine.run.walk import Stopped

Result = TypeVar("Result")
_STOP_CHECK_SECONDS = 0.1


class Workers:
    def __init__(self, parallelism: int, stop: threading.Event) -> None:
        self._pool = ThreadPoolExecutor(parallelism, "hclk8s")
        self.stop = stop
        self._stopped: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._watch_for_stop()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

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
        try:
            await asyncio.wait((wrapped, self._stopped), return_when=asyncio.FIRST_COMPLETED)
        finally:
            is_unfinished = wrapped.cancel()
        if is_unfinished:
            raise Stopped
        return wrapped.result()

    async def pause(self, seconds: float) -> None:
        if (await asyncio.wait((self._stopped,), timeout=seconds))[0]:
            raise Stopped

    def on_stop(self, action: Callable[[], None]) -> None:
        """Run the action on a thread of its own once the run is asked to stop."""
        self._stopped.add_done_callback(lambda _: threading.Thread(target=action, daemon=True).start())

    def _watch_for_stop(self) -> None:
        if self.stop.is_set():
            self._stopped.set_result(None)
        else:
            asyncio.get_running_loop().call_later(_STOP_CHECK_SECONDS, self._watch_for_stop)
