"""A typed block's attributes as Terraform's state needs them.

The provider reads the object again before it plans, so empty texts, collections and blocks are left out. Defaults,
`false` and `0` are not: with `-refresh=false` the provider would take their absence for a change.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from hclk8s.config.decode import Arguments
from hclk8s.hcl.types import BOOL, NUMBER
from hclk8s.hcl.values import Marked, Value, mark, unmark_deep
from hclk8s.mapping.attributes import ONE_OBJECT, LiveItems, from_api, zero_of
from hclk8s.mapping.blocks import Block, Field, Nesting
from hclk8s.mapping.objects import ApiObject, dig


class _Layout(NamedTuple):
    stored: Mapping[str, Field]
    defaults: Mapping[str, Value]
    #: The fields that can be read from a live object, and those of them that the server may fill in.
    readable: tuple[Field, ...]
    computed: tuple[Field, ...]


@lru_cache(maxsize=4096)
def _layout(block: Block, provider_only: bool) -> _Layout:
    stored = {
        name: field
        for name, field in block.fields.items()
        if (field.in_provider or not provider_only) and not field.write_only
    }
    defaults = {
        name: zero_of(field.type) if field.default is None else field.default
        for name, field in stored.items()
        if field.block is None
        if field.default is not None or (field.type in (BOOL, NUMBER) and field.reads_zero and not field.computed)
    }
    readable = tuple(
        each for each in stored.values() if each.path and each.in_provider and not (each.alias or each.sensitive)
    )
    return _Layout(stored, defaults, readable, tuple(each for each in readable if each.computed))


def stored_block(
    block: Block, declared: Arguments | None, live: ApiObject | None, *, provider_only: bool
) -> dict[str, Value]:
    """The declared arguments with their marks, and what the server filled in. `declared` is None if it made the block.

    `provider_only` leaves out the arguments that the provider lacks, since it could not read them.
    """
    layout = _layout(block, provider_only)
    values = dict(layout.defaults)
    for name, value in (declared or {}).items():
        if value is not None and (field := layout.stored.get(name)):
            values[name] = _declared_blocks(field, field.block, value, live, provider_only) if field.block else value
    if live:
        for field in layout.readable if declared is None else layout.computed:
            found = None if declared and declared.get(field.name) else dig(live, *field.path or ())
            if found or (found is not None and field.block is None):
                values[field.name] = _found(field, found)
    return values


def _declared_blocks(field: Field, block: Block, value: Value, live: ApiObject | None, provider_only: bool) -> Value:
    if type(value) is Marked:
        # Of a list that a record withholds whole, only a placeholder is left.
        blocks = [] if isinstance(value.value, str) else value.value
        return mark(blocks and _declared_blocks(field, block, blocks, None, provider_only), value.marks)
    if field.nesting is Nesting.SET:
        # A set's members have no address, so Terraform marks all of it.
        members, marks = unmark_deep(value)
        return mark([stored_block(block, each, None, provider_only=provider_only) for each in members], marks)
    found = dig(live, *field.path) if live and field.path else None
    live_items = LiveItems(field, block, found) if isinstance(found, list) else None
    items = []
    for index, item in enumerate(value if isinstance(value, list) else [value]):
        if type(item) is Marked:
            items.append(mark(stored_block(block, item.value, None, provider_only=provider_only), item.marks))
        else:
            counterpart = live_items.made_by(item, index) if live_items else found
            items.append(stored_block(block, item, counterpart, provider_only=provider_only))
    return next(iter(items), None) if field.nesting in ONE_OBJECT else items


def _found(field: Field, found: Any) -> Value:
    if field.block is None:
        return from_api(field, found)
    items = found if isinstance(found, list) else [found]
    blocks = [stored_block(field.block, None, each, provider_only=True) for each in items]
    return blocks[0] if field.nesting in ONE_OBJECT else blocks
