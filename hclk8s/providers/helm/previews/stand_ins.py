"""Values to put in place of those that only apply knows, so that the rest of a release can be previewed."""

import secrets
from collections.abc import Callable, Iterator

from hclk8s.hcl.values import Unknown, Value, is_known
from hclk8s.mapping.objects import dig
from hclk8s.providers.helm.values import SETTERS

#: A chart or its schema may insist on a type. Each gives a pair, whose difference shows what rests on the value.
_PAIRS: tuple[Callable[[], tuple[str, str]], ...] = (
    lambda: (f"x{secrets.token_hex(8)}", f"y{secrets.token_hex(8)}"),
    lambda: (str(20_000 + secrets.randbelow(1_000)), str(30_000 + secrets.randbelow(1_000))),
    lambda: ("true", "false"),
)


def with_stand_ins(release: Value, prior: Value) -> Iterator[tuple[Value, Value]]:
    """Pairs of wholly known releases, to be tried in turn. There are none if more than values is unknown."""
    for new_pair in _PAIRS:
        first, second = (_filled(release, prior, text) for text in new_pair())
        if is_known(first):
            yield first, second
        if first == second:
            return


def _filled(release: Value, prior: Value, text: str) -> Value:
    """A whole document or list of setters stays as it was, since nothing says what it will hold."""
    filled = {
        name: _as_before(release[name], dig(prior, name), [])
        for name in ("values", "set_list", *SETTERS)
        if name in release
    }
    if isinstance(filled["values"], list):
        filled["values"] = [
            _as_before(each, dig(prior, "values", index), "{}") for index, each in enumerate(filled["values"])
        ]
    for name in filled.keys() - {"values"}:
        if isinstance(filled[name], list):
            filled[name] = [_setter(each, text, is_list=name == "set_list") for each in filled[name]]
    return release | filled


def _as_before(value: Value, earlier: Value, otherwise: Value) -> Value:
    return (earlier or otherwise) if isinstance(value, Unknown) else value


def _setter(entry: Value, text: str, *, is_list: bool) -> Value:
    if not isinstance(entry, dict) or is_known(value := entry["value"]):
        return entry
    if isinstance(value, list):
        return entry | {"value": [each if is_known(each) else text for each in value]}
    return entry | {"value": [text] if is_list else text}
