"""What Helm will do to each object of a release."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from hclk8s.engine.model.changes import Action, Drift
from hclk8s.hcl.trees import with_value, without_paths
from hclk8s.hcl.values import is_known
from hclk8s.mapping.objects import ApiObject, Identity, dig, identity_of
from hclk8s.mapping.shape import Shape
from hclk8s.providers.helm.changes import ObjectDifference, Repair
from hclk8s.providers.helm.installed.drift import Installed
from hclk8s.providers.helm.installed.objects import Manifest, is_kept
from hclk8s.providers.helm.plan.forcing import overwritten
from hclk8s.providers.kubernetes.access.reader import Live
from hclk8s.providers.kubernetes.blocks.kinds import ROLLS_PODS, kind_of
from hclk8s.providers.kubernetes.blocks.stakes import holds_data
from hclk8s.providers.kubernetes.diff.differences import changes
from hclk8s.providers.kubernetes.diff.fields import MISSING, Index, merge, project, put_all, same, shape_at
from hclk8s.providers.kubernetes.diff.presence import is_present
from hclk8s.state.records import FieldPath

_TEMPLATE = ("spec", "template")


def uninstalled(objects: Mapping[Identity, Installed]) -> Iterator[ObjectDifference]:
    for each in objects.values():
        if (each.live or each.is_unreadable) and not each.manifest.is_kept:
            yield _deletion(each)


def dropped(old: Installed) -> ObjectDifference | None:
    """What an upgrade does to an object that the new revision lacks."""
    live = old.manifest.object if old.is_unreadable else old.live
    return _deletion(old) if live and not is_kept(live) else None


def _deletion(old: Installed) -> ObjectDifference:
    recorded = old.manifest.object
    return ObjectDifference(identity_of(recorded), Action.DELETE, recorded, holds_data=holds_data(old.live or recorded))


def repaired(old: Installed, repair: Repair) -> ObjectDifference:
    """What a repair does when Helm does not run."""
    recorded, shape = old.manifest.object, old.manifest.shape
    if old.live is None:
        return ObjectDifference(repair.identity, Action.CREATE, None, recorded, drift=repair.drift)
    return _update(_as_found(recorded, recorded, old.live, repair.paths, shape), recorded, repair.drift)


def written(
    new: Manifest, foreseen: ApiObject, old: Installed | None, live: Live, repairs: Sequence[Repair], is_forced: bool
) -> ObjectDifference | None:
    """What becomes of an object of the new revision, or None if it stays as it is. `foreseen` has its unknown parts."""
    identity, shape = identity_of(new.object), new.shape
    if live is None or not (old or isinstance(live, dict)):
        return ObjectDifference(
            identity, Action.CREATE, None, foreseen, drift=(Drift(()),) if old and old.is_missing else ()
        )
    repairs = [each for each in repairs if each.identity == identity and not each.refusal]
    touched = [path for each in repairs for path in each.paths]
    if old and is_forced:
        touched += overwritten(old)
    before = _before(new, old, live if isinstance(live, dict) else None, touched)
    if old and old.is_reset_by_helm and isinstance(live, dict) and not is_forced:
        before = _before_patch(before, old.manifest, new, live)
        foreseen = without_paths(foreseen, new.nulls, prune=True)
    if old and is_known(foreseen) and (same(before, foreseen) or _says_the_same(before, foreseen, shape)):
        return None
    drift = tuple(field for each in repairs for field in each.drift)
    return _update(before, foreseen, drift)._replace(is_taken_over=old is None)


def _before_patch(before: ApiObject, old: Manifest, new: Manifest, live: ApiObject) -> ApiObject:
    """Helm's patch does other things than the two manifests suggest: a null empties a map of everyone's entries."""
    gone = (path for path in old.nulls if dig(live, *path) is None)
    staying = (path for path in old.write_only if dig(new.object, *path) is None)
    result: ApiObject = without_paths(before, (*gone, *staying), prune=True)
    for path in new.nulls:
        if held := dig(live, *path):
            result = with_value(result, path, held)
    return result


def _says_the_same(one: ApiObject, other: ApiObject, shape: Shape) -> bool:
    return is_present(one, other, shape) and is_present(other, one, shape)


def _update(before: ApiObject, after: ApiObject, drift: tuple[Drift, ...]) -> ObjectDifference:
    identity = identity_of(before)
    restarts = kind_of(identity) in ROLLS_PODS and dig(before, *_TEMPLATE) != dig(after, *_TEMPLATE)
    return ObjectDifference(identity, Action.UPDATE, before, after, restarts, drift)


def _before(
    new: Manifest, old: Installed | None, live: ApiObject | None, repaired_paths: Iterable[FieldPath]
) -> ApiObject:
    """The installed manifest, with the live value of each field that Helm's patch or a repair will touch.

    That patch has what differs between the two manifests and, for a built-in kind, what differs in the live object.
    An object that Helm takes over has no installed manifest.
    """
    shape = new.shape
    if old is None:
        assert live
        return _as_found(project(live, new.object, shape), new.object, live, repaired_paths, shape)
    earlier = old.manifest.object | {"apiVersion": new.object["apiVersion"]}
    if live is None:
        return earlier
    touched = [each.path for each in changes(earlier, new.object, shape)] if earlier != new.object else []
    if old.is_reset_by_helm:
        touched += (path for path, owner in old.edits if owner)
    return _as_found(earlier, merge(earlier, new.object, shape), live, (*touched, *repaired_paths), shape)


def _as_found(
    manifest: ApiObject, template: ApiObject, live: ApiObject, touched: Iterable[FieldPath], shape: Shape
) -> ApiObject:
    """The manifest with the live values at some paths, as far as the template speaks of them."""
    now, declared = Index(live, shape), Index(template, shape)
    values = {
        path: MISSING if now.at(path) is MISSING else project(now.at(path), declared.at(path), shape_at(shape, path))
        for path in touched
    }
    result: ApiObject = put_all(manifest, values, shape)
    return result
