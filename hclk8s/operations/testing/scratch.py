"""The states of one file's runs. They are on disk, so that what a killed run has made can still be found."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from hclk8s.base.files import replace_file
from hclk8s.config.inputs import Options
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.operations.project import Project
from hclk8s.operations.states.interpreting import interpreted
from hclk8s.state.encryption.sealing import Sealing, with_throwaway_key
from hclk8s.state.places.backend import file_backend
from hclk8s.state.places.settings import DEFAULT_WORKSPACE, Access, sealing_of
from hclk8s.state.records import PluginRecord
from hclk8s.state.store import Store

_INDEX = "index.json"


class Home:
    """Where a folder's tests keep their states, and how those are sealed."""

    def __init__(self, project: Project, options: Options) -> None:
        rehearsal, self._project, self._options = project.settings.rehearsal_folder, project, options
        self.folder = rehearsal / "tests" if rehearsal else project.folder / ".hclk8s" / "tests"

    def store(self, path: Path) -> Store:
        access = Access(environ={}, interpret=lambda state: interpreted(state, self._project.configuration))
        return file_backend(path.parent, path, access, self._sealing, is_private=True).store(DEFAULT_WORKSPACE)

    @cached_property
    def _sealing(self) -> Sealing:
        """Tests must not need production's passphrase. Without it, only this process can read their states."""
        settings = self._project.settings
        access = Access(environ=settings.environ, options=self._options, state_folder=settings.rehearsal_folder)
        try:
            return sealing_of(self._project.configuration, access)
        except DiagnosticError:
            return with_throwaway_key()


class Scratch:
    def __init__(self, home: Home, folder: Path, file: str, applied: dict[str, str] | None = None) -> None:
        self._home, self.folder, self.file = home, folder, file
        #: By state key, the name of the last run that applied to it. The latest comes last.
        self.applied = applied or {}

    def store(self, key: str) -> Store:
        return self._home.store(self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:12]}.json")

    def note_applying(self, key: str, run: str) -> None:
        self.applied.pop(key, None)
        self.applied[key] = run
        replace_file(self.folder / _INDEX, json.dumps({"file": self.file, "applied": self.applied}).encode())

    def instances(self) -> list[str]:
        """The real ones that its states hold."""
        try:
            states = [self.store(key).read() for key in self.applied]
        except DiagnosticError:
            return [f"whatever is in {self.folder}, whose states cannot be read: clean up by hand, and remove it"]
        records = (each for state in states for each in (state.intents | state.records).values())
        real = (each for each in records if not (isinstance(each, PluginRecord) and each.is_mock))
        return [f"{each.address} ({each.object_name})" if each.object_name else str(each.address) for each in real]


@contextmanager
def new_scratch(home: Home, file: str) -> Iterator[Scratch]:
    folder = home.folder / uuid.uuid4().hex[:12]
    try:
        folder.mkdir(mode=0o700, parents=True)
        replace_file(folder / ".gitignore", b"*\n")
    except OSError as failure:
        raise error("Cannot keep the test's state", f"{folder}: {failure.strerror}.") from None
    with _held(Scratch(home, folder, file)) as scratch:
        yield scratch


def abandoned_scratches(home: Home) -> Iterator[Scratch]:
    """Those that no live run holds. Each is held until the next is asked for."""
    for index in sorted(home.folder.glob(f"*/{_INDEX}")):
        with suppress(Timeout, FileNotFoundError):
            try:
                data = json.loads(index.read_bytes())
                scratch = Scratch(home, index.parent, data["file"], dict(data["applied"]))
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
