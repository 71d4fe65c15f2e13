"""How two versions of an object differ, and whose doing that is."""

from collections.abc import Iterator
from typing import Any

from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.server_defaults import SERVER_METADATA
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.annotation_fields import STATUS_ANNOTATIONS
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.fields import (
    MISSING,
    Index,
    PathSet,
    children,
    put_all,
    same,
    shape_at,
    shape_below,
)
from hclk8s.providers.kubernetes.diff.ownership import Owner
from hclk8s.providers.kubernetes.diff.presence import is_present, not_in_force
from hclk8s.state.records import FieldPath

#: The first may hold a Secret's data; the server moves the second whenever the pod template changes.
_BOOKKEEPING = {"kubectl.kubernetes.io/last-applied-configuration", "deprecated.daemonset.template.generation"}
_BOOKKEEPING |= STATUS_ANNOTATIONS


def essence(api_object: ApiObject) -> ApiObject:
    """The object without what changes by itself."""
    metadata = {name: value for name, value in api_object["metadata"].items() if name not in SERVER_METADATA}
    annotations = metadata.get("annotations")
    if isinstance(annotations, dict):
        metadata["annotations"] = {key: value for key, value in annotations.items() if key not in _BOOKKEEPING}
        if not metadata["annotations"]:
            del metadata["annotations"]
    return {name: value for name, value in api_object.items() if name != "status"} | {"metadata": metadata}


def changed_paths(before: ApiObject, after: ApiObject, shape: Shape) -> list[FieldPath]:
    """The outermost fields that were added, removed or changed, with list items matched by their keys."""
    from deepdiff import DeepDiff

    def by_step(tree: Any, other: Any, shape: Shape) -> Any:
        """Only the branches that differ, so that the cost follows the change."""
        if not isinstance(tree, dict | list):
            return tree if isinstance(tree, str | int | float | None) else repr(tree)
        others = children(other, shape)
        return {
            step: by_step(child, others.get(step), shape_below(shape, step))
            for step, child in children(tree, shape).items()
            if not same(child, others.get(step, MISSING))
        }

    report = DeepDiff(
        by_step(before, after, shape),
        by_step(after, before, shape),
        view="tree",
        threshold_to_diff_deeper=0,
        ignore_private_variables=False,
    )
    return sorted(tuple(level.path(output_format="list")) for levels in report.values() for level in levels)


def without_respellings(comparison: Comparison, predicted: ApiObject) -> ApiObject:
    """A prediction, with the live value wherever the server would give that back: `3` for `3000m`."""
    record, shape, removed = comparison.record, comparison.shape, PathSet(comparison.removals)
    after, live, sent, returned = (
        Index(each, shape) for each in (predicted, comparison.live, record.sent, record.returned)
    )
    respelt = {}
    for path in changed_paths(essence(comparison.live), essence(predicted), shape):
        value, live_value = after.at(path), live.at(path)
        as_last_time = same(sent.at(path), value) and same(returned.at(path), live_value) and not removed.covers(path)
        if (record.returned and as_last_time) or (
            value is not MISSING and is_present(value, live_value, shape_at(shape, path))
        ):
            respelt[path] = live_value
    result: ApiObject = put_all(predicted, respelt, shape)
    return result


def drifted(comparison: Comparison, paths: list[FieldPath]) -> Iterator[tuple[FieldPath, Owner | None]]:
    """Those of the paths about to change whose live value is someone else's doing, each with its manager."""
    live, record, shape = comparison.live, comparison.record, comparison.shape
    others = [owner for owner in comparison.owners if owner.name != comparison.wanted.manager]
    others.sort(key=lambda owner: owner.time, reverse=True)
    earlier, now = Index(record.returned, shape), Index(live, shape)
    secrets, dropped = PathSet(record.sensitive), PathSet(comparison.dropped)
    for path in paths:
        returned, value = earlier.at(path), now.at(path)
        owner = next((owner for owner in others if owner.touches(path)), None)
        if value is MISSING:
            if returned is not MISSING:
                yield path, None
        elif secrets.covers(path) or secrets.reaches_into(path):
            if owner and owner.name not in record.inherited.managers:
                yield path, owner
        elif not same(returned, value) and not dropped.covers(path):
            if owner is None and returned is not MISSING:
                # Ownership is recorded in the version that was written, where the field may have another name.
                elsewhere = (each for each in others if each.api_version != live["apiVersion"])
                owner = next((each for each in elsewhere if each.subresource != "status"), None)
            if owner and (record.returned or owner.name not in record.inherited.managers):
                yield path, owner


def _is_hollow(tree: Any) -> bool:
    return tree is MISSING or (isinstance(tree, dict) and all(map(_is_hollow, tree.values())))


def moved_paths(planned: Comparison, fresh: Comparison) -> list[FieldPath]:
    """Where an object has changed since the plan so that the plan's difference would be another."""
    shape = fresh.shape
    paths = [] if same(planned.seen, fresh.seen) else changed_paths(planned.seen, fresh.seen, shape) or [()]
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
