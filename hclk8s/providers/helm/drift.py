"""A release's objects as Helm installed them, beside what they are now."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from hclk8s.cluster.errors import ApiError
from hclk8s.engine.model.changes import Drift
from hclk8s.engine.run.walk import all_of
from hclk8s.mapping.objects import ApiObject, Identity, dig, identity_of
from hclk8s.providers.helm.dry_runs import dry_run
from hclk8s.providers.helm.objects import Manifest, live_object, manifests_in
from hclk8s.providers.helm.releases import ReleaseHistory, Revision
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, kind_of
from hclk8s.providers.kubernetes.diff.differences import essence
from hclk8s.providers.kubernetes.diff.fields import (
    MISSING,
    Index,
    lookup,
    same,
)
from hclk8s.providers.kubernetes.diff.ownership import Owner, owners_of
from hclk8s.providers.kubernetes.diff.presence import not_in_force
from hclk8s.state.records import FieldPath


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


@dataclass(frozen=True, slots=True)
class Installation:
    history: ReleaseHistory
    #: The revision that an upgrade starts from: the last that succeeded, or else the last. None if there is none.
    current: Revision | None
    objects: Mapping[Identity, Installed]


async def read_installation(history: ReleaseHistory) -> Installation:
    """Raises `NotInspectable`."""
    if not history.exists:
        return Installation(history, None, {})
    current = await history.revision(history.deployed or history.latest)
    manifests = await manifests_in(current.manifest, history.namespace, history.reader)
    found = await all_of([_installed(each, history.reader) for each in manifests.values()])
    return Installation(history, current, dict(zip(manifests, found, strict=True)))


async def _installed(manifest: Manifest, reader: ClusterReader) -> Installed:
    declared, kind, shape = manifest
    live = await live_object(manifest, reader)
    if not isinstance(live, dict):
        return Installed(manifest, None, is_unreadable=live is not None)
    if kind is None:
        return Installed(manifest, live)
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
