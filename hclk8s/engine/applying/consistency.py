"""Whether evaluating a block again, at apply, has kept to what the plan knew of it."""

from collections.abc import Iterator

from hclk8s.hcl.values import SetValue, Unknown, Value, ValuePath, equal, is_known, unmark


def departures(planned: Value, actual: Value, path: ValuePath = ()) -> Iterator[ValuePath]:
    """Where a value that the plan knew is now another."""
    planned, actual = unmark(planned)[0], unmark(actual)[0]
    if isinstance(planned, Unknown) or (isinstance(planned, SetValue) and not is_known(planned)):
        return
    if isinstance(planned, dict) and isinstance(actual, dict):
        for name in {**planned, **actual}:
            yield from departures(planned.get(name), actual.get(name), (*path, name))
    elif isinstance(planned, list) and isinstance(actual, list) and len(planned) == len(actual):
        for index, (was, now) in enumerate(zip(planned, actual, strict=True)):
            yield from departures(was, now, (*path, index))
    elif not equal(planned, actual) and not _is_respelt(planned, actual):
        yield path


def _is_respelt(planned: Value, actual: Value) -> bool:
    """A list becomes a list of strings once an unknown element turns out to be one."""
    return isinstance(actual, str) and not isinstance(planned, dict | list) and str(planned).lower() == actual
