"""One workspace's state, in any backend. Take the lock, read, write as work is done, save. Reading needs no lock."""

import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec import field

from hclk8s.base.files import replace_file
from hclk8s.base.structs import Opaque, replace
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.state.backends.place import Stored
from hclk8s.state.backends.service import Service
from hclk8s.state.comparing import have_same_content, lost_to
from hclk8s.state.document.reading import read_document, token_of
from hclk8s.state.document.secret_keys import with_public_keys
from hclk8s.state.document.writing import DocumentWriter, is_ours, sealed, with_header, write_document
from hclk8s.state.encryption.sealing import UNSEALED, Sealing
from hclk8s.state.history import History
from hclk8s.state.legacy.migration import Earlier, Merge, load_earlier
from hclk8s.state.locking.holder import this_run
from hclk8s.state.locking.lease import TERM_SECONDS, Lease
from hclk8s.state.model import State
from hclk8s.state.records import PluginRecord

ERRORED_FILE = "errored.tfstate"
_GOING_ON = "To go on from the file as it is:\n  hclk8s state pull | hclk8s state push -force -"


class _Loaded(Opaque):
    """What is at the place. A run that may write keeps this up to date."""

    stored: Stored
    #: The document after opening, and what it says.
    opened: bytes
    state: State
    #: It was opened with a fallback, so it must be written even with no change.
    needs_sealing: bool
    earlier: Earlier | None
    merge: Merge | None

    @property
    def newest(self) -> State:
        return self.merge.state if self.merge else self.state


class _Writer(Opaque):
    loaded: _Loaded
    lease: Lease | None
    background: ThreadPoolExecutor
    serial_at_lock: int
    #: The last serial that was sent. A server that keeps versions refuses one a second time.
    serial: int
    reseals_history: bool
    documents: DocumentWriter = field(default_factory=DocumentWriter)
    #: What was sent in a write that failed, and that may have landed all the same.
    unconfirmed: bytes | None = None
    is_backed_up: bool = False
    is_in_history: bool = True


