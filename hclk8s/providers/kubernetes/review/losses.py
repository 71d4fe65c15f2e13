"""The facts that the gate needs about each object that a plan would delete."""

from collections.abc import Iterable, Sequence

from hclk8s.base.structs import replace
from hclk8s.cluster.reading import Unreadable
from hclk8s.config.addresses import InstanceAddress, parse_target
from hclk8s.engine.gate.facts import NO_TIES, Contents, Loss, Stake, Ties, Unchecked
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.mapping.objects import ApiObject
from hclk8s.providers.kubernetes.access.clusters import Clusters
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.kinds import MAY_HOLD_DATA, kind_of
from hclk8s.providers.kubernetes.blocks.stakes import contents_of
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning
from hclk8s.providers.kubernetes.review.cascades import swept_records
from hclk8s.providers.kubernetes.review.describers import Describers, Description, descriptions
from hclk8s.state.records import ObjectRecord

_NOT_REACHED = Unchecked("the connection to its cluster is known only after apply", until_apply=True)


async def current_contents(
    record: ObjectRecord, change: ObjectChange, successor: Declaration | None, clusters: Clusters, run: RunContext
) -> Contents:
    """At apply, an object that may have come to hold data is read again."""
    if kind_of(record.identity) not in MAY_HOLD_DATA or record.is_patch:
        return contents_of(record, change.live, successor)
    reader = await clusters.home_of(record)
    if run.phase is Phase.APPLY:
        reader.forget(record.identity)
    live = await reader.live_for(record)
    contents = contents_of(record, None if isinstance(live, Unreadable) else live, successor)
    if change.leaves_pods or (live is None and contents.stake is not Stake.ONLY_COPY):
        return replace(contents, stake=Stake.NOTHING)
    return (
        replace(contents, stake=_NOT_REACHED) if reader.awaited and isinstance(contents.stake, Unchecked) else contents
    )


def needs_survey(run: RunContext) -> bool:
    """Whether a block that the walk left out could describe, or protect, an object that is to be deleted."""
    options = run.options
    lifecycles = (node.resource.lifecycle for node in run.graph.whole.resources.values())
    is_protected = any(each.prevent_destroy or each.skip_destroy for each in lifecycles)
    return bool(options.targets or options.excludes) or (options.mode is Mode.DESTROY and is_protected)


async def ties_of(
    deletions: Sequence[ObjectChange],
    records: Iterable[ObjectRecord],
    planning: ClusterPlanning,
    surveyed: Iterable[Description],
) -> list[Ties]:
    """`surveyed` is what the whole configuration describes, if the walk may have left some of it out."""
    run = planning.run
    clusters = run.state.clusters | planning.clusters.fingerprints
    unnamed = (each.declaration for each in planning.objects if not each.change.identity and each.change.is_new)
    rivals = Describers(descriptions(unnamed), clusters)
    left_out = Describers((each for each in surveyed if not was_walked(run, each.address)), clusters)
    successors = {each.change.record.key: each.declaration for each in planning.objects if each.change.record}
    swept = await swept_records(deletions, records, planning)

    def along(record: ObjectRecord, live: ApiObject | None) -> Loss:
        contents = contents_of(record, live, successors.get(record.key))
        return Loss(record, contents, replace(NO_TIES, described_by=left_out.of(record)))

    def ties(change: ObjectChange) -> Ties:
        record = change.record
        assert record
        # An object that is replaced under its own name is its own block's, whatever else may describe it.
        is_given_up = change.action is Action.DELETE or change.is_new
        described_by = left_out.of(record) if is_given_up else ()
        return Ties(
            described_by=described_by,
            wanted_by=tuple(each for each in described_by if stays(run.options, each)),
            held_by=(),  # Two native blocks for one object are an error, and a release answers for itself.
            rivals=rivals.of(record) if is_given_up else (),
            other_workspaces=() if record.is_patch else planning.workspaces_holding(record.uid),
            swept=tuple(sorted((along(*each) for each in swept.get(change.key, ())), key=lambda loss: loss.name)),
        )

    return [ties(each) for each in deletions]


def was_walked(run: RunContext, address: InstanceAddress) -> bool:
    return run.options.mode is not Mode.DESTROY and run.graph.includes(address)


def stays(options: PlanOptions, address: InstanceAddress) -> bool:
    """Whether a block that was not walked still wants its object after this run."""
    is_named = any(parse_target(text).contains(address) for text in options.targets or options.excludes)
    return options.mode is not Mode.DESTROY or is_named != bool(options.targets)
