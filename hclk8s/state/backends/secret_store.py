"""State and journal in a cluster's Secrets, locked by a Lease."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from threading import Event
from typing import TypeVar

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import LEASE, SECRET
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.state.backends.batches import Batcher
from hclk8s.state.backends.history import History
from hclk8s.state.backends.holder import await_terraform, this_run
from hclk8s.state.backends.lease import TERM_SECONDS, LeaseLock
from hclk8s.state.backends.lease_slot import LeaseSlot
from hclk8s.state.backends.secret_layout import Layout, Manifest, garbage_selector, random_name, secret_bytes, split
from hclk8s.state.backends.secret_shelf import SecretShelf
from hclk8s.state.encryption.sealing import UNSEALED, Sealing
from hclk8s.state.format.current import dump_entries, dump_state
from hclk8s.state.model import Entry, State, Version
from hclk8s.state.store import moved, next_version

T = TypeVar("T")


@dataclass
class _Writer:
    """What a run that may write knows of the Secrets."""

    id: str
    exclusive: bool
    head: ApiObject
    manifest: Manifest
    serial_at_lock: int
    batches: int
    unread: State | None  # as loaded for the lock, which spares the first read
    is_outdated: bool
    failure: DiagnosticError | None = None  # once set, we cannot tell which version is current


class SecretStore:
    def __init__(
        self,
        cluster: Cluster,
        layout: Layout,
        sealing: Sealing = UNSEALED,
        *,
        notify: Callable[[str], None] = lambda message: None,
        on_lock: Callable[[], None] = lambda: None,
        term: int = TERM_SECONDS,
    ) -> None:
        self.description = f"Secret {layout.namespace}/{layout.head}"
        self._cluster = cluster
        self._layout = layout
        self._notify = notify
        self._on_lock = on_lock
        self._sealing = sealing
        self._slot = LeaseSlot(cluster, layout.metadata(f"{layout.head}-lock", "lock"))
        self._lease = LeaseLock(self._slot, self.description, term)
        self.history = History(SecretShelf(cluster, layout), sealing)
        self._first_lineage = str(uuid.uuid4())
        self._batcher = Batcher(self._write_entries)
        self._writer: _Writer | None = None

    def read(self) -> State:
        if self._writer and self._writer.unread:
            state, self._writer.unread = self._writer.unread, None
            return state
        with self._failing_to("read"):
            return self._load()[0]

    @contextmanager
    def lock(
        self, operation: str, timeout: float = 0, *, exclusive: bool = True, stop: Event | None = None
    ) -> Iterator[None]:
        holder, deadline = this_run(operation), time.monotonic() + timeout
        with ExitStack() as stack:
            with self._failing_to("lock"):
                if exclusive:
                    stack.enter_context(self._lease.held(holder, timeout, self._notify, stop))
                    await_terraform(self._terraform_lock, self.description, deadline, stop)
                self._writer = self._prepare(holder.id, exclusive)
            stack.callback(self._finish)
            self._on_lock()
            yield

    def _terraform_lock(self) -> str | None:
        name = f"lock-tfstate-{self._layout.workspace}-{self._layout.suffix}"
        with suppress(ApiError):  # An account may have the right to read no Lease but ours.
            if holder := dig(self._cluster.get(LEASE, self._layout.namespace, name), "spec", "holderIdentity"):
                return f", with ID {holder}"
        return None

    def confirm_lock(self) -> None:
        self._writing()

    def append(self, entries: Sequence[Entry]) -> None:
        self._batcher.append(entries)

    def save(self, state: State) -> State:
        with self._batcher.writing, self._changing() as writer:
            saved = next_version(state, writer.manifest.version, writer.serial_at_lock, self.description)
            version = Version(saved.lineage, saved.serial)
            content = self._sealing.seal(dump_state(saved))
            manifest, first_piece = self._stage(content, version, random_name(), writer)
            following = self._get(self._layout.batch(writer.manifest.generation, writer.batches))
            if following and self._layout.manifest(following).writer != writer.id:
                raise moved(self.description)
            self.confirm_lock()
            try:
                writer.head = self._write_head(writer.head, manifest, first_piece)
            except DiagnosticError as failure:
                writer.failure = error("The state may not have been saved", f"{failure} The next run carries on.")
                raise
            writer.manifest, writer.batches = manifest, 0
            with suppress(DiagnosticError):  # the next save tries again
                self._delete_all(garbage_selector(self._layout, manifest))
            if manifest.pieces == 1:  # Twenty copies of a larger state would burden the cluster.
                self.history.add(saved, first_piece, reseal=writer.is_outdated)
            return saved

    def force_unlock(self, lock_id: str) -> None:
        with self._failing_to("unlock"):
            self._lease.force(lock_id)

    def delete(self) -> None:
        with self._batcher.writing, self._changing() as writer:
            self._delete(writer.head)  # first, so that no reader finds a head without its pieces
            writer.failure = error("The state was deleted", f"{self.description} is gone.")
            self._delete_all(self._layout.selector)
            self.history.clear()
            if writer.exclusive:
                with suppress(ApiError):  # an unheld Lease does no harm, and deleting one is a right of its own
                    self._lease.end(self._slot.remove)

    def close(self) -> None:
        self._cluster.close()

    def _load(self) -> tuple[State, ApiObject | None, int]:
        """The state, its head, and its number of batches. One list is one moment, whatever a writer is doing."""
        listed = self._cluster.list(SECRET, self._layout.namespace, labels=self._layout.selector)
        secrets = {secret["metadata"]["name"]: secret for secret in listed}
        if self._layout.head not in secrets:
            return State(self._first_lineage), None, 0
        state, batches = self._layout.assemble(secrets, self._sealing)
        return state, secrets[self._layout.head], batches

    def _prepare(self, writer_id: str, exclusive: bool) -> _Writer:
        """Signing the head proves that we may write, and makes a save by any earlier holder fail."""
        state, head, batches = self._load()
        if head is None:
            manifest = Manifest(Version(state.lineage, 0), random_name(), "", 0, writer_id)
            head = self._create(self._layout.anchor(self._layout.head, manifest, b""))
            if self._layout.manifest(head) != manifest:
                raise moved(self.description)
        else:
            manifest = self._layout.manifest(head)
            trial = self._layout.anchor(self._layout.batch(random_name(), 0), manifest, b"")
            self._cluster.create(SECRET, trial, namespace=self._layout.namespace, dry_run=True)
            if exclusive:
                manifest = manifest._replace(writer=writer_id)
                head = self._write_head(head, manifest, secret_bytes(head, "piece"))
        return _Writer(writer_id, exclusive, head, manifest, state.serial, batches, state, state.is_outdated)

    def _finish(self) -> None:
        """A run that wrote nothing to a new state leaves no state."""
        try:
            with suppress(DiagnosticError):
                if self._writer and self._writer.exclusive and not self._writer.manifest.version.serial:
                    writer = self._writing()
                    if not self._get(self._layout.batch(writer.manifest.generation, 0)):
                        self._delete_if_unchanged(writer.head)
        finally:
            self._writer = None

    def _delete_if_unchanged(self, secret: ApiObject) -> None:
        if self._get(secret["metadata"]["name"]) == secret:
            self._delete(secret)

    def _write_entries(self, entries: Sequence[Entry]) -> None:
        with self._changing() as writer:
            head = writer.manifest
            manifest, first_piece = self._stage(
                self._sealing.seal(dump_entries(entries)), head.version, head.generation, writer
            )
            while True:
                name = self._layout.batch(head.generation, writer.batches)
                found = self._layout.manifest(self._create(self._layout.anchor(name, manifest, first_piece)))
                if found.writer != writer.id:
                    raise moved(self.description)
                writer.batches += 1
                if found == manifest:  # if not, it is an earlier append of ours that had seemed to fail
                    break
            # Written after a takeover, the batch might never be read, so it must not count as durable.
            self.confirm_lock()

    def _stage(self, content: bytes, version: Version, generation: str, writer: _Writer) -> tuple[Manifest, bytes]:
        """Write all of a payload but its anchor."""
        pieces = split(content)
        manifest = Manifest(version, generation, random_name(), len(pieces), writer.id)
        _in_parallel(self._create, [self._layout.piece(manifest, n, pieces[n]) for n in range(1, len(pieces))])
        return manifest, pieces[0]

    def _write_head(self, head: ApiObject, manifest: Manifest, first_piece: bytes) -> ApiObject:
        """Replace the head, provided that no other run has written it."""
        expected = self._layout.manifest(head)
        while True:
            body = self._layout.anchor(self._layout.head, manifest, first_piece)
            theirs, ours = head["metadata"], body["metadata"]
            body["metadata"] = theirs | {key: theirs.get(key, {}) | ours[key] for key in ("labels", "annotations")}
            try:
                return self._cluster.replace(SECRET, body)
            except ApiError as refusal:
                if refusal.reason not in ("Conflict", "NotFound"):
                    raise
            current = self._get(self._layout.head)
            if current is None or self._layout.manifest(current) not in (manifest, expected):
                raise moved(self.description)
            if self._layout.manifest(current) == manifest:  # our write, whose reply was lost
                return current
            head = current  # only its metadata has changed

    def _create(self, secret: ApiObject) -> ApiObject:
        """The Secret that now has the name: after a lost reply ours, but perhaps another run's."""
        try:
            return self._cluster.create(SECRET, secret, namespace=self._layout.namespace)
        except ApiError as refusal:
            if refusal.reason == "AlreadyExists" and (found := self._get(secret["metadata"]["name"])):
                return found
            raise

    def _get(self, name: str) -> ApiObject | None:
        return self._cluster.get(SECRET, self._layout.namespace, name)

    def _delete(self, secret: ApiObject) -> None:
        self._cluster.delete(SECRET, self._layout.namespace, secret["metadata"]["name"], uid=secret["metadata"]["uid"])

    def _delete_all(self, selector: str) -> None:
        secrets = self._cluster.list(SECRET, self._layout.namespace, labels=selector, metadata_only=True)
        _in_parallel(self._delete, secrets)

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
        with self._failing_to("write"):
            yield writer

    @contextmanager
    def _failing_to(self, action: str) -> Iterator[None]:
        try:
            yield
        except ApiError as refusal:
            advice = ""
            if refusal.reason == "NotFound":
                advice = " The backend's namespace must exist before the first apply."
            elif refusal.reason == "Forbidden":
                advice = (
                    " Reading the state takes the right to list Secrets in its namespace. Writing it also takes get,"
                    " create, update and delete on Secrets, and get, create and update on Leases."
                )
            detail = f"{self.description}: {refusal.message.rstrip('.')}.{advice}"
            raise error(f"Cannot {action} the state", detail) from None


def _in_parallel(work: Callable[[T], object], items: Iterable[T]) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, items))
