"""An API object as references see it: under the API's own names, with null for each field that it lacks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from hclk8s.hcl.plain import from_plain
from hclk8s.hcl.trees import leaves, with_value
from hclk8s.hcl.types import ANY, BOOL, NUMBER, STRING, ListType, MapType, Type
from hclk8s.hcl.values import UNKNOWN, ListValue, MapValue, Marked, ObjectValue, Unknown, Value, nfc, sensitive
from hclk8s.mapping.assigned import LAST_APPLIED
from hclk8s.mapping.manifest_object import is_secret
from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.mapping.shape import Shape

_TEXTS = ("string", "bytes", "quantity")
_PLAIN_TYPES: dict[str, Type] = {"boolean": BOOL, "integer": NUMBER, "number": NUMBER}
_PLAIN_TYPES |= dict.fromkeys((*_TEXTS, "int-or-string"), STRING)


def read_back(
    declared: ApiObject | None,
    live: ApiObject | None,
    shape: Shape,
    hidden: Iterable[ApiPath] = (),
    hide: Callable[[Value], Value] = sensitive,
) -> Value:
    """What is declared wins. The rest is the live object's, or unknown if there is none yet."""
    value = _merged(declared, UNKNOWN if live is None else live, shape, ())
    if is_secret(value):
        data = (path for path, _ in leaves(value.get("data"), ("data",)))
        hide = sensitive
        hidden = (*hidden, *data, ("metadata", "annotations", LAST_APPLIED))
    for path in hidden:
        if (found := dig(value, *path)) is not None:
            value = with_value(value, path, hide(found))
    return value


def as_value(tree: Any) -> Value:
    """JSON data, with unknowns and marks anywhere in it, as a value."""
    if isinstance(tree, dict):
        return {nfc(name): as_value(child) for name, child in tree.items()}
    if isinstance(tree, list):
        return [as_value(child) for child in tree]
    return Marked(as_value(tree.value), tree.marks) if isinstance(tree, Marked) else from_plain(tree)


def _merged(declared: Any, live: Any, shape: Shape, enclosing: tuple[Shape, ...]) -> Value:
    value = live if declared is None else declared
    if isinstance(value, Unknown):
        return value
    if isinstance(value, list):
        twins = _twins(declared, live, shape) if declared is not None else ((None, item) for item in live)
        items = [_merged(ours, theirs, shape.child(0), enclosing) for ours, theirs in twins]
        return ListValue(items, STRING) if _holds_texts(shape, items) else items
    if value is None and shape.type == "object" and shape.fields and not _recurs(shape, enclosing):
        value = {}  # The provider spells out an absent object, so that a path through it gives null.
    if isinstance(value, dict):
        names = dict.fromkeys(value)
        if shape.type != "map":
            names |= dict.fromkeys(shape.fields if shape.type == "object" else ())
            names |= dict.fromkeys(live if isinstance(live, dict) else ())
        enclosing = (*enclosing, shape)
        entries = {
            nfc(name): _merged(dig(declared, name), _child(live, name), shape.child(name), enclosing) for name in names
        }
        if _holds_texts(shape, entries.values()):
            return MapValue(entries, STRING)
        return ObjectValue(
            entries, {name: _type_of_null(shape.child(name)) for name in names if entries[nfc(name)] is None}
        )
    return str(value) if type(value) is int and shape.type == "int-or-string" else from_plain(value)


def _type_of_null(shape: Shape) -> Type:
    """The provider's type for a field, where that is a plain one. Terraform stores it with an output."""
    if shape.type not in ("map", "array"):
        return _PLAIN_TYPES.get(shape.type, ANY)
    return (MapType if shape.type == "map" else ListType)(STRING) if _holds_texts(shape, ()) else ANY


def _holds_texts(shape: Shape, elements: Iterable[Value]) -> bool:
    """Whether the provider has a map or a list of strings here, and not an object or a tuple."""
    is_typed = shape.type in ("map", "array") and shape.items.type in _TEXTS
    return is_typed and all(type(each) is str for each in elements)


def _recurs(shape: Shape, enclosing: tuple[Shape, ...]) -> bool:
    return bool(shape.name) and any(shape.name == outer.name for outer in enclosing)


def _child(live: Any, step: str | int) -> Any:
    return live if isinstance(live, Unknown) else dig(live, step)


def _twins(declared: list[Any], live: Any, shape: Shape) -> Iterable[tuple[Any, Any]]:
    """Each declared item with the live one that it stands for."""
    for index, item in enumerate(declared):
        if shape.keys and isinstance(live, list):
            key = [dig(item, name) for name in shape.keys]
            yield item, next((each for each in live if [dig(each, name) for name in shape.keys] == key), UNKNOWN)
        else:
            yield item, _child(live, index)
