"""The states of one file's runs. They are on disk, so that what a killed run has made can still be found."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from hclk8s.base.files import replace_file
from hclk8s.hcl.diagnostics import error
from hclk8s.operations.project import Project
from hclk8s.state.backends.local import LocalStore
from hclk8s.state.records import PluginRecord

_INDEX = "index.json"


class Scratch:
    def __init__(self, folder: Path, file: str, applied: dict[str, str] | None = None) -> None:
        self.folder, self.file = folder, file
        #: By state key, the name of the last run that applied to it. The latest comes last.
        self.applied = applied or {}

    def state_path(self, key: str) -> Path:
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:12]}.json"

    def note_applying(self, key: str, run: str) -> None:
        self.applied.pop(key, None)
        self.applied[key] = run
        replace_file(self.folder / _INDEX, json.dumps({"file": self.file, "applied": self.applied}).encode())

    def instances(self) -> list[str]:
        """The real ones that its states hold."""
        states = (LocalStore(self.state_path(key)).read() for key in self.applied)
        records = (each for state in states for each in (state.intents | state.records).values())
        real = (each for each in records if not (isinstance(each, PluginRecord) and each.is_mock))
        return [f"{each.address} ({each.object_name})" if each.object_name else str(each.address) for each in real]


def scratch_home(project: Project) -> Path:
    rehearsal = project.settings.rehearsal_folder
    return rehearsal / "tests" if rehearsal else project.folder / ".hclk8s" / "tests"


@contextmanager
def new_scratch(home: Path, file: str) -> Iterator[Scratch]:
    folder = home / uuid.uuid4().hex[:12]
    try:
        folder.mkdir(mode=0o700, parents=True)
        replace_file(folder / ".gitignore", b"*\n")
    except OSError as failure:
        raise error("Cannot keep the test's state", f"{folder}: {failure.strerror}.") from None
    with _held(Scratch(folder, file)) as scratch:
        yield scratch


def abandoned_scratches(home: Path) -> Iterator[Scratch]:
    """Those that no live run holds. Each is held until the next is asked for."""
    for index in sorted(home.glob(f"*/{_INDEX}")):
        with suppress(Timeout, FileNotFoundError):
            try:
                data = json.loads(index.read_bytes())
                scratch = Scratch(index.parent, data["file"], dict(data["applied"]))
            except (ValueError, LookupError, TypeError):
                raise error(
                    "A test's record is damaged", f"{index} cannot be read. Its folder has the states."
                ) from None
            with _held(scratch):
                yield scratch


@contextmanager
def _held(scratch: Scratch) -> Iterator[Scratch]:
    """It is removed afterwards, unless something is left in it."""
    with FileLock(scratch.folder / "lock", timeout=0):
        yield scratch
        if not scratch.instances():
            shutil.rmtree(scratch.folder)
    for folder in scratch.folder.parents[:2]:
        with suppress(OSError):  # Only an empty one goes.
            folder.rmdir()
