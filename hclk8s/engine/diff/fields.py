"""Paths to fields, spelt as in `metadata.managedFields`, and trees read and rebuilt along them.

A step is `f:NAME` for a field, `k:{...}` for a list item by its keys, `v:VALUE` for a member of a set, and
`i:INDEX` in any other list. Unlike an index, a key still means the same container after another is put before it.
No function here changes the tree that it is given.
"""

from collections.abc import Iterable
from typing import Any, Final, TypeAlias

import orjson

from hclk8s.mapping.objects import ApiPath
from hclk8s.mapping.shape import Shape
from hclk8s.state.model import FieldPath

FieldSet: TypeAlias = dict[str, "FieldSet"]

#: Stands for a field that is not there; `None` is a value.
MISSING: Final[Any] = type("Missing", (), {"__repr__": lambda _: "MISSING"})()


def canonical(tree: Any) -> bytes:
    return orjson.dumps(tree, default=repr, option=orjson.OPT_SORT_KEYS | orjson.OPT_PASSTHROUGH_DATACLASS)


def same(left: Any, right: Any) -> bool:
    """Equal as JSON, where `true` is not 1."""
    return bool(left == right) and canonical(left) == canonical(right)


def is_under(path: FieldPath, ancestor: FieldPath) -> bool:
    return path[: len(ancestor)] == ancestor


def is_granular(tree: Any, shape: Shape) -> bool:
    """Whether server-side apply merges this part by part; otherwise it replaces it whole."""
    if isinstance(tree, dict):
        return not shape.atomic
    return isinstance(tree, list) and bool(shape.keys or shape.is_set)


def item_step(item: Any, index: int, shape: Shape) -> str:
    if shape.keys and isinstance(item, dict):
        keys = {key: item[key] if key in item else shape.child(0).child(key).default for key in shape.keys}
        return "k:" + canonical(keys).decode()
    return "v:" + canonical(item).decode() if shape.is_set else f"i:{index}"


def children(tree: Any, shape: Shape) -> dict[str, Any]:
    """What a tree holds, by step."""
    if isinstance(tree, dict):
        return {"f:" + name: child for name, child in tree.items()}
    if isinstance(tree, list):
        return {item_step(item, index, shape): item for index, item in enumerate(tree)}
    return {}


def shape_below(shape: Shape, step: str) -> Shape:
    return shape.child(step[2:] if step[0] == "f" else 0)


def shape_at(shape: Shape, path: FieldPath) -> Shape:
    for step in path:
        shape = shape_below(shape, step)
    return shape


def _position(tree: Any, step: str, shape: Shape) -> Any:
    """The name or index at which a tree holds a step."""
    if step[0] == "f":
        return step[2:] if isinstance(tree, dict) and step[2:] in tree else MISSING
    items = enumerate(tree if isinstance(tree, list) else ())
    return next((index for index, item in items if item_step(item, index, shape) == step), MISSING)


def lookup(tree: Any, path: FieldPath, shape: Shape) -> Any:
    for step in path:
        position = _position(tree, step, shape)
        if position is MISSING:
            return MISSING
        tree, shape = tree[position], shape_below(shape, step)
    return tree


def put(tree: Any, path: FieldPath, value: Any, shape: Shape) -> Any:
    """The tree with a value at a path, or without the field if that is `MISSING`.

    Objects on the way are made as needed. List items are not: with none to hold it, the value is left out.
    """
    if not path:
        return value
    step, rest = path[0], path[1:]
    position = _position(tree, step, shape)
    child = put(MISSING if position is MISSING else tree[position], rest, value, shape_below(shape, step))
    if position is MISSING:
        return tree if child is MISSING else _with_new(tree, step, child, is_last=not rest)
    copy = tree.copy()
    if child is MISSING:
        del copy[position]
    else:
        copy[position] = child
    return copy


def _with_new(tree: Any, step: str, child: Any, *, is_last: bool) -> Any:
    if step[0] == "f" and (tree is MISSING or isinstance(tree, dict)):
        return {**({} if tree is MISSING else tree), step[2:]: child}
    if is_last and (tree is MISSING or isinstance(tree, list)):
        return [*([] if tree is MISSING else tree), child]
    return tree


