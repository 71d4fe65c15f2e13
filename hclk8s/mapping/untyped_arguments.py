"""What the untyped resources and data sources share in declaring and reading their arguments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hclk8s.config.decode import ArgumentError, Arguments
from hclk8s.config.schema import AttributeSchema, BlockSchema, NestedSchema
from hclk8s.hcl.diagnostics import did_you_mean
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.types import BOOL, STRING, ListType, MapType, Type
from hclk8s.hcl.values import Value, ValuePath, unmark

TEXT = AttributeSchema(STRING)
FLAG = AttributeSchema(BOOL)
TEXTS = AttributeSchema(ListType(STRING))
TEXT_MAP = AttributeSchema(MapType(STRING))
REQUIRED_TEXT = AttributeSchema(STRING, required=True, optional=False)
REQUIRED_TEXT_MAP = AttributeSchema(MapType(STRING), required=True, optional=False)

OBJECT_NAME = NestedSchema(BlockSchema({"name": REQUIRED_TEXT, "namespace": TEXT}), min_items=1, max_items=1)
TIMEOUTS = BlockSchema({"create": TEXT, "update": TEXT, "delete": TEXT})


def result(value_type: Type = STRING, *, sensitive: bool = False) -> AttributeSchema:
    return AttributeSchema(value_type, optional=False, computed=True, sensitive=sensitive)


def at_most_one(attributes: Mapping[str, AttributeSchema], **blocks: NestedSchema) -> NestedSchema:
    return NestedSchema(BlockSchema(attributes, blocks), max_items=1)


def settings(arguments: Arguments, *except_for: str) -> dict[str, Any]:
    """The arguments as plain data, without the large ones named."""
    return {name: to_plain(value) for name, value in arguments.items() if name not in except_for}


def known_entries(value: Any) -> list[tuple[Any, Any]]:
    """The steps and elements of a plain list or map; none while it is unknown."""
    entries = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [(step, each) for step, each in entries if isinstance(each, str | dict)]


def dense(arguments: Arguments, schema: BlockSchema) -> dict[str, Value]:
    """The arguments with null for each unset attribute, and an empty list for each absent block."""
    values = {name: arguments.get(name) for name in schema.attributes}
    for name, nested in schema.blocks.items():
        blocks = arguments.get(name, [])
        if isinstance(blocks, list):
            blocks = [dense(unmark(block)[0], nested.block) for block in blocks]
            blocks = next(iter(blocks), None) if nested.single else blocks
        values[name] = blocks
    return values


def check_argument_name(path: ValuePath, schema: BlockSchema) -> None:
    names = [*schema.attributes, *schema.blocks]
    if path[0] not in names:
        detail = f'This resource has no argument named "{path[0]}".{did_you_mean(str(path[0]), names)}'
        raise ArgumentError((path[:1], "Unsupported attribute", detail))
