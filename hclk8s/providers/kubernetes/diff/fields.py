"""Paths to fields, spelt as in `metadata.managedFields`, and trees read and rebuilt along them.

A step is `f:NAME` for a field, `k:{...}` for a list item by its keys, `v:VALUE` for a member of a set, and
`i:INDEX` in any other list. Unlike an index, a key still means the same container after another is put before it.
Where a list repeats a key, each repeat has its number among the keys, as `"#"`.
No function here changes the tree that it is given.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Final, NamedTuple, TypeAlias

import orjson

from hclk8s.mapping.objects import ApiPath
from hclk8s.mapping.shape import Shape
from hclk8s.state.records import FieldPath

FieldSet: TypeAlias = dict[str, "FieldSet"]
#: Values by the first step of their path, and then by the rest of it.
_ValuesByStep: TypeAlias = dict[str, dict[FieldPath, Any]]

#: Stands for a field that is not there; `None` is a value.
MISSING: Final[Any] = type("Missing", (), {"__repr__": lambda _: "MISSING"})()

_REPEAT = 'k:{"#":'


class Difference(NamedTuple):
    """A field that was added, removed or changed. The side that lacks it has `MISSING`."""

    path: FieldPath
    before: Any
    after: Any
    #: Whether the two values are one quantity, such as `3` and `3000m`.
    is_respelling: bool = False


def canonical(tree: Any) -> bytes:
    return orjson.dumps(tree, default=repr, option=orjson.OPT_SORT_KEYS)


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


def _item_step(item: Any, index: int, shape: Shape) -> str:
    if shape.keys and isinstance(item, dict):
        keys = {key: item[key] if key in item else shape.child(0).child(key).default for key in shape.keys}
        return "k:" + canonical(keys).decode()
    return "v:" + canonical(item).decode() if shape.is_set else f"i:{index}"


def item_steps(items: list[Any], shape: Shape) -> list[str]:
    """The step to each item of a list. No two are alike."""
    steps = [_item_step(item, index, shape) for index, item in enumerate(items)]
    if len(steps) > 1 and len(set(steps)) < len(steps):
        seen: Counter[str] = Counter()
        for index, step in enumerate(steps):
            seen[step] += 1
            if seen[step] > 1:
                steps[index] = f"{_REPEAT}{seen[step]},{step[3:]}" if step[0] == "k" else f"i:{index}"
    return steps


def first_of_key(step: str) -> str:
    """The step to the first item that has the same keys."""
    return "k:{" + step.partition(",")[2] if step.startswith(_REPEAT) else step


def has_repeated_key(tree: Any, shape: Shape) -> bool:
    """Whether some list has two items that server-side apply would take for one."""
    if isinstance(tree, dict):
        nested = ((child, name) for name, child in tree.items() if isinstance(child, dict | list))
        return any(has_repeated_key(child, shape.child(name)) for child, name in nested)
    if not isinstance(tree, list):
        return False
    steps = [_item_step(item, index, shape) for index, item in enumerate(tree)] if len(tree) > 1 else []
    return len(set(steps)) < len(steps) or any(has_repeated_key(item, shape.child(0)) for item in tree)


def children(tree: Any, shape: Shape) -> dict[str, Any]:
    """What a tree holds, by step."""
    if isinstance(tree, dict):
        return {"f:" + name: child for name, child in tree.items()}
    return dict(zip(item_steps(tree, shape), tree, strict=True)) if isinstance(tree, list) else {}


def shape_below(shape: Shape, step: str) -> Shape:
    return shape.child(step[2:] if step[0] == "f" else 0)


def shape_at(shape: Shape, path: FieldPath) -> Shape:
    for step in path:
        shape = shape_below(shape, step)
    return shape


def lookup(tree: Any, path: FieldPath, shape: Shape) -> Any:
    """For many paths through the same list, use an `Index`."""
    for step in path:
        if step[0] == "f" and isinstance(tree, dict):
            tree = tree.get(step[2:], MISSING)
        else:
            tree = children(tree, shape).get(step, MISSING)
        if tree is MISSING:
            break
        shape = shape_below(shape, step)
    return tree


class _Listed(NamedTuple):
    """The steps to a list's items, and the index that each leads to."""

    steps: list[str]
    places: dict[str, int]


