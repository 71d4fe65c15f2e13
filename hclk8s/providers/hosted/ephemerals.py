"""Ephemeral resources, from their opening until the walk ends."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hclk8s.base.structs import replace
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import DiagnosticError, Severity
from hclk8s.hcl.values import Value
from hclk8s.plugins.client import Answer
from hclk8s.providers.hosted.calls import Calls


class OpenResources:
    def __init__(self, run: RunContext) -> None:
        self._run = run
        self._open: list[tuple[Calls, list[bytes], asyncio.Task[None]]] = []

    async def open(self, calls: Calls, config: Value) -> Value:
        def send() -> Answer:
            calls.validate(config)
            return calls.checked(calls.client.open(calls.address.type, config))

        answer = await self._run.workers.run(send)
        private = [answer.private]
        self._open.append((calls, private, asyncio.create_task(self._keep_renewed(calls, private, answer.renew_at))))
        return answer.value

    async def close(self) -> None:
        """The last to be opened is closed first, since it may depend on the others."""
        for calls, private, renewing in reversed(self._open):
            renewing.cancel()
            with self._only_warning():
                calls.checked(await asyncio.to_thread(calls.client.release, calls.address.type, private[-1]))

    async def _keep_renewed(self, calls: Calls, private: list[bytes], due: int) -> None:
        with self._only_warning():
            while due:
                await asyncio.sleep(max(due - time.time(), 0.1))
                answer = calls.checked(await asyncio.to_thread(calls.client.renew, calls.address.type, private[-1]))
                private[-1], due = answer.private or private[-1], answer.renew_at

    @contextmanager
    def _only_warning(self) -> Iterator[None]:
        try:
            yield
        except DiagnosticError as failure:
            self._run.warnings += (replace(each, severity=Severity.WARNING) for each in failure.diagnostics)
