"""The steps that act on a live object: write it, wait for it, delete it. Each keeps the journal and the listener told."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.waiting import Waiter
from hclk8s.engine.applying.journal import Journal
from hclk8s.engine.applying.writes import MovedError, Writer
from hclk8s.engine.changes import Action, Change
from hclk8s.engine.declaration import Declaration
from hclk8s.engine.declaring import encoded_again
from hclk8s.engine.diff.comparison import Comparison
from hclk8s.engine.events import Listener, Operation, Waiting
from hclk8s.engine.issuing import generated_name
from hclk8s.engine.patches import withdrawal
from hclk8s.engine.records import DELETE_TIMEOUT, IMPORTED, PROPAGATION, is_partial, settings_for
from hclk8s.engine.refusals import explained
from hclk8s.engine.requests import forces
from hclk8s.engine.sessions import Session
from hclk8s.engine.waits import wait_for
from hclk8s.engine.walk import Stopped
from hclk8s.mapping.desired import Wait
from hclk8s.mapping.objects import ApiObject, Kind
from hclk8s.state.model import Intend, Put, Record, Remove, Status

#: How long an object may take to go when nothing says, and its name is needed again.
_REPLACED_SECONDS = 600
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
    permit: Callable[[], None]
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
            is_first = old.status is Status.PENDING
            record = self._described(old, change, declaration)
        else:
            declaration = _named(declaration, old if change.action is Action.CREATE else None)
            is_first, live = (
                True,
                await _patched_object(declaration, session, writer) if declaration.is_partial else None,
            )
            record = self._described(Record(change.address, identity=declaration.identity), change, declaration)
        wait = wait_for(declaration, first=is_first)
        timeout = (
            declaration.desired.timeouts.create
            if change.action is not Action.UPDATE
            else declaration.desired.timeouts.update
        )
        if change.action is Action.WAIT:
            assert live
            return Written(declaration, session, record, live, wait, timeout)
        record, result = await self._send(change, declaration, session, writer, record, live, wait)
        return Written(declaration, session, record, result, wait, timeout)

    def _described(self, record: Record, change: Change, declaration: Declaration) -> Record:
        imported = bool(record.settings.get(IMPORTED))
        settings = settings_for(declaration.desired, partial=declaration.is_partial, imported=imported)
        return replace(record, provider=change.provider, dependencies=change.work.dependencies, settings=settings)

    async def _send(
        self,
        change: Change,
        declaration: Declaration,
        session: Session,
        writer: Writer,
        record: Record,
        live: ApiObject | None,
        wait: Wait | None,
    ) -> tuple[Record, ApiObject]:
        status = Status.PENDING if wait else Status.READY
        # What the block ignores is sent when the object, or the patch, is first made.
        wanted = (
            declaration.wanted(change.work.record, live) if change.action is Action.UPDATE else declaration.wanted()
        )
        comparison = Comparison(wanted, record, live or wanted.object, change.work.clashes)
        intent = replace(comparison.recorded(comparison.live, status), uid=record.uid, returned={})
        earlier = self.journal.state.records.get(intent.key)
        if earlier and change.action is Action.REPLACE:
            self.journal.note(Remove(earlier.key), Put(replace(earlier, status=Status.AWAITING_DELETION)))
            earlier = None
        await self.journal.promise(Intend(intent))
        try:
            if live is None:
                result = await session.workers.run(partial(writer.create, declaration))
            else:
                update = partial(writer.update, comparison, force=forces(declaration), is_blind=change.unchecked)
                comparison, result = await session.workers.run(update)
        except (ApiError, MovedError, Stopped) as failure:
            if not isinstance(failure, ApiError) or not (failure.retried or failure.status >= 500):
                # Certainly nothing was written, so the next run must not take an object of that name for ours.
                self.journal.note(Put(earlier) if earlier else Remove(intent.key))
            if isinstance(failure, ApiError):
                raise explained(failure, declaration, live, record.sensitive) from None
            raise
        record = comparison.recorded(result, status)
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

    async def delete(self, change: Change, record: Record, session: Session) -> None:
        assert record.identity
        kind = await session.kind_of(record)
        if kind is None:
            return
        writer = Writer(await session.cluster(), kind, self.permit)
        if is_partial(record):
            await session.workers.run(partial(_withdraw, writer, record, session))
            return
        propagation = record.settings.get(PROPAGATION, "Background")
        lingering = await session.workers.run(partial(writer.delete, record.identity, record.uid, propagation))
        timeout = record.settings.get(DELETE_TIMEOUT) or (change.action is Action.REPLACE and _REPLACED_SECONDS)
        if lingering and timeout:
            report = self._reporter(record, Operation.DELETE)
            waiter = await self._waiter(session)
            await session.workers.outcome(waiter.until_gone(kind, record.identity, record.uid, timeout, report))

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
        await asyncio.sleep(pause)
        await session.learn(api_object["apiVersion"], api_object["kind"], fresh=True)
        declaration = encoded_again(declaration, session)
    if declaration.kind is None:
        raise declaration.unserved()
    return declaration


async def _patched_object(declaration: Declaration, session: Session, writer: Writer) -> ApiObject:
    assert declaration.identity
    for pause in (0, *(_APPEARING_PAUSES if declaration.node.resource.depends_on else ())):
        await asyncio.sleep(pause)
        if live := await session.workers.run(partial(writer.read, declaration.identity)):
            return live
    raise declaration.unpatchable()


def _withdraw(writer: Writer, record: Record, session: Session) -> None:
    assert record.identity
    live = writer.read(record.identity)
    if live and live["metadata"]["uid"] == record.uid and record.sent:
        kind: Kind = writer.kind
        wanted = withdrawal(record, session.catalog.shape(kind.api_version, kind.name))
        writer.update(Comparison(wanted, record, live), force=True)
