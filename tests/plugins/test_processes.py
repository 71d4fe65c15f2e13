"""What a plugin's process may do to a run: ask for input, leave children behind, and answer with any bytes."""

import os
import subprocess
import sys

import psutil

from hclk8s.hcl.types import STRING
from hclk8s.plugins.protocol.values import unpack
from tests.support.clusters import eventually
from tests.support.commands import Cli
from tests.support.plugins import SMALL, mirror_of

#: Runs the rest of its arguments with its input as their controlling terminal.
ON_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


def test_a_child_that_asks_for_input_gets_none_and_ends_with_the_run(plain):
    script = "sleep 60 >/dev/null 2>&1 & echo $! >pid; read x || read x </dev/tty || echo {}"
    plain.write(f'data "external" "a" {{ program = ["sh", "-c", "{script}"] }}').init(mirror_of(SMALL))
    ours, theirs = os.openpty()
    try:
        command = [sys.executable, "-c", ON_TERMINAL, *Cli.command, "plan"]
        assert subprocess.run(command, cwd=plain.path, stdin=theirs, timeout=30).returncode == 0
    finally:
        os.close(ours)
        os.close(theirs)
    child = int((plain.path / "pid").read_text())
    eventually(
        lambda: all(
            each.info["status"] == psutil.STATUS_ZOMBIE for each in psutil.process_iter(["status"]) if each.pid == child
        )
    )


def test_each_byte_that_is_not_utf8_is_replaced():
    """OpenTofu 1.11.5 has this in expressions and in state, as the content of a `local_file` with those bytes."""
    assert unpack(b"\xa8a\xff\xfeb\xc3\xa9\xe2\x82", STRING) == "a\ufffd\ufffdb\xe9\ufffd\ufffd"


def test_loading_grpc_leaves_the_environment_alone():
    """It happens while other threads start programs, which would then fail with "Bad address"."""
    code = "import os, hclk8s; os.putenv = os.unsetenv = None; import hclk8s.plugins.protocol.channel"
    subprocess.run([sys.executable, "-c", code], env={}, check=True)
