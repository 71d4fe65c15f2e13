"""Whether `ignore_changes` covers what someone's own `helm upgrade` or `helm rollback` has changed."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.values import Value, ValuePath
from hclk8s.mapping.yaml_documents import read_documents

_VALUE_ARGUMENTS = ("values", "set", "set_list", "set_sensitive", "set_wo")
_CHART_ARGUMENTS = ("chart", "version")
#: The steps of a setter's name, up to its first index.
_NAME = re.compile(r"(?:\\.|[^\[\\])*")
_STEP = re.compile(r"(?:\\.|[^.\\])+")

#: The way to one of a release's values. A list counts as one value.
Keys = tuple[str, ...]


def is_chart_ignored(ignored: Collection[ValuePath]) -> bool:
    return any((name,) in ignored for name in _CHART_ARGUMENTS)


def are_values_ignored(
    ours: Mapping[str, Any], theirs: Mapping[str, Any], release: Value, ignored: Collection[ValuePath]
) -> bool:
    """Whether two revisions' values differ only where the block lets them. `release` has its arguments, unmarked.

    A block that ignores some of its values leaves alone all but those which its other arguments set.
    """
    if ours == theirs:
        return True
    if not any(path[0] in _VALUE_ARGUMENTS for path in ignored):
        return False
    was, now, held = dict(_leaves(ours)), dict(_leaves(theirs)), set(_held_keys(release, ignored))
    differing = (keys for keys in was if keys not in now or was[keys] != now[keys])
    return not any(keys[:end] in held for keys in differing for end in range(1, len(keys) + 1))


def _held_keys(release: Value, ignored: Collection[ValuePath]) -> set[Keys]:
    """Those whose last word an argument has that is not ignored."""
    is_held: dict[Keys, bool] = {}
    for name in _VALUE_ARGUMENTS:
        for index, entry in enumerate(release.get(name) or ()):
            is_ignored = any(path[:2] in ((name,), (name, index)) for path in ignored)
            is_held |= dict.fromkeys(_keys_in(entry), not is_ignored)
    return {keys for keys, held in is_held.items() if held}


def _keys_in(entry: Value) -> Iterator[Keys]:
    if isinstance(entry, str):
        with suppress(DiagnosticError):
            yield from (keys for each in read_documents(entry) for keys, _ in _leaves(each.data))
    elif entry and (name := _NAME.match(entry["name"] or "")):
        yield tuple(re.sub(r"\\(.)", r"\1", step) for step in _STEP.findall(name[0]))


def _leaves(values: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if isinstance(values, Mapping):
        for name, each in values.items():
            yield from _leaves(each, (*keys, str(name)))
    else:
        yield keys, values
