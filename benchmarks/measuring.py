"""Running a program to its end, and taking its time, its memory and the requests that it made."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

_REQUESTS = re.compile(r'^apiserver_request_total\{.*\bresource="([^"]*)".*\} (\S+)$', re.MULTILINE)
#: What the API server asks of itself.
_HOUSEKEEPING = {"leases", "endpoints", "endpointslices", "ipaddresses"}
_QUIET_PERCENT, _QUIET_SECONDS, _QUIET_ATTEMPTS = 15, 0.3, 50
_STOPWATCH = Path(__file__).with_name("stopwatch.py")


class Measure(NamedTuple):
    seconds: float
    #: The peak resident memory of the program's largest process.
    megabytes: float
    requests: int
    #: With that of its plugins.
    cpu_seconds: float


def averaged(average: Callable[[Sequence[float]], float], measures: Sequence[Measure]) -> Measure:
    seconds, megabytes, requests, cpu_seconds = map(average, zip(*measures, strict=True))
    return Measure(seconds, megabytes, round(requests), cpu_seconds)


def requests_in(metrics: str) -> int:
    return round(sum(float(count) for resource, count in _REQUESTS.findall(metrics) if resource not in _HOUSEKEEPING))


def _await_quiet() -> None:
    """The servers go on working after a start or a burst of writes, which is not the next program's cost."""
    for _ in range(_QUIET_ATTEMPTS):
        if psutil.cpu_percent(_QUIET_SECONDS) < _QUIET_PERCENT:
            return


def measure(command: Sequence[object], folder: Path, env: Mapping[str, str], count: Callable[[], int]) -> Measure:
    """The whole process, start-up included. Any exit code but 0 ends the benchmark."""
    before = count()
    _await_quiet()
    with tempfile.TemporaryFile() as output:
        timed = [sys.executable, "-I", "-S", str(_STOPWATCH), *map(str, command)]
        reading = subprocess.check_output(timed, cwd=folder, env=env, stdin=subprocess.DEVNULL, stderr=output)
        code, seconds, kilobytes, cpu_seconds = map(float, reading.split())
        if code:
            output.seek(0)
            raise SystemExit(f"{command} exited {code:.0f}:\n{output.read().decode()[-3000:]}")
    # Reading the counters is itself one request.
    return Measure(seconds, kilobytes / 1024, max(count() - before - 1, 0), cpu_seconds)
