"""Killing a run at one of its writes to the cluster."""

import os
import signal
from contextlib import suppress
from typing import NamedTuple

from tests.support.clusters import eventually
from tests.support.proxy import Before, Respond


class Kill(NamedTuple):
    #: How many writes go through before the one that the run dies at.
    writes: int
    lands: bool
    parallelism: int
    #: If it is given, only the writes to the object of this name are counted.
    name: str | None = None

    @classmethod
    def drawn(cls, chance, writes):
        """At one of the first so many writes."""
        return cls(chance.randrange(writes), chance.random() < 0.7, chance.choice([1, 32]))

    @classmethod
    def at_creation(cls, chance, name):
        """The object is made, and the run never hears of it."""
        return cls(0, True, chance.choice([1, 32]), name)

    def __str__(self):
        fate, target = "lands" if self.lands else "is lost", f" to {self.name}" if self.name else ""
        return f"killed at write {self.writes}{target}, which {fate}; {self.parallelism} at a time"

    def carry_out(self, proxy, start):
        """The result of `start(flag, on_start=...)`, which makes a run that talks through the proxy."""
        started, fatal = [], []

        def kill(request):
            fatal.append(request)
            with suppress(ProcessLookupError):
                os.kill(eventually(lambda: started)[0], signal.SIGKILL)

        def is_too_late(request):
            return request.is_write and fatal and not (self.lands and request is fatal[0])

        proxy.clear()
        proxy.inject(Before(kill), when=self._counts, skip=self.writes)
        # This stays until the next kill, so that no request of the dead run arrives late.
        proxy.inject(Respond(503), when=is_too_late, times=None)
        run = start(f"-parallelism={self.parallelism}", on_start=started.append)
        eventually(lambda: all(each.status for each in proxy.writes))
        return run

    def _counts(self, request):
        """A lock's renewals come by the clock, so counting them would make a seed play differently each time."""
        is_named = self.name is None or f'"{self.name}"'.encode() in request.body
        return request.is_write and is_named and "/leases" not in request.path
