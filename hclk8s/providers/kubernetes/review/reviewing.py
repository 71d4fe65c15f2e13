"""The review of a whole plan, and its last warnings."""

from collections.abc import Sequence

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.reasons import Reason
from hclk8s.engine.provider import PlanDraft
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, warning
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange, object_changes
from hclk8s.providers.kubernetes.blocks.refusals import server_warnings
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning
from hclk8s.providers.kubernetes.review.blanked import knock_on_warnings
from hclk8s.providers.kubernetes.review.consumers import stale_consumers
from hclk8s.providers.kubernetes.review.containers import collateral, made_again
from hclk8s.providers.kubernetes.review.definitions import definition_breaks
from hclk8s.providers.kubernetes.review.hazards import duplicates, replica_fights, unresized_claims
from hclk8s.providers.kubernetes.review.overlaps import contradictions, undone_patches
from hclk8s.providers.kubernetes.review.selectors import downtime, lost_selections


async def review_plan(draft: PlanDraft, planning: ClusterPlanning) -> dict[InstanceAddress, Reason]:
    """Add to the draft's errors, and return the instances that must be made again along with what holds them."""
    is_whole = not draft.errors
    dry_runs = None
    readers = {each.reader.provider: each.reader for each in planning.objects if not each.reader.awaited}.values()
    try:
        # Two providers may reach one cluster, and only the cluster can say so.
        await all_of([reader.cluster() for reader in readers])
        draft.errors += duplicates(planning.objects)
        if any(each.change.action is not Action.NONE for each in planning.objects):
            from hclk8s.providers.kubernetes.review.dry_runs import DryRunReview

            dry_runs = DryRunReview(planning, draft.changes)
            await dry_runs.ask()
    except DiagnosticError as failure:
        draft.errors += failure.diagnostics
    if not all(reader.connected for reader in readers):
        return {}
    refusals, warnings = dry_runs.judge(is_whole=is_whole) if dry_runs else ([], [])
    again, swept = made_again(object_changes(draft.changes), planning)
    draft.errors += [*refusals, *swept]
    if not draft.errors:
        planning.run.warnings += [*warnings, *unresized_claims(planning.objects)]
        planning.run.warnings += [*await replica_fights(planning), *contradictions(planning.objects)]
        planning.run.warnings += [*downtime(planning.objects), *lost_selections(planning.objects)]
        planning.run.warnings += [*await definition_breaks(planning.objects), *await stale_consumers(planning)]
    return again | undone_patches(planning.objects)


async def last_warnings(changes: Sequence[ObjectChange], planning: ClusterPlanning) -> list[Diagnostic]:
    warnings = [*await collateral(changes, planning), *knock_on_warnings(planning.objects, planning.run)]
    if unchecked := sorted(
        str(change.address) for change in changes if change.unchecked and not change.awaits_provider
    ):
        detail = f"This account may not read these, so they may have changed or gone: {', '.join(unchecked)}."
        warnings.append(warning(f"{len(unchecked)} not checked against the cluster", detail))
    asked = ((each.declaration, each.change.record, each.change.live) for each in planning.objects)
    return [*warnings, *server_warnings(planning.clusters.server_warnings, asked)]
