"""State, journal and lease as objects of a `Service`.

Under a workspace's folder, `state` is the head: one line of manifest, then the saved state. Each batch of the journal
is an object under `journal/`, named after the head's generation and created only if absent. A run that takes the lease
signs the head, so that a save by any earlier holder fails.
"""

import gzip
import time
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from threading import Event
from typing import NamedTuple

from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.backends.batches import Batcher
from hclk8s.state.backends.history import History
from hclk8s.state.backends.holder import await_terraform, this_run
from hclk8s.state.backends.lease import TERM_SECONDS, LeaseLock
from hclk8s.state.encryption.sealing import UNSEALED, Sealing
from hclk8s.state.format.current import (
    VERSION,
    damaged,
    dump_entries,
    dump_state,
    header_from_json,
    header_to_json,
    load_state,
    replay,
)
from hclk8s.state.format.documents import Damage, expect_fields, read_json, write_json
from hclk8s.state.model import Entry, State, Version
from hclk8s.state.remote.adapters import ObjectSlot, ServiceShelf
from hclk8s.state.remote.service import (
    ABSENT,
    Service,
    Stored,
    in_parallel,
    terraform_holder,
)
from hclk8s.state.store import moved, next_version

#: Google's store takes about one write a second to an object, and GitLab keeps every version.
_RENEWALS_PER_TERM = 5
_READ_ATTEMPTS = 20


class _Head(NamedTuple):
    version: Version
    #: Random, and new with each save.
    generation: str
    #: The ID of the lock under which it was last written.
    writer: str = ""
    payload: bytes = b""
    #: The service's version of the object.
    stamp: str = ABSENT

    def dump(self) -> bytes:
        manifest = header_to_json(self.version) | {"generation": self.generation, "writer": self.writer}
        return write_json(manifest) + self.payload


@dataclass
class _Writer:
    id: str
    exclusive: bool
    head: _Head
    serial_at_lock: int
    batches: int
    #: As it was loaded for the lock, which spares the first read.
    unread: State | None
    is_outdated: bool
    #: Once this is set, we cannot tell which version is current.
    failure: DiagnosticError | None = None


