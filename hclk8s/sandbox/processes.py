"""Starting, finding and stopping the processes of a sandbox.

No process ID is stored, for it may be recycled. Each process carries its sandbox's folder in its
environment instead, so it is found even if its starter was killed or the folder was deleted.
"""

from __future__ import annotations

import os
import subprocess
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from hclk8s.hcl.diagnostics import error
from hclk8s.sandbox.components import Component
from hclk8s.sandbox.layout import Layout

# psutil comes with an extra, whose absence must get a message rather than fail an import.
if TYPE_CHECKING:
    import psutil

_OWNER = "HCLK8S_SANDBOX_OWNER"
_COMPONENT = "HCLK8S_SANDBOX_COMPONENT"
# What Python needs to start. Proxy settings, ETCD_* and the user's credentials stay out.
_INHERITED = ("HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "XDG_CACHE_HOME")
_STOP_SECONDS = 30


def start(layout: Layout, component: Component, command: Sequence[str]) -> subprocess.Popen[bytes]:
    """Start a process that outlives this one and its terminal."""
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    with layout.log(component).open("wb") as log:
        process = subprocess.Popen(
            command,
            cwd=layout.folder,
            env={**environment, _OWNER: str(layout.folder), _COMPONENT: component},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            umask=0o077,
        )
    # A long-lived starter, such as a test run, would otherwise collect zombies.
    threading.Thread(target=process.wait, daemon=True).start()
    return process


def find(layout: Layout) -> dict[Component, psutil.Process]:
    import psutil

    found = {}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.uids().real == os.getuid():
                environment = process.environ()
                if environment.get(_OWNER) == str(layout.folder):
                    found[Component(environment[_COMPONENT])] = process
    return found


def stop(processes: Iterable[psutil.Process]) -> None:
    """Kill outright: etcd has synced all that it acknowledged, and an API server would wait for its watches."""
    import psutil

    remaining = list(processes)
    for process in remaining:
        with suppress(psutil.NoSuchProcess):
            process.kill()  # psutil first checks that the ID still means this process.
    deadline = time.monotonic() + _STOP_SECONDS
    while remaining := [process for process in remaining if not _has_ended(process)]:
        if time.monotonic() > deadline:
            raise error("The sandbox did not stop", f"Process {remaining[0].pid} was killed but is still there.")
        time.sleep(0.01)


def _has_ended(process: psutil.Process) -> bool:
    import psutil

    try:
        # A process shows as a zombie once its first thread ends, but holds its ports until its last one does.
        return not process.is_running() or (process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1)
    except psutil.NoSuchProcess:
        return True
