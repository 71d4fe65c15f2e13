"""How a change to a release is undone.

Rendering the earlier chart again would not be exact: it may have left the disk, Helm records no subchart, and templates
can be random. So the objects go back to what they were, and Helm's record of that is copied to a new revision.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from datetime import datetime
from functools import partial

from msgspec import Struct

from hclk8s.base.structs import replace
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.readiness import has_finished
from hclk8s.engine.gate.facts import Pruning
from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.undoing import NotUndone
from hclk8s.engine.provider import ClearPruning, PlanDraft, Restored, Reversal
from hclk8s.engine.run.walk import all_of
from hclk8s.mapping.objects import ApiObject, Identity
from hclk8s.providers.helm.access import Releases
from hclk8s.providers.helm.changes import ReleaseChange
from hclk8s.providers.helm.installed.edits import HELM_MANAGER, is_helm
from hclk8s.providers.helm.installed.objects import is_kept
from hclk8s.providers.helm.installed.releases import NotInspectable, ReleaseHistory
from hclk8s.providers.helm.losses.doomed import data_in
from hclk8s.providers.helm.losses.neighbours import Neighbours
from hclk8s.providers.helm.losses.sweeps import Sweep
from hclk8s.providers.helm.rollback.revisions import record_rollback
from hclk8s.providers.helm.rollback.snapshots import ReleaseWrite
from hclk8s.providers.kubernetes.apply.old_pods import wait_for_old_pods
from hclk8s.providers.kubernetes.apply.restoring import Edits, Restorer
from hclk8s.providers.kubernetes.apply.undoing import refuse_if_edited
from hclk8s.providers.kubernetes.blocks.kinds import CLAIM, ROLLS_PODS, RUNS_ONCE, kind_of
from hclk8s.providers.kubernetes.blocks.needs import is_holder, needs_of
from hclk8s.providers.kubernetes.blocks.stakes import holds_data
from hclk8s.providers.kubernetes.blocks.workloads import RESTARTED_AT
from hclk8s.providers.kubernetes.diff.fields import MISSING, Index, describe, put_all, same
from hclk8s.providers.kubernetes.diff.managers import Author
from hclk8s.providers.kubernetes.diff.ownership import owners_of
from hclk8s.providers.kubernetes.diff.reverting import changed_paths
from hclk8s.providers.kubernetes.stuck.pods import unsticking
from hclk8s.state.model import Owe, Put, Remove
from hclk8s.state.records import FieldPath, PluginRecord, Record

PlanDeletion = Callable[[Change, Record], Awaitable[Change | None]]


async def reversal_of(
    releases: Releases, change: ReleaseChange, rest: PlanDraft, plan_deletion: PlanDeletion
) -> Reversal | None:
    kept = releases.run.journal.writes_of(change.key)
    if obstacle := next((each for each in kept if isinstance(each, NotInspectable)), None):
        raise NotUndone(str(obstacle))
    reversal = Reversal()
    for write in (each for each in kept if isinstance(each, ReleaseWrite)):
        undoing = _ReleaseUndoing(releases, change, write, rest)
        if write.before.history.exists:
            if undoing.has_changed:
                await undoing.check_restore()
                reversal = reversal._replace(restore=undoing.restore, reads=undoing.reads)
        elif write.after.history.exists:
            deletion = await undoing.uninstall(plan_deletion)
            reversal = reversal._replace(deletion=deletion, check_deletion=undoing.check_uninstall)
    return reversal if reversal.deletion or reversal.restore else None


def needs_after(writes: Iterable[object]) -> Iterator[Identity]:
    """What a release's objects need, as the change has left them."""
    for after in (each.after for each in writes if isinstance(each, ReleaseWrite)):
        for name, live in after.objects.items():
            yield from needs_of(live, after.kinds[name])


