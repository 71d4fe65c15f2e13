"""An object as the body of a typed resource."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from hclk8s.config.decode import Arguments
from hclk8s.hcl.trees import with_value
from hclk8s.hcl.writer import Item, NewAttribute, NewBlock, Raw
from hclk8s.mapping.blocks import Block
from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.mapping.server_defaults import default_of
from hclk8s.mapping.shape import Shape
from hclk8s.mapping.typed import TypedResource

_NAMESPACE = ("metadata", "namespace")
_DECIMAL = re.compile("0|[1-9][0-9]*")
#: What a reader looks for first, and last. The rest keep the schema's order.
_PLACES = {
    **{
        name: index - 20
        for index, name in enumerate(("api_version", "metadata", "kind", "name", "generate_name", "namespace"))
    },
    **{name: index - 10 for index, name in enumerate(("labels", "image", "command", "args", "replicas", "selector"))},
    "init_container": -2,
    "container": -1,
    "template": 1,
    "volume_claim_template": 2,
}


def with_needed_defaults(kept: Any, live: Any, block: Block, shape: Shape) -> Any:
    """Puts back the server's defaults that a block must spell out: it requires them, or would send another value."""
    if not isinstance(kept, dict):
        return kept
    always_sent = {name: value for _, name, value in block.sent_defaults}
    for name, field in block.by_api_name.items():
        value, found = kept.get(name), dig(live, name)
        required = field.required or field.required_by_provider
        if field.path == () and field.block is not None and value is not None:
            kept = with_needed_defaults(kept, live, field.block, shape)
        if field.path != (name,):
            continue
        if field.block is not None and (value is not None or (required and isinstance(found, dict))):
            value = _within({} if value is None else value, found, field.block, shape.child(name))
        elif value is None and required:
            value = default_of(kept, shape, name) if found is None else found
        elif value is None and found != always_sent.get(name, found):
            value = found
        if value is not None:
            kept = {**kept, name: value}
    return kept


def _within(kept: Any, live: Any, block: Block, shape: Shape) -> Any:
    if isinstance(kept, list):
        return [with_needed_defaults(item, dig(live, index), block, shape.items) for index, item in enumerate(kept)]
    return with_needed_defaults(kept, live, block, shape)


def typed_items(
    resource_type: TypedResource, arguments: Arguments, api_object: ApiObject, references: Mapping[ApiPath, Raw]
) -> list[Item]:
    if namespace := dig(api_object, *_NAMESPACE):  # A reader wants to see it, even if it is the default.
        arguments = with_value(arguments, resource_type.argument_path(_NAMESPACE, api_object), namespace)
    for path, reference in references.items():
        place = resource_type.argument_path(path, api_object)
        if dig(arguments, *place) == dig(api_object, *path):
            arguments = with_value(arguments, place, reference)
    return _items(arguments, resource_type.root)


def _items(arguments: Arguments, block: Block) -> list[Item]:
    attributes: list[Item] = []
    blocks: list[Item] = []
    for name in sorted(arguments, key=lambda name: _PLACES.get(name, 0)):
        field, value = block.fields[name], arguments[name]
        if field.block is not None and name in block.schema.blocks:
            blocks += (NewBlock(name, (), _items(each, field.block)) for each in value)
        elif field.shape.type in ("integer", "int-or-string") and isinstance(value, str) and _DECIMAL.fullmatch(value):
            attributes.append(NewAttribute(name, int(value)))  # The provider types many numbers as strings.
        else:
            attributes.append(NewAttribute(name, value))
    # An object's name comes before all else.
    return [blocks[0], *attributes, *blocks[1:]] if "metadata" in arguments and blocks else attributes + blocks
