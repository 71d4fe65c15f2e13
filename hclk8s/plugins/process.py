"""A plugin's process: starting it, keeping its output drained, and making sure that it does not outlive us."""

import os
import queue
import re
import subprocess
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error

HANDSHAKE_SECONDS = 60.0
_HANDSHAKE = re.compile(r"1\|(?P<version>[56])\|(?P<network>unix|tcp)\|(?P<address>[^|]+)\|grpc(\|.*)?")
_ENVIRONMENT = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5,6",
}
#: It is told the plugin's process group. Its input ends when we do, however we end, and it then kills the group.
_WATCHDOG = 'read group; read _; rm -rf -- "$0"; [ -z "$group" ] || kill -9 "-$group"'
#: A socket's whole path must fit in about 100 bytes.
_LONGEST_TEMPORARY_FOLDER = 60
#: Logs can hold secrets, so they are no part of the output that an error quotes.
_LOG_LINE = re.compile(r"^\{|\[(TRACE|DEBUG|INFO|WARN|ERROR)\]")
_TAIL_LINES = 30
_POLL_SECONDS = 0.1


class Launch(NamedTuple):
    """What every plugin of a project is started with."""

    folder: Path
    environ: Mapping[str, str]
    stop: threading.Event
    #: Gets the plugins' logs, if the user has asked for them.
    log: Callable[[str], None] | None = None


class PluginError(DiagnosticError):
    """The plugin has crashed or cannot be understood, so nothing is known of what a call has done."""


class _Watchdog:
    """A process that kills a plugin and its children, and removes its sockets, even if we are killed."""

    def __init__(self, sockets: str) -> None:
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, sockets],
            # A copy, since starting a program fails if another thread changes the inherited environment meanwhile.
            env=os.environ.copy(),
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._process.stdin
        self._orders = self._process.stdin

    def watch(self, group: int) -> None:
        self._orders.write(b"%d\n" % group)

    def strike(self) -> None:
        """Any thread may call it, any number of times."""
        self._orders.close()
        self._process.wait()


class PluginProcess:
    """Making one starts the plugin, and does not wait for it."""

    def __init__(self, name: str, executable: Path, launch: Launch) -> None:
        self.name, self._log, self._stop = name, launch.log, launch.stop
        self.environ = dict(launch.environ)
        self._tail: deque[str] = deque(maxlen=_TAIL_LINES)
        # Only we can enter this folder, which stands in for the mutual TLS that grpcio cannot do with a plugin's key.
        is_short = len(tempfile.gettempdir()) <= _LONGEST_TEMPORARY_FOLDER
        sockets = tempfile.mkdtemp(prefix="hclk8s-", dir=None if is_short else "/tmp")
        self._watchdog = _Watchdog(sockets)
        try:
            self._process = self._spawn(executable, launch, sockets)
            self._watchdog.watch(self._process.pid)
            self._draining = threading.Thread(target=self._drain, args=(self._process.stderr,), daemon=True)
            self._draining.start()
        except BaseException:
            self._watchdog.strike()
            raise

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def await_start(self) -> tuple[int, str]:
        """The version of the protocol that it speaks, and where it listens. A plugin that fails to say is killed."""
        try:
            return self._handshake()
        except BaseException:
            self._watchdog.strike()
            raise

    def _spawn(self, executable: Path, launch: Launch, sockets: str) -> subprocess.Popen[bytes]:
        environ = {name: value for name, value in self.environ.items() if name != "PLUGIN_CLIENT_CERT"}
        if not launch.log:
            own_logs = "TF_LOG_PROVIDER_" + self.name.rpartition("/")[2].upper().replace("-", "_")
            environ |= {"TF_LOG_SDK": "off", own_logs: "off"}
        try:
            return subprocess.Popen(
                [executable],
                cwd=launch.folder,
                env=environ | _ENVIRONMENT | {"PLUGIN_UNIX_SOCKET_DIR": sockets},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # With no terminal, a child that prompts fails at once, and Ctrl-C reaches only us.
                start_new_session=True,
            )
        except OSError as failure:
            raise error(f"The plugin {self.name} cannot be started", f"{executable}: {failure.strerror}.") from None

    def _handshake(self) -> tuple[int, str]:
        first: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._drain, args=(self._process.stdout, first.put), daemon=True).start()
        deadline = time.monotonic() + HANDSHAKE_SECONDS
        while time.monotonic() < deadline:
            if self._stop.is_set():
                raise error("Interrupted", "Nothing was changed.")
            with suppress(queue.Empty):
                line = first.get(timeout=_POLL_SECONDS).decode(errors="replace").strip()
                if found := _HANDSHAKE.fullmatch(line):
                    return int(found["version"]), ("unix:" if found["network"] == "unix" else "") + found["address"]
                self.note(line)
                raise self.failure("It did not announce itself as a provider of protocol 5 or 6.")
        raise self.failure(f"It has not announced itself after {HANDSHAKE_SECONDS:g} s.")

    def _drain(self, stream: IO[bytes], take_first: Callable[[bytes], None] | None = None) -> None:
        """A plugin blocks once a pipe is full."""
        with stream:
            if take_first:
                take_first(stream.readline())
            for line in stream:
                self.note(line.decode(errors="replace").rstrip())

    def note(self, line: str) -> None:
        """Take a line of the plugin's output."""
        if self._log:
            self._log(f"{self.name}: {line}")
        if line and not _LOG_LINE.search(line):
            self._tail.append(line[:300])

    def failure(self, cause: str) -> PluginError:
        """An error that names the plugin, says whether it has ended, and quotes the end of its output."""
        with suppress(subprocess.TimeoutExpired):
            code = self._process.wait(1)
            self._watchdog.strike()  # Later, the group's number might be another's.
            self._draining.join(1)
            cause += f" It was killed by signal {-code}." if code < 0 else f" It exited with code {code}."
        output = "".join(f"\n  {line}" for line in list(self._tail))
        detail = cause + (f" The end of its output:{output}" if output else "")
        return PluginError(Diagnostic(f"The plugin {self.name} has failed", detail))

    def end(self, patience: float) -> None:
        """Wait that long for the plugin to exit, then kill it and whatever it has started."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        self._watchdog.strike()
        self._process.kill()
        self._process.wait()