class _ReleaseUndoing(Struct, frozen=True):
    releases: Releases
    change: ReleaseChange
    write: ReleaseWrite
    #: All that the state holds.
    rest: PlanDraft

    @property
    def _name(self) -> str:
        return f"Release {self.write.before.history.namespace}/{self.write.before.history.name}"

    @property
    def has_changed(self) -> bool:
        before, after, _ = self.write
        is_recorded = self.releases.run.state.records.get(str(self.change.address)) != self.change.record
        is_patched = bool(self.change.repairs or self.change.settles or self.change.definitions)
        return is_recorded or is_patched or before.history.statuses != after.history.statuses

    @property
    def reads(self) -> list[Identity]:
        workloads = (each for name, each in self.write.before.objects.items() if kind_of(name) in ROLLS_PODS)
        needs = (name for each in workloads for name in needs_of(each, self.write.before.history.kind))
        return [name for name in needs if not is_holder(name)]

    async def _restorer(self, name: Identity) -> Restorer:
        reader, kind = self.write.after.history.reader, self.write.after.kinds[name]
        shape = reader.catalog.shape(kind.api_version, kind.name)
        return Restorer(await reader.cluster(), kind, shape, name, HELM_MANAGER, is_secretive=True)

    async def _history(self) -> ReleaseHistory:
        """Raises if the release has moved on since the change."""
        left = self.write.after.history
        history = await self.releases.history(self.change.provider, {"name": left.name, "namespace": left.namespace})
        if history.statuses != left.statuses:
            raise NotUndone(f"someone has run Helm on {self._name} since")
        history.refuse_pending()
        return history

    def _is_new(self, name: Identity) -> bool:
        """Whether the change made the object. One that no preview foresaw may have been there, and be taken over."""
        before, after, _ = self.write
        if name in before.kinds or name not in after.objects:
            return name in after.objects and name not in before.objects
        times = [each["metadata"]["creationTimestamp"] for each in after.records.values()]
        return bool(times) and after.objects[name]["metadata"]["creationTimestamp"] >= min(times)

    async def _refuse_edited(self, name: Identity) -> None:
        """Helm may have waited for minutes, so whoever else has a part in a new object counts as a later editor."""
        live = self.write.after.objects[name]
        own = [each.entry for each in owners_of(live) if is_helm(each) or each.author is Author.UNKNOWN]
        written = live | {"metadata": live["metadata"] | {"managedFields": own}}
        refuse_if_edited(written, await self.releases.run.workers.run((await self._restorer(name)).read))

    async def uninstall(self, plan_deletion: PlanDeletion) -> Change | None:
        change, after = self.change, self.write.after
        record = self.releases.run.state.records.get(str(change.address))
        if record is None:
            raise NotUndone("its install was cut short, and the next apply takes it up")
        if taken_over := [name for name in after.objects if not self._is_new(name)]:
            raise NotUndone(f"an uninstall would delete {taken_over[0]}, which was there before")
        for name in after.kinds:
            after.history.reader.forget(name)
        return await plan_deletion(Change(change.address, Action.DELETE, change.provider, record=record), record)

    async def check_uninstall(self) -> None:
        await self._history()
        await all_of([self._refuse_edited(name) for name in self.write.after.objects])

    def _edits(self, restorer: Restorer) -> Edits:
        """Helm's part in what became of an object while it ran. Raises if someone else has changed that part."""
        before, after, _ = self.write
        name, shape = restorer.identity, restorer.shape
        old, new = before.objects[name], after.objects[name]
        was, now = Index(old, shape), Index(new, shape)
        declared = [Index(each, shape) for side in (before, after) for each in side.declared.get(name, ())]

        def is_others(path: FieldPath) -> bool:
            owners = [each for each in owners_of(old if now.at(path) is MISSING else new) if each.touches(path)]
            is_restart = bool(self.change.settles) and path[-1] == f"f:{RESTARTED_AT}"
            is_repair = any(each.identity == name for each in self.change.repairs) and now.at(path) is MISSING
            return bool(owners) and not (is_restart or is_repair or any(map(is_helm, owners)))

        others = []
        for path in filter(is_others, changed_paths(old, new, shape)):
            if all(same(each.at(path), declared[0].at(path)) for each in declared):
                others.append(path)
            elif now.at(path) is not MISSING:
                raise NotUndone(f"someone has since changed {describe(path)} of {name}")
        return [(old, put_all(new, {path: was.at(path) for path in others}, shape))]

    async def check_restore(self) -> None:
        """Raise now for an edited workload. What it needs may have its turn first, and must know by then."""
        before, after, _ = self.write
        for name, old in before.objects.items():
            if kind_of(name) in ROLLS_PODS and _uid(after.objects.get(name)) == _uid(old):
                restorer = await self._restorer(name)
                edits = self._edits(restorer)
                if changed_paths(*edits[0], restorer.shape):
                    now = await self.releases.run.workers.run(partial(restorer.same_object, old))
                    restorer.target(edits, now)

    async def restore(self, clear: ClearPruning) -> Restored:
        run, change, (before, after, is_uninstall) = self.releases.run, self.change, self.write
        history, key = await self._history(), str(change.address)
        earlier = change.record if is_uninstall or change.action is Action.UPDATE else None
        restorers = {name: await self._restorer(name) for name in before.objects}
        surviving = (name for name, each in before.objects.items() if _uid(after.objects.get(name)) == _uid(each))
        edits = {name: self._edits(restorers[name]) for name in surviving}
        edits = {name: each for name, each in edits.items() if changed_paths(*each[0], restorers[name].shape)}
        notes, rolled = [], {}
        for name in [name for name in edits if kind_of(name) == CLAIM]:
            try:
                await run.workers.run(partial(restorers[name].rehearse, edits[name]))
            except NotUndone as failure:  # A claim that has grown is no reason to keep the rest.
                notes.append(str(failure))
                del edits[name]
        # The rest is put back whole or not at all, so every object is tried before the first is written.
        await all_of([run.workers.run(partial(restorers[name].rehearse, each)) for name, each in edits.items()])
        # With the earlier record, a run that is killed from here on leaves a release that the next plan takes up.
        if earlier:
            await run.journal.promise(Put(earlier))
        await run.workers.run(run.journal.confirm)
        async with unsticking(change.address, edits, history.reader, run):
            for name in sorted(before.objects, key=lambda name: (not is_holder(name), kind_of(name) in ROLLS_PODS)):
                old, restorer = before.objects[name], restorers[name]
                if name in edits:
                    rolled[name] = (await run.workers.run(partial(restorer.revert, edits[name])))[0][1]
                elif name in after.objects and _uid(after.objects[name]) != _uid(old):
                    notes.append(f"{name} was made anew, and stays so")
                elif name not in after.objects and not (kind_of(name) in RUNS_ONCE and has_finished(old)):
                    try:
                        rolled[name] = await run.workers.run(partial(restorer.make_again, old))
                    except NotUndone as failure:
                        notes.append(str(failure))
                    else:
                        notes += [f"{name} is made again, without the data that it held"] if holds_data(old) else []
        notes += await self._delete_added(clear)
        detail = f"{self._name} is as it was"
        if before.history.statuses != after.history.statuses:
            recording = partial(record_rollback, before.records[before.history.latest], history)
            number, time = await history.reader.request(recording)
            earlier = earlier and _at_revision(earlier, number, time)
            detail = f"{self._name} has the chart and values of revision {before.history.latest}, as revision {number}"
        owed = tuple(each for each in run.journal.owed_at_first if each.is_among(change.settles))
        run.journal.note(Put(earlier) if earlier else Remove(key), Owe(owed))
        notes += ["what its hooks did stays"] if change.hooks else []
        notes += ["its upgraded CRDs stay"] if change.definitions else []
        return Restored("; ".join([detail, *notes]), partial(self._wait, rolled, earlier))

    async def _delete_added(self, clear: ClearPruning) -> list[str]:
        """Delete the objects that the change has added, and return a note of each that stays."""
        run, after = self.releases.run, self.write.after
        reader, notes = after.history.reader, []
        neighbours = Neighbours(self.releases, self.rest)
        for name in (each for each in reversed(list(after.objects)) if each not in self.write.before.objects):
            restorer = await self._restorer(name)
            if (live := await run.workers.run(restorer.read)) is None:
                continue
            sweep = Sweep(reader, {name: live})
            data = (str(name),) if holds_data(live) else tuple((await data_in(sweep)).values())
            swept = await neighbours.objects_in(sweep, self.change)
            try:
                if not self._is_new(name) or is_kept(live):
                    raise NotUndone("it is to be kept" if is_kept(live) else "it was there before")
                if (clearance := clear(Pruning(self._name, data, swept, "", is_certain=True))) is None:
                    raise NotUndone("it holds data" if data else "another block may describe it")
                await self._refuse_edited(name)
                await reader.request(partial(_delete, clearance, restorer, _uid(after.objects[name])))
            except NotUndone as cause:
                notes.append(f"{name} stays, since {cause}")
        return notes

    async def _wait(self, written: dict[Identity, ApiObject], record: PluginRecord | None) -> None:
        if record and record.attributes.get("wait") and record.attributes.get("status") == "deployed":
            run, after, timeout = self.releases.run, self.write.after, float(record.attributes["timeout"])
            workloads = [(after.kinds[name], live) for name, live in written.items() if kind_of(name) in ROLLS_PODS]
            await wait_for_old_pods(run, record.address, after.history.reader, workloads, timeout)


def _uid(live: ApiObject | None) -> str | None:
    return live["metadata"]["uid"] if live else None


def _delete(clearance: Clearance, restorer: Restorer, uid: str | None, cluster: Cluster) -> None:
    cluster.delete(restorer.kind, restorer.identity.namespace, restorer.identity.name, uid=uid)


def _at_revision(record: PluginRecord, number: int, time: datetime) -> PluginRecord:
    """Version 2 of the plugin has the metadata in a list."""
    stored = record.attributes["metadata"]
    metadata = stored[0] if isinstance(stored, list) else stored
    news = {"revision": number, "last_deployed": int(time.timestamp())}
    metadata = {name: news.get(name, each) for name, each in metadata.items()}
    return replace(
        record, attributes={**record.attributes, "metadata": [metadata] if isinstance(stored, list) else metadata}
    )
