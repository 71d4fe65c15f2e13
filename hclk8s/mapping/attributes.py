"""What references see of an object: every attribute, in the provider's shape."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from hclk8s.config.decode import Arguments
from hclk8s.hcl.types import BOOL, NUMBER, STRING, ListType, MapType, SetType, Type
from hclk8s.hcl.values import UNKNOWN, ListValue, MapValue, Unknown, Value, make_set, mark, sensitive, unmark
from hclk8s.mapping.blocks import AS_ATTRIBUTE, Block, Field, Nesting
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.mapping.spellings import FREE

_ZEROS: Mapping[Type, Value] = {STRING: "", NUMBER: 0, BOOL: False}
ONE_OBJECT = (Nesting.SINGLE, Nesting.OBJECT)


def read_block(
    block: Block, declared: Arguments | None, live: ApiObject | None, changing: bool, names: Iterable[str] | None = None
) -> dict[str, Value]:
    """`declared` is None for a block that only the live object has; `live` is None for one that it lacks so far."""
    values = {}
    for name in block.fields if names is None else names:
        field = block.fields[name]
        value = declared.get(name) if declared else None
        # An empty value leaves a computed argument to the server, just as no value does.
        if value is None or (field.computed and not value and (field.block or not field.keeps_zero)):
            value = _undeclared(field, declared is not None, live, changing)
        elif field.block is not None:
            value = _declared_blocks(field, field.block, value, live, changing)
        elif field.write_only:
            value = None
        values[name] = sensitive(value) if field.sensitive and value is not None else value
    return values


def _undeclared(field: Field, in_declared_block: bool, live: ApiObject | None, changing: bool) -> Value:
    if field.path is None or field.alias:
        return _empty(field) if field.default is None or field.block else field.default
    found = None
    if live is not None and (field.computed or not (changing and in_declared_block)):
        found = live.get(field.path[0]) if len(field.path) == 1 else dig(live, *field.path)
    if found is not None:
        return from_api(field, found) if field.block is None else _live_blocks(field, field.block, found)
    if field.computed:
        return Unknown(field.type) if live is None or changing else _empty(field)
    return field.default if in_declared_block and field.default is not None else _empty(field)


def _declared_blocks(field: Field, block: Block, value: Value, live: ApiObject | None, changing: bool) -> Value:
    value, marks = unmark(value)
    if not isinstance(value, list | dict):
        return mark(value and UNKNOWN, marks)
    found = None if live is None or field.path is None else dig(live, *field.path)
    live_items = LiveItems(field, block, found if isinstance(found, list) else [found])
    items = []
    for index, item in enumerate(value if isinstance(value, list) else [value]):
        item, item_marks = unmark(item)
        if isinstance(item, dict):
            counterpart = live_items.made_by(item, index)
            if counterpart is None and (field.path is None or (live is not None and not changing)):
                counterpart = {}
            item = read_block(block, item, counterpart, changing)
        items.append(mark(item, item_marks))
    if field.nesting in ONE_OBJECT:
        return mark(items[0] if items else None, marks)
    return mark(items, marks)


class LiveItems:
    def __init__(self, field: Field, block: Block, items: list[Any]) -> None:
        self._field, self._block, self._items = field, block, items
        #: For each set of keys that a block gives, the first item with each of their values.
        self._by_keys: dict[tuple[str, ...], dict[tuple[str, ...], Any]] = {}

    def made_by(self, declared: Arguments, index: int) -> Any:
        """The live item that a block made. A webhook may have put others before it."""
        field, items = self._field, self._items
        if field.spread or field.nesting is Nesting.SET:
            return {}  # Their order is not the configuration's, and nothing in them is computed.
        if not field.shape.keys:
            return items[index] if index < len(items) else None
        keys = {}
        for api_name in field.shape.keys:
            key = self._block.by_api_name[api_name]
            if (value := unmark(declared.get(key.name))[0] or key.default) is not None:
                keys[api_name] = str(value)
        if (names := tuple(keys)) not in self._by_keys:
            self._by_keys[names] = {tuple(str(each.get(name)) for name in names): each for each in items[::-1] if each}
        return self._by_keys[names].get(tuple(keys.values()))


def _live_blocks(field: Field, block: Block, found: Any) -> Value:
    if field.path == ():
        found = {name: value for name, value in found.items() if name in block.by_api_name} or None
    if block.role == "PodSecurityContext":
        found = found or None  # The server gives every pod an empty one.
    items = found if isinstance(found, list) else [found]
    blocks = [read_block(block, None, item, False) for item in items if isinstance(item, dict)]
    return (blocks[0] if blocks else None) if field.nesting in ONE_OBJECT else blocks


def from_api(field: Field, found: Any) -> Value:
    """An attribute's value, from its field's."""
    read = field.spelling.from_api
    if field.spelling is not FREE:
        if isinstance(field.type, MapType) and isinstance(found, dict):
            return MapValue({key: read(each) for key, each in found.items()}, field.type.element)
        if isinstance(field.type, ListType) and isinstance(found, list):
            return ListValue(map(read, found), field.type.element)
        if isinstance(field.type, SetType) and isinstance(found, list):
            return make_set(map(read, found), field.type.element)
    return read(found)


def _empty(field: Field) -> Value:
    """What an unset argument reads as: the zero value for the provider's own, and otherwise null."""
    if field.block is not None:
        return None if field.nesting is Nesting.SINGLE or field.nesting in AS_ATTRIBUTE else []
    return zero_of(field.type) if field.reads_zero else None


def zero_of(value_type: Type) -> Value:
    if isinstance(value_type, MapType):
        return MapValue((), value_type.element)
    if isinstance(value_type, ListType):
        return ListValue((), value_type.element)
    return make_set((), value_type.element) if isinstance(value_type, SetType) else _ZEROS.get(value_type)
