"""Whether evaluating a block again, at apply, has kept to what the plan knew of it."""

from collections.abc import Iterator
from copy import copy

from hclk8s.config.decode import locate
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.syntax import Body
from hclk8s.hcl.values import SetValue, Unknown, Value, ValuePath, equal, is_known, mark, unmark


def departures(planned: Value, actual: Value, path: ValuePath = ()) -> Iterator[ValuePath]:
    """Where a value that the plan knew is now another."""
    planned, actual = unmark(planned)[0], unmark(actual)[0]
    if isinstance(planned, Unknown):
        return
    if isinstance(planned, SetValue) and not is_known(planned) and isinstance(actual, list):
        # Elements have no position, so each planned one must only be among the actual ones.
        if not all(any(_fits(each, other) for other in actual) for each in planned):
            yield path
    elif isinstance(planned, dict) and isinstance(actual, dict):
        for name in {**planned, **actual}:
            yield from departures(planned.get(name), actual.get(name), (*path, name))
    elif isinstance(planned, list) and isinstance(actual, list) and len(planned) == len(actual):
        for index, (was, now) in enumerate(zip(planned, actual, strict=True)):
            yield from departures(was, now, (*path, index))
    elif not equal(planned, actual) and not _is_respelt(planned, actual):
        yield path


def refuse_departures(planned: Value, actual: Value, body: Body) -> None:
    for path in departures(planned, actual):
        detail = f"{'.'.join(map(str, path))} is not what the plan said. Plan again."
        raise error("A value has changed since the plan", detail, locate(body, path))


def filled_in(planned: Value, actual: Value) -> Value:
    """The planned value, with the actual one's parts wherever the plan did not know them."""
    if is_known(planned):
        return planned
    (shown, marks), (found, more_marks) = unmark(planned), unmark(actual)
    if isinstance(shown, dict) and isinstance(found, dict):
        filled: Value = copy(shown)
        filled.update({name: filled_in(each, found.get(name)) for name, each in shown.items()})
    elif (
        isinstance(shown, list) and isinstance(found, list) and type(shown) is not SetValue and len(shown) == len(found)
    ):
        filled = copy(found)
        filled[:] = map(filled_in, shown, found)
    elif _fits(planned, actual):
        return actual
    else:
        raise error("A value has changed since the plan", "It is not what the plan said. Plan again.")
    return mark(filled, {*marks, *more_marks})


def _fits(planned: Value, actual: Value) -> bool:
    return next(departures(planned, actual), None) is None


def _is_respelt(planned: Value, actual: Value) -> bool:
    """A list becomes a list of strings once an unknown element turns out to be one."""
    return isinstance(actual, str) and not isinstance(planned, dict | list) and str(planned).lower() == actual
