"""Commands in processes of their own, forked from one that has imported the program, as that takes most of a run."""

import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import hclk8s

#: A process reads these variables when it starts, so a fork cannot be given others.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ")


def _read_at_start(environ):
    return {name: value for name, value in environ.items() if name.startswith(_READ_AT_START)}


class ForkServer:
    """It starts on first use, and ends with this process. Any thread may use it."""

    def __init__(self):
        self._environ, self._lock, self._control = _read_at_start(os.environ), threading.Lock(), None

    def can_run(self, env):
        return _read_at_start(env) == self._environ

    def run(self, arguments, folder, env, stdin=None, timeout=None, on_start=lambda _process_id: None):
        """Return the exit code, the output and the errors of `python -m hclk8s`."""
        ours, theirs = socket.socketpair()
        (read_in, write_in), (read_out, write_out), (read_err, write_err) = os.pipe(), os.pipe(), os.pipe()
        with theirs:
            self._send([theirs.fileno(), read_in, write_out, write_err])
        for each in (read_in, write_out, write_err):
            os.close(each)
        with ours, ours.makefile() as answers, ThreadPoolExecutor(4) as pool:
            ours.sendall(json.dumps([list(map(str, arguments)), os.path.abspath(folder or "."), env]).encode() + b"\n")
            process = int(answers.readline())
            pool.submit(_write, write_in, stdin or "")
            results = pool.submit(answers.readline), pool.submit(_read, read_out), pool.submit(_read, read_err)
            try:
                on_start(process)
                code, out, err = (each.result(timeout) for each in results)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
                raise
        return int(code), out, err

    def _send(self, descriptors):
        with self._lock:
            if self._control is None:
                self._control, theirs = socket.socketpair()
                with theirs:
                    self._process = subprocess.Popen(
                        [sys.executable, "-m", __name__, str(theirs.fileno())],
                        cwd=Path(__file__).parents[2],
                        env=self._environ,
                        pass_fds=[theirs.fileno()],
                        stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.PIPE,
                    )
                assert self._control.recv(1), self._process.communicate()[1].decode()
            socket.send_fds(self._control, [b"."], descriptors)


def _write(descriptor, text):
    with suppress(BrokenPipeError), open(descriptor, "w", encoding="utf-8") as stream:
        stream.write(text)


def _read(descriptor):
    with open(descriptor, encoding="utf-8") as stream:
        return stream.read()


def _preload():
    importlib.import_module("hclk8s.cluster.light_import").defer_client_packages()
    for module in pkgutil.walk_packages(hclk8s.__path__, "hclk8s."):
        if not module.name.startswith(("hclk8s.sandbox.", "hclk8s.__main__")):
            importlib.import_module(module.name)
    gc.freeze()


def _serve(control):
    _preload()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    control.send(b".")
    while descriptors := socket.recv_fds(control, 1, 4)[1]:
        if not os.fork():
            try:
                control.close()
                _supervise(socket.socket(fileno=descriptors[0]), descriptors[1:])
            except BaseException:
                traceback.print_exc()
            os._exit(1)
        for each in descriptors:
            os.close(each)


def _supervise(caller, streams):
    """Start the program, and tell the caller its process ID and then its exit code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, each in enumerate(streams):
        os.dup2(each, number)
        os.close(each)
    with caller.makefile() as orders:
        arguments, folder, env = json.loads(orders.readline())
    if not (process := os.fork()):
        caller.close()
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(env)
        sys.argv[1:] = arguments
        sys.modules["hclk8s.cli.main"].main()
    os.closerange(0, 3)
    caller.sendall(b"%d\n" % process)
    caller.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]))


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
