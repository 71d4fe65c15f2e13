"""The local backend: which file has a workspace's state."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from hclk8s.base.files import replace_file
from hclk8s.hcl.diagnostics import error
from hclk8s.state.backends.local_file import LocalFile
from hclk8s.state.backends.service import Service
from hclk8s.state.document.checks import Damage, expect_fields, read_json

OWN_FOLDER, TERRAFORM_FILE, TERRAFORM_FOLDER = "state", "terraform.tfstate", "terraform.tfstate.d"


class Files(Enum):
    OWN = auto()  # `state/WORKSPACE.json`
    TERRAFORMS = auto()
    EITHER = auto()  # Terraform's, in a folder where Terraform has run.


class _Version(NamedTuple):
    lineage: str
    serial: int


class Local(Service):
    type = "local"

    def __init__(
        self,
        arguments: Mapping[str, Any],
        folder: Path,
        environ: Mapping[str, str],
        files: Files = Files.EITHER,
        *,
        own_folder: Path | None = None,
        fixed_path: Path | None = None,
        notify: Callable[[str], None] | None = None,
    ) -> None:
        """`fixed_path` is the one file of every workspace, as with -state."""
        super().__init__(arguments, folder, environ)
        self._files, self._notify = files, notify
        self.own_folder, self.fixed_path = own_folder or folder / OWN_FOLDER, fixed_path
        self._default = folder / (arguments.get("path") or TERRAFORM_FILE)
        self._others = folder / (arguments.get("workspace_dir") or TERRAFORM_FOLDER)
        self.description = str(fixed_path or folder)

    def place(self, workspace: str) -> LocalFile:
        with self.failing_to("read"):
            path, own = self.path_of(workspace), self._own(workspace)
            if path.parent == self.own_folder and self._files is not Files.TERRAFORMS:
                return LocalFile(path, is_shared=False, make_folder=self._make_own_folder)
            is_successor = self._files is Files.EITHER and not self.fixed_path and _version_in(own)
            return LocalFile(
                path,
                workspace_folder=path.parent if path.parent == self._others / workspace else None,
                superseded=own if is_successor else None,
            )

    def path_of(self, workspace: str) -> Path:
        own = self._own(workspace)
        theirs = self._default if workspace == "default" else self._others / workspace / TERRAFORM_FILE
        if self.fixed_path or self._files is not Files.EITHER:
            return self.fixed_path or (own if self._files is Files.OWN else theirs)
        if not theirs.exists():
            has_terraform_run = self._default.exists() or self._others.exists()
            return theirs if has_terraform_run and not own.is_file() else own
        if (ours := _version_in(own)) is None:
            return theirs
        if not theirs.stat().st_size:  # Terraform leaves that behind when it moves a state to another backend.
            return own
        found = _version_in(theirs)
        if found and found.lineage == ours.lineage and found.serial >= ours.serial:
            return theirs
        raise error(
            "This folder has two states",
            f"{theirs} does not descend from {own}, so either may know objects that the other does not. "
            f"To use Terraform's, move {own.name} away. To use ours, in both tools, move it over Terraform's. "
            "To keep them apart, set HCLK8S_BACKEND=local.",
        )

    def workspaces(self) -> list[str]:
        names: set[str] = set()
        if self._files is not Files.TERRAFORMS:  # The folder may hold other JSON files.
            names |= {path.stem for path in self.own_folder.glob("*.json") if _may_be_a_state(path)}
        if self._files is not Files.OWN:
            names |= {path.name for path in self._others.glob("*") if path.is_dir()}
            if self._default.exists():
                names.add("default")
        return sorted(names)

    def _own(self, workspace: str) -> Path:
        return self.own_folder / f"{workspace}.json"

    def _make_own_folder(self) -> None:
        """A folder that exists is left as it is, since a team may commit its state on purpose."""
        if self.own_folder.exists():
            return
        self.own_folder.mkdir(parents=True, exist_ok=True)
        if self.own_folder == self.folder / OWN_FOLDER:
            replace_file(self.own_folder / ".gitignore", b"*\n", durable=False)
            if self._notify:
                self._notify(
                    f"The state is kept in the new folder {OWN_FOLDER}/, whose .gitignore keeps it out of git."
                )

    @contextmanager
    def failing_to(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as failure:
            detail = f"{failure.filename or self.description}: {failure.strerror or failure}."
            raise error(f"Cannot {action} the state", detail) from None


def _looks_like_a_document(path: Path) -> bool:
    """Sealed or not, it begins with its lineage. A state of an earlier format names that format first."""
    with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as stream:
        opening = stream.read(256)
        return b'"lineage"' in opening and b'"hclk8s-state"' not in opening
    return False


def _may_be_a_state(path: Path) -> bool:
    """A damaged state is still its workspace's, and may hold objects that another workspace must not delete."""
    if _looks_like_a_document(path):
        return True
    try:
        json.loads(path.read_bytes())
    except ValueError:
        return True
    except (FileNotFoundError, IsADirectoryError):
        pass
    return False


def _version_in(path: Path) -> _Version | None:
    """None if the file is no document. A damaged one is of a lineage that no other has."""
    if not (os.path.isfile(path) and _looks_like_a_document(path)):
        return None
    try:
        data = expect_fields(read_json(LocalFile(path).get().content), {"lineage": str, "serial": int})
    except Damage:
        return _Version(str(path), 0)
    return _Version(data["lineage"], data["serial"])
