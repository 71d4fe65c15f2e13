"""What the gate is told about releases: of their deletions, of their upgrades, and of what others delete."""

from collections.abc import Sequence

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.gate.facts import NO_TIES, Contents, Loss, Pruning, Stake, Ties, Unchecked, together
from hclk8s.engine.model.changes import CREATING, Action, Change
from hclk8s.engine.provider import PlanDraft
from hclk8s.engine.run.context import Phase
from hclk8s.hcl.values import is_known
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.helm.losses.doomed import (
    NOT_REACHED,
    data_in,
    lost_on_failure,
    stake_in,
    sweep_of,
    to_prune,
    to_uninstall,
)
from hclk8s.providers.helm.losses.marks import possible_marks
from hclk8s.providers.helm.losses.matching import name_in, surveyed_releases
from hclk8s.providers.helm.losses.neighbours import Neighbours
from hclk8s.providers.helm.losses.sweeps import Sweep
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.needs import is_holder
from hclk8s.providers.kubernetes.diff.records import remembered_object
from hclk8s.providers.kubernetes.review.losses import needs_survey, stays, was_walked
from hclk8s.state.records import PluginRecord, ReleaseName

_KEEPING = 'Helm leaves an object alone once you have annotated it with "helm.sh/resource-policy=keep".'
_NOT_ATOMIC = "That is if it fails, since atomic also undoes what the release takes over. Set atomic = false this once."


async def contents_of_release(releases: Releases, record: PluginRecord) -> Contents:
    recorded = await to_uninstall(releases, record)
    stake: Stake | Unchecked
    if isinstance(recorded, Unchecked):
        stake = recorded
    else:
        stake = stake_in(await sweep_of(releases, record.provider, recorded), recorded)
    return Contents(name=f"Release {record.object_key}", stake=stake, keep_on_destroy=False)


async def ties_of_releases(releases: Releases, deletions: Sequence[Change], draft: PlanDraft) -> list[Ties]:
    neighbours = Neighbours(releases, draft)
    return [await _ties(releases, each, neighbours, draft) for each in deletions]


async def _ties(releases: Releases, change: Change, neighbours: Neighbours, draft: PlanDraft) -> Ties:
    record, run = change.record, releases.run
    assert isinstance(record, PluginRecord)
    reader, recorded = releases.clusters.by_provider[record.provider], await to_uninstall(releases, record)
    others = [
        each
        for each in neighbours.residents
        if each.record.address != change.address and neighbours.may_share_cluster(each.record.provider, reader)
    ]
    # A release that is replaced under its own name is its own block's, whatever else may describe it.
    is_given_up = change.action is Action.DELETE or change.supersedes
    described_by = await _describers(releases, record, draft) if is_given_up else ()
    unnamed = (each.change for each in others if each.change and each.name is None and is_given_up)
    marks = possible_marks(record, reader.fingerprint or run.state.clusters.get(record.provider))
    return Ties(
        described_by=described_by,
        wanted_by=tuple(each for each in described_by if stays(run.options, each)),
        held_by=tuple(
            each.record.address for each in others if each.record.object_key == each.name == record.object_key
        ),
        rivals=tuple(each.address for each in unnamed if each.action in CREATING),
        other_workspaces=_workspaces_holding(releases, marks),
        swept=await neighbours.objects_marked_by(record, recorded, reader)
        if isinstance(recorded, Unchecked)
        else await _swept(await sweep_of(releases, record.provider, recorded), change, neighbours),
    )


def _workspaces_holding(releases: Releases, marks: Sequence[str]) -> tuple[str, ...] | Unchecked:
    answers = [releases.services.workspaces_holding(each) for each in marks]
    return next((each for each in answers if each and not isinstance(each, Unchecked)), together(*answers))


async def _describers(releases: Releases, record: PluginRecord, draft: PlanDraft) -> tuple[InstanceAddress, ...]:
    """The blocks that the run leaves out, and that describe the release or may.

    One whose name cannot be worked out is taken to go on describing its own release, if state gives it one.
    """
    run = releases.run
    if not needs_survey(run):
        return ()
    held = {each.address.resource for each in run.prior.records}
    return tuple(
        address
        for address, name in surveyed_releases(await draft.survey(), releases)
        if address != record.address and not was_walked(run, address)
        if (name == record.object_key and not _has_namesake(releases, address, name))
        or (name is None and address.resource not in held)
    )


def _has_namesake(releases: Releases, address: InstanceAddress, name: ReleaseName | None) -> bool:
    """Whether the block has its own record of that name, which answers for itself, and may be another cluster's."""
    own = releases.run.prior.at(address)
    return own is not None and own.object_key == name


async def _swept(sweep: Sweep, change: Change, neighbours: Neighbours) -> tuple[Loss, ...] | Unchecked:
    return together(await neighbours.objects_in(sweep, change), await neighbours.releases_in(sweep, change))


async def ties_to_objects(releases: Releases, deletions: Sequence[Change], draft: PlanDraft) -> list[Ties]:
    """For each deletion of a single object, the releases that have that object, or something that goes with it."""
    neighbours, found = Neighbours(releases, draft), []
    for change in deletions:
        if not (isinstance(change, ObjectChange) and change.record) or change.record.is_patch:
            found.append(NO_TIES)
            continue
        reader, identity = await releases.services.cluster_of(change.record), change.record.identity
        live = await reader.live_for(change.record)
        seen = live if isinstance(live, dict) else remembered_object(change.record)
        sweep = Sweep(reader, {} if live is None else {identity: seen})
        swept = await neighbours.releases_in(sweep, change)
        if is_holder(identity) or isinstance(swept, Unchecked):
            found.append(replace(NO_TIES, swept=together(swept, neighbours.uninstalled_from(sweep))))
        elif reader.awaited and change.record.imported:
            found.append(replace(NO_TIES, swept=NOT_REACHED))
        else:
            found.append(replace(NO_TIES, held_by=tuple(each.record.address for each in swept)))
    return found


async def pruning_by(releases: Releases, change: ReleaseChange, draft: PlanDraft) -> Pruning | None:
    """None if the change deletes nothing."""
    recorded = await to_prune(releases, change)
    if not recorded:
        return None
    name, is_applying = f"the release {name_in(change.attributes) or change.address}", releases.run.phase is Phase.APPLY
    if isinstance(recorded, Unchecked):
        # Apply may have rights, or find a cluster, that this plan has not.
        return Pruning(name, recorded, (), _KEEPING, is_certain=is_applying)
    sweep = await sweep_of(releases, change.provider, recorded)
    swept = await _swept(sweep, change, Neighbours(releases, draft))
    data = tuple((await data_in(sweep)).values())
    keeping = _NOT_ATOMIC if recorded.keys() <= (await lost_on_failure(releases, change)).keys() else _KEEPING
    return Pruning(name, data, swept, keeping, is_certain=is_known(change.arguments))
