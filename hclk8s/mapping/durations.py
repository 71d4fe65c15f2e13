"""The durations of a `timeouts` block."""

from hclk8s.base.times import SECOND, nanoseconds_in
from hclk8s.config.decode import ArgumentError
from hclk8s.hcl.values import ValuePath


def parse_duration(text: str, place: ValuePath) -> float:
    """The seconds in a text such as `1h30m`."""
    if (nanoseconds := nanoseconds_in(text)) is None:
        raise ArgumentError((place, "Invalid duration", 'A duration looks like "90s", "10m" or "1h30m".'))
    return nanoseconds / SECOND
