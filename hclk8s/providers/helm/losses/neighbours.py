"""What a deletion takes from other blocks: from releases, and from the blocks of single objects."""

from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from hclk8s.cluster.fingerprint import same_cluster
from hclk8s.engine.gate.facts import NO_TIES, Contents, Loss, Stake, Unchecked, together
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.provider import PlanDraft
from hclk8s.engine.run.context import Phase
from hclk8s.engine.run.walk import all_of
from hclk8s.mapping.objects import Identity
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.helm.installed.releases import NotInspectable, ReleaseHistory
from hclk8s.providers.helm.losses.doomed import manifests_of
from hclk8s.providers.helm.losses.matching import name_in
from hclk8s.providers.helm.losses.sweeps import Sweep, release_of
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.changes import object_changes
from hclk8s.providers.kubernetes.blocks.kinds import HOLDS_DATA, kind_of
from hclk8s.providers.kubernetes.blocks.stakes import contents_of, holds_data
from hclk8s.providers.kubernetes.diff.records import object_records
from hclk8s.providers.kubernetes.review.describers import Describers, surveyed_descriptions
from hclk8s.providers.kubernetes.review.losses import stays, was_walked
from hclk8s.state.records import ObjectRecord, Record, ReleaseName


class Resident(NamedTuple):
    """A release that is there after the plan."""

    #: One that is yet to be installed has a record with just its address.
    record: Record
    name: ReleaseName | None
    change: ReleaseChange | None

    def changing(self, *actions: Action) -> set[Identity]:
        return {each.identity for each in (self.change.objects if self.change else ()) if each.action in actions}

    @property
    def label(self) -> str:
        return f"Release {self.record.object_key or self.name or self.record.address}"


