"""The facts that the gate needs about each object that a plan would delete."""

from collections.abc import Iterable, Sequence

from hclk8s.config.addresses import InstanceAddress, parse_target
from hclk8s.engine.model.changes import DELETING, Action
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.engine.run.context import RunContext
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.stakes import loss_in
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning
from hclk8s.providers.kubernetes.review.describers import Describers, Description, descriptions


def needs_survey(run: RunContext) -> bool:
    """Whether a block that the walk left out could describe, or protect, an object that is to be deleted."""
    options = run.options
    is_protected = any(node.resource.lifecycle.prevent_destroy for node in run.graph.whole.resources.values())
    return bool(options.targets or options.excludes) or (options.mode is Mode.DESTROY and is_protected)


def note_losses(changes: Sequence[ObjectChange], planning: ClusterPlanning, surveyed: Iterable[Description]) -> None:
    """`surveyed` is what the whole configuration describes, if the walk may have left some of it out."""
    run, successors = planning.run, {id(each.change): each.declaration for each in planning.objects}
    clusters = run.state.clusters | planning.clusters.fingerprints
    unnamed = {
        each.change.address: each for each in planning.objects if not each.change.identity and each.change.is_new
    }
    rivals = Describers(descriptions(each.declaration for each in unnamed.values()), clusters)
    left_out = Describers((each for each in surveyed if not _was_walked(run, each.address)), clusters)
    for change in changes:
        if change.action not in DELETING or (record := change.record) is None:
            continue
        loss = loss_in(change, successors.get(id(change)))
        if not record.is_patch:
            loss = loss._replace(other_workspace=planning.workspace_holding(record.uid))
        # An object that is replaced under its own name is its own block's, whatever else may describe it.
        if change.action is Action.DELETE or change.is_new:
            described_by = left_out.of(record)
            wanted_by = tuple(each for each in described_by if _stays(run.options, each))
            loss = loss._replace(described_by=described_by, wanted_by=wanted_by, rivals=rivals.of(record))
            for address in loss.rivals:
                unnamed[address].change.is_provisional = True
        change.loss = loss


def _was_walked(run: RunContext, address: InstanceAddress) -> bool:
    return run.options.mode is not Mode.DESTROY and run.graph.includes(address)


def _stays(options: PlanOptions, address: InstanceAddress) -> bool:
    """Whether a block that was not walked still wants its object after this run."""
    is_named = any(parse_target(text).contains(address) for text in options.targets or options.excludes)
    return options.mode is not Mode.DESTROY or is_named != bool(options.targets)
