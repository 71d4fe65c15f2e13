"""An earlier state in a file, with its journal and its lock beside it."""

import json
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from hclk8s.base.files import replace_file
from hclk8s.state.backends.local import TERRAFORM_FILE, Local
from hclk8s.state.backends.local_file import LocalFile
from hclk8s.state.backends.place import Lock, Renewal
from hclk8s.state.document.checks import Damage, read_json, write_json
from hclk8s.state.legacy.sites.site import FORMAT, Contents, Site, holder_from_json, holder_to_json
from hclk8s.state.locking.holder import Holder, LockInfo


def file_site(service: Local, workspace: str, *, is_foreign: bool) -> "FileSite":
    document = service.path_of(workspace)
    own, beside = (each / f"{workspace}.json" for each in _folders(service))
    if service.fixed_path:
        return FileSite(service.fixed_path, document)
    if is_foreign and service.arguments:  # Its path may name an earlier state itself, and `state/` is the reader's.
        return FileSite(beside if _is_used(beside) else document, document)
    return FileSite(beside if _is_used(beside) and not _is_used(own) else own, document)


def _is_used(path: Path) -> bool:
    return os.path.isfile(path) or os.path.isfile(f"{path}.journal")


def file_workspaces(service: Local) -> set[str]:
    """The folder may hold other JSON files, and a first run that was killed has left only a journal."""
    paths = (
        each for folder in _folders(service) for name in ("*.json", "*.json.journal") for each in folder.glob(name)
    )
    ours = (each.name for each in paths if is_earlier_format(_read(each)))
    return {name.removesuffix(".journal").removesuffix(".json") for name in ours}


def _folders(service: Local) -> tuple[Path, Path]:
    """With a `path` in the block, states lay beside that path, but one that was in the usual folder stayed there."""
    return service.own_folder, service.folder / f"{service.arguments.get('path') or TERRAFORM_FILE}.hclk8s"


def is_earlier_format(content: bytes) -> bool:
    """A damaged file is known by its beginning. In a sound one, an editor may have put the keys in any order."""
    narrow = content.replace(b"\0", b"")  # PowerShell saves the output of `state pull` as UTF-16.
    if (position := narrow.find(f'"{FORMAT}"'.encode())) < 64:
        return position >= 0
    with suppress(ValueError, LookupError, TypeError):
        return bool(json.loads(content)["format"] == FORMAT)
    return False


class FileSite(Site):
    def __init__(self, path: Path, document: Path) -> None:
        self._file = file = LocalFile(path)
        self._journal = Path(f"{file.path}.journal")
        self.description, self.shelf, self.lock = file.description, file.shelf, _FileLock(file)
        self.is_the_place = file.path == Path(os.path.realpath(document))

    def head(self) -> bytes | None:
        return self._saved() or (b"" if _read(self._journal) else None)

    def _saved(self) -> bytes:
        """Nothing once it is a document. Any other file is a state of ours, if a damaged one."""
        content = self._file.get().content if os.path.isfile(self._file.path) else b""
        is_document = self.is_the_place or b'"terraform_version"' in content or b'"encrypted_data"' in content
        return b"" if is_document and not is_earlier_format(content) else content

    def contents(self) -> Contents:
        # The journal comes first: a save in between then leaves us an outdated journal, and never an outdated state.
        header, *batches = _whole_lines(_read(self._journal)) or [b""]
        return Contents(header, self._saved(), [(header, each) for each in batches])

    def keep_backup(self, content: bytes) -> None:
        self._file.keep_backup(lambda: content)

    def retire(self, mark: bytes) -> None:
        if not self.is_the_place:  # There, the document itself stops earlier releases.
            replace_file(self._file.path, mark)
        self._journal.unlink(missing_ok=True)


def _whole_lines(journal: bytes) -> list[bytes]:
    """Without a last line that was cut short. Its append never returned, so nothing was done on the strength of it."""
    *lines, last = journal.split(b"\n")
    with suppress(Damage):
        read_json(last)
        return [*lines, last]
    # The first line was written atomically, so it is never torn. It is kept, to be found damaged.
    return lines or ([last] if last else [])


def _read(path: Path) -> bytes:
    with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return path.read_bytes()
    return b""


class _FileLock(Lock):
    renewal = Renewal.NEEDLESS

    def __init__(self, file: LocalFile) -> None:
        self._path, self._holder = (file.path.with_name(f".{file.path.name}.{each}") for each in ("lock", "holder"))

    @cached_property
    def _lock(self) -> Any:
        from filelock import FileLock

        return FileLock(self._path, mode=0o600, thread_local=False, fallback_to_soft=False)

    def acquire(self, ours: LockInfo) -> Holder | None:
        try:
            self._lock.acquire(timeout=0)
        except TimeoutError:
            return self.holder()
        replace_file(self._holder, write_json(holder_to_json(ours)), durable=False)
        return None

    def renew(self, ours: LockInfo) -> bool:
        return True

    def release(self, ours: LockInfo) -> None:
        self._holder.unlink(missing_ok=True)
        self._lock.release()

    def holder(self) -> Holder:
        with suppress(Damage):
            return holder_from_json(read_json(_read(self._holder)), "")
        return holder_from_json(None, "")

    def force(self, holder: Holder) -> None:
        """It ends with its process."""
