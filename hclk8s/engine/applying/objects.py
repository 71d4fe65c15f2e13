"""Writing a live object and waiting for it, with the journal and the listener kept told."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial

from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.waiting import Waiter
from hclk8s.engine.applying.deletions import Lingering
from hclk8s.engine.applying.journal import Journal
from hclk8s.engine.applying.writes import Permit, Writer
from hclk8s.engine.changes import Action, Change
from hclk8s.engine.diff.comparison import Comparison
from hclk8s.engine.diff.fields import MISSING, Index, PathSet, same, to_api_path
from hclk8s.engine.events import Listener, Operation, Waiting
from hclk8s.engine.instances.carry_over import with_live_replicas
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.engine.instances.declaring import encoded_again
from hclk8s.engine.instances.issuing import generated_name
from hclk8s.engine.instances.refusals import explained
from hclk8s.engine.instances.sending import conceding_stale_versions, forces
from hclk8s.engine.instances.waits import becomes_load_balancer, wait_for
from hclk8s.engine.records import IMPORTED, is_tentative, settings_for
from hclk8s.engine.session import Session
from hclk8s.engine.walk import Stopped
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.trees import dotted
from hclk8s.state.model import Entry, Intend, Put, Record, Remove, Status

#: How long an operator that was just installed may take to bring a kind, or an object to patch.
_APPEARING_PAUSES = (0.5, 1, 2, 4, 8, 15)


@dataclass(slots=True)
class Written:
    declaration: Declaration
    session: Session
    record: Record
    live: ApiObject
    wait: Wait | None
    timeout: float


@dataclass(slots=True)
class ObjectSteps:
    journal: Journal
    listener: Listener
    permit: Permit
    warnings: list[Diagnostic] = field(default_factory=list)
    #: The objects with sensitive values that were written, since the server's warnings may quote them.
    secretive: list[tuple[Declaration, Record, ApiObject | None]] = field(default_factory=list)
    _waiters: dict[str, Waiter] = field(default_factory=dict)

    def close(self) -> None:
        for waiter in self._waiters.values():
            waiter.close()

    async def write(self, change: Change, declaration: Declaration, session: Session) -> Written:
        declaration = await _with_kind(declaration, session)
        assert declaration.kind
        writer = Writer(await session.cluster(), declaration.kind, self.permit, bool(change.work.follows))
        old, live = change.work.record, change.work.live
        if change.action in (Action.UPDATE, Action.WAIT):
            assert old
            assert old.identity
            assert live
            declaration = declaration.named(old.identity)
            is_first = old.status is Status.PENDING or becomes_load_balancer(declaration, live)
        else:
            tentative = old if change.action is Action.CREATE and old and is_tentative(old) else None
            declaration = with_live_replicas(declaration, live)
            # The request of the run that was cut short may have arrived since the plan.
            writer.may_have_written = tentative is not None
            declaration, is_first = _named(declaration, tentative), True
            old = Record(change.address, identity=declaration.identity)
            live = await _patched_object(declaration, session, writer) if declaration.is_partial else None
        desired, wait = declaration.desired, wait_for(declaration, first=is_first)
        settings = settings_for(desired, partial=declaration.is_partial, imported=bool(old.settings.get(IMPORTED)))
        record = replace(old, provider=change.provider, dependencies=change.work.dependencies, settings=settings)
        if change.action is not Action.WAIT:
            record = replace(record, status=Status.PENDING if wait else Status.READY)
            # What the block ignores is sent when the object, or the patch, is first made.
            wanted = declaration.wanted(old, live) if change.action is Action.UPDATE else declaration.wanted()
            comparison = Comparison(wanted, record, live or wanted.object, change.work.concessions)
            if change.action is Action.UPDATE:
                comparison = await conceding_stale_versions(comparison, session, fresh=True)
            if wanted.sensitive or record.sensitive or record.once_sensitive:
                self.secretive.append((declaration, record, live))
            send = partial(_send, writer, declaration, comparison, change, is_new=live is None)
            record, live = await self._journalled(change, comparison, writer, partial(session.workers.run, send))
            self._check_reply(change, declaration, comparison, live)
        assert live
        timeout = desired.timeouts.update if change.action is Action.UPDATE else desired.timeouts.create
        return Written(declaration, session, record, live, wait, timeout)

    def _check_reply(self, change: Change, declaration: Declaration, comparison: Comparison, reply: ApiObject) -> None:
        """Raises if the server kept an old value that the plan promised to change, and warns of all that it ignored."""
        ignored = comparison.not_in_force(reply)
        self.warnings += declaration.not_in_force(ignored)
        if change.action is Action.UPDATE:
            shape, foreseen = comparison.shape, PathSet(change.work.not_in_force)
            old, new, sent, declared = (
                Index(each, shape) for each in (comparison.live, reply, comparison.record.sent, comparison.declared)
            )
            edits = (
                path for path in ignored if not foreseen.covers(path) and not same(sent.at(path), declared.at(path))
            )
            if stuck := [path for path in edits if old.at(path) is not MISSING and same(old.at(path), new.at(path))]:
                places = [to_api_path(path, comparison.declared, shape) for path in stuck]
                detail = f"The server accepted the update, and kept the old value of {', '.join(map(dotted, places))}."
                raise declaration.error(f"The change to {declaration.identity} did not take", detail, places[0])

    async def _journalled(
        self,
        change: Change,
        comparison: Comparison,
        writer: Writer,
        send: Callable[[], Awaitable[tuple[Record, ApiObject]]],
    ) -> tuple[Record, ApiObject]:
        """Intent first. It stays unless the write is known to have happened, or known not to have."""
        intent, state = _intent(comparison), self.journal.state
        earlier = state.records.get(intent.key)
        entries: list[Entry] = [Intend(intent)]
        undoing: list[Entry] = [Put(earlier) if earlier else Remove(intent.key)]
        if earlier and change.action is Action.REPLACE:
            superseded = replace(earlier, status=Status.AWAITING_DELETION)
            entries[:0] = [Remove(earlier.key), Put(superseded)]
            undoing = [Remove(intent.key)]
        try:
            await self.journal.promise(*entries)
            record, result = await send()
        except (DiagnosticError, Stopped):
            if not writer.may_have_written:
                # The next run must not take someone else's object of that name for ours.
                self.journal.note(*undoing)
                if earlier and change.action is Action.REPLACE and superseded.key in state.records:
                    self.journal.note(Remove(superseded.key), Put(earlier))
            raise
        self.journal.note(Put(record))
        return record, result

    async def wait(self, written: Written, operation: Operation) -> None:
        """Raises if the object does not become ready, which leaves it pending."""
        assert written.wait
        assert written.declaration.kind
        report = self._reporter(written.record, operation)
        waiter = await self._waiter(written.session)
        ready = waiter.until_ready(written.declaration.kind, written.live, written.wait, written.timeout, report)
        written.live = await written.session.workers.outcome(ready)
        written.record = replace(written.record, status=Status.READY)
        self.journal.note(Put(written.record))

    async def outwait(self, lingering: Lingering) -> None:
        """Raises, with what holds the object, if it does not go in time."""
        record, session = lingering.record, lingering.session
        assert record.identity
        report, waiter = self._reporter(record, Operation.DELETE), await self._waiter(session)
        gone = waiter.until_gone(lingering.kind, record.identity, record.uid, lingering.timeout, report)
        await session.workers.outcome(gone)

    async def _waiter(self, session: Session) -> Waiter:
        cluster = await session.cluster()
        if session.provider not in self._waiters:
            self._waiters[session.provider] = Waiter(cluster)
        return self._waiters[session.provider]

    def _reporter(self, record: Record, operation: Operation) -> Callable[[str], None]:
        loop = asyncio.get_running_loop()

        def report(reason: str) -> None:
            loop.call_soon_threadsafe(self.listener, Waiting(record.address, operation, reason))

        return report


def _intent(comparison: Comparison) -> Record:
    record = comparison.record
    return replace(comparison.recorded(comparison.live, record.status), uid=record.uid, returned={})


def _send(
    writer: Writer, declaration: Declaration, comparison: Comparison, change: Change, *, is_new: bool
) -> tuple[Record, ApiObject]:
    record = comparison.record
    try:
        if is_new:
            result = writer.create(declaration, _intent(comparison))
        else:
            comparison, result = writer.update(comparison, force=forces(declaration), is_blind=change.unchecked)
    except ApiError as refusal:
        raise explained(refusal, declaration, None if is_new else comparison.live, record) from None
    return comparison.recorded(result, record.status), result


def _named(declaration: Declaration, tentative: Record | None) -> Declaration:
    if declaration.name_prefix is None:
        return declaration
    identity = tentative.identity if tentative else declaration.identity_named(generated_name(declaration.name_prefix))
    assert identity
    return declaration.named(identity)


async def _with_kind(declaration: Declaration, session: Session) -> Declaration:
    api_object = declaration.desired.object
    for pause in (0, *_APPEARING_PAUSES):
        if declaration.kind:
            return declaration
        await session.workers.pause(pause)
        await session.learn(api_object["apiVersion"], api_object["kind"], fresh=True)
        declaration = encoded_again(declaration, session)
    if declaration.kind is None:
        raise declaration.unserved()
    return declaration


async def _patched_object(declaration: Declaration, session: Session, writer: Writer) -> ApiObject:
    assert declaration.identity
    for pause in (0, *(_APPEARING_PAUSES if declaration.node.resource.depends_on else ())):
        await session.workers.pause(pause)
        if live := await session.workers.run(partial(writer.read, declaration.identity)):
            return live
    raise declaration.unpatchable()
