"""Functions on RFC 3339 timestamps."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, timedelta

from hclk8s.base.times import SECOND, current_time, format_time, nanoseconds_in
from hclk8s.hcl.calls import CallError
from hclk8s.hcl.functions.family import Family, Run
from hclk8s.hcl.types import NUMBER, STRING
from hclk8s.hcl.values import Unknown, Value

FAMILY = Family()

_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\dT(?!24)\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:[0-5]\d)", re.ASCII)
_DATE_TOKEN = re.compile(r"''|'((?>(?:[^']|'')*))'|([A-Za-z])\2*|'")

# Spelled out, because strftime's names follow the locale.
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905


def _offset(time: datetime) -> str:
    return time.isoformat()[-6:]


_DATE_VERBS: dict[str, Callable[[datetime], object]] = {
    "YYYY": lambda time: f"{time.year:04}",
    "YY": lambda time: f"{time.year % 100:02}",
    "MMMM": lambda time: _MONTHS[time.month - 1],
    "MMM": lambda time: _MONTHS[time.month - 1][:3],
    "MM": lambda time: f"{time.month:02}",
    "M": lambda time: time.month,
    "DD": lambda time: f"{time.day:02}",
    "D": lambda time: time.day,
    "EEEE": lambda time: _DAYS[time.weekday()],
    "EEE": lambda time: _DAYS[time.weekday()][:3],
    "hh": lambda time: f"{time.hour:02}",
    "h": lambda time: time.hour,
    "HH": lambda time: f"{time.hour % 12 or 12:02}",
    "H": lambda time: time.hour % 12 or 12,
    "AA": lambda time: "AM" if time.hour < 12 else "PM",
    "aa": lambda time: "am" if time.hour < 12 else "pm",
    "mm": lambda time: f"{time.minute:02}",
    "m": lambda time: time.minute,
    "ss": lambda time: f"{time.second:02}",
    "s": lambda time: time.second,
    "ZZZZZ": _offset,
    "ZZZZ": lambda time: _offset(time).replace(":", ""),
    "ZZZ": lambda time: _offset(time).replace(":", "") if time.utcoffset() else "UTC",
    "Z": lambda time: _offset(time) if time.utcoffset() else "Z",
}


def _parse(text: str, argument: int) -> tuple[datetime, int]:
    """The time to the second, and the nanoseconds past it."""
    if match := _TIMESTAMP.fullmatch(text):
        try:
            return datetime.fromisoformat(match[1] + match[3]), int((match[2] or "")[:9].ljust(9, "0"))
        except ValueError:
            pass
    raise CallError('not a valid RFC 3339 timestamp such as "2030-01-31T23:59:00Z"', argument, quoting=f'"{text}"')


def _nanoseconds(duration: str) -> int:
    unsigned = duration[1:] if duration.startswith(("+", "-")) else duration
    if (total := nanoseconds_in(unsigned)) is None:
        raise CallError('not a valid duration such as "1h30m"; the longest unit is h', 1, quoting=f'"{duration}"')
    if total >= 2**63:
        raise CallError("a duration cannot exceed 292 years", 1)
    return -total if duration.startswith("-") else total


@FAMILY.define(returns=STRING)
def timestamp(run: Run) -> Value:
    return current_time() if run.applying else Unknown(STRING)


@FAMILY.define(returns=STRING)
def plantimestamp(run: Run) -> Value:
    return run.plan_time or Unknown(STRING)


@FAMILY.define(STRING, STRING, returns=STRING)
def timeadd(timestamp: str, duration: str) -> str:
    time, nanoseconds = _parse(timestamp, 0)
    try:
        return format_time(time + timedelta(seconds=(nanoseconds + _nanoseconds(duration)) // SECOND))
    except OverflowError:
        raise CallError("the result is outside the years 1 to 9999") from None


@FAMILY.define(STRING, STRING, returns=NUMBER)
def timecmp(timestamp_a: str, timestamp_b: str) -> int:
    first, second = _parse(timestamp_a, 0), _parse(timestamp_b, 1)
    return (first > second) - (first < second)


@FAMILY.define(STRING, STRING, returns=STRING)
def formatdate(spec: str, timestamp: str) -> str:
    time, _ = _parse(timestamp, 1)

    def render(token: re.Match[str]) -> str:
        if token[0] == "'":
            raise CallError("unterminated literal: a closing ' is missing", 0)
        if not token[2]:
            return (token[1] or "'").replace("''", "'")
        if token[0] not in _DATE_VERBS:
            raise CallError("invalid date format verb; put literal letters in single quotes", 0, quoting=token[0])
        return str(_DATE_VERBS[token[0]](time))

    return _DATE_TOKEN.sub(render, spec)
