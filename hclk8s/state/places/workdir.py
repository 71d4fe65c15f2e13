"""What a working folder remembers, in `.hclk8s/`: its backend and its selected workspace."""

from pathlib import Path
from typing import Any, NamedTuple

from hclk8s.base.files import replace_file
from hclk8s.hcl.diagnostics import error
from hclk8s.state.document.checks import Damage, expect, expect_fields, read_json, write_json

_FOLDER = ".hclk8s"


class BackendMemory(NamedTuple):
    """The backend in use when the folder was last initialised or its state last locked."""

    type: str
    settings: dict[str, Any] | None  # from -backend-config; None leaves that to what `terraform init` was given
    arguments: dict[str, Any]  # all of them, so that the state can be fetched after the block has changed
    server: str


def recall_backend(folder: Path) -> BackendMemory | None:
    path = folder / _FOLDER / "backend.json"
    content = read_optional(path)
    if content is None:
        return None
    try:
        data = expect_fields(read_json(content), {"type": str, "settings": object, "arguments": dict, "server": str})
        if data["settings"] is not None:
            expect(data["settings"], dict, "settings")
        if data["type"] == "kubernetes":
            expect_fields(data["arguments"], {"namespace": str, "secret_suffix": str})
    except Damage as damage:
        raise error("The remembered backend is damaged", f'{path}: {damage}. Run "hclk8s init -reconfigure".') from None
    return BackendMemory(*(data[name] for name in BackendMemory._fields))


def remember_backend(folder: Path, memory: BackendMemory) -> None:
    _write(folder, "backend.json", write_json(memory._asdict(), readable=True))


def forget_backend(folder: Path) -> None:
    path = folder / _FOLDER / "backend.json"
    try:
        if path.exists():
            path.unlink()
    except OSError as failure:
        raise error("Cannot remove a file", f"{path}: {failure.strerror}.") from None


def recall_workspace(folder: Path) -> str:
    return read_name(folder / _FOLDER / "workspace")


def remember_workspace(folder: Path, name: str) -> None:
    _write(folder, "workspace", f"{name}\n".encode())


def read_optional(path: Path) -> bytes | None:
    """None if there is no such file. Any other failure is an error, since it says nothing of what the file holds."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as failure:
        raise error("Cannot read a file", f"{path}: {failure.strerror}.") from None


def read_name(path: Path) -> str:
    return (read_optional(path) or b"").decode("utf-8-sig", errors="replace").strip()


def _write(folder: Path, name: str, content: bytes) -> None:
    home = folder / _FOLDER
    try:
        home.mkdir(mode=0o700, exist_ok=True)
        if not (home / ".gitignore").exists():  # backend arguments can hold credentials
            replace_file(home / ".gitignore", b"*\n")
        replace_file(home / name, content)
    except OSError as failure:
        raise error("Cannot write a file", f"{home / name}: {failure.strerror}.") from None
