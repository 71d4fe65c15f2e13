"""Applies in processes of their own, forked from one that has done the importing, so that killing one is cheap."""

import itertools
import json
import os
import signal
import subprocess
import sys
import traceback
from pathlib import Path

from hclk8s.engine.model.options import Mode, PlanOptions, Settings
from hclk8s.operations.project import Project


class Forks:
    def __init__(self):
        command = [sys.executable, "-m", __name__]
        pipe, root = subprocess.PIPE, Path(__file__).parents[2]
        self._parent = subprocess.Popen(command, cwd=root, stdin=pipe, stdout=pipe, text=True, bufsize=1)

    def start(self, folder, *, destroy=False, parallelism=32, dies_at_file_step=None):
        """The process ID of a run that begins once `finish` is called."""
        order = [str(folder.path), dict(folder.settings.environ), destroy, parallelism, dies_at_file_step]
        print(json.dumps(order), file=self._parent.stdin)
        return int(self._parent.stdout.readline())

    def finish(self):
        """Whether the run was killed. If not, it must have succeeded."""
        print(file=self._parent.stdin)
        code = int(self._parent.stdout.readline())
        assert code in (0, -signal.SIGKILL)
        return code != 0

    def close(self):
        self._parent.communicate()


def _die_at(step):
    """Each rename, sync and removal of a file is a step."""
    steps = itertools.count()

    def mortal(operation):
        def call(*args, **keywords):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return operation(*args, **keywords)

        return call

    os.replace, os.fsync, os.unlink = map(mortal, (os.replace, os.fsync, os.unlink))


def _apply(folder, environ, destroy, parallelism, dies_at_file_step):
    with Project(Path(folder), Settings(environ=environ, parallelism=parallelism)) as project, project.locked("apply"):
        plan = project.plan(PlanOptions(Mode.DESTROY if destroy else Mode.NORMAL))
        _die_at(dies_at_file_step)
        errors = project.apply(plan).errors
    assert not errors, errors


def _serve():
    while line := sys.stdin.readline():
        order = json.loads(line)
        if "hclk8s.engine.apply.applies" not in sys.modules:
            __import__("hclk8s.engine.apply.applies")
            __import__("deepdiff")
            with Project(Path(order[0]), Settings(environ=order[1])) as project:
                project.plan()
        gate, opener = os.pipe()
        if not (child := os.fork()):
            try:
                os.read(gate, 1)
                _apply(*order)
                os._exit(0)
            finally:
                traceback.print_exc()
                os._exit(1)
        print(child, flush=True)
        sys.stdin.readline()
        os.write(opener, b".")
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        os.close(gate)
        os.close(opener)


if __name__ == "__main__":
    _serve()