class Index:
    """Follows many paths in one tree, working out the steps of each list only once."""

    def __init__(self, tree: Any, shape: Shape) -> None:
        self._tree, self._shape = tree, shape
        self._lists: dict[FieldPath, _Listed] = {}

    def _listed(self, holder: FieldPath, items: list[Any]) -> _Listed:
        if holder not in self._lists:
            steps = item_steps(items, shape_at(self._shape, holder))
            self._lists[holder] = _Listed(steps, {step: place for place, step in enumerate(steps)})
        return self._lists[holder]

    def _follow(self, path: FieldPath) -> tuple[ApiPath, Any]:
        tree, positions = self._tree, list[Any]()
        for end, step in enumerate(path):
            if step[0] == "f" and isinstance(tree, dict) and step[2:] in tree:
                positions.append(step[2:])
            elif isinstance(tree, list) and step in (places := self._listed(path[:end], tree).places):
                positions.append(places[step])
            else:
                return tuple(positions), MISSING
            tree = tree[positions[-1]]
        return tuple(positions), tree

    def at(self, path: FieldPath) -> Any:
        return self._follow(path)[1]

    def api_path(self, path: FieldPath) -> ApiPath:
        """As much of the path as the tree has."""
        return self._follow(path)[0]

    def field_path(self, path: ApiPath) -> FieldPath | None:
        """None if the path goes through a list item that the tree lacks."""
        tree, steps = self._tree, list[str]()
        for position in path:
            if isinstance(position, str):
                steps.append("f:" + position)
                tree = tree.get(position) if isinstance(tree, dict) else None
            elif isinstance(tree, list) and position < len(tree):
                steps.append(self._listed(tuple(steps), tree).steps[position])
                tree = tree[position]
            else:
                return None
        return tuple(steps)


class PathSet:
    """Paths, each of which stands for all that is below it too."""

    def __init__(self, paths: Iterable[FieldPath]) -> None:
        self._paths = frozenset(paths)
        self._holders = frozenset(path[:end] for path in self._paths for end in range(len(path) + 1))

    def __contains__(self, path: FieldPath) -> bool:
        return path in self._paths

    def covers(self, path: FieldPath) -> bool:
        """Whether the path is one of them, or below one."""
        return bool(self._paths) and any(path[:end] in self._paths for end in range(len(path) + 1))

    def reaches_into(self, path: FieldPath) -> bool:
        """Whether the path is one of them, or above one."""
        return path in self._holders


def put(tree: Any, path: FieldPath, value: Any, shape: Shape) -> Any:
    return put_all(tree, {path: value}, shape)


def put_all(tree: Any, values: Mapping[FieldPath, Any], shape: Shape, *, only_held: bool = False) -> Any:
    """The tree with each value at its path, or without the field where that is `MISSING`.

    Objects on the way are made as needed, unless `only_held`. List items are not: with none to hold it, the value is
    left out.
    """
    if not values or (only_held and tree is MISSING):
        return tree
    if () in values:
        return values[()]
    below: _ValuesByStep = defaultdict(dict)
    for path, value in values.items():
        below[path[0]][path[1:]] = value
    if isinstance(tree, dict):
        return _put_fields(dict(tree), below, shape, only_held)
    if isinstance(tree, list):
        return _put_items(tree, below, shape, only_held)
    if tree is not MISSING:
        return tree
    if next(iter(below))[0] == "f":
        return _put_fields({}, below, shape, only_held) or MISSING
    return _put_items([], below, shape, only_held) or MISSING


def _put_fields(fields: dict[str, Any], below: _ValuesByStep, shape: Shape, only_held: bool) -> dict[str, Any]:
    for step, rest in below.items():
        if step[0] == "f":
            name = step[2:]
            fields[name] = put_all(fields.get(name, MISSING), rest, shape.child(name), only_held=only_held)
            if fields[name] is MISSING:
                del fields[name]
    return fields


def _put_items(items: list[Any], below: _ValuesByStep, shape: Shape, only_held: bool) -> list[Any]:
    held = children(items, shape)
    for step, rest in below.items():
        if step[0] != "f" and (step in held or () in rest):
            held[step] = put_all(held.get(step, MISSING), rest, shape.child(0), only_held=only_held)
    return [child for child in held.values() if child is not MISSING]


def overwrite(tree: Any, paths: Iterable[FieldPath], value: Any, shape: Shape) -> Any:
    """The tree with a value in place of those of the fields that it has."""
    return put_all(tree, dict.fromkeys(paths, value), shape, only_held=True)


def without(tree: Any, paths: Iterable[FieldPath], shape: Shape) -> Any:
    """The tree without some fields. An item known by its index is blanked, so that the others keep theirs."""
    if not paths:
        return tree
    return put_all(tree, {path: None if path[-1][0] == "i" else MISSING for path in paths}, shape, only_held=True)


def to_field_paths(paths: Iterable[ApiPath], tree: Any, shape: Shape) -> tuple[FieldPath, ...]:
    return tuple(filter(None, map(Index(tree, shape).field_path, paths))) if paths else ()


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
    if live == template:
        return live
    if type(template) is dict and type(live) is dict and not shape.atomic:
        return {
            name: project(live[name], below, shape.child(name)) if type(below) in (dict, list) else live[name]
            for name, below in template.items()
            if name in live
        }
    if type(template) is list and type(live) is list and is_granular(live, shape):
        wanted, item_shape = children(template, shape), shape.child(0)
        steps = zip(item_steps(live, shape), live, strict=True)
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