def overwrite(tree: Any, paths: Iterable[FieldPath], value: Any, shape: Shape) -> Any:
    """The tree with a value in place of those of the fields that it has."""
    for path in paths:
        if lookup(tree, path, shape) is not MISSING:
            tree = put(tree, path, value, shape)
    return tree


def without(tree: Any, paths: Iterable[FieldPath], shape: Shape) -> Any:
    """The tree without some fields. An item known by its index is blanked, so that the others keep theirs."""
    for path in paths:
        tree = overwrite(tree, [path], None if path[-1][0] == "i" else MISSING, shape)
    return tree


def to_field_path(path: ApiPath, tree: Any, shape: Shape) -> FieldPath | None:
    """None if the path goes through a list item that the tree lacks."""
    steps = []
    for position in path:
        if isinstance(position, str):
            steps.append("f:" + position)
            tree = tree.get(position) if isinstance(tree, dict) else None
        elif isinstance(tree, list) and position < len(tree):
            tree = tree[position]
            steps.append(item_step(tree, position, shape))
        else:
            return None
        shape = shape.child(position)
    return tuple(steps)


def to_field_paths(paths: Iterable[ApiPath], tree: Any, shape: Shape) -> tuple[FieldPath, ...]:
    return tuple(found for path in paths if (found := to_field_path(path, tree, shape)))


def to_api_path(path: FieldPath, tree: Any, shape: Shape) -> ApiPath:
    """As much of the path as the tree has."""
    positions = []
    for step in path:
        position = _position(tree, step, shape)
        if position is MISSING:
            break
        positions.append(position)
        tree, shape = tree[position], shape_below(shape, step)
    return tuple(positions)


def json_pointer(path: ApiPath) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def describe(path: FieldPath) -> str:
    """`spec.containers[name=app].image`, for messages."""

    def spell(step: str) -> str:
        if step[0] == "k":
            return "[" + ",".join(f"{key}={value}" for key, value in orjson.loads(step[2:]).items()) + "]"
        return "." + step[2:] if step[0] == "f" else f"[{step[2:]}]"

    return "".join(map(spell, path)).lstrip(".")


def field_set(tree: Any, shape: Shape) -> FieldSet:
    """The fields that applying the tree would own."""
    if not is_granular(tree, shape):
        return {}
    fields = {step: field_set(child, shape_below(shape, step)) for step, child in children(tree, shape).items()}
    return {step: {".": {}, **below} if step[0] == "k" else below for step, below in fields.items()}


def project(live: Any, template: Any, shape: Shape) -> Any:
    """The part of the live tree that a template speaks of."""
    if type(template) is dict and type(live) is dict and not shape.atomic:
        return {
            name: project(live[name], below, shape.child(name)) if type(below) in (dict, list) else live[name]
            for name, below in template.items()
            if name in live
        }
    if type(template) is list and type(live) is list and is_granular(live, shape):
        wanted, item_shape = children(template, shape), shape.child(0)
        steps = ((item_step(item, index, shape), item) for index, item in enumerate(live))
        return [project(item, wanted[step], item_shape) for step, item in steps if step in wanted]
    return live


def select(tree: Any, fields: FieldSet, shape: Shape) -> Any:
    """The part of the tree that a field set names."""
    if not is_granular(tree, shape):
        return tree
    held = children(tree, shape).items()
    chosen = {step: select(child, fields[step], shape_below(shape, step)) for step, child in held if step in fields}
    return {step[2:]: child for step, child in chosen.items()} if isinstance(tree, dict) else list(chosen.values())


def merge(live: Any, body: Any, shape: Shape) -> Any:
    """What server-side apply makes of a body and an object, before any default or webhook."""
    if type(live) is not type(body) or not is_granular(body, shape):
        return body
    if isinstance(body, dict):
        return live | {name: merge(live.get(name), child, shape.child(name)) for name, child in body.items()}
    present, wanted = children(live, shape), children(body, shape)
    queue = [(step, merge(present.get(step), item, shape.child(0))) for step, item in reversed(wanted.items())]
    merged = []
    # The body's items take the places of those that it shares with the object, in its own order.
    for step, item in present.items():
        if step not in wanted:
            merged.append(item)
            continue
        while queue[-1][0] not in present:
            merged.append(queue.pop()[1])
        merged.append(queue.pop()[1])
    return merged + [item for _, item in reversed(queue)]
