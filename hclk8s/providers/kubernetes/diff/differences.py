"""How two versions of an object differ."""

from operator import attrgetter
from typing import Any

from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.server_defaults import SERVER_METADATA
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.annotation_fields import STATUS_ANNOTATIONS
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.fields import (
    MISSING,
    Difference,
    Index,
    PathSet,
    put_all,
    same,
    shape_at,
)
from hclk8s.providers.kubernetes.diff.presence import is_present, not_in_force
from hclk8s.state.records import FieldPath

#: The first may hold a Secret's data. The cluster moves the next two whenever the pod template changes, which may be
#: between a plan's read and its dry run.
_BOOKKEEPING = {
    "kubectl.kubernetes.io/last-applied-configuration",
    "deprecated.daemonset.template.generation",
    "deployment.kubernetes.io/revision",
    *STATUS_ANNOTATIONS,
}


def essence(api_object: ApiObject) -> ApiObject:
    """The object without what changes by itself."""
    metadata = {name: value for name, value in api_object["metadata"].items() if name not in SERVER_METADATA}
    annotations = metadata.get("annotations")
    if isinstance(annotations, dict):
        metadata["annotations"] = {key: value for key, value in annotations.items() if key not in _BOOKKEEPING}
        if not metadata["annotations"]:
            del metadata["annotations"]
    return {name: value for name, value in api_object.items() if name != "status"} | {"metadata": metadata}


def differences(before: ApiObject, after: ApiObject, shape: Shape) -> list[Difference]:
    """The outermost fields that differ. List items are matched by their keys, so their order does not count."""
    # A plan with no change does not pay for importing deepdiff.
    from hclk8s.providers.kubernetes.diff.keyed_trees import compared

    return sorted(compared(before, after, shape), key=attrgetter("path"))


def changes(before: ApiObject, after: ApiObject, shape: Shape) -> list[Difference]:
    """The differences, less those that are only another spelling of a quantity."""
    return [each for each in differences(before, after, shape) if not each.is_respelling]


def without_respellings(comparison: Comparison, predicted: ApiObject) -> ApiObject:
    """A prediction, with the live value wherever the server would give that back: `3` for `3000m`."""
    record, shape, removed = comparison.record, comparison.shape, PathSet(comparison.removals)
    sent, returned = Index(record.sent, shape), Index(record.returned, shape)
    respelt = {}
    for path, live, value, is_respelling in differences(essence(comparison.live), essence(predicted), shape):
        as_last_time = same(sent.at(path), value) and same(returned.at(path), live) and not removed.covers(path)
        is_left_out = live is MISSING and is_present(value, live, shape_at(shape, path))
        if is_respelling or is_left_out or (record.returned and as_last_time):
            respelt[path] = live
    result: ApiObject = put_all(predicted, respelt, shape)
    return result


def _is_hollow(tree: Any) -> bool:
    return tree is MISSING or (isinstance(tree, dict) and all(map(_is_hollow, tree.values())))


def moved_paths(planned: Comparison, fresh: Comparison) -> list[FieldPath]:
    """Where an object has changed since the plan so that the plan's difference would be another."""
    shape = fresh.shape
    paths = []
    if not same(planned.seen, fresh.seen):
        paths = [each.path for each in differences(planned.seen, fresh.seen, shape)] or [()]
    # Someone else's first annotation brings the map that ours would be in, and changes nothing for us.
    declared, *seen = (Index(tree, shape) for tree in (fresh.declared, planned.seen, fresh.seen))
    paths = [
        path for path in paths if _is_hollow(declared.at(path)) or not all(_is_hollow(each.at(path)) for each in seen)
    ]
    before, now = Index(planned.live, shape), Index(fresh.live, shape)
    removals = dict.fromkeys((*planned.removals, *fresh.removals))
    return paths + [path for path in removals if not same(before.at(path), now.at(path))]


def rewritten_fields(comparison: Comparison) -> tuple[FieldPath, ...]:
    """The declared fields that still have the other value which the server gave them at the last apply."""
    record, shape = comparison.record, comparison.shape
    returned, live = Index(record.returned, shape), Index(comparison.live, shape)
    paths = not_in_force(record.sent, record.returned, shape) if record.returned else ()
    return tuple(path for path in paths if live.at(path) is not MISSING and same(returned.at(path), live.at(path)))