class Store:
    def __init__(
        self,
        service: Service,
        workspace: str,
        sealing: Sealing = UNSEALED,
        *,
        interpret: Callable[[State], State] = lambda state: state,
        find_earlier: Callable[[], Earlier | None] = lambda: None,
        errored: Path | None = None,
        notify: Callable[[str], None] = lambda message: None,
        on_lock: Callable[[], None] = lambda: None,
        term: float = TERM_SECONDS,
    ) -> None:
        """`interpret` makes our records of the instances that have no notes of ours."""
        self._service, self.place, self._sealing = service, service.place(workspace), sealing
        self._interpret, self._find_earlier, self._notify, self._on_lock = interpret, find_earlier, notify, on_lock
        self.description = self.place.description
        #: Where a state goes that the backend has refused.
        self.errored = errored or service.folder / ERRORED_FILE
        self.history = History(service, self.place.shelf, sealing)
        self._lease = Lease(service, self.place, term, self._show_life)
        self._first_lineage = str(uuid.uuid4())
        self._turn = threading.RLock()
        self._writer: _Writer | None = None

    # Reading.

    def read(self) -> State:
        """The state, or an empty one. This writes nothing."""
        return self.read_with_merge()[0]

    def read_with_merge(self) -> tuple[State, Merge | None]:
        loaded = self._loaded()
        if loaded.merge and loaded.merge.obstacle:
            raise loaded.merge.obstacle
        return loaded.newest.copy(), loaded.merge

    def peek(self) -> State:
        """As `read`, but where `takeover` has yet to merge two states, this gives what it would make of them."""
        return self._loaded().newest.copy()

    def merge(self) -> Merge | None:
        """What migrating a state of an earlier format would store, if one is waiting for that."""
        return self._loaded().merge

    def read_file(self, content: bytes, name: str) -> State:
        """A state that was pulled, backed up or set aside, by either tool and in any format."""
        opened = self._sealing.open(content, name, may_be_plain=True)
        return self._interpreted(load_earlier(opened, name) or read_document(opened, name))

    def _loaded(self) -> _Loaded:
        return self._writer.loaded if self._writer else self._load()

    def _load(self) -> _Loaded:
        with self._service.failing_to("read"), ThreadPoolExecutor(1) as pool:
            finding = pool.submit(self._find_earlier)
            stored, earlier = self.place.get(), finding.result()
        state, opened, needs_sealing = State(self._first_lineage), b"", False
        if stored.content and not (earlier and earlier.is_in_place):
            opened, needs_sealing = self._sealing.open_checking(stored.content, self.description)
            state = read_document(opened, self.description, self.place.advice_on_damage())
            if opened is stored.content:
                self._sealing.admit_plain(self.description)
        state, merge = self._interpreted(state), None
        if earlier:
            with self._service.failing_to("read"):
                merge = earlier.merged_with(state)
            merge = None if merge.state is state else merge._replace(state=self._interpreted(merge.state))
        return _Loaded(stored, opened, state, needs_sealing, earlier, merge)

    def _interpreted(self, state: State) -> State:
        return self._interpret(with_public_keys(replace(state, is_shared=self.place.is_shared)))

    # Reasons not to build on what was read.

    def refuse_errored(self, state: State) -> None:
        if self.errored.exists() and not self._has_stored_errored(state):
            raise error(
                "An earlier run could not save the state",
                f"{self.errored} may know objects that the backend does not, which another run would make again. "
                f'Store it with "hclk8s state push {ERRORED_FILE}". If that has been done, remove the file.',
            )

    def remove_errored(self) -> None:
        """Remove the file of a state that was set aside, once either tool has pushed that."""
        if self.errored.exists() and self._has_stored_errored(self.peek()):
            with suppress(OSError):
                self.errored.unlink()

    def _has_stored_errored(self, state: State) -> bool:
        try:
            set_aside = self.read_file(self.errored.read_bytes(), str(self.errored))
        except (OSError, DiagnosticError):
            return False
        return set_aside.lineage == state.lineage and have_same_content(set_aside, state)

    def refuse_going_back(self, state: State) -> None:
        """A file is easily emptied, or overwritten with an older or another folder's, and passwords then change.

        Objects are compared with the cluster, so only what a plugin made can be lost in that way.
        """
        if self._service.type != "local" or not (state.exists or self.place.is_emptied):
            return
        if (serial := self.history.overtaking(state)) is None:
            return
        try:
            later = self.read_file(self.history.content(serial), "the history")
        except DiagnosticError:
            return
        if lost := [key for key in lost_to(later, state) if isinstance(later.records[key], PluginRecord)]:
            raise error(
                "The state has gone back",
                f"{self.description} is not a successor of serial {serial}, which hclk8s saved there, and which has "
                f"other values for {', '.join(lost)}. To restore that:\n"
                f"  hclk8s state pull -serial={serial} | hclk8s state push -force -\n"
                + (_GOING_ON if state.exists else "To start from an empty state, remove the file."),
            )

    # Locking.

    @contextmanager
    def lock(
        self, operation: str, timeout: float = 0, *, exclusive: bool = True, stop: threading.Event | None = None
    ) -> Iterator[None]:
        """Keep both tools out, waiting up to `timeout` seconds for one, and read the state.

        `exclusive=False` is `-lock=false`: it prepares for writing and keeps nobody out. Setting `stop` ends the wait.
        """
        with ExitStack() as stack:
            # It is joined last, so that the history is written while the lock is released.
            background = stack.enter_context(ThreadPoolExecutor(1))
            if exclusive:
                stack.enter_context(self._lease.held(this_run(operation), timeout, self._notify, stop))
            loaded = self._load()
            if exclusive and loaded.earlier:
                stack.enter_context(loaded.earlier.locked(timeout, stop))
                loaded = self._load()
            serial, lease = loaded.newest.serial, self._lease if exclusive else None
            # If Terraform wrote last, it may have begun to encrypt, or changed the key.
            reseals = loaded.needs_sealing or bool(loaded.merge) or (self._sealing.seals and not is_ours(loaded.opened))
            # A file is easily lost or put back, and the next entries must not displace the history of what was there.
            newest = max(serial, self.history.newest()) if self._service.type == "local" else serial
            self._writer = _Writer(loaded, lease, background, serial, newest, reseals)
            stack.callback(setattr, self, "_writer", None)
            self._on_lock()
            yield

    def confirm_lock(self) -> None:
        """Raise unless the lock is still ours. It is cheap: call it before each write to the cluster."""
        self._writing()

    def force_unlock(self, lock_id: str) -> None:
        self._lease.force(lock_id)

    def _writing(self) -> _Writer:
        if self._writer is None:
            raise RuntimeError("the state is written only under its lock")
        if self._writer.lease:
            self._writer.lease.confirm()
        return self._writer

    def _show_life(self) -> None:
        """Write the same state with a higher serial. A plan that this run has made of it is not stale for that."""
        with self._turn:
            if (writer := self._writer) is None:
                return
            loaded = writer.loaded
            waiting = loaded.merge.unmerged if loaded.merge else None
            state = waiting or loaded.newest
            self._put(writer, state, writer.documents.body(state), migrates=not waiting, token=state.token)

    # Writing.

    def write(self, state: State) -> State:
        """Make the state current, with the next serial. It is durable on return."""
        writer = self._writing()
        with self._turn:
            return self._put(writer, state, self._body(writer, state))

    def save(self, state: State) -> State:
        """As `write`, at the end of a command's work: only if something has changed, and also into the history."""
        writer = self._writing()
        with self._turn:
            loaded, body = writer.loaded, self._body(writer, state)
            is_same = with_header(replace(state, serial=loaded.state.serial), body) == loaded.opened
            if loaded.needs_sealing or loaded.earlier or not is_same:
                self._put(writer, state, body)
            if not writer.is_in_history:
                reseal, writer.reseals_history, writer.is_in_history = writer.reseals_history, False, True
                writer.background.submit(self.history.add, loaded.state, loaded.stored.content, reseal=reseal)
            return loaded.state.copy()

    def _body(self, writer: _Writer, state: State) -> bytes:
        if state.serial < writer.serial_at_lock:  # It was read before another run's write, which it would undo.
            raise self._moved()
        return writer.documents.body(replace(state, is_shared=self.place.is_shared))

    def _put(self, writer: _Writer, state: State, body: bytes, *, migrates: bool = True, token: str = "") -> State:
        loaded = writer.loaded
        writer.serial = max(writer.serial, state.serial) + 1
        state = replace(state.copy(), serial=writer.serial, is_shared=self.place.is_shared)
        opened = with_header(state, body)
        content = sealed(opened, state, self._sealing)
        with self._service.failing_to("write"):
            self._back_up(writer)
            if writer.unconfirmed and (found := self.place.get()).content == writer.unconfirmed:
                loaded.stored = found
            writer.unconfirmed = content
            if (version := self.place.put(content, loaded.stored.version)) is None:
                raise self._moved()
            writer.unconfirmed, writer.is_in_history = None, False
            state.token = token or token_of(state.lineage, state.serial, opened)
            loaded.stored, loaded.opened, loaded.state = Stored(content, version), opened, state
            loaded.needs_sealing = False
            if loaded.earlier and migrates:
                loaded.merge = None
                loaded.earlier.retire()
                loaded.earlier = None
        return state.copy()

    def _back_up(self, writer: _Writer) -> None:
        """What Terraform wrote is kept as we read it, without the data of Secrets and under the present key."""
        loaded = writer.loaded
        if writer.is_backed_up:
            return
        if loaded.earlier and loaded.merge:
            loaded.earlier.back_up()
        if loaded.opened:
            self.place.keep_backup(lambda: self.sealed(loaded.state))
        writer.is_backed_up = True

    def sealed(self, state: State) -> bytes:
        """The state as it would be stored, under its own serial."""
        return sealed(write_document(state), state, self._sealing)

    def set_aside(self, state: State) -> list[Diagnostic]:
        """After a failure to save: put the state in a file, unless the backend has all that it knows, and say so."""
        assert self._writer
        stored = self._writer.loaded.newest
        if (state.records, state.outputs) == (stored.records, stored.outputs):
            return []
        try:
            replace_file(self.errored, self.sealed(replace(state, serial=self._writer.serial + 1)))
        except OSError as failure:
            new = (each for key, each in state.records.items() if each != stored.records.get(key))
            named = "".join(f"\n  {each.key} {each.id}".rstrip() for each in new)
            detail = f"{self.errored} cannot be written either: {failure.strerror}. These results are in no state:"
            return [Diagnostic("The state could not be saved anywhere", detail + named)]
        detail = (
            f'It is in {self.errored}. Keep that file, and store it with "hclk8s state push {ERRORED_FILE}". '
            "Until then, no plan or apply runs in this folder."
        )
        return [Diagnostic("The state was saved to a file instead", detail)]

    def delete(self) -> None:
        """Remove the workspace's state and history. It needs the lock."""
        writer = self._writing()
        with self._turn, self._service.failing_to("write"):
            if writer.loaded.earlier:
                self.write(writer.loaded.newest)
            writer.is_backed_up = False
            self._back_up(writer)
            self.history.clear()
            self.place.delete()
            self._writer = None

    def _moved(self) -> DiagnosticError:
        return error(
            "Another run has written the state",
            f"The state in {self.description} changed during this run, which has stopped writing to it. Plan again.",
        )

    def close(self) -> None:
        self._service.close()
