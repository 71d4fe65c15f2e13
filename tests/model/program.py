"""The command line as the histories call it: cheap to start, and with its process ID told, so that it can be killed."""

from typing import NamedTuple

from tests.support.commands import FORK_SERVERS, environment


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def output(self):
        return self.out + self.err


class Program:
    """Several threads may call it at once."""

    name = "hclk8s"

    def __call__(self, folder, environ, *arguments, **keywords):
        """`environ` is laid over this process's variables."""
        return Run(*next(FORK_SERVERS).run(arguments, folder, environment(environ), **keywords))
