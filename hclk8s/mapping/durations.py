"""The durations of a `timeouts` block."""

import re

from hclk8s.config.decode import ArgumentError
from hclk8s.hcl.values import ValuePath

_SECONDS = {"ns": 1e-9, "us": 1e-6, "\xb5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = re.compile(rf"([0-9]{{1,18}}(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})")


def parse_duration(text: str, place: ValuePath) -> float:
    """The seconds in a text such as `1h30m`."""
    if text != "0" and (not text or _PART.sub("", text)):
        raise ArgumentError((place, "Invalid duration", 'A duration looks like "90s", "10m" or "1h30m".'))
    return float(sum(float(amount) * _SECONDS[unit] for amount, unit in _PART.findall(text)))