class RemoteStore:
    def __init__(
        self,
        service: Service,
        workspace: str,
        sealing: Sealing = UNSEALED,
        *,
        notify: Callable[[str], None] = lambda message: None,
        on_lock: Callable[[], None] = lambda: None,
        term: int = TERM_SECONDS,
    ) -> None:
        service.terraform_name(workspace)  # It refuses a workspace that the backend cannot have.
        self.description = f'workspace "{workspace}" of {service.description}'
        self._service, self._workspace, self._sealing = service, workspace, sealing
        self._notify, self._on_lock = notify, on_lock
        self._folder = f"{service.root}{workspace}/"
        self._slot = ObjectSlot(service, f"{self._folder}lease")
        self._lease = LeaseLock(self._slot, self.description, term, _RENEWALS_PER_TERM)
        self._first = _Head(Version(str(uuid.uuid4()), 0), uuid.uuid4().hex[:12])
        self._batcher = Batcher(self._write_entries)
        self._writer: _Writer | None = None
        self.history = History(
            ServiceShelf(service, f"{self._folder}history/") if service.keeps_history else None, sealing
        )

    def read(self) -> State:
        if self._writer and self._writer.unread:
            state, self._writer.unread = self._writer.unread, None
            return state
        with self._service.failing_to("read"):
            return self._load(is_still=False)[0]

    @contextmanager
    def lock(
        self, operation: str, timeout: float = 0, *, exclusive: bool = True, stop: Event | None = None
    ) -> Iterator[None]:
        holder, deadline = this_run(operation), time.monotonic() + timeout
        with ExitStack() as stack:
            with self._service.failing_to("lock"):
                stack.callback(self._finish)
                if exclusive:
                    stack.enter_context(self._lease.held(holder, timeout, self._notify, stop))
                with ThreadPoolExecutor(2) as pool:
                    checks = (
                        [
                            pool.submit(self._check_conditions),
                            pool.submit(await_terraform, self._terraform_lock, self.description, deadline, stop),
                        ]
                        if exclusive
                        else []
                    )
                    state, head, batches = self._load(is_still=exclusive)
                    for check in checks:
                        check.result()
                if exclusive and head.stamp:
                    head = self._write_head(head._replace(writer=holder.id))
            self._writer = _Writer(holder.id, exclusive, head, state.serial, batches, state, state.is_outdated)
            self._on_lock()
            yield

    def _finish(self) -> None:
        self._writer = None
        with suppress(DiagnosticError), self._service.failing_to("unlock"):
            self._service.let_go()

    def _check_conditions(self) -> None:
        if self._service.caveat:
            self._notify(self._service.caveat)
        if self._service.may_ignore_conditions and self._slot.ignores_conditions():
            raise error(
                "The store ignores conditional writes",
                f"The server of {self._service.description} accepts a write whose condition is false, so no lock there "
                "can keep a second run out. If you make sure yourself that only one runs, give -lock=false.",
            )

    def _terraform_lock(self) -> str | None:
        lock_info = self._service.terraform_lock(self._workspace)
        return None if lock_info is None else terraform_holder(lock_info)

    def confirm_lock(self) -> None:
        self._writing()

    def append(self, entries: Sequence[Entry]) -> None:
        self._batcher.append(entries)

    def save(self, state: State) -> State:
        with self._batcher.writing, self._changing() as writer:
            old = writer.head
            saved = next_version(state, old.version, writer.serial_at_lock, self.description)
            content = dump_state(saved)
            following = self._service.get(self._batch_name(old, writer.batches)) if old.stamp else None
            if following and not following.content.startswith(writer.id.encode()):
                raise moved(self.description)
            self.confirm_lock()
            version, payload = Version(saved.lineage, saved.serial), self._packed(content)
            try:
                with self._service.failing_to("write"):
                    writer.head = self._write_head(_Head(version, uuid.uuid4().hex[:12], writer.id, payload, old.stamp))
            except DiagnosticError as failure:
                writer.failure = error("The state may not have been saved", f"{failure} The next run carries on.")
                raise
            writer.batches = 0
            with ThreadPoolExecutor(1) as pool:
                pool.submit(self._delete_journals_before, saved.serial)  # If that fails, the next save tries again.
                self.history.add(saved, payload, reseal=writer.is_outdated)
            writer.is_outdated = False
            return saved

    def _delete_journals_before(self, serial: int) -> None:
        prefix = f"{self._folder}journal/"
        names = self._service.names(prefix)
        self._service.delete_all([name for name in names if int(name.removeprefix(prefix).partition("-")[0]) < serial])

    def force_unlock(self, lock_id: str) -> None:
        try:
            self._lease.force(lock_id)
        finally:
            self._finish()

    def delete(self) -> None:
        with self._batcher.writing, self._changing() as writer:
            self._service.delete(f"{self._folder}state")
            writer.failure = error("The state was deleted", f"The state of {self.description} is gone.")
            self._service.delete_all([name for name in self._service.names(self._folder) if name != self._slot.name])

    def close(self) -> None:
        self._service.close()

    def _load(self, *, is_still: bool) -> tuple[State, _Head, int]:
        """The state, its head and its number of batches.

        Unless we hold the lease, a save may come between the reads.
        """
        head, fault = self._head(), Damage("it keeps changing")
        for _ in range(_READ_ATTEMPTS):
            count = len(self._service.names(self._batch_name(head, "")) if head.stamp else ())
            batches = in_parallel(self._service.get, [self._batch_name(head, number) for number in range(count)])
            if not is_still and head.stamp and (latest := self._head()).generation != head.generation:
                head = latest
            elif None in batches:
                fault = Damage("a part of its journal is missing")
            else:
                return self._assembled(head, list(filter(None, batches))), head, count
        raise damaged(self.description, fault)

    def _head(self) -> _Head:
        if (stored := self._service.get(f"{self._folder}state")) is None:
            return self._first
        line, _, payload = stored.content.partition(b"\n")
        try:
            manifest = read_json(line)
            version = header_from_json(manifest, self.description)
            expect_fields(manifest, {"generation": str, "writer": str})
        except Damage as damage:
            raise damaged(f'{self.description}, in backend "{self._service.type}"', damage) from None
        return _Head(version, manifest["generation"], manifest["writer"], payload, stored.version)

    def _assembled(self, head: _Head, batches: Sequence[Stored]) -> State:
        name = f'{self.description}, in backend "{self._service.type}"'
        try:
            state = State(head.version.lineage)
            if head.version.serial:
                state = load_state(gzip.decompress(head.payload), name, sealing=self._sealing)
            for batch in batches:
                replay(state, gzip.decompress(batch.content.partition(b"\n")[2]), VERSION, self._sealing)
        except (OSError, EOFError, zlib.error):
            raise damaged(name, Damage("its content does not decompress")) from None
        except Damage as damage:
            raise damaged(name, damage) from None
        return state

    def _batch_name(self, head: _Head, number: int | str) -> str:
        return f"{self._folder}journal/{head.version.serial}-{head.generation}-{number}"

    def _packed(self, content: bytes) -> bytes:
        return gzip.compress(self._sealing.seal(content), compresslevel=1, mtime=0)

    def _write_head(self, head: _Head) -> _Head:
        if (stamp := self._service.write(f"{self._folder}state", head.dump(), head.stamp)) is None:
            raise moved(self.description)
        return head._replace(stamp=stamp)

    def _write_entries(self, entries: Sequence[Entry]) -> None:
        with self._changing() as writer:
            if not writer.head.stamp:
                writer.head = self._write_head(writer.head._replace(writer=writer.id))
            content = f"{writer.id}\n".encode() + self._packed(dump_entries(entries))
            while not self._service.write(name := self._batch_name(writer.head, writer.batches), content, ABSENT):
                found = self._service.get(name)
                if not (found and found.content.startswith(writer.id.encode())):
                    raise moved(self.description)
                writer.batches += 1  # An earlier append of ours had only seemed to fail.
            writer.batches += 1
            # Written after a takeover, the batch might never be read, so it must not count as durable.
            self.confirm_lock()

    def _writing(self) -> _Writer:
        if self._writer is None:
            raise RuntimeError("the state is written only under its lock")
        if self._writer.failure:
            raise self._writer.failure
        if self._writer.exclusive:
            self._lease.confirm()
        return self._writer

    @contextmanager
    def _changing(self) -> Iterator[_Writer]:
        writer = self._writing()
        writer.unread = None
        with self._service.failing_to("write"):
            yield writer
