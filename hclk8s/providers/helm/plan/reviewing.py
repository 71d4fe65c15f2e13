"""The review of a plan's releases, once all of them have been previewed."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.provider import Findings, PlanDraft, Reviewer
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic, warning
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ReleaseChange, ShippedDefinition
from hclk8s.providers.helm.definition_updates import definition_identity
from hclk8s.providers.helm.installed.objects import live_object
from hclk8s.providers.helm.plan.planning import how_to_start_afresh
from hclk8s.providers.helm.previews.handovers import reviewed_handovers
from hclk8s.providers.kubernetes.access.reader import cluster_key
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, kind_of
from hclk8s.providers.kubernetes.review.definitions import review_of
from hclk8s.providers.kubernetes.review.foresight import pod_findings, take_part

if TYPE_CHECKING:
    from hclk8s.providers.helm.previews.preview import Preview
    from hclk8s.providers.kubernetes.review.pods.planned import PlannedObject


class ReleaseReviewer(Reviewer):
    def __init__(self, releases: Releases) -> None:
        self._run, self._clusters = releases.run, releases.clusters
        self._releases = releases
        take_part(self._run, self)

    async def review(self, draft: PlanDraft) -> Findings:
        changes = [each for each in draft.changes if isinstance(each, ReleaseChange)]
        previewed = [(each, preview) for each in changes if (preview := self._releases.previews.get(each.key))]
        breaks = await all_of([self._definition_breaks(*each) for each in previewed])
        warnings = [*chain.from_iterable(breaks), *(each for pair in previewed for each in self._stray_values(*pair))]
        warnings += (each for pair in previewed for each in self._skipped_hooks(*pair))
        handed = await reviewed_handovers(self._releases, draft.changes)
        contests = [each async for each in self._contested_definitions(changes, draft)]
        return Findings([*contests, *handed.errors], warnings, handed.revisions)

    async def _definition_breaks(self, change: ReleaseChange, preview: Preview) -> list[Diagnostic]:
        """The review of the definitions among the release's templates."""
        reader, warnings = self._clusters.by_provider[change.provider], []
        for name in (each.identity for each in change.objects if each.action is not Action.DELETE):
            if kind_of(name) == DEFINITION and (manifest := preview.objects.get(name)):
                live = await live_object(manifest, reader)
                if isinstance(live, dict) and (review := await review_of(live, manifest.object, reader)):
                    warnings.append(warning(*review, None, str(change.address)))
        return warnings

    def _skipped_hooks(self, change: ReleaseChange, preview: Preview) -> Iterator[Diagnostic]:
        from hclk8s.providers.helm.plan.failed_installs import skipped_by_upgrade

        old = self._releases.installations.get(change.key)
        is_retry = change.action is Action.UPDATE and old and not old.history.deployed
        if is_retry and (skipped := skipped_by_upgrade(preview.hooks)):
            detail = (
                f"Its install failed, and it is upgraded in place so that no data is lost. That does not run "
                f"{', '.join(map(str, skipped))}. {how_to_start_afresh(change)}"
            )
            yield warning("The release's install hooks will not run", detail, None, str(change.address))

    def _stray_values(self, change: ReleaseChange, preview: Preview) -> Iterator[Diagnostic]:
        from hclk8s.providers.helm.plan.stray_values import stray_values

        revision, block = preview.revision, self._run.configuration.block(change.address.resource)
        for path, near in stray_values(revision.values, revision.chart, revision.manifest):
            advice = f' Did you mean "{".".join((*path[:-1], near))}"?' if near else ""
            detail = f'Neither its values, its schema nor its templates have "{".".join(path)}".{advice}'
            yield warning(
                "The chart does not know this value", detail, block.span if block else None, str(change.address)
            )

    async def _contested_definitions(
        self, changes: Sequence[ReleaseChange], draft: PlanDraft
    ) -> AsyncIterator[Diagnostic]:
        """`-upgrade-crds` would undo what another block writes, and each apply would undo the last."""
        for change in changes:
            for shipped in change.definitions:
                if rivals := [each for each in draft.changes if await self._contests(each, change, shipped)]:
                    yield Diagnostic(
                        f"Two blocks describe {definition_identity(shipped.object)}",
                        f"-upgrade-crds would overwrite what {rivals[0].address} gives. Set skip_crds on one release.",
                        address=str(change.address),
                    )

    async def _contests(self, other: Change, change: ReleaseChange, shipped: ShippedDefinition) -> bool:
        name, releases = definition_identity(shipped.object), self._releases
        if other is change or other.action in (Action.DELETE, Action.FORGET):
            return False
        if isinstance(other, ObjectChange):
            if other.identity != name or other.record is None:
                return other.identity == name and not shipped.edition
            return await self._clusters.shares_cluster(other.record, self._clusters.by_provider[change.provider])
        if not isinstance(other, ReleaseChange) or not self._shares_cluster(other, change):
            return False
        release = releases.previews.get(other.key) or releases.installations.get(other.key)
        theirs = releases.shipped_definitions.get(other.key, {}).get(name, shipped.object)
        return bool(release and name in release.objects) or theirs.get("spec") != shipped.object.get("spec")

    def _shares_cluster(self, *changes: ReleaseChange) -> bool:
        return len({cluster_key(self._clusters.by_provider[each.provider].fingerprint) for each in changes}) == 1

    async def finish(self, draft: PlanDraft) -> Findings:
        self._run.state.clusters |= self._clusters.fingerprints
        self._clusters.release_awaited(self._run)
        acting = [each for each in draft.changes if isinstance(each, ReleaseChange) and each.action is not Action.NONE]
        pods = await pod_findings(self._run, self, draft)
        if not acting:
            return pods
        from hclk8s.providers.helm.losses.data_warnings import data_warnings

        found = await all_of([data_warnings(self._releases, each) for each in acting])
        return Findings(pods.errors, [*chain.from_iterable(found), *pods.warnings])

    async def planned_objects(self, changes: Sequence[Change]) -> list[PlannedObject]:
        from hclk8s.providers.helm.plan.planned_objects import objects_of_release

        own = (each for each in changes if isinstance(each, ReleaseChange))
        return [each for change in own async for each in objects_of_release(self._releases, change)]
