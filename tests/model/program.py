"""The command line, forked from a process that has done the importing, so that a run is cheap to start and to kill."""

import importlib
import json
import os
import pkgutil
import runpy
import subprocess
import sys
import traceback
from pathlib import Path
from typing import NamedTuple

import hclk8s


class Run(NamedTuple):
    code: int
    #: Both streams.
    output: str


class Program:
    def __init__(self, log):
        self._log = log
        pipe, root = subprocess.PIPE, Path(__file__).parents[2]
        command = [sys.executable, "-m", __name__]
        self._parent = subprocess.Popen(command, cwd=root, stdin=pipe, stdout=pipe, text=True, bufsize=1)

    def __call__(self, folder, kubeconfig, *arguments, on_start=lambda _process_id: None):
        print(json.dumps([str(each) for each in (self._log, folder, kubeconfig, *arguments)]), file=self._parent.stdin)
        on_start(int(self._parent.stdout.readline()))
        return Run(int(self._parent.stdout.readline()), self._log.read_text())

    def close(self):
        self._parent.communicate()


def _run(log, folder, kubeconfig, *arguments):
    with open(log, "w") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    os.chdir(folder)
    os.environ["KUBECONFIG"] = kubeconfig
    sys.argv = ["hclk8s", *arguments]
    runpy.run_module("hclk8s", run_name="__main__")


def _serve():
    for module in pkgutil.walk_packages(hclk8s.__path__, "hclk8s."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    for library in ("deepdiff", "hcl2", "kubernetes.client", "kubernetes.config"):
        importlib.import_module(library)
    while line := sys.stdin.readline():
        if not (child := os.fork()):
            try:
                _run(*json.loads(line))
            finally:  # The program ends its own process.
                traceback.print_exc()
                os._exit(1)
        print(child, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
