"""An API object in the configuration's own names, and the paths between the two."""

from __future__ import annotations

from typing import Any

from hclk8s.config.decode import ArgumentError
from hclk8s.hcl.diagnostics import did_you_mean
from hclk8s.hcl.plain import from_plain
from hclk8s.hcl.types import CollectionType
from hclk8s.hcl.values import ListValue, MapValue, Marked, Unknown, Value, ValuePath, is_known, mark, sensitive, unmark
from hclk8s.mapping.blocks import OWN_METADATA, Block, Field, Nesting
from hclk8s.mapping.names import snake_case
from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.mapping.spellings import FREE

_IDENTITY = ("name", "namespace", "generate_name")


def display_block(block: Block, api_object: ApiObject) -> dict[str, Value]:
    """Each nested block is a plain list of dicts. A field that no schema knows shows all the same."""
    shown = {}
    for name, field in block.fields.items():
        if field.path is None or field.alias:
            continue
        if field.path == () and field.block is not None:
            found = {key: value for key, value in api_object.items() if key in field.block.by_api_name} or None
        elif field.path and field.path[0] not in api_object:
            continue
        else:
            found = _dig_through_marks(api_object, field.path)
        if found is not None:
            shown[name] = _shown(field, found)
    others = {name: from_plain(value) for name, value in api_object.items() if name not in block.by_api_name}
    if others and block.other_fields:
        return shown | {block.other_fields: others}
    for api_name, value in others.items():
        if api_name not in ("apiVersion", "kind") and value is not None:
            shown.setdefault(snake_case(api_name), value)
    return shown


def _dig_through_marks(tree: Any, path: tuple[str, ...]) -> Any:
    for depth, step in enumerate(path):
        if type(tree) is Marked:
            inner = _dig_through_marks(tree.value, path[depth:])
            return None if inner is None else mark(inner, tree.marks)
        if not isinstance(tree, dict):
            return tree
        tree = tree.get(step)
    return tree


def _shown(field: Field, found: Any) -> Value:
    found, marks = unmark(found)
    if field.block is not None and isinstance(found, dict | list):
        items = [_shown_block(field.block, each) for each in (found if isinstance(found, list) else [found])]
        found = items[0] if field.nesting is Nesting.OBJECT and items else items
    elif isinstance(field.type, CollectionType) and isinstance(found, dict):
        found = MapValue({key: _shown_value(field, each) for key, each in found.items()}, field.type.element)
    elif isinstance(field.type, CollectionType) and isinstance(found, list):
        found = ListValue((_shown_value(field, each) for each in found), field.type.element)
    else:
        found = _shown_value(field, found)
    return mark(found, marks)


def _shown_block(block: Block, found: Any) -> Value:
    found, marks = unmark(found)
    return mark(display_block(block, found) if isinstance(found, dict) else found, marks)


def _shown_value(field: Field, found: Any) -> Value:
    found, marks = unmark(sensitive(found) if field.sensitive else found)
    if found is None or type(found) is Unknown or not (field.spelling is FREE or is_known(found)):
        return mark(found, marks)
    try:
        return mark(field.spelling.from_api(found), marks)
    except (ValueError, TypeError, AttributeError):  # A stand-in for a hidden value, or a manifest's mistake.
        return mark(from_plain(found), marks)


def argument_path(block: Block, path: ApiPath) -> ValuePath:
    if not path:
        return ()
    field = next((each for each in block.fields.values() if _leads_to(each, path)), None)
    field = field or block.by_api_name.get(str(path[0]))
    if field is None or field.path is None:
        return (block.other_fields, *path) if block.other_fields else (snake_case(str(path[0])), *path[1:])
    rest = path[len(field.path) :]
    if field.block is None:
        return (field.name, *rest) if len(field.path) == 1 else (field.name,)
    if field.nesting is Nesting.OBJECT:
        return (field.name, *argument_path(field.block, rest))
    if not field.repeated:
        return (field.name, 0, *argument_path(field.block, rest)) if rest else (field.name,)
    return (field.name, *rest[:1], *argument_path(field.block, rest[1:]))


def _leads_to(field: Field, path: ApiPath) -> bool:
    return bool(field.path) and not field.alias and path[: len(field.path or ())] == field.path


def api_paths(block: Block, path: ValuePath, tree: Any, at: ApiPath = ()) -> list[ApiPath]:
    """The fields that an argument stands for. They need not be in `tree`, though any list item on the way must."""
    if not path:
        if block.role not in OWN_METADATA:
            return [at]
        return [
            at + each.path for each in block.fields.values() if each.sent and each.path and each.name not in _IDENTITY
        ]
    name, rest = str(path[0]), path[1:]
    if name not in block.fields:
        raise ArgumentError(((), "Unsupported attribute", f'There is no "{name}".{did_you_mean(name, block.fields)}'))
    field = block.fields[name]
    if field.path is None:
        return []
    if field.block is None:
        return [at + field.path + rest]
    index = None
    if rest and str(rest[0]).isdecimal():
        index, rest = int(rest[0]), rest[1:]
    return _within_blocks(field, field.block, index, rest, dig(tree, *field.path), at + field.path)


def _within_blocks(
    field: Field, block: Block, index: int | None, rest: ValuePath, tree: Any, at: ApiPath
) -> list[ApiPath]:
    if not field.repeated:
        if field.path == () and not rest:
            return [(*at, api_name) for api_name in block.by_api_name]
        paths = api_paths(block, rest, tree, at)
        return [] if index else paths
    if index is None and not rest:
        return [at]
    api_paths(block, rest, None)  # Refuses a wrong name even if the list is empty.
    items = enumerate(tree if isinstance(tree, list) else ())
    return [path for i, item in items if index in (None, i) for path in api_paths(block, rest, item, (*at, i))]