class Neighbours:
    def __init__(self, releases: Releases, draft: PlanDraft) -> None:
        self._releases, self._draft, self._run = releases, draft, releases.run
        self._clusters = self._run.state.clusters | releases.clusters.fingerprints
        planned = (each for each in draft.changes if isinstance(each, ReleaseChange))
        self.residents = [
            Resident(each.record or Record(each.address, each.provider), name_in(each.attributes), each)
            for each in planned
            if each.action not in (Action.DELETE, Action.FORGET)
        ] + [Resident(each, key, None) for each in draft.untouched if isinstance(key := each.object_key, ReleaseName)]

    def may_share_cluster(self, provider: str, reader: ClusterReader) -> bool:
        known = self._clusters.get(provider)
        return not (known and reader.fingerprint) or same_cluster(known, reader.fingerprint)

    async def releases_in(self, sweep: Sweep, change: Change) -> tuple[Loss, ...] | Unchecked:
        """The other releases that would lose something to the change's sweep."""
        others = [
            each
            for each in self.residents
            if (
                each.change.key != change.key
                if each.change
                else (each.record.address, each.record.deposed) != change.key
            )
            and self.may_share_cluster(each.record.provider, sweep.reader)
        ]
        return together(*await all_of([self._loss_to(each, sweep, change) for each in others if sweep.objects]))

    def uninstalled_from(self, sweep: Sweep) -> tuple[Loss, ...]:
        """The releases that the plan uninstalls from a namespace which goes too."""
        records = (each.record for each in self._draft.changes if each.action is Action.DELETE and each.record)
        return tuple(
            _loss(each, f"Release {name}")
            for each in records
            if isinstance(name := each.object_key, ReleaseName) and sweep.takes_namespace(name.namespace)
            if self.may_share_cluster(each.provider, sweep.reader)
        )

    async def _loss_to(self, resident: Resident, sweep: Sweep, change: Change) -> tuple[Loss, ...] | Unchecked:
        try:
            installed = await self._installed(resident, sweep, change)
            gap = None
        except NotInspectable as obstacle:
            installed = {name for name, each in sweep.objects.items() if release_of(each) == resident.name}
            gap = Unchecked(f"{resident.label} may have objects in it, and {obstacle}", until_apply=True)
        # Where Terraform wrote last, state names no cluster, and only Helm's record says that the release is here.
        is_here = resident.record.provider in self._clusters or installed or gap
        home = resident.name or resident.record.object_key
        if is_here and isinstance(home, ReleaseName) and sweep.takes_namespace(home.namespace):
            return (_loss(resident.record, resident.label),)
        future = installed - resident.changing(Action.DELETE) | resident.changing(Action.CREATE, Action.UPDATE)
        lost = sorted(
            name
            for name in future
            if sweep.takes(name) and (name in installed or not _can_move(name, sweep, change, resident))
        )
        if lost:
            return (_loss(resident.record, f"{', '.join(map(str, lost))} of {resident.label}"),)
        return gap if gap and sweep.has_holders else ()

    async def _installed(self, resident: Resident, sweep: Sweep, change: Change) -> Set[Identity]:
        """Raises `NotInspectable`."""
        releases, provider = self._releases, resident.record.provider
        installation = releases.installations.get(resident.change.key) if resident.change else None
        if installation and self._run.phase is Phase.PLAN:
            return installation.objects.keys()
        name = resident.record.object_key or (resident.name if self._run.phase is Phase.APPLY else None)
        # A single object that Helm has never written needs no search of Helm's records.
        is_suspect = isinstance(change, ReleaseChange) or sweep.has_holders
        is_suspect |= any(
            release_of(each) or "resourceVersion" not in each["metadata"] for each in sweep.objects.values()
        )
        if not (isinstance(name, ReleaseName) and is_suspect):
            return set()
        if sweep.reader.awaited:
            raise NotInspectable("the connection to its cluster is known only after apply")
        if provider in releases.clusters.by_provider and not releases.clusters.by_provider[provider].awaited:
            history = await releases.history(provider, name._asdict())
        else:
            history = await self._history_through(sweep.reader, name)
        return (await manifests_of(history, history.deployed or history.latest)).keys()

    async def _history_through(self, reader: ClusterReader, name: ReleaseName) -> ReleaseHistory:
        """A run may leave out a release's provider. Only the cluster of the deletion matters, so that is asked."""
        is_fresh = self._run.phase is Phase.APPLY
        history = await ReleaseHistory.of(reader, "secret", *name, fresh=is_fresh)
        return history if history.exists else await ReleaseHistory.of(reader, "configmap", *name, fresh=is_fresh)

    async def objects_in(self, sweep: Sweep, change: Change) -> tuple[Loss, ...]:
        """The objects of native blocks that would go, whether or not the run includes those blocks."""
        if not sweep.objects:
            return ()

        async def loss_of(record: ObjectRecord) -> Loss | None:
            live = await sweep.reader.live_for(record)
            seen = live if isinstance(live, dict) else None
            goes = live is not None and (sweep.takes(record.identity) or (seen is not None and sweep.owns(seen)))
            return Loss(record, contents_of(record, seen), NO_TIES) if goes else None

        near = [each for each in self._objects() if sweep.takes(each.identity) or sweep.may_own(each.identity)]
        found = await all_of([loss_of(each) for each in await self._in_cluster(near, sweep.reader)])
        recorded = [each for each in found if each]
        others = [*self._new_objects(sweep, change), *await self._left_out(sweep, change)]
        known = {each.record.address for each in recorded}
        return (*recorded, *(each for each in others if each.record.address not in known))

    async def objects_marked_by(
        self, release: Record, obstacle: Unchecked, reader: ClusterReader
    ) -> tuple[Loss, ...] | Unchecked:
        """Without Helm's record, its objects are known by their annotations. It takes no object that we created."""
        suspects, swept = [each for each in self._objects() if each.imported], []
        if suspects and obstacle.until_apply:
            return obstacle
        for record in await self._in_cluster(suspects, reader):
            live = await reader.live_for(record)
            if live is not None and not isinstance(live, dict):
                return Unchecked(f"{obstacle.why}, and {record.identity}, which it may have, cannot be read either")
            if live and release_of(live) == release.object_key:
                swept.append(Loss(record, contents_of(record, live), NO_TIES))
        return tuple(swept)

    def _objects(self) -> list[ObjectRecord]:
        return [each for each in object_records(self._draft.records) if not each.is_patch]

    async def _in_cluster(self, records: Iterable[ObjectRecord], reader: ClusterReader) -> list[ObjectRecord]:
        return [each for each in records if await self._releases.clusters.shares_cluster(each, reader)]

    def _new_objects(self, sweep: Sweep, change: Change) -> Iterator[Loss]:
        """Those that the plan creates in a namespace, or of a definition, that goes for good."""
        for each in object_changes(self._draft.changes) if change.action is not Action.REPLACE else ():
            is_inside = (
                each.is_new and each.identity and each.identity not in sweep.objects and sweep.takes(each.identity)
            )
            if is_inside and self.may_share_cluster(each.provider, sweep.reader):
                yield _loss(Record(each.address), str(each.identity))

    async def _left_out(self, sweep: Sweep, change: Change) -> list[Loss]:
        """What blocks that the run leaves out describe, or may, though state does not say so yet."""
        from hclk8s.providers.kubernetes.provider import KubernetesProvider

        run = self._run
        if not (run.options.targets or run.options.excludes):
            return []
        whole = await self._draft.survey()
        declarations = whole.providers.get(KubernetesProvider).declarations
        surveyed = surveyed_descriptions(declarations, whole.incomplete, self._objects())
        left_out = (each for each in surveyed if not was_walked(run, each.address) and stays(run.options, each.address))
        describers = Describers(left_out, self._clusters)
        return [
            _loss(Record(address), str(name))
            for name in sweep.objects
            for address in describers.of(ObjectRecord(change.address, change.provider, identity=name))
        ]


def _can_move(name: Identity, sweep: Sweep, change: Change, taker: Resident) -> bool:
    """Whether a block may give an object up for a release to create. That takes the right order, and loses data."""
    if name not in sweep.objects or not taker.change:
        return False
    if not isinstance(change, ReleaseChange) and name not in taker.changing(Action.CREATE):
        return False
    is_taker_first = (
        change.action is Action.UPDATE and str(taker.change.address.resource) in change.schedule.dependencies
    )
    return not (is_taker_first or kind_of(name) in HOLDS_DATA or holds_data(sweep.objects[name]))


def _loss(record: Record, name: str) -> Loss:
    """It is refused as long as it stays, and has a deletion of its own if it goes. So what it holds decides nothing."""
    return Loss(record, Contents(name=name, stake=Stake.NOTHING, keep_on_destroy=False), NO_TIES)
