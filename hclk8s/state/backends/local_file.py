"""A state in a file, written and locked as Terraform does it.

Terraform locks the file itself, so a rename would shed the lock, and a run that waits for it would write to a file
that no longer has a name. The file is therefore written in place, and a durable copy comes first.
"""

import json
import os
import shutil
import struct
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from hclk8s.base.files import remove_drafts_of, replace_file
from hclk8s.hcl.diagnostics import error
from hclk8s.state.backends.place import ABSENT, Lock, Place, Renewal, Stored
from hclk8s.state.locking.holder import Holder, LockInfo, load_holder

#: Free space wanted for growth, beyond a copy and a backup.
_SPARE_BYTES = 256 * 1024
#: A document's first bytes hold its serial and its lineage.
_HEADER_BYTES = 128


class LocalFile(Place):
    lock: "_FileLock"

    def __init__(
        self,
        path: Path,
        *,
        is_shared: bool = True,
        make_folder: Callable[[], None] | None = None,
        workspace_folder: Path | None = None,
        superseded: Path | None = None,
    ) -> None:
        """`workspace_folder` goes with the workspace. `superseded` is a state from which this one descends."""
        self.description, self.is_shared = str(path), is_shared
        # Through a symbolic link, so that all names of a state share one lock, one copy and one history.
        self.path = path = Path(os.path.realpath(path))
        self.make_folder = make_folder or (lambda: path.parent.mkdir(parents=True, exist_ok=True))
        self._workspace_folder, self._superseded = workspace_folder, superseded
        self._copy, self._backup = self.beside("next"), _backup_of(path)
        self.lock, self.shelf = _FileLock(self), _FolderShelf(self.beside("history"))

    def beside(self, ending: str) -> Path:
        return self.path.with_name(f".{self.path.name.removeprefix('.')}.{ending}")

    def get(self) -> Stored:
        while True:
            version, content, copy = self._version(), _read(self.path), _read(self._copy)
            if version == self._version():
                return Stored(copy if copy and _is_half_written(content, copy) else content, version)

    def put(self, content: bytes, expected: str) -> str | None:
        """It is conditional, since a run with -lock=false, or an editor, respects no lock."""
        if self._version() != expected:
            return None
        self.make_folder()
        replace_file(self._copy, content)
        _sync_folder(self.path.parent)
        self._write_in_place(content)
        if self._superseded:  # It would come back, outdated, if this file were removed.
            with suppress(FileNotFoundError):
                self._superseded.replace(_backup_of(self._superseded))
        return self._version()

    def _write_in_place(self, content: bytes) -> None:
        with open(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as stream:
            with suppress(PermissionError):  # It is someone else's file.
                os.fchmod(stream.fileno(), 0o600)
            # Emptying it first would let a kill leave what Terraform takes for no state at all.
            stream.write(content)
            stream.truncate()
            stream.flush()
            os.fsync(stream.fileno())
        self._copy.unlink(missing_ok=True)

    def prepare(self) -> None:
        """Under the lock: see that there is room to write, and finish a write that was cut short."""
        wanted, disk = _SPARE_BYTES + 2 * self.path.stat().st_size, shutil.disk_usage(self.path.parent)
        if disk.total and disk.free < wanted:  # Some network file systems report no sizes.
            raise error(
                "No space left for the state",
                f"Saving {self.description} takes up to {wanted:,} bytes, and its disk has {disk.free:,} free.",
            )
        if (copy := _read(self._copy)) and _is_half_written(_read(self.path), copy):
            self._write_in_place(copy)
        self._copy.unlink(missing_ok=True)
        for path in (self._copy, self._backup):  # They hold whole states, perhaps under a key that is to be given up.
            remove_drafts_of(path)

    def keep_backup(self, content: Callable[[], bytes]) -> None:
        replace_file(self._backup, content())

    @property
    def is_emptied(self) -> bool:
        return self.path.exists() and self._version() == ABSENT and not self.lock.has_created

    def is_at(self, path: Path) -> bool:
        return Path(os.path.realpath(path)) == self.path

    def advice_on_damage(self) -> str:
        return f"The version before it is in {self._backup}." if os.path.exists(self._backup) else ""

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)
        if self._workspace_folder:
            shutil.rmtree(self._workspace_folder)

    def _version(self) -> str:
        """Taking the lock makes an empty file, which is still no state."""
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        return f"{status.st_ino}/{status.st_size}/{status.st_mtime_ns}" if status.st_size else ABSENT


class _FileLock(Lock):
    renewal = Renewal.NEEDLESS

    def __init__(self, file: LocalFile) -> None:
        self._file, self._info = file, file.beside("lock.info")
        self._descriptor: int | None = None
        self.has_created = False

    def acquire(self, ours: LockInfo) -> Holder | None:
        while not self._is_held():
            self._close()
            self._file.make_folder()
            self.has_created = not self._file.path.exists()
            self._descriptor = os.open(self._file.path, os.O_RDWR | os.O_CREAT, 0o600)
            if not _try_lock(self._descriptor):
                self._close()
                return load_holder(_read(self._info))
        try:
            replace_file(self._info, ours.dump(self._file.description), durable=False)
            self._file.prepare()
        except BaseException:
            self.release(ours)
            raise
        return None

    def _is_held(self) -> bool:
        """A lock on a file that has lost its name keeps nobody out."""
        with suppress(FileNotFoundError):
            return self._descriptor is not None and os.path.samestat(os.fstat(self._descriptor), self._file.path.stat())
        return False

    def renew(self, ours: LockInfo) -> bool:
        return self._is_held()

    def release(self, ours: LockInfo) -> None:
        try:
            if load_holder(_read(self._info)).lock_id == ours.id:
                self._info.unlink()
            if self.has_created and self._is_held() and not self._file.path.stat().st_size:
                self._file.path.unlink()
        finally:
            self._close()

    def holder(self) -> Holder | None:
        with suppress(FileNotFoundError), self._file.path.open("r+b") as stream:
            if not _try_lock(stream.fileno()):
                return load_holder(_read(self._info))._replace(lock_id="")
        return None

    def force(self, holder: Holder) -> None:
        detail = f"{holder.info} holds it. A local lock ends with its process, and cannot be forced."
        raise error("The state is locked", detail)

    def _close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


def _try_lock(descriptor: int) -> bool:
    """Take the record lock that Terraform takes. Linux has a form that outlasts closing another descriptor."""
    import fcntl

    try:
        if sys.platform == "linux":
            fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
        else:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


class _FolderShelf:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def names(self) -> list[str]:
        return os.listdir(self._folder) if self._folder.is_dir() else []

    def get(self, name: str) -> bytes | None:
        return _read(self._folder / name) or None

    def put(self, name: str, content: bytes) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        replace_file(self._folder / name, content, durable=False)

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            (self._folder / name).unlink(missing_ok=True)


def _is_half_written(content: bytes, copy: bytes) -> bool:
    """Otherwise the write never began, or Terraform has written since, and the copy is left over."""
    if content[:_HEADER_BYTES] == copy[:_HEADER_BYTES]:
        return True
    try:
        json.loads(content)
    except (ValueError, RecursionError):
        return True
    return False


def _backup_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.backup")


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut, where the platform and the file system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
