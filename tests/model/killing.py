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

    @classmethod
    def drawn(cls, chance, writes):
        """At one of the first so many writes."""
        return cls(chance.randrange(writes), chance.random() < 0.7, chance.choice([1, 32]))

    def __str__(self):
        fate = "lands" if self.lands else "is lost"
        return f"killed at write {self.writes}, which {fate}; {self.parallelism} at a time"

    def carry_out(self, proxy, start):
        """The result of `start(flag, on_start=...)`, which makes a run that talks through the proxy."""
        started = []

        def kill(_request):
            with suppress(ProcessLookupError):
                os.kill(eventually(lambda: started)[0], signal.SIGKILL)

        proxy.clear()
        proxy.inject(Before(kill), when=_counts, skip=self.writes)
        # This stays until the next kill, so that no request of the dead run arrives late.
        proxy.inject(Respond(503), when=_counts, skip=self.writes + self.lands, times=None)
        run = start(f"-parallelism={self.parallelism}", on_start=started.append)
        eventually(lambda: all(each.status for each in proxy.writes))
        return run


def _counts(request):
    """A lock's renewals come by the clock, so counting them would make a seed play differently each time."""
    return request.is_write and "/leases" not in request.path
