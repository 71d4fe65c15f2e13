"""Writing a live object and waiting for it, with the journal and the listener kept told."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct, field

from hclk8s.base.structs import replace
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.readiness import condition
from hclk8s.cluster.waiting import Waiter
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.events import Operation, Waiting
from hclk8s.engine.provider import Result
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.trees import dotted
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind
from hclk8s.providers.kubernetes.apply.deletions import Lingering
from hclk8s.providers.kubernetes.apply.post_mortem import post_mortem
from hclk8s.providers.kubernetes.apply.writes import Writer
from hclk8s.providers.kubernetes.blocks.carry_over import with_live_replicas, with_room_for
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.declaring import encoded_again
from hclk8s.providers.kubernetes.blocks.generated_names import generated_name
from hclk8s.providers.kubernetes.blocks.kinds import STATEFUL_SET, kind_of
from hclk8s.providers.kubernetes.blocks.refusals import explained
from hclk8s.providers.kubernetes.blocks.sending import conceding_stale_versions, forces
from hclk8s.providers.kubernetes.blocks.waits import is_first_rollout, must_wait, wait_for
from hclk8s.providers.kubernetes.blocks.workloads import (
    disown_restart,
    last_restart,
    orphaned_pods,
    restart,
    with_restart_of,
)
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.fields import MISSING, Index, PathSet, merge, same
from hclk8s.providers.kubernetes.diff.records import with_settings
from hclk8s.providers.kubernetes.stored.attributes import Describer
from hclk8s.providers.kubernetes.stored.secret_keys import without_secret_keys
from hclk8s.providers.kubernetes.stuck.pods import delete_stuck_pods
from hclk8s.state.model import Put, Restart, Settle
from hclk8s.state.records import ObjectRecord, Status

if TYPE_CHECKING:
    from hclk8s.providers.stand_ins.waits import RehearsedObject

_TEMPLATE = ("spec", "template")
#: How long an operator that was just installed may take to bring a kind, or an object to patch.
_APPEARING_PAUSES = (0.5, 1, 2, 4, 8, 15)


class ObjectWriter(Struct):
    run: RunContext
    #: The objects with sensitive values that were written, since the server's warnings may quote them.
    secretive: list[tuple[Declaration, ObjectRecord, ApiObject | None]] = field(default_factory=list)
    _waiters: dict[str, Waiter] = field(default_factory=dict)

    def close(self) -> None:
        for waiter in self._waiters.values():
            waiter.close()

    async def write(self, change: ObjectChange, declaration: Declaration, reader: ClusterReader) -> Result:
        declaration = await _with_kind(declaration, reader)
        assert declaration.kind
        cluster, rehearsed = await reader.cluster(), await self._rehearsed(change, declaration, reader)
        if rehearsed and not declaration.is_patch:
            cluster = await rehearsed.prepare(is_awaited=change.schedule.waits)
        writer = Writer(cluster, declaration.kind, self.run.journal, bool(change.schedule.follows))
        old, live = change.record, change.live
        orphans: dict[int, ApiObject] = {}
        if change.action in (Action.UPDATE, Action.WAIT):
            assert old
            assert live
            declaration = declaration.named(old.identity)
            is_first = is_first_rollout(declaration, old, live)
        else:
            tentative = old if change.action is Action.CREATE and old and old.is_tentative else None
            # The request of the run that was cut short may have arrived since the plan.
            writer.may_have_written = tentative is not None
            declaration, is_first = _named(with_live_replicas(declaration, live), tentative), True
            identity = declaration.identity
            assert identity
            if kind_of(identity) == STATEFUL_SET and not declaration.is_patch:
                orphans = await reader.request(partial(orphaned_pods, declaration.desired.object))
                declaration = with_room_for(declaration, orphans)
            old = ObjectRecord(change.address, identity=identity, is_patch=declaration.is_patch)
            live = await _patched_object(declaration, reader, writer) if declaration.is_patch else None
        desired, wait = declaration.desired, wait_for(declaration, first=is_first)
        record = replace(
            with_settings(old, desired), provider=change.provider, dependencies=change.schedule.dependencies
        )
        if change.action is not Action.WAIT:
            record = replace(record, status=Status.PENDING if wait else Status.READY)
            # What the block ignores is sent when the object, or the patch, is first made.
            wanted = declaration.wanted(old, live) if change.action is Action.UPDATE else declaration.wanted()
            comparison = Comparison(wanted, record, live or wanted.object, change.concessions)
            if change.action is Action.UPDATE:
                comparison = await conceding_stale_versions(comparison, reader, fresh=True)
            if wanted.sensitive or record.sensitive or record.once_sensitive:
                self.secretive.append((declaration, record, live))
            intent = without_secret_keys(_intent(comparison), declaration)
            owed_before = self.run.state.owed_restarts
            owes = tuple(await all_of([_as_of_now(each, reader) for each in change.owes]))
            async with self.run.journal.intending(
                intent,
                is_replacement=change.action is Action.REPLACE,
                may_have_happened=lambda: writer.may_have_written,
                owes=owes,
            ):
                send = partial(_send, writer, declaration, comparison, change, orphans, intent, is_new=live is None)
                record, live = await self.run.workers.run(send)
            record = self._describer(change, declaration).described(record, live=live)
            self.run.journal.note(Put(record))
            if owes and change.action is Action.UPDATE and _has_same_data(comparison.live, live):
                # A value that only apply knew has come out the same. What an earlier run owes stays.
                self.run.journal.note(Settle(tuple(each for each in owes if not each.is_among(owed_before))))
            # The record tells whether the server echoed all that was sent, except for sensitive values.
            if record.sensitive or record.returned != record.sent:
                self._check_reply(change, declaration, comparison, live)
        assert live
        if change.settles:
            live = await self._restarted(change, live, writer, reader)
        if change.stuck_pods:
            await delete_stuck_pods(change.address, change.stuck_pods, reader, self.run)
        waiting = partial(self._wait, change, declaration, reader, record, live, wait) if wait else None
        return Result(declaration.attributes(live, record), record.id, waiting, must_wait(declaration))

    async def _rehearsed(
        self, change: ObjectChange, declaration: Declaration, reader: ClusterReader
    ) -> "RehearsedObject | None":
        if self.run.pretences is None:
            return None
        from hclk8s.providers.stand_ins.waits import RehearsedObject

        assert declaration.kind
        cluster, body = await reader.cluster(), declaration.desired.object
        return RehearsedObject(self.run, change, reader, cluster, declaration.kind, body)

    async def _restarted(
        self, change: ObjectChange, live: ApiObject, writer: Writer, reader: ClusterReader
    ) -> ApiObject:
        """Make the restart that is owed, unless the write has given the workload new pods."""
        is_owed = any(each.is_among(self.run.state.owed_restarts) for each in change.settles)
        has_old_pods = change.action is Action.UPDATE and dig(change.live, *_TEMPLATE) == dig(live, *_TEMPLATE)
        if is_owed and has_old_pods:
            await self.run.workers.run(self.run.journal.confirm)
            live = await reader.request(partial(restart, writer.kind, live, datetime.now(UTC).isoformat()))
        self.run.journal.note(Settle(change.settles))
        return live

    def _describer(self, change: ObjectChange, declaration: Declaration) -> Describer:
        return Describer(declaration, self.run.configuration, change.schedule.create_before_destroy)

    def _check_reply(
        self, change: ObjectChange, declaration: Declaration, comparison: Comparison, reply: ApiObject
    ) -> None:
        """Raises if the server kept an old value that the plan promised to change, and warns of all that it ignored."""
        ignored = comparison.not_in_force(reply)
        self.run.warnings += declaration.not_in_force(ignored)
        if change.action is Action.UPDATE:
            shape, foreseen = comparison.shape, PathSet(change.not_in_force)
            old, new, sent, declared = (
                Index(each, shape) for each in (comparison.live, reply, comparison.record.sent, comparison.declared)
            )
            edits = (
                path for path in ignored if not foreseen.covers(path) and not same(sent.at(path), declared.at(path))
            )
            if stuck := [path for path in edits if old.at(path) is not MISSING and same(old.at(path), new.at(path))]:
                places = [declared.api_path(path) for path in stuck]
                detail = f"The server accepted the update, and kept the old value of {', '.join(map(dotted, places))}."
                raise declaration.error(f"The change to {declaration.identity} did not take", detail, places[0])

    async def _wait(
        self,
        change: ObjectChange,
        declaration: Declaration,
        reader: ClusterReader,
        record: ObjectRecord,
        live: ApiObject,
        wait: Wait,
    ) -> Result:
        """Raises if the object does not become ready, which leaves it pending."""
        assert declaration.kind
        timeouts, waiter = declaration.desired.timeouts, await self._waiter(reader)
        timeout = timeouts.update if change.action is Action.UPDATE else timeouts.create
        report = self._reporter(record, change.operation)
        until = partial(waiter.until_ready, declaration.kind, timeout=timeout, report=report)
        rehearsed = await self._rehearsed(change, declaration, reader)
        try:
            live = await (
                rehearsed.wait(live, wait, until) if rehearsed else self.run.workers.outcome(until(live, wait))
            )
        except DiagnosticError as failure:
            was_ready = change.live if change.record and change.record.status is Status.READY else None
            lines = await reader.request(partial(post_mortem, declaration, record, was_ready))
            first, *others = failure.diagnostics
            raise DiagnosticError(replace(first, detail="\n".join([first.detail, *lines])), *others) from None
        record = replace(record, status=Status.READY)
        if "status" in declaration.type.schema.attributes:
            record = self._describer(change, declaration).described(record, live=live)
        self.run.journal.note(Put(record))
        if live["kind"] == "APIService" and (available := condition(live, "Available")).get("status") == "False":
            detail = f"As in the provider, the wait has passed all the same. {available.get('message', '')}".strip()
            self.run.warnings.append(declaration.warning(f"{record.identity} is not available", detail))
        return Result(declaration.attributes(live, record), record.id)

    async def outwait(self, lingering: Lingering) -> Result:
        """Raises, with what holds the object, if it does not go in time."""
        record, reader = lingering.record, lingering.reader
        report, waiter = self._reporter(record, Operation.DELETE), await self._waiter(reader)
        gone = waiter.until_gone(lingering.kind, record.identity, record.uid, lingering.timeout, report)
        if self.run.pretences is None:
            await reader.workers.outcome(gone)
        else:
            from hclk8s.providers.stand_ins.waits import outwait_deletion

            await outwait_deletion(gone, reader, lingering.kind, record.identity, self.run.pretences)
        return Result()

    async def _waiter(self, reader: ClusterReader) -> Waiter:
        cluster = await reader.cluster()
        if reader.provider not in self._waiters:
            self._waiters[reader.provider] = Waiter(cluster)
        return self._waiters[reader.provider]

    def _reporter(self, record: ObjectRecord, operation: Operation) -> Callable[[str], None]:
        loop = asyncio.get_running_loop()

        def report(reason: str) -> None:
            loop.call_soon_threadsafe(self.run.listener, Waiting(record.address, operation, reason))

        return report


async def _as_of_now(due: Restart, reader: ClusterReader) -> Restart:
    """A restart between the plan and this write settles nothing."""
    kind = built_in_kind("apps/v1", due.workload.kind)
    assert kind
    reader.forget(due.workload)
    live = await reader.live(kind, due.workload)
    return due._replace(restarted_at=last_restart(live)) if isinstance(live, dict) else due


def _has_same_data(before: ApiObject, after: ApiObject) -> bool:
    return all(before.get(name) == after.get(name) for name in ("data", "binaryData"))


def _intent(comparison: Comparison) -> ObjectRecord:
    record = comparison.record
    intent = replace(comparison.recorded(comparison.live, record.status), uid=record.uid, returned={}, attributes={})
    # Until the write is known to have landed, the entries that a patch drops may be there too.
    return replace(intent, sent=merge(record.sent, intent.sent, comparison.shape)) if record.is_patch else intent


def _send(
    writer: Writer,
    declaration: Declaration,
    comparison: Comparison,
    change: ObjectChange,
    orphans: dict[int, ApiObject],
    intent: ObjectRecord,
    *,
    is_new: bool,
) -> tuple[ObjectRecord, ApiObject]:
    record = comparison.record
    try:
        declared = declaration.desired.object
        if restarted := with_restart_of(orphans, declared):
            created = writer.create(
                replace(declaration, desired=replace(declaration.desired, object=restarted)), intent
            )
            result = disown_restart(writer.kind, created, declared, comparison.wanted.manager, writer.cluster)
        elif is_new:
            result = writer.create(declaration, intent)
        else:
            comparison, result = writer.update(comparison, force=forces(declaration), is_blind=change.unchecked)
    except ApiError as refusal:
        raise explained(refusal, declaration, None if is_new else comparison.live, record) from None
    return comparison.written(result), result


def _named(declaration: Declaration, tentative: ObjectRecord | None) -> Declaration:
    if declaration.name_prefix is None:
        return declaration
    identity = tentative.identity if tentative else declaration.identity_named(generated_name(declaration.name_prefix))
    assert identity
    return declaration.named(identity)


async def _with_kind(declaration: Declaration, reader: ClusterReader) -> Declaration:
    api_object = declaration.desired.object
    for pause in (0, *_APPEARING_PAUSES):
        if declaration.kind:
            return declaration
        await reader.workers.pause(pause)
        await reader.learn(api_object["apiVersion"], api_object["kind"], fresh=True)
        declaration = encoded_again(declaration, reader)
    if declaration.kind is None:
        raise declaration.unserved()
    return declaration


async def _patched_object(declaration: Declaration, reader: ClusterReader, writer: Writer) -> ApiObject:
    assert declaration.identity
    for pause in (0, *(_APPEARING_PAUSES if declaration.node.resource.depends_on else ())):
        await reader.workers.pause(pause)
        if live := await reader.workers.run(partial(writer.read, declaration.identity)):
            return live
    raise declaration.unpatchable()
