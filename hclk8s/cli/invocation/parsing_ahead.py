"""Parsing the folder on a second core, while the program is still importing what the command needs.

The helper only fills the parse cache, whose entries are keyed by content. So a wrong guess at the folder, or a helper
that fails, costs time and nothing else, and the program itself reports every mistake.

A plan of 1,010 objects with empty caches takes 1.10 s with the helper, and 1.26 s without.
"""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from hclk8s.hcl.diagnostics import Source

_PARSING_COMMANDS = frozenset({"plan", "apply", "destroy", "refresh", "import", "validate", "render", "test"})
_HELP_FLAGS = frozenset({"-h", "-help", "--help"})


@contextmanager
def parsing_ahead(arguments: Sequence[str]) -> Iterator[None]:
    """Enter it before any thread starts, since it forks. The helper does not outlive it."""
    helper = None
    if _will_parse(arguments) and _has_spare_core():
        with suppress(Exception):
            if sources := _unparsed(_folder_in(arguments)):
                helper = os.fork() or _parse_and_exit(sources)
    try:
        yield
    finally:
        # If the caller ignores SIGCHLD, a helper that has ended is gone already.
        with suppress(ChildProcessError, ProcessLookupError):
            if helper and not os.waitpid(helper, os.WNOHANG)[0]:
                os.kill(helper, signal.SIGKILL)
                os.waitpid(helper, 0)


def _will_parse(arguments: Sequence[str]) -> bool:
    return not _PARSING_COMMANDS.isdisjoint(arguments) and _HELP_FLAGS.isdisjoint(arguments)


def _has_spare_core() -> bool:
    """macOS and Windows lack this function, and there a fork is unsafe or impossible."""
    return hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) > 1


def _folder_in(arguments: Sequence[str]) -> Path:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("-") else [word])]
    return Path(next((value for flag, value in pairwise(words) if flag in ("-chdir", "--chdir")), ""))


def _unparsed(folder: Path) -> list[Source]:
    from hclk8s.config.module_files import configuration_files
    from hclk8s.hcl.parser import is_parsed, read_source

    # A named pipe can be read only once.
    sources = (read_source(folder / name, name) for name in configuration_files(folder) if (folder / name).is_file())
    return [each for each in sources if not is_parsed(each)]


def _parse_and_exit(sources: Sequence[Source]) -> NoReturn:
    try:
        # If the program is killed, whoever reads its output must not be kept waiting by the helper.
        os.closerange(0, 3)
        from hclk8s.hcl.parser import is_parsed, parse_file

        # The program starts with the first file, so the two meet in the middle.
        for source in reversed(sources):
            if not is_parsed(source):
                parse_file(source)
    finally:
        os._exit(0)
