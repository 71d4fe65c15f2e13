"""A release's objects as Helm installed them, beside what they are now."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, field

from hclk8s.engine.run.walk import all_of
from hclk8s.mapping.objects import ApiObject, Identity, identity_of
from hclk8s.providers.helm.installed.edits import Edit, edits_to
from hclk8s.providers.helm.installed.objects import Manifest, live_object, manifests_in
from hclk8s.providers.helm.installed.releases import ReleaseHistory, Revision
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind
from hclk8s.providers.kubernetes.blocks.kinds import JOB, kind_of


class Installed(NamedTuple):
    """An object of the release, beside what is in the cluster."""

    manifest: Manifest
    live: ApiObject | None
    is_unreadable: bool = False

    @property
    def is_tidied_away(self) -> bool:
        """A Job that has gone is taken to have finished, since to run a migration twice may do harm."""
        return self.live is None and not self.is_unreadable and kind_of(identity_of(self.manifest.object)) == JOB

    @property
    def is_missing(self) -> bool:
        return self.live is None and not (self.is_unreadable or self.is_tidied_away)

    @property
    def edits(self) -> tuple[Edit, ...]:
        manifest = self.manifest
        return edits_to(manifest.as_patched, self.live, manifest.shape) if manifest.kind and self.live else ()

    @property
    def is_reset_by_helm(self) -> bool:
        """Whether an upgrade undoes edits. Helm compares a kind that it has no type for only with its last manifest."""
        api_version, kind_name = (self.manifest.object[name] for name in ("apiVersion", "kind"))
        return built_in_kind(api_version, kind_name) is not None and kind_name != "APIService"


class Installation(Struct, frozen=True):
    history: ReleaseHistory
    #: The revision that an upgrade starts from: the last that succeeded, or else the last. None if there is none.
    current: Revision | None
    objects: Mapping[Identity, Installed]
    #: The objects of the other revisions that have failed since one last succeeded. Helm forgets that it wrote them.
    failed: tuple[Mapping[Identity, Manifest], ...] = ()
    #: Those of them that `objects` lacks.
    left_behind: Mapping[Identity, Installed] = field(default_factory=dict)


async def read_installation(history: ReleaseHistory) -> Installation:
    """Raises `NotInspectable`."""
    if not history.exists:
        return Installation(history, None, {})
    current, reader = await history.revision(history.deployed or history.latest), history.reader
    manifests = await manifests_in(current.manifest, history.namespace, reader)
    texts = dict.fromkeys(each.manifest for each in await all_of(list(map(history.revision, _failures(history)))))
    failed = tuple([await manifests_in(text, history.namespace, reader) for text in texts])
    strays = {name: each for revision in failed for name, each in revision.items() if name not in manifests}
    return Installation(history, current, await _found(manifests, reader), failed, await _found(strays, reader))


def _failures(history: ReleaseHistory) -> list[int]:
    statuses, current = history.statuses, history.deployed or history.latest
    since = max((number for number, status in statuses.items() if status == "uninstalled"), default=0)
    later = (number for number in sorted(statuses) if number > max(since, history.deployed) and number != current)
    return [number for number in later if statuses[number] == "failed"]


async def _found(manifests: Mapping[Identity, Manifest], reader: ClusterReader) -> dict[Identity, Installed]:
    found = await all_of([live_object(each, reader) for each in manifests.values()])
    return {
        name: Installed(each, live) if isinstance(live, dict) else Installed(each, None, is_unreadable=live is not None)
        for (name, each), live in zip(manifests.items(), found, strict=True)
    }
