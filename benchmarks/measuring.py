"""Running a program to its end, and taking its time, its memory and the requests that it made."""

import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

_REQUESTS = re.compile(r'^apiserver_request_total\{.*\bresource="([^"]*)".*\} (\S+)$', re.MULTILINE)
#: What the API server asks of itself.
_HOUSEKEEPING = {"leases", "endpoints", "endpointslices", "ipaddresses"}


class Measure(NamedTuple):
    seconds: float
    #: The peak resident memory of the program's largest process.
    megabytes: float
    requests: int


def median_of(measures: Sequence[Measure]) -> Measure:
    seconds, megabytes, requests = (statistics.median(column) for column in zip(*measures, strict=True))
    return Measure(seconds, megabytes, round(requests))


def requests_in(metrics: str) -> int:
    return round(sum(float(count) for resource, count in _REQUESTS.findall(metrics) if resource not in _HOUSEKEEPING))


def measure(command: Sequence[object], folder: Path, env: Mapping[str, str], count: Callable[[], int]) -> Measure:
    """The whole process, start-up included. Any exit code but 0 ends the benchmark."""
    before = count()
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise SystemExit(f"{command} exited {process.returncode}:\n{output.read().decode()[-3000:]}")
    # Reading the counters is itself one request.
    return Measure(seconds, usage.ru_maxrss / 1024, max(count() - before - 1, 0))
