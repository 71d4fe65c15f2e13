"""An object that one block gives up and a release takes in the same plan. It is deleted, and then created."""

from __future__ import annotations

import re
from collections.abc import Sequence, Set
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from hclk8s.base.structs import replace
from hclk8s.cluster.request import object_path
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.provider import Findings
from hclk8s.engine.run.context import Phase
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.hcl.values import unmark
from hclk8s.mapping.objects import Identity, Kind
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ObjectDifference, ReleaseChange
from hclk8s.providers.helm.installed.objects import live_object
from hclk8s.providers.helm.losses.doomed import manifests_of
from hclk8s.providers.helm.losses.matching import name_in
from hclk8s.providers.helm.losses.sweeps import release_of
from hclk8s.providers.kubernetes.blocks.kinds import MAY_TAKE_DATA_ALONG, kind_of
from hclk8s.providers.kubernetes.diff.records import object_records

if TYPE_CHECKING:
    from hclk8s.providers.helm.previews.preview import Attempt, Preview, Previewer

#: How Helm names each part of another release's name, where that has an object which is in the way.
_OWNER = re.compile(r'key "meta\.helm\.sh/release-(name|namespace)" must equal "[^"]*": current value is "([^"]*)"')
_IN_WAY = re.compile(r'(\w+) "([^"]*)" in namespace "([^"]*)" exists and cannot be imported')


class _Giver(NamedTuple):
    name: str
    paths: Set[str]


async def preview_after_givers(
    releases: Releases, previewer: Previewer, change: ReleaseChange, attempt: Attempt
) -> tuple[Preview, list[str]]:
    """Preview the change as if the objects of our other blocks that are in its way had gone, and name those blocks.

    They are planned side by side with it, so only `reviewed_handovers` can tell whether they give them up.
    """
    from hclk8s.providers.helm.previews.preview import HelmError

    givers: list[str] = []
    while True:
        try:
            return await previewer.preview(attempt), givers
        except HelmError as failure:
            if releases.run.phase is not Phase.PLAN:
                raise
            found = await _release_in_way(releases, change, str(failure))
            found = found or await _block_in_way(releases, change, str(failure))
            if found is None or found.name in givers:
                raise
        attempt, givers = replace(attempt, gone={*attempt.gone, *found.paths}), [*givers, found.name]


async def _release_in_way(releases: Releases, change: ReleaseChange, objection: str) -> _Giver | None:
    own, parts = name_in(change.attributes), dict(_OWNER.findall(objection))
    giver = own._replace(**parts) if own and parts else None
    if giver is None or not releases.run.prior.about(giver):
        return None
    history = await releases.history(change.provider, giver._asdict())
    theirs = await manifests_of(history, history.deployed or history.latest)
    ours = installed.objects if (installed := releases.installations.get(change.key)) else {}
    paths = {_path(each.kind, name) for name, each in theirs.items() if each.kind and name not in ours}
    return _Giver(f"the release {giver}", paths)


async def _block_in_way(releases: Releases, change: ReleaseChange, objection: str) -> _Giver | None:
    """An object that may hold data is never deleted to make way."""
    named = match.groups() if (match := _IN_WAY.search(objection)) else None
    for record in object_records(releases.run.prior.records):
        name = record.identity
        if named == (name.kind, name.name, name.namespace) and kind_of(name) not in MAY_TAKE_DATA_ALONG:
            kind = await releases.clusters.by_provider[change.provider].served_kind(record.api_version, name.kind)
            if kind and not record.is_patch:
                return _Giver(str(record.address), {_path(kind, name)})
    return None


def _path(kind: Kind, name: Identity) -> str:
    return unquote(object_path(kind, name.namespace, name.name))


async def reviewed_handovers(releases: Releases, changes: Sequence[Change]) -> Findings:
    """Show an object that is handed over as created, and refuse to take one that its block keeps."""
    errors, revisions = [], []
    for change in (each for each in changes if isinstance(each, ReleaseChange)):
        preview = releases.previews.get(change.key)
        takes_ownership = preview and unmark(change.attributes.get("take_ownership"))[0] is True
        if preview is None or not (takes_ownership or change.provisional_because):
            continue
        created = {}
        for taken in (each for each in change.objects if each.is_taken_over):
            name = taken.identity
            live = await live_object(preview.objects[name], releases.clusters.by_provider[change.provider])
            owner = release_of(live) if isinstance(live, dict) else None
            if owner == name_in(change.attributes) or (owner is None and takes_ownership):
                continue
            givers = [each for each in changes if each.record and each.record.object_key == (owner or name)]
            if any(_gives_up(each, name) for each in givers):
                created[name] = ObjectDifference(name, Action.CREATE, None, taken.after)
            elif not (takes_ownership or (owner and any(each.schedule.is_provisional for each in givers))):
                holder = f"the release {owner}" if owner else "another block"
                detail = (
                    f"It belongs to {holder}, which does not delete it in this plan, "
                    "so Helm would refuse. Rename one of the two, or set take_ownership."
                )
                errors.append(Diagnostic(f"{name} is in the release's way", detail, address=str(change.address)))
        if created:
            revisions.append(
                replace(change, objects=tuple(created.get(each.identity, each) for each in change.objects))
            )
    return Findings(errors, revisions=revisions)


def _gives_up(giver: Change, name: Identity) -> bool:
    if isinstance(giver, ReleaseChange):
        return any(each.identity == name and each.action is Action.DELETE for each in giver.objects)
    return giver.action is Action.DELETE
