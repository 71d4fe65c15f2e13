"""State in a file, with a journal and the operating system's lock beside it."""

import gzip
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import NamedTuple

from hclk8s.base.files import replace_file
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.backends.batches import Batcher
from hclk8s.state.history import FolderShelf, History
from hclk8s.state.locking.holder import Holder, load_holder, locked, not_locked, pause, this_run
from hclk8s.state.encryption.sealing import UNSEALED, Sealing
from hclk8s.state.format.current import (
    damaged,
    dump_entries,
    dump_state,
    header_from_json,
    header_to_json,
    load_state,
    replay,
)
from hclk8s.state.document.checks import Damage, read_json, write_json
from hclk8s.state.format.secret_keys import with_public_keys
from hclk8s.state.model import Entry, State, Version
from hclk8s.state.store import moved, next_version

#: Free space wanted for the journal and for growth, beyond a new version and a backup.
_SPARE_BYTES = 256 * 1024
_POLL_SECONDS = 0.05

#: Inode, size and time of change, for the state file and the journal; None for one that is absent.
_Stamps = tuple[tuple[int, int, int] | None, ...]


class _Files(NamedTuple):
    journal: bytes
    content: bytes | None


@dataclass(eq=False, repr=False)
class _Writer:
    """What a run that may write knows of the files."""

    version: Version
    serial_at_lock: int
    stamps: _Stamps
    journal_size: int  # 0 until this version has a journal
    #: The files as they were at the lock, and the state that they hold. Reading the same bytes again costs little.
    loaded: tuple[_Files, State]
    is_outdated: bool


