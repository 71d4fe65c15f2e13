"""Paths into plain JSON, and copies that differ at them. Nothing here changes a tree in place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from hclk8s.hcl.values import Marked, Unknown, ValuePath, is_known


def leaves(tree: Any, base: ValuePath = ()) -> Iterator[tuple[ValuePath, Any]]:
    """Every value that is neither an object nor a list, with its path."""
    # With recursion, each leaf would pass through a generator for each level above it.
    pending = [(base, tree)]
    while pending:
        path, node = found = pending.pop()
        if isinstance(node, dict):
            pending += [((*path, name), child) for name, child in reversed(node.items())]
        elif isinstance(node, list):
            pending += [((*path, index), node[index]) for index in reversed(range(len(node)))]
        else:
            yield found


def texts_in(tree: Any, *, only_marked: bool = False) -> Iterator[str]:
    """Every string and whole number, as text."""
    for _, leaf in leaves(tree):
        if type(leaf) is Marked:
            yield from texts_in(leaf.value)
        elif type(leaf) in (str, int) and not only_marked:
            yield str(leaf)


def with_value(tree: Any, path: ValuePath, value: Any) -> Any:
    """The tree with a value at the path. Missing objects on the way are made; list items must exist."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        return [*tree[:step], with_value(tree[step], rest, value), *tree[step + 1 :]]
    tree = tree or {}
    return {**tree, step: with_value(tree.get(step), rest, value)}


def without_paths(tree: Any, paths: Iterable[ValuePath], *, prune: bool = False) -> Any:
    """The tree without those places. With `prune`, a field that this leaves empty goes too."""
    below: defaultdict[str | int, list[ValuePath]] = defaultdict(list)
    for path in paths:
        below[path[0]].append(path[1:])
    if not below or not isinstance(tree, dict | list):
        return tree
    is_object = isinstance(tree, dict)
    kept = {}
    for step, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if step not in below:
            kept[step] = child
        elif () not in below[step]:
            rest = without_paths(child, below[step], prune=prune)
            if rest or not (prune and is_object and child):
                kept[step] = rest
    return kept if is_object else list(kept.values())


def dotted(path: ValuePath) -> str:
    """`spec.ports[0].name`, as the server's messages write it."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def known_part(tree: Any) -> Any:
    """The tree without its unknown fields. A list with an unknown item goes whole, so that no index shifts."""
    if is_known(tree):
        return tree
    if isinstance(tree, list):
        return [known_part(item) for item in tree]
    return {name: known_part(value) for name, value in tree.items() if not _is_or_lists_unknown(value)}


def _is_or_lists_unknown(value: Any) -> bool:
    return isinstance(value, Unknown) or (isinstance(value, list) and any(map(_is_or_lists_unknown, value)))
