"""Moments and durations as Terraform and Kubernetes write them."""

import re
from datetime import UTC, datetime

SECOND = 10**9
_NANOSECONDS = {"ns": 1, "us": 10**3, "\xb5s": 10**3, "\u03bcs": 10**3, "ms": 10**6, "s": SECOND}
_NANOSECONDS |= {"m": 60 * SECOND, "h": 3600 * SECOND}
_DURATION_PART = rf"([0-9]{{1,99}}(?:\.[0-9]{{0,99}})?|\.[0-9]{{1,99}})({'|'.join(_NANOSECONDS)})"


def format_time(moment: datetime) -> str:
    """RFC 3339, in whole seconds."""
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")


def current_time() -> str:
    return format_time(datetime.now(UTC))


def nanoseconds_in(duration: str) -> int | None:
    """The length of an unsigned duration such as `1h30m`; None if the text is not one."""
    if duration != "0" and (not duration or re.sub(_DURATION_PART, "", duration)):
        return None
    total = 0
    for amount, unit in re.findall(_DURATION_PART, duration):
        whole, _, fraction = amount.partition(".")
        total += int(whole + fraction) * _NANOSECONDS[unit] // int(10 ** len(fraction))
    return total
