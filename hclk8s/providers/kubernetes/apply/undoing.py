"""How a change to an object is undone, from the writes that the journal has kept in memory."""

from functools import partial

from msgspec import Struct

from hclk8s.base.structs import replace
from hclk8s.cluster.readiness import has_finished
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.reasons import Why
from hclk8s.engine.model.undoing import NotUndone
from hclk8s.engine.provider import ClearPruning, Restored, Reversal
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.trees import with_value
from hclk8s.mapping.objects import ApiObject, Identity, dig, identity_of
from hclk8s.providers.kubernetes.access.clusters import Clusters
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind
from hclk8s.providers.kubernetes.apply.old_pods import wait_for_old_pods
from hclk8s.providers.kubernetes.apply.restoring import Edits, Restorer
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, ROLLS_PODS, RUNS_ONCE, RUNS_PODS, kind_of
from hclk8s.providers.kubernetes.blocks.needs import is_holder
from hclk8s.providers.kubernetes.blocks.stakes import holds_data
from hclk8s.providers.kubernetes.blocks.workloads import RESTARTED_AT, last_restart
from hclk8s.providers.kubernetes.diff.managers import Author
from hclk8s.providers.kubernetes.diff.ownership import owners_of
from hclk8s.providers.kubernetes.diff.reverting import Write, later_managers
from hclk8s.providers.kubernetes.stuck.pods import unsticking
from hclk8s.state.model import Intend, Owe, Put, Remove, Settle
from hclk8s.state.records import ObjectRecord, Status

_POD_ANNOTATIONS = ("spec", "template", "metadata", "annotations")


class ObjectUndoing(Struct, frozen=True):
    run: RunContext
    clusters: Clusters
    change: ObjectChange
    #: How long the old pods may take, or None if the block does not wait for them.
    timeout: float | None

    async def reversal(self) -> Reversal | None:
        change, state, journal = self.change, self.run.state, self.run.journal
        writes = [each for each in journal.writes_of(change.key) if isinstance(each, Write)]
        made = next((each.after for each in writes if each.before is None), None)
        deleted = next((each.before for each in writes if each.after is None), None)
        edits = [(before, after) for before, after in writes if before and after and not made]
        key = str(change.address)
        if change.action is not Action.DELETE and journal.has_begun(key) and not (made or edits):
            raise NotUndone("its write may have arrived or not, which the next plan will tell")
        if any(before and "resourceVersion" not in before["metadata"] for before, _ in writes):
            raise NotUndone("this account may not read what it was")
        if deleted and change.record and change.record.deposed:
            raise NotUndone(f"an earlier run had already replaced {change.record.identity}")
        reversal = Reversal()
        if made:
            record = state.records.get(key) or replace(self._held(), uid=made["metadata"]["uid"])
            assert isinstance(record, ObjectRecord)
            (await self.clusters.home_of(record)).forget(record.identity)
            deletion = ObjectChange(change.address, Action.DELETE, change.provider, record=record, live=made)
            if change.why is Why.GROWING_CLAIMS:  # It has adopted the old set's pods, which go on running.
                deletion = replace(deletion, cause=change.cause)
            last = writes[-1].after or made
            reversal = Reversal(deletion, partial(self._check_deletion, record, last))
        if deleted:
            reversal = reversal._replace(restore=partial(self._make_again, deleted, edits))
        elif edits:
            if change.needs and change.restarts_pods:  # What it needs may have its turn first, and must know by then.
                await self._revertible(edits)
            reversal = Reversal(restore=partial(self._revert, edits))
        if change.record and kind_of(change.record.identity) in RUNS_PODS and (deleted or change.restarts_pods):
            reversal = reversal._replace(reads=[each for each in (*change.used, *change.needs) if not is_holder(each)])
        elif reversal.restore:  # Only its earlier definition may accept an earlier custom object.
            reversal = reversal._replace(reads=self._definitions)
        return reversal if reversal.deletion or reversal.restore else None

    @property
    def _definitions(self) -> list[Identity]:
        return [each for each in self.change.needs if kind_of(each) == DEFINITION]

    def _held(self) -> ObjectRecord:
        """The instance's record now, or else the last that it had."""
        key, state = str(self.change.address), self.run.state
        record = state.records.get(key) or state.intents.get(key) or self.change.record
        assert isinstance(record, ObjectRecord)
        return record

    async def _restorer(self, record: ObjectRecord, live: ApiObject) -> tuple[ClusterReader, Restorer]:
        reader = await self.clusters.home_of(record)
        kind = await reader.kind_of(replace(record, api_version=live["apiVersion"]))
        if kind is None:
            raise NotUndone(f"the cluster no longer has the kind of {record.identity}")
        is_secretive = any(each.sensitive or each.once_sensitive for each in (record, self.change.record) if each)
        shape, cluster = reader.catalog.shape(kind.api_version, kind.name), await reader.cluster()
        defined = {each.object_key for each in self.run.state.records.values()} if self._definitions else set()
        is_redefined = not defined.isdisjoint(self._definitions)
        return reader, Restorer(cluster, kind, shape, identity_of(live), record.manager, is_secretive, is_redefined)

    async def _check_deletion(self, record: ObjectRecord, written: ApiObject) -> None:
        _, restorer = await self._restorer(record, written)
        refuse_if_edited(written, await self.run.workers.run(restorer.read))

    async def _revertible(self, edits: Edits) -> tuple[ClusterReader, Restorer]:
        """Raises if the edits have to stay."""
        reader, restorer = await self._restorer(self._held(), edits[0][0])
        await self.run.workers.run(lambda: restorer.target(edits, restorer.same_object(edits[-1][1])))
        return reader, restorer

    async def _revert(self, edits: Edits, _clear: ClearPruning) -> Restored:
        change, journal, held = self.change, self.run.journal, self._held()
        earlier = None if change.action is Action.CREATE else change.record
        reader, restorer = await self._revertible(edits)
        if earlier:
            places = dict.fromkeys((*earlier.once_sensitive, *held.once_sensitive))
            earlier = replace(earlier, once_sensitive=tuple(places))
        # If the run is killed from here on, the state says what it would have after a kill during the write itself.
        await journal.promise(*([Put(earlier)] if earlier else []), Intend(replace(held, returned={}, attributes={})))
        try:
            await self.run.workers.run(journal.confirm)
            async with unsticking(change.address, [restorer.identity], reader, self.run):
                reverting = await self.run.workers.run(partial(restorer.revert, edits))
        except NotUndone:
            journal.note(Remove(held.key) if change.action is Action.DELETE else Put(held))
            raise
        live = await self.run.workers.run(partial(restorer.revert_owners, [*edits, *reverting]))
        owed = journal.owed_at_first
        journal.note(
            Settle(tuple(each for each in change.owes if not each.is_among(owed))),
            Owe(tuple(each for each in owed if each.is_among(change.settles))),
        )
        if earlier is None:
            journal.note(Remove(held.key))
        return self._restored(f"{restorer.identity} is as it was", earlier, reader, restorer, live)

    async def _make_again(self, before: ApiObject, edits: Edits, clear: ClearPruning) -> Restored:
        earlier, journal = self.change.record, self.run.journal
        assert earlier
        if edits:  # Its successor was there already, and has the address.
            await replace(self, change=self.change.as_creation())._revert(edits, clear)
        if kind_of(earlier.identity) in RUNS_ONCE and has_finished(before):
            raise NotUndone(f"the earlier {earlier.identity} had finished, and would run a second time")
        reader, restorer = await self._restorer(earlier, before)
        await journal.promise(Intend(replace(earlier, uid="", returned={}, attributes={})))
        try:
            await self.run.workers.run(journal.confirm)
            live = await self.run.workers.run(partial(restorer.make_again, before))
        except NotUndone:
            journal.note(Remove(earlier.key))
            raise
        detail = f"made {earlier.identity} again"
        if holds_data(before) and not self.change.leaves_pods:
            detail += ", without the data that it held"
        if self.change.grown_claims:
            detail += ", and its claims keep their new size"
        return self._restored(detail, replace(earlier, uid=live["metadata"]["uid"]), reader, restorer, live)

    def _restored(
        self, detail: str, record: ObjectRecord | None, reader: ClusterReader, restorer: Restorer, live: ApiObject
    ) -> Restored:
        """Note the record, which is pending until its pods are back. Those that never were ready are not awaited."""
        journal, timeout = self.run.journal, self.timeout
        if record is None:
            return Restored(detail)
        if kind_of(record.identity) not in ROLLS_PODS or record.status is not Status.READY or timeout is None:
            journal.note(Put(record))
            return Restored(detail)
        journal.note(Put(replace(record, status=Status.PENDING)))

        async def wait() -> None:
            await wait_for_old_pods(self.run, record.address, reader, [(restorer.kind, live)], timeout)
            if (held := self.run.state.records[record.key]).status is Status.PENDING:
                journal.note(Put(replace(held, status=Status.READY)))

        return Restored(detail, wait)


