"""The command line, forked from a process that has done the importing, so that a run is cheap to start and to kill."""

import gc
import importlib
import json
import os
import pkgutil
import runpy
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path
from typing import NamedTuple

import hclk8s
from hclk8s.hcl.diagnostics import Source
from hclk8s.hcl.parser import parse_file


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

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._address = f"{self._folder.name}/socket"
        pipe, root = subprocess.PIPE, Path(__file__).parents[2]
        command = [sys.executable, "-m", __name__, self._address]
        self._server = subprocess.Popen(command, cwd=root, stdin=pipe, stdout=pipe)
        assert self._server.stdout.readline(), "The program cannot be imported."

    def __call__(self, folder, environ, *arguments, on_start=lambda _process_id: None):
        """`environ` is laid over the variables that this process had when the program was made."""
        with (
            tempfile.TemporaryDirectory(dir=self._folder.name) as logs,
            socket.socket(socket.AF_UNIX) as connection,
            connection.makefile("rw") as stream,
        ):
            connection.connect(self._address)
            print(json.dumps([logs, folder, environ, arguments], default=str), file=stream, flush=True)
            on_start(int(stream.readline()))
            return Run(int(stream.readline()), Path(logs, "1").read_text(), Path(logs, "2").read_text())

    def close(self):
        self._server.communicate()
        self._folder.cleanup()


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    request_queue_size = 64


class _Order(socketserver.StreamRequestHandler):
    """Answers with the run's process ID, and then with its exit code."""

    def handle(self):
        order = json.loads(self.rfile.readline())
        if not (child := os.fork()):
            try:
                _run(*order)
            finally:  # The program ends its own process.
                traceback.print_exc()
                os._exit(1)
        self.wfile.write(b"%d\n" % child)
        self.wfile.write(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _run(logs, folder, environ, arguments):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor in (1, 2):
        os.dup2(os.open(f"{logs}/{descriptor}", os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(folder)
    os.environ.update(environ)
    sys.argv = ["hclk8s", *arguments]
    runpy.run_module("hclk8s", run_name="__main__")


def _warm_up():
    for module in pkgutil.walk_packages(hclk8s.__path__, "hclk8s."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    for library in ("deepdiff", "hcl2", "kubernetes.client", "kubernetes.config"):
        importlib.import_module(library)
    # A text that no cache has seen makes the parser load its grammar.
    parse_file(Source("warm.tf", f'a = "{os.urandom(8).hex()}"\n'))
    gc.freeze()


def _serve(address):
    """Until standard input ends, as it does however the tests end."""
    _warm_up()
    with _Server(address, _Order) as server:
        print("ready", flush=True)
        threading.Thread(target=lambda: (os.read(0, 1), server.shutdown()), daemon=True).start()
        server.serve_forever(0.1)


if __name__ == "__main__":
    _serve(sys.argv[1])
