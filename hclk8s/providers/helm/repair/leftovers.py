"""What an upgrade would leave wrong: what failed revisions wrote, and lists whose items Helm's patch confuses."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hclk8s.engine.model.changes import Action
from hclk8s.mapping.objects import ApiObject, Identity, dig, identity_of
from hclk8s.mapping.server_defaults import without_defaults
from hclk8s.mapping.shape import Shape
from hclk8s.providers.helm.changes import Repair
from hclk8s.providers.helm.installed.drift import Installation, Installed
from hclk8s.providers.helm.installed.edits import has_twins, other_writers, outermost, whole_value
from hclk8s.providers.helm.installed.objects import Manifest, is_kept
from hclk8s.providers.helm.installed.releases import ReleaseHistory
from hclk8s.providers.helm.repair.restoring import as_stored, ownership_annotations
from hclk8s.providers.kubernetes.access.reader import Live
from hclk8s.providers.kubernetes.diff.differences import changes
from hclk8s.providers.kubernetes.diff.fields import (
    MISSING,
    Index,
    PathSet,
    children,
    field_set,
    is_granular,
    lookup,
    same,
    shape_at,
    shape_below,
)
from hclk8s.providers.kubernetes.diff.omissions import left_to_cluster
from hclk8s.providers.kubernetes.diff.presence import is_present
from hclk8s.providers.kubernetes.diff.removals import Search
from hclk8s.state.records import FieldPath


def abandoned(target: Installation, new: Mapping[Identity, Manifest]) -> dict[Identity, Installed]:
    """The objects that only failed revisions have, and that Helm would have deleted had it remembered them."""
    return {
        name: each
        for name, each in target.left_behind.items()
        if name not in new and each.live and is_abandonable(each.live, target.history)
    }


def is_abandonable(live: ApiObject, history: ReleaseHistory) -> bool:
    """A revision may have failed just because someone else's object had the name."""
    annotations = dig(live, "metadata", "annotations") or {}
    return ownership_annotations(history).items() <= annotations.items() and not is_kept(live)


def tidying(target: Installation, new: Mapping[Identity, Manifest], live: Mapping[Identity, Live]) -> Iterator[Repair]:
    """The writes that take away what failed revisions left, in an upgrade to the new objects."""
    for name, manifest in new.items():
        if isinstance(seen := live[name], dict) and manifest.kind:
            yield from _undoing_failures(target, manifest, seen)
    # Helm installs what others need first, so that goes last.
    for name, each in reversed(abandoned(target, new).items()):
        assert each.live
        yield Repair(name, Action.DELETE, uid=each.live["metadata"]["uid"], api_version=each.live["apiVersion"])


def _undoing_failures(target: Installation, manifest: Manifest, live: ApiObject) -> Iterator[Repair]:
    name = identity_of(manifest.object)
    failed = [
        as_stored(each[name], target.history).object
        for each in target.failed
        if name in each and each[name].object != manifest.object
    ]
    if not failed:
        return
    declared, shape = as_stored(manifest, target.history).object, manifest.shape
    wanted, held, others = Index(declared, shape), Index(live, shape), other_writers(live)
    bare, search = without_defaults(live, shape), Search(PathSet(left_to_cluster(declared, live, shape)), True)
    dropped = (
        path for each in failed for path in search.undeclared(field_set(each, shape), declared, lambda: bare, shape)
    )
    altered = (whole_value(path, wanted, shape) for each in failed for path, *_ in changes(each, declared, shape))
    differing = (
        path
        for path in altered
        if wanted.at(path) is not MISSING and not _is_in_force(wanted.at(path), held.at(path), shape_at(shape, path))
    )
    # What someone else has set since is theirs, and is judged as drift.
    restored, removed = (
        tuple(path for path in outermost(paths) if all(each.at(path) is None for each in others))
        for paths in (differing, dropped)
    )
    if not (restored or removed):
        return
    repair = Repair(name, Action.UPDATE, uid=live["metadata"]["uid"], restored=restored, removed=removed)
    if name in target.objects:
        # The leftover may be why the revision failed, and Helm would wait in vain for an object that has it still.
        installed = Index(as_stored(target.objects[name].manifest, target.history).object, shape)
        steady = tuple(path for path in restored if same(installed.at(path), wanted.at(path)))
        yield repair._replace(restored=steady, precedes_helm=True)
    yield repair


def _is_in_force(declared: Any, live: Any, shape: Shape) -> bool:
    """What is replaced only whole must hold nothing besides."""
    return is_present(declared, live, shape) if is_granular(declared, shape) else same(declared, live)


def sorting_twins(target: Installation, new: Mapping[Identity, Manifest]) -> Iterator[Repair]:
    """Helm's patch loses, mixes or keeps the wrong one of two items that it takes for the same."""
    for name, old in target.objects.items():
        if not (name in new and old.live and old.is_reset_by_helm):
            continue
        shape, versions = new[name].shape, (old.manifest.object, new[name].object)
        if lists := outermost(path for each in versions for path in _lists_with_twins(each, shape)):
            suspects = (each for path in lists for each in _mixed_up(versions, path, shape))
            yield Repair(name, Action.UPDATE, old.live["metadata"]["uid"], lists, tuple(dict.fromkeys(suspects)))


def _mixed_up(versions: Iterable[ApiObject], path: FieldPath, shape: Shape) -> Iterator[FieldPath]:
    """Each item of a list in either version, and each field that it may get from a twin. The declared ones stay."""
    list_shape = shape_at(shape, path)
    items = [pair for each in versions for pair in children(lookup(each, path, shape), list_shape).items()]
    key = list_shape.keys[0]
    for step, item in items:
        yield (*path, step)
        yield from ((*path, step, "f:" + name) for _, twin in items if twin.get(key) == item.get(key) for name in twin)


def _lists_with_twins(tree: Any, shape: Shape, path: FieldPath = ()) -> Iterator[FieldPath]:
    if has_twins(tree, shape):
        yield path
    elif is_granular(tree, shape):
        for step, child in children(tree, shape).items():
            if isinstance(child, dict | list):
                yield from _lists_with_twins(child, shape_below(shape, step), (*path, step))