async def keep_restart(change: ObjectChange, reader: ClusterReader, run: RunContext) -> None:
    """Add a restart to the change's writes. Only the annotation and its owner are taken from the present object."""
    writes = [each for each in run.journal.writes_of(change.key) if isinstance(each, Write)]
    if not (writes and (last := writes[-1].after) and (kind := built_in_kind(last["apiVersion"], last["kind"]))):
        return
    now = await reader.fetch(kind, *identity_of(last)[2:])
    if now and last_restart(now) != last_restart(last):
        annotations = (dig(last, *_POD_ANNOTATIONS) or {}) | {RESTARTED_AT: last_restart(now)}
        restart = ("f:spec", "f:template", "f:metadata", "f:annotations", f"f:{RESTARTED_AT}")
        restarters = {each.name: each.entry for each in owners_of(now) if each.at(restart) is not None}
        owners = [*(each.entry for each in owners_of(last) if each.name not in restarters), *restarters.values()]
        after = with_value(with_value(last, _POD_ANNOTATIONS, annotations), ("metadata", "managedFields"), owners)
        run.journal.keep_write(change.key, Write(last, after))


def refuse_if_edited(written: ApiObject, now: ApiObject | None) -> None:
    """Raise if deleting what the run has made would lose what someone has put there since."""
    if now is None:
        return
    if now["metadata"]["uid"] != written["metadata"]["uid"]:
        raise NotUndone(f"someone has replaced {identity_of(now)} since")
    if editors := [each.name for each in later_managers(written, now) if each.author is not Author.CLUSTER]:
        raise NotUndone(f"{' and '.join(editors)} has since changed {identity_of(now)}")
