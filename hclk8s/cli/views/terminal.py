"""The one way out to standard output and standard error."""

import os
import shutil
import sys
from collections.abc import Iterable
from functools import cache
from typing import TextIO

from hclk8s.cli.views.styles import rendered


class Terminal:
    """With `colour` left as None, a stream has colour if it is a terminal and `NO_COLOR` is not set."""

    def __init__(self, colour: bool | None = None) -> None:
        self._colour = colour
        #: Asking a stream is a system call, after which a thread has to queue for the interpreter behind the others.
        self._is_interactive = cache(is_interactive)

    def out(self, text: str | Iterable[str] = "") -> None:
        """Write a text or lines, and a newline. Control characters are escaped."""
        self._write(sys.stdout, text)

    def err(self, text: str | Iterable[str] = "") -> None:
        self._write(sys.stderr, text)

    def has_colour(self, stream: TextIO) -> bool:
        if self._colour is not None:
            return self._colour
        return self._is_interactive(stream) and not os.environ.get("NO_COLOR")

    def _write(self, stream: TextIO, text: str | Iterable[str]) -> None:
        lines = [text] if isinstance(text, str) else list(text)
        if not lines:
            return
        try:
            stream.write(rendered("\n".join(lines) + "\n", colour=self.has_colour(stream)))
            stream.flush()
        except BrokenPipeError:
            # The reader has seen enough, which is no reason to leave an apply half done.
            with open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())


def is_interactive(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def width_of(stream: TextIO) -> int | None:
    """None for a log, whose lines stay whole so that they can be searched."""
    return shutil.get_terminal_size().columns if stream.isatty() else None
