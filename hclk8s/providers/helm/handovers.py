"""An object that one release gives up and another takes in the same plan. Helm deletes it, and then creates it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import unquote

from hclk8s.cluster.request import object_path
from hclk8s.engine.model.changes import Action
from hclk8s.engine.provider import Findings
from hclk8s.engine.run.context import Phase
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.hcl.values import unmark
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ObjectDifference, ReleaseChange
from hclk8s.providers.helm.doomed import manifests_of
from hclk8s.providers.helm.matching import name_in
from hclk8s.providers.helm.objects import live_object
from hclk8s.providers.helm.sweeps import release_of
from hclk8s.state.records import ReleaseName

if TYPE_CHECKING:
    from hclk8s.providers.helm.preview import Attempt, Preview, Previewer

#: How Helm names each part of another release's name, where that has an object which is in the way.
_OWNER = re.compile(r'key "meta\.helm\.sh/release-(name|namespace)" must equal "[^"]*": current value is "([^"]*)"')


async def preview_after_givers(
    releases: Releases, previewer: Previewer, change: ReleaseChange, attempt: Attempt
) -> tuple[Preview, list[ReleaseName]]:
    """Preview the change as if the objects of our other releases that are in its way had gone, and name those.

    They are planned side by side with it, so only `reviewed_handovers` can tell whether they give them up.
    """
    from hclk8s.providers.helm.preview import HelmError

    givers: list[ReleaseName] = []
    while True:
        try:
            return await previewer.preview(attempt), givers
        except HelmError as failure:
            own, parts = name_in(change.attributes), dict(_OWNER.findall(str(failure)))
            giver = own._replace(**parts) if own and parts and releases.run.phase is Phase.PLAN else None
            if giver is None or giver in givers or not releases.run.prior.about(giver):
                raise
        history = await releases.history(change.provider, giver._asdict())
        theirs = await manifests_of(history, history.deployed or history.latest)
        ours = installed.objects if (installed := releases.installations.get(change.key)) else {}
        paths = {
            unquote(object_path(each.kind, name.namespace, name.name))
            for name, each in theirs.items()
            if each.kind and name not in ours
        }
        attempt, givers = replace(attempt, gone={*attempt.gone, *paths}), [*givers, giver]


async def reviewed_handovers(releases: Releases, changes: Sequence[ReleaseChange]) -> Findings:
    """Show an object that is handed over as created, and refuse to take one that its release keeps."""
    errors, revisions = [], []
    for change in changes:
        preview, installed = releases.previews.get(change.key), releases.installations.get(change.key)
        takes_ownership = preview and unmark(change.attributes.get("take_ownership"))[0] is True
        if preview is None or not (takes_ownership or change.provisional_because):
            continue
        objects = {each.identity: each for each in change.objects if each.action is Action.UPDATE}
        created = {}
        for name in (
            each for each in objects if each in preview.objects and not (installed and each in installed.objects)
        ):
            live = await live_object(preview.objects[name], releases.clusters.by_provider[change.provider])
            owner = release_of(live) if isinstance(live, dict) else None
            if owner in (None, name_in(change.attributes)):
                continue
            givers = [each for each in changes if each.record and each.record.object_key == owner]
            if any(each.identity == name and each.action is Action.DELETE for one in givers for each in one.objects):
                created[name] = ObjectDifference(name, Action.CREATE, None, objects[name].after)
            elif not (takes_ownership or any(each.schedule.is_provisional for each in givers)):
                detail = (
                    f"It belongs to the release {owner}, which does not delete it in this plan, "
                    "so Helm would refuse. Rename one of the two, or set take_ownership."
                )
                errors.append(Diagnostic(f"{name} is in the release's way", detail, address=str(change.address)))
        if created:
            revisions.append(
                replace(change, objects=tuple(created.get(each.identity, each) for each in change.objects))
            )
    return Findings(errors, revisions=revisions)
