"""Comparing a release's objects: as they were installed, as they are live, and as an upgrade would leave them."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from hclk8s.base.redaction import Redactor
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.engine.model.changes import Action, Drift
from hclk8s.hcl.trees import leaves
from hclk8s.hcl.values import is_known
from hclk8s.mapping.manifest_object import IDENTITY_PATHS
from hclk8s.mapping.objects import ApiObject, Identity, dig, identity_of
from hclk8s.mapping.shape import Shape
from hclk8s.providers.helm.changes import ObjectDifference
from hclk8s.providers.helm.objects import Manifest
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, ROLLS_PODS, kind_of
from hclk8s.providers.kubernetes.blocks.sending import patch_between
from hclk8s.providers.kubernetes.blocks.stakes import holds_data
from hclk8s.providers.kubernetes.diff.differences import essence
from hclk8s.providers.kubernetes.diff.fields import (
    MISSING,
    Index,
    children,
    is_granular,
    lookup,
    merge,
    put_all,
    same,
    shape_below,
    to_field_paths,
    without,
)
from hclk8s.providers.kubernetes.diff.ownership import Owner, owners_of
from hclk8s.providers.kubernetes.diff.presence import is_present, not_in_force
from hclk8s.providers.kubernetes.diff.secrecy import marked
from hclk8s.state.records import FieldPath

_TEMPLATE = ("spec", "template")
_DIGEST = re.compile(r"[0-9a-f]{32,}")


class Installed(NamedTuple):
    """An object of the release, beside what is in the cluster."""

    manifest: Manifest
    live: ApiObject | None
    #: The declared fields that someone has changed, each with its manager if it has one.
    altered: tuple[tuple[FieldPath, Owner | None], ...] = ()
    is_unreadable: bool = False

    @property
    def is_missing(self) -> bool:
        """A Job that removes itself when it has finished is not missed."""
        expires = dig(self.manifest.object, "spec", "ttlSecondsAfterFinished") is not None
        return self.live is None and not (self.is_unreadable or expires)

    @property
    def drift(self) -> tuple[Drift, ...]:
        """The altered fields, each with its manager."""
        declared = Index(self.manifest.object, self.manifest.shape)
        return tuple(
            Drift(declared.api_path(path), *((owner.name, owner.time) if owner else ())) for path, owner in self.altered
        )

    @property
    def can_be_repaired(self) -> bool:
        """Helm compares a custom resource only with its own last manifest, so it sees no edit to one."""
        api_object = self.manifest.object
        is_built_in = (
            built_in_kind(api_object["apiVersion"], api_object["kind"])
            and kind_of(identity_of(api_object)) != DEFINITION
        )
        return self.is_missing or bool(self.altered and is_built_in)


async def installed(manifest: Manifest, reader: ClusterReader) -> Installed:
    declared, kind, shape = manifest
    live = await reader.live(kind, identity_of(declared)) if kind else None
    if not isinstance(live, dict):
        return Installed(manifest, None, is_unreadable=live is not None)
    # An injector fills in a CA bundle, whatever placeholder the chart has for it.
    paths = [path for path in not_in_force(essence(declared), live, shape) if path[-1] != "f:caBundle"]
    owners = [each for each in owners_of(live) if not _is_helm(each) and each.subresource != "status"] if paths else []
    altered = {path: next((each for each in owners if each.touches(path)), None) for path in paths}
    if altered:
        # What the server or a webhook would change again is nobody's edit.
        try:
            result = await reader.request(partial(dry_run, manifest, declared, live))
            altered = {
                path: owner
                for path, owner in altered.items()
                if not same(*(lookup(each, path, shape) for each in (live, result)))
            }
        except ApiError:
            altered = {path: owner for path, owner in altered.items() if owner or lookup(live, path, shape) is MISSING}
    return Installed(manifest, live, tuple(altered.items()))


def _is_helm(owner: Owner) -> bool:
    """The plugin's manager is the name of its program."""
    return owner.name == "helm" or owner.name.startswith("terraform-provider-helm")


def dry_run(manifest: Manifest, earlier: ApiObject, live: ApiObject | None, cluster: Cluster) -> ApiObject:
    """What the server would make of Helm's write: the live object without the dropped fields, with the new ones."""
    declared, kind, shape = manifest
    assert kind
    namespace, name = identity_of(declared)[2:]
    if live is None:
        return cluster.create(kind, declared, namespace=namespace, dry_run=True)
    result = merge(without(live, _dropped(earlier, declared, shape), shape), declared, shape)
    return cluster.json_patch(kind, namespace, name, patch_between(live, result), manager="helm", dry_run=True)


def _dropped(earlier: Any, declared: Any, shape: Shape, path: FieldPath = ()) -> Iterator[FieldPath]:
    if is_granular(earlier, shape) and type(earlier) is type(declared):
        kept = children(declared, shape)
        for step, child in children(earlier, shape).items():
            yield from (
                _dropped(child, kept[step], shape_below(shape, step), (*path, step))
                if step in kept
                else [(*path, step)]
            )


def _secret_paths(api_object: ApiObject, shape: Shape, given: Redactor | None) -> tuple[FieldPath, ...]:
    """A digest may be that of a secret, as in the annotation that restarts pods when one changes."""
    paths = (
        path
        for path, each in leaves(api_object)
        if given and path not in IDENTITY_PATHS and (given.mentions(str(each)) or _DIGEST.fullmatch(str(each)))
    )
    return to_field_paths(paths, api_object, shape)


def difference(
    identity: Identity, old: Installed | None, new: Manifest | None, given: Redactor | None
) -> ObjectDifference | None:
    """None if the object stays as it is. `given` knows the release's sensitive values, if it has any."""
    manifest = new or (old.manifest if old else None)
    assert manifest
    shape, before, after = manifest.shape, old.manifest.object if old else None, new.object if new else None
    drift: tuple[Drift, ...] = ()
    if old and old.live is None and not old.is_unreadable:
        before, drift = None, (Drift(()),) if old.is_missing else ()
    elif old and old.live and old.can_be_repaired:
        live = Index(old.live, shape)
        before = put_all(before, {path: live.at(path) for path, _ in old.altered}, shape)
        drift = old.drift
    if (before is None and after is None) or (after is None and manifest.is_kept):
        return None
    if before and after and is_known(after) and is_present(before, after, shape) and is_present(after, before, shape):
        return None
    secrets = [path for each in (before, after) if each for path in _secret_paths(each, shape, given)]
    action = Action.CREATE if before is None else Action.DELETE if after is None else Action.UPDATE
    restarts = (
        action is Action.UPDATE
        and kind_of(identity) in ROLLS_PODS
        and dig(before, *_TEMPLATE) != dig(after, *_TEMPLATE)
    )
    before, after = (each and marked(each, secrets, shape) for each in (before, after))
    return ObjectDifference(
        identity, action, before, after, restarts, drift, action is Action.DELETE and holds_data(manifest.object)
    )
