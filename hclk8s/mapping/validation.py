"""Checks an API object against its shape, for when no server can. No message quotes a value."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from hclk8s.base.patterns import compile_pattern
from hclk8s.hcl.diagnostics import did_you_mean
from hclk8s.hcl.values import Unknown, is_known
from hclk8s.mapping.objects import ApiObject, ApiPath
from hclk8s.mapping.quantity import parse_quantity
from hclk8s.mapping.shape import Shape


class Problem(NamedTuple):
    path: ApiPath
    message: str
    unknown_field: bool = False


_EXPECTED: Mapping[str, tuple[tuple[type, ...], str]] = {
    "object": ((dict,), "an object"),
    "map": ((dict,), "a map"),
    "array": ((list,), "a list"),
    "string": ((str,), "a string"),
    "bytes": ((str,), "a base64 string"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
    "int-or-string": ((int, str), "a whole number or a string"),
    "quantity": ((str, int, float), 'a quantity, such as "500m" or "1Gi"'),
}

#: The API lets most built-in lists repeat a key, though server-side apply does not. These it refuses.
_NEVER_REPEATED = frozenset({"Container", "ServicePort", "Volume", "VolumeMount"})

_SIZE_LIMITS: Mapping[type, tuple[str, str, str]] = {
    str: ("minLength", "maxLength", "character"),
    list: ("minItems", "maxItems", "item"),
    dict: ("minProperties", "maxProperties", "key"),
}

#: Keyword, the keyword that makes it exclusive, and the test and wording for either case.
_BOUNDS = (
    ("minimum", "exclusiveMinimum", (operator.ge, "at least"), (operator.gt, "greater than")),
    ("maximum", "exclusiveMaximum", (operator.le, "at most"), (operator.lt, "less than")),
)


def check_object(api_object: ApiObject, shape: Shape) -> list[Problem]:
    """Everything that the schema has against an object. Nulls and unknown values pass."""
    problems: list[Problem] = []
    _check(api_object, shape, (), problems)
    return problems


def _check(value: Any, shape: Shape, path: ApiPath, problems: list[Problem]) -> None:
    if value is None or shape.type == "any" or type(value) is Unknown:
        return
    if not _has_type(value, shape.type):
        problems.append(Problem(path, f"{_subject(path)} must be {_EXPECTED[shape.type][1]}."))
        return
    if not shape.built_in or "enum" in shape.schema:
        problems.extend(Problem(path, f"{_subject(path)} must {demand}.") for demand in _unmet_demands(value, shape))
    if shape.type == "object":
        _check_fields(value, shape, path, problems)
    elif shape.type == "map":
        for key, item in value.items():
            _check(item, shape.items, (*path, key), problems)
    elif shape.type == "array":
        for index, item in enumerate(value):
            _check(item, shape.items, (*path, index), problems)
        if (
            len(value) > 1
            and (shape.keys or shape.is_set)
            and (not shape.built_in or shape.items.name in _NEVER_REPEATED)
        ):
            problems.extend(_duplicates(value, shape, path))


def _has_type(value: Any, shape_type: str) -> bool:
    if isinstance(value, bool):
        return shape_type == "boolean"
    if shape_type == "quantity":
        return parse_quantity(value) is not None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return isinstance(value, _EXPECTED[shape_type][0])


def _check_fields(value: ApiObject, shape: Shape, path: ApiPath, problems: list[Problem]) -> None:
    fields = shape.fields
    for name, item in value.items():
        if name in fields:
            if path or name != "status":  # The server discards an object's own status unread.
                _check(item, fields[name], (*path, name), problems)
        elif not shape.preserves_unknown:
            problems.append(Problem((*path, name), f'There is no field "{name}".{did_you_mean(name, fields)}', True))
    # Built-in schemas call fields required that the server fills in or does without.
    if shape.built_in:
        return
    for name in shape.required:
        if value.get(name) is None and shape.child(name).default is None and not _is_null_allowed(value, name, shape):
            problems.append(Problem((*path, name), f'The field "{name}" is required.'))


def _is_null_allowed(value: ApiObject, name: str, shape: Shape) -> bool:
    return name in value and bool(shape.child(name).schema.get("nullable"))


def _unmet_demands(value: Any, shape: Shape) -> Iterator[str]:
    schema = shape.schema
    choices = schema.get("enum")
    # To a built-in type an empty string is no value.
    unset = shape.built_in and value == ""
    if isinstance(choices, list) and choices and value not in choices and is_known(value) and not unset:
        yield "be one of " + ", ".join(f'"{each}"' if isinstance(each, str) else str(each) for each in choices)
    if isinstance(value, str) and isinstance(pattern := schema.get("pattern"), str) and not _matcher(pattern)(value):
        yield f"match the pattern {pattern}"
    if type(value) in _SIZE_LIMITS:
        least, most, unit = _SIZE_LIMITS[type(value)]
        for keyword, holds, wording in ((least, operator.ge, "at least"), (most, operator.le, "at most")):
            if isinstance(limit := schema.get(keyword), int) and not holds(len(value), limit):
                yield f"have {wording} {limit} {unit}{'' if limit == 1 else 's'}"
    elif isinstance(value, int | float):
        for keyword, exclusive_keyword, inclusive, exclusive in _BOUNDS:
            holds, wording = exclusive if schema.get(exclusive_keyword) else inclusive
            if isinstance(limit := schema.get(keyword), int | float) and not holds(value, limit):
                yield f"be {wording} {limit}"


@cache
def _matcher(pattern: str) -> Callable[[str], object]:
    try:
        search: Callable[[str], object] = compile_pattern(pattern).search
    except ValueError:
        return lambda _: True  # The server refuses the definition itself, which says more.
    return search


def _duplicates(items: list[Any], shape: Shape, path: ApiPath) -> Iterator[Problem]:
    """The repeated keys in a list where the API allows none."""
    seen: dict[str, int] = {}
    for index, item in enumerate(items):
        key = item
        if shape.keys and isinstance(item, dict):
            key = [item.get(name, shape.items.child(name).default) for name in shape.keys]
        if is_known(key) and (first := seen.setdefault(repr(key), index)) != index:
            same = " and ".join(shape.keys) or "value"
            yield Problem((*path, index), f"Items {first} and {index} of {_subject(path)} have the same {same}.")


def _subject(path: ApiPath) -> str:
    name = next((step for step in reversed(path) if isinstance(step, str)), None)
    if name is None:
        return "The object"
    return f'An item of "{name}"' if isinstance(path[-1], int) else f'"{name}"'
