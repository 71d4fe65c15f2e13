"""The review of a whole plan, and its last warnings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action, Change, revised
from hclk8s.engine.model.options import Mode
from hclk8s.engine.provider import Findings, PlanDraft, Reviewer
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, warning
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange, object_changes
from hclk8s.providers.kubernetes.blocks.refusals import server_warnings
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning
from hclk8s.providers.kubernetes.plan.finishing import awaiting_cluster, finished
from hclk8s.providers.kubernetes.review.blanked import knock_on_warnings
from hclk8s.providers.kubernetes.review.cascades import collateral, made_again
from hclk8s.providers.kubernetes.review.consumers import stale_consumers
from hclk8s.providers.kubernetes.review.definitions import definition_breaks
from hclk8s.providers.kubernetes.review.foresight import pod_findings, take_part
from hclk8s.providers.kubernetes.review.hazards import duplicates, replica_fights, unresized_claims
from hclk8s.providers.kubernetes.review.overlaps import contradictions, undone_patches
from hclk8s.providers.kubernetes.review.selectors import downtime, lost_selections
from hclk8s.providers.kubernetes.stored.recovery import (
    masked_as_before,
    refuse_later_schemas,
    refuse_strange_cluster,
    respelt_outputs,
)
from hclk8s.providers.kubernetes.stored.secret_keys import unstored_keys

if TYPE_CHECKING:
    from hclk8s.providers.kubernetes.review.pods.planned import PlannedObject


class ClusterReviewer(Reviewer):
    def __init__(self, walked: ClusterPlanning) -> None:
        self._walked, self._run, self._clusters = walked, walked.run, walked.clusters
        take_part(self._run, self)

    async def verify(self, draft: PlanDraft) -> None:
        records = self._walked.records
        refuse_later_schemas(each for each in records if self._run.graph.includes(each.address))
        if self._run.settings.accept_cluster:
            return
        reached = {each.provider for each in records if self._run.graph.includes(each.address)}
        if draft.errors:
            reached &= {name for name, reader in self._clusters.by_provider.items() if reader.connected}
        await refuse_strange_cluster(
            [each for each in records if each.provider in reached], self._run.state, self._clusters
        )

    async def review(self, draft: PlanDraft) -> Findings:
        planning = self._walked.as_of(draft.changes)
        readers = {each.reader.provider: each.reader for each in planning.objects if not each.reader.awaited}.values()
        errors: list[Diagnostic] = []
        dry_runs = None
        try:
            # Two providers may reach one cluster, and only the cluster can say so.
            await all_of([reader.cluster() for reader in readers])
            errors += duplicates(planning.objects)
            if any(each.change.action is not Action.NONE for each in planning.objects):
                from hclk8s.providers.kubernetes.review.dry_runs import DryRunReview

                dry_runs = DryRunReview(planning, draft.changes)
                await dry_runs.ask()
        except DiagnosticError as failure:
            errors += failure.diagnostics
        if not all(reader.connected for reader in readers):
            return Findings(errors)
        asked = dry_runs.judge(is_whole=not draft.errors) if dry_runs else Findings()
        again, swept = made_again(object_changes(draft.changes), planning)
        errors += [*asked.errors, *swept]
        again |= undone_patches(planning.objects)
        if errors or draft.errors:
            return Findings(errors, replacements=again)
        hazards = await _hazards(planning)
        consumers = await stale_consumers(draft.with_revisions(asked.revisions), planning)
        warnings = [*asked.warnings, *hazards, *consumers.warnings]
        return Findings((), warnings, [*asked.revisions, *consumers.revisions], again)

    async def finish(self, draft: PlanDraft) -> Findings:
        run, state = self._run, self._run.state
        state.clusters |= self._clusters.fingerprints
        self._clusters.release_awaited(run)
        if run.options.mode is not Mode.DESTROY:
            state.outputs = dict(respelt_outputs(run.evaluation.outputs, state))
        awaited = {name for name, reader in self._clusters.by_provider.items() if reader.awaited}
        changes = [
            awaiting_cluster(each) if each.provider in awaited else each for each in object_changes(draft.changes)
        ]
        planning = self._walked.as_of(changes)
        for change in changes:
            if change.record and change.record.sensitive and change.live:
                planning.run.redactor.learn(unstored_keys(change.record, change.live))
        warnings = await _last_warnings(changes, planning)
        ready = revised(changes, (finished(each, state.clusters) for each in planning.objects))
        pods = await pod_findings(run, self, draft)
        return Findings(
            pods.errors, [*warnings, *pods.warnings], [_masked_as_before(each) for each in object_changes(ready)]
        )

    async def planned_objects(self, changes: Sequence[Change]) -> list[PlannedObject]:
        from hclk8s.providers.kubernetes.review.pods.planned import objects_of_blocks

        return list(objects_of_blocks(self._walked, changes))


def _masked_as_before(change: ObjectChange) -> ObjectChange:
    masked = masked_as_before(change.prior_attributes, change.record) if change.record else change.prior_attributes
    return change if masked is change.prior_attributes else replace(change, prior_attributes=masked)


async def _hazards(planning: ClusterPlanning) -> list[Diagnostic]:
    objects = planning.objects
    return [
        *unresized_claims(objects),
        *await replica_fights(planning),
        *contradictions(objects),
        *downtime(objects),
        *lost_selections(objects),
        *await definition_breaks(objects),
    ]


async def _last_warnings(changes: Sequence[ObjectChange], planning: ClusterPlanning) -> list[Diagnostic]:
    warnings = [*await collateral(changes, planning), *knock_on_warnings(planning.objects, planning.run)]
    if unchecked := sorted(
        str(change.address) for change in changes if change.unchecked and not change.awaits_provider
    ):
        detail = f"This account may not read these, so they may have changed or gone: {', '.join(unchecked)}."
        warnings.append(warning(f"{len(unchecked)} not checked against the cluster", detail))
    asked = ((each.declaration, each.change.record, each.change.live) for each in planning.objects)
    return [*warnings, *server_warnings(planning.clusters.server_warnings, asked)]