class LocalStore:
    def __init__(
        self,
        path: Path,
        notify: Callable[[str], None] | None = None,
        sealing: Sealing = UNSEALED,
        on_lock: Callable[[], None] = lambda: None,
        *,
        keeps_out_of_git: bool = False,
    ) -> None:
        self.description = str(path)
        self._notify, self._sealing, self._on_lock = notify, sealing, on_lock
        self._keeps_out_of_git = keeps_out_of_git
        # Through a symbolic link, so that saving keeps the link and all names of a state share one lock.
        self._path = path = Path(os.path.realpath(path))
        self._backup = path.parent / f"{path.name}.backup"
        self._journal = path.parent / f"{path.name}.journal"
        self._lock = path.parent / f".{path.name}.lock"
        self._holder = path.parent / f".{path.name}.holder"
        self.history = History(FolderShelf(path.parent / f".{path.name}.history"), sealing)
        self._first_lineage = str(uuid.uuid4())
        self._batcher = Batcher(self._write_entries)
        self._writer: _Writer | None = None

    def read(self) -> State:
        files = self._files()
        if self._writer and self._writer.loaded[0] == files:
            return self._writer.loaded[1].copy()
        return self._load(files)[0]

    @contextmanager
    def lock(
        self, operation: str, timeout: float = 0, *, exclusive: bool = True, stop: Event | None = None
    ) -> Iterator[None]:
        with self._failing_to("write"):
            self._make_folder()
        guard: AbstractContextManager[None] = self._held(operation, timeout, stop) if exclusive else nullcontext()
        with guard:
            self._writer = self._prepare()
            self._on_lock()
            try:
                yield
            finally:
                self._writer = None

    def _make_folder(self) -> None:
        """A folder that exists is left as it is, since a team may commit its state on purpose."""
        if (folder := self._path.parent).exists():
            return
        folder.mkdir(parents=True, exist_ok=True)
        if self._keeps_out_of_git:
            replace_file(folder / ".gitignore", b"*\n", durable=False)
            if self._notify:
                self._notify(
                    f"The state is kept in the new folder {folder.name}/, whose .gitignore keeps it out of git."
                )

    def confirm_lock(self) -> None:
        self._writing()

    def append(self, entries: Sequence[Entry]) -> None:
        self._batcher.append(entries)

    def save(self, state: State) -> State:
        with self._batcher.writing, self._changing() as writer:
            saved = next_version(state, writer.version, writer.serial_at_lock, self.description)
            content = self._sealing.seal(dump_state(saved))
            if writer.version.serial == writer.serial_at_lock or not self._backup.exists():
                self._back_up(writer)
            replace_file(self._path, content)
            writer.version, writer.journal_size = Version(saved.lineage, saved.serial), 0
            _sync_folder(self._path.parent)
            self._journal.unlink(missing_ok=True)
            self.history.add(saved, gzip.compress(content, compresslevel=1, mtime=0), reseal=writer.is_outdated)
            return saved

    def _back_up(self, writer: _Writer) -> None:
        """Keep the file as it was before this run, unless it has the text of a Secret as an instance key."""
        if (previous := _read_if_there(self._path)) is None:
            return
        if writer.is_outdated:
            previous = self._sealing.open(previous, self.description, may_be_plain=True)
            earlier = load_state(previous, self.description)
            previous = self._sealing.seal(
                previous if (public := with_public_keys(earlier)) is earlier else dump_state(public)
            )
        replace_file(self._backup, previous)

    def force_unlock(self, lock_id: str) -> None:
        if self._lock.exists():
            with self._held("force-unlock", 0):
                pass
        raise not_locked(self.description)

    def delete(self) -> None:
        """What it held stays as the backup."""
        with self._batcher.writing, self._changing() as writer:
            state = self.read()
            if state.exists:
                replace_file(self._backup, self._sealing.seal(dump_state(state)))
            self._journal.unlink(missing_ok=True)
            self._path.unlink(missing_ok=True)
            self.history.clear()
            writer.version, writer.serial_at_lock, writer.journal_size = Version(self._first_lineage, 0), 0, 0

    def close(self) -> None:
        """No file stays open between calls."""

    def _files(self) -> _Files:
        with self._failing_to("read"):
            # The journal first: a save in between then leaves us an outdated journal, never an outdated state.
            return _Files(_read_if_there(self._journal) or b"", _read_if_there(self._path))

    def _load(self, files: _Files) -> tuple[State, list[bytes]]:
        """The state, and the journal's lines that were replayed into it."""
        journal, content = files
        if content is None:
            state = State(self._first_lineage)
        else:
            advice = f"The version before it is in {self._backup}." if os.path.exists(self._backup) else ""
            state = load_state(content, self.description, advice, self._sealing)
        lines = self._replay(_whole_lines(journal), state, saved=content is not None)
        return with_public_keys(state), lines

    def _replay(self, lines: list[bytes], state: State, *, saved: bool) -> list[bytes]:
        if not lines:
            return []
        number = 1
        try:
            header = read_json(lines[0])
            base = header_from_json(header, str(self._journal))
            if base.serial < state.serial:
                return []  # already saved, by a run that ended before it could remove the journal
            if base.serial > state.serial or (saved and base.lineage != state.lineage):
                raise self._unmatched_journal(base, state, saved)
            state.lineage = base.lineage
            for line in lines[1:]:
                number += 1
                replay(state, line, header["version"], self._sealing)
        except Damage as damage:
            raise damaged(f"{self._journal}, line {number}", damage) from None
        return lines

    def _unmatched_journal(self, base: Version, state: State, saved: bool) -> DiagnosticError:
        found = f"has lineage {state.lineage} and serial {state.serial}" if saved else "is missing"
        return error(
            "The journal belongs to another version of the state",
            f"{self._journal} continues lineage {base.lineage} at serial {base.serial}, but {self.description} "
            f"{found}. Put that version back, or move the journal away and import the objects that it names.",
        )

    @contextmanager
    def _held(self, operation: str, timeout: float, stop: Event | None = None) -> Iterator[None]:
        from filelock import FileLock, Timeout

        # A lock file that merely exists would outlive a killed run.
        lock = FileLock(self._lock, mode=0o600, thread_local=False, fallback_to_soft=False)
        deadline, notify = time.monotonic() + timeout, self._notify
        while not lock.is_locked:
            with self._failing_to("lock"):
                try:
                    lock.acquire(timeout=0)
                except Timeout:
                    if time.monotonic() >= deadline:
                        advice = "A local lock ends with its process, and cannot be forced."
                        raise locked(self.description, self._read_holder(), advice) from None
                    if notify:
                        notify(f"The state is locked by {self._read_holder() or 'another run'}. Waiting for it.")
                        notify = None
                    pause(_POLL_SECONDS, stop)
        try:
            with self._failing_to("write"):
                replace_file(self._holder, this_run(operation).dump(), durable=False)
            yield
        finally:
            with suppress(OSError):
                self._holder.unlink()
            lock.release()

    def _read_holder(self) -> Holder | None:
        return load_holder(_read_if_there(self._holder) or b"")

    def _prepare(self) -> _Writer:
        state, lines = self._load(files := self._files())
        with self._failing_to("write"):
            self._check_space()
            # Writing the journal afresh drops a torn or outdated end, and proves that the folder can be written.
            journal = b"".join(line + b"\n" for line in lines) if lines[1:] else b""
            replace_file(self._journal, journal, durable=bool(journal))
            if journal:
                _sync_folder(self._path.parent)
            else:
                self._journal.unlink()
            version = Version(state.lineage, state.serial)
            loaded = files._replace(journal=journal), state
            return _Writer(version, state.serial, self._stamps(), len(journal), loaded, state.is_outdated)

    def _check_space(self) -> None:
        wanted = _SPARE_BYTES + 2 * sum(stamp[1] for stamp in self._stamps() if stamp)
        disk = shutil.disk_usage(self._path.parent)
        if disk.total and disk.free < wanted:  # some network file systems report no sizes
            raise error(
                "No space left for the state",
                f"Saving {self.description} takes up to {wanted:,} bytes, and its disk has {disk.free:,} free.",
            )

    def _write_entries(self, entries: Sequence[Entry]) -> None:
        line = self._sealing.seal(dump_entries(entries))
        with self._changing() as writer:
            if not writer.journal_size:
                line = write_json(header_to_json(writer.version)) + line
                replace_file(self._journal, line)
                _sync_folder(self._path.parent)
            else:
                with self._journal.open("r+b") as journal:
                    journal.truncate(writer.journal_size)  # an append that failed may have left half a line
                    journal.seek(writer.journal_size)
                    journal.write(line)
                    journal.flush()
                    os.fsync(journal.fileno())
            writer.journal_size += len(line)

    def _writing(self) -> _Writer:
        if self._writer is None:
            raise RuntimeError("the state is written only under its lock")
        return self._writer

    @contextmanager
    def _changing(self) -> Iterator[_Writer]:
        """Writes are conditional, since a run with -lock=false, or an editor, respects no lock."""
        writer = self._writing()
        with self._failing_to("write"):
            if self._stamps() != writer.stamps:
                raise moved(self.description)
            try:
                yield writer
            finally:
                writer.stamps = self._stamps()

    def _stamps(self) -> _Stamps:
        return _stamp(self._path), _stamp(self._journal)

    @contextmanager
    def _failing_to(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as failure:
            raise error(f"Cannot {action} the state", f"{self.description}: {failure.strerror or failure}.") from None


def _read_if_there(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _whole_lines(journal: bytes) -> list[bytes]:
    """Without a last line that was cut short. Its append never returned, so nothing was done on the strength of it."""
    *lines, last = journal.split(b"\n")
    with suppress(Damage):
        read_json(last)
        return [*lines, last]
    # The first line is written atomically, so it is never torn: keep it, to be found damaged.
    return lines or ([last] if last else [])


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut, where the platform and the file system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
