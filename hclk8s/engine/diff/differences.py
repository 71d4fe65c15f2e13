"""How two versions of an object differ, and whose doing that is."""

from collections.abc import Iterator
from typing import Any

from hclk8s.engine.diff.comparison import Comparison, is_present
from hclk8s.engine.diff.disguises import STATUS_ANNOTATIONS
from hclk8s.engine.diff.fields import MISSING, children, is_under, lookup, put, same, shape_at, shape_below
from hclk8s.engine.diff.ownership import Owner
from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.shape import Shape
from hclk8s.state.model import FieldPath

_SERVER_METADATA = {"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp", "selfLink"}
#: The first may hold a Secret's data; the server moves the second whenever the pod template changes.
_BOOKKEEPING = {"kubectl.kubernetes.io/last-applied-configuration", "deprecated.daemonset.template.generation"}
_BOOKKEEPING |= STATUS_ANNOTATIONS


def essence(api_object: ApiObject) -> ApiObject:
    """The object without what changes by itself."""
    metadata = {name: value for name, value in api_object["metadata"].items() if name not in _SERVER_METADATA}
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
    live, record, shape = comparison.live, comparison.record, comparison.shape
    for path in changed_paths(essence(live), essence(predicted), shape):
        value, live_value = lookup(predicted, path, shape), lookup(live, path, shape)
        as_last_time = (
            bool(record.returned)
            and same(lookup(record.sent, path, shape), value)
            and same(lookup(record.returned, path, shape), live_value)
            and not any(is_under(path, removal) for removal in comparison.removals)
        )
        if as_last_time or (value is not MISSING and is_present(value, live_value, shape_at(shape, path))):
            predicted = put(predicted, path, live_value, shape)
    return predicted


def drifted(comparison: Comparison, paths: list[FieldPath]) -> Iterator[tuple[FieldPath, Owner | None]]:
    """Those of the paths about to change whose live value is someone else's doing, each with its manager."""
    live, record, shape = comparison.live, comparison.record, comparison.shape
    others = [owner for owner in comparison.owners if owner.name != comparison.wanted.manager]
    others.sort(key=lambda owner: owner.time, reverse=True)
    for path in paths:
        returned, value = lookup(record.returned, path, shape), lookup(live, path, shape)
        owner = next((owner for owner in others if owner.touches(path)), None)
        if value is MISSING:
            if returned is not MISSING:
                yield path, None
        elif any(is_under(path, secret) or is_under(secret, path) for secret in record.sensitive):
            if owner and owner.name not in record.inherited.managers:
                yield path, owner
        elif not same(returned, value) and not any(is_under(path, dropped) for dropped in comparison.dropped):
            if owner is None and returned is not MISSING:
                # Ownership is recorded in the version that was written, where the field may have another name.
                elsewhere = (each for each in others if each.api_version != live["apiVersion"])
                owner = next((each for each in elsewhere if each.subresource != "status"), None)
            if owner and (record.returned or owner.name not in record.inherited.managers):
                yield path, owner


def _is_hollow(tree: Any) -> bool:
    return tree is MISSING or (isinstance(tree, dict) and all(map(_is_hollow, tree.values())))


def _is_only_holder(path: FieldPath, planned: Comparison, fresh: Comparison) -> bool:
    declared, *seen = (lookup(tree, path, fresh.shape) for tree in (fresh.declared, planned.seen, fresh.seen))
    return not _is_hollow(declared) and all(map(_is_hollow, seen))


def moved_paths(planned: Comparison, fresh: Comparison) -> list[FieldPath]:
    """Where an object has changed since the plan so that the plan's difference would be another."""
    shape = fresh.shape
    paths = [] if same(planned.seen, fresh.seen) else changed_paths(planned.seen, fresh.seen, shape) or [()]
    # Someone else's first annotation brings the map that ours would be in, and changes nothing for us.
    paths = [path for path in paths if not _is_only_holder(path, planned, fresh)]
    return paths + [
        path
        for path in dict.fromkeys((*planned.removals, *fresh.removals))
        if not same(lookup(planned.live, path, shape), lookup(fresh.live, path, shape))
    ]
