"""Which fields an update must take off an object."""

from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Any

from msgspec import Struct

from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.fields import (
    MISSING,
    FieldSet,
    Index,
    PathSet,
    children,
    is_granular,
    shape_at,
    shape_below,
)
from hclk8s.providers.kubernetes.diff.ownership import SHARED_STEPS
from hclk8s.state.records import FieldPath

#: Besides the shared ones, the collections that a resource patches entries into.
_PATCHED_STEPS = SHARED_STEPS | {"f:data", "f:env", "f:taints"}


class Search(Struct, frozen=True):
    """A search among one manager's fields for those that a body does not declare."""

    #: Paths that stay whatever happens.
    kept: PathSet
    #: Whether labels, annotations and the like count. They do if it was we who declared them.
    with_shared: bool
    #: The body patches an object that is not ours, so only single entries may go, never what holds them.
    partial: bool = False

    def undeclared(
        self, fields: FieldSet, body: Any, live: Callable[[], Any], shape: Shape, path: FieldPath = ()
    ) -> Iterator[FieldPath]:
        """The outermost such paths. `live` is asked for only once there is a candidate, as it may cost."""
        declared = children(body, shape)
        held = cache(lambda: children(live(), shape))
        for step, below in fields.items():
            here = (*path, step)
            is_declared = step in declared
            if step == "." or (is_declared and not below) or self._stays(here, shape):
                continue
            below_shape = shape_below(shape, step)

            def child(step: str = step) -> Any:
                return held().get(step, MISSING)

            if is_declared:
                if is_granular(declared[step], below_shape):
                    yield from self.undeclared(below, declared[step], child, below_shape, here)
            elif (value := child()) is not MISSING:
                if self._goes_whole(here, below, value, below_shape):
                    yield here
                else:
                    yield from self.undeclared(below, MISSING, child, below_shape, here)

    def _stays(self, path: FieldPath, holder: Shape) -> bool:
        # In a map, such as a ConfigMap's data, "labels" is a key like any other.
        is_shared = path[-1] in SHARED_STEPS and holder.type != "map"
        return path == ("f:status",) or path in self.kept or (is_shared and not self.with_shared)

    def _goes_whole(self, path: FieldPath, fields: FieldSet, value: Any, shape: Shape) -> bool:
        """A probe goes with the defaults that the server gave it; of a map, only the manager's own keys go."""
        if self.partial:
            return len(path) > 1 and path[-2] in _PATCHED_STEPS
        if path[-1][0] == "k" or not is_granular(value, shape):
            return True
        if isinstance(value, list) or shape.type == "map" or path[-1] in SHARED_STEPS:
            return False
        if shape.type == "any" and set(children(value, shape)) - set(fields):
            return False
        return not _holds_shared(value) and not self.kept.reaches_into(path)


def declares_all(fields: FieldSet, body: Any, shape: Shape) -> bool:
    """A quick test that a search among these fields would find nothing, as it does for most objects."""
    is_object = type(body) is dict
    held = body if is_object else children(body, shape)
    for step, below in fields.items():
        key = step[2:] if is_object else step
        if key not in held:
            if step != ".":
                return False
        elif below and not declares_all(below, held[key], shape.child(key if is_object else 0)):
            return False
    return True


def with_emptied(removals: Collection[FieldPath], body: Any, live: Any, shape: Shape) -> tuple[FieldPath, ...]:
    """The removals, and the undeclared maps and lists that they leave empty in a custom resource.

    The server would make those null, and then refuse that.
    """
    found = dict.fromkeys(removals)
    holders = dict.fromkeys(path[:end] for path in removals for end in range(1, len(path)))
    declared, held = Index(body, shape), Index(live, shape)
    for holder in sorted(holders, key=len, reverse=True):
        if declared.at(holder) is MISSING and is_emptied(holder, found, held, shape):
            found[holder] = None
    return tuple(found)


def is_emptied(holder: FieldPath, removals: Collection[FieldPath], live: Index, shape: Shape) -> bool:
    holder_shape = shape_at(shape, holder)
    steps = children(live.at(holder), holder_shape)
    return not holder_shape.built_in and all((*holder, step) in removals for step in steps)


def _holds_shared(value: Any) -> bool:
    return isinstance(value, dict) and any(
        "f:" + name in SHARED_STEPS or _holds_shared(child) for name, child in value.items()
    )
