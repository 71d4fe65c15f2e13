"""What a working folder remembers: its backend, in `.hclk8s/`, and the workspace that either tool has selected."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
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
    server: str | None  # None if this is what Terraform remembers, which has no server


def data_folder(folder: Path, environ: Mapping[str, str]) -> Path:
    """Terraform's own."""
    return folder / (environ.get("TF_DATA_DIR") or ".terraform")


def backend_file(folder: Path) -> Path:
    return folder / _FOLDER / "backend.json"


def recall_backend(folder: Path) -> BackendMemory | None:
    path = backend_file(folder)
    content = read_optional(path)
    if content is None:
        return None
    try:
        data = expect_fields(read_json(content), {"type": str, "settings": object, "arguments": dict, "server": str})
        if data["settings"] is not None:
            expect(data["settings"], dict, "settings")
        if data["type"] == "local" and data["arguments"]:
            expect_fields(data["arguments"], {"path": str})
        if data["type"] == "kubernetes":
            expect_fields(data["arguments"], {"namespace": str, "secret_suffix": str})
    except Damage as damage:
        raise error("The remembered backend is damaged", f'{path}: {damage}. Run "hclk8s init -reconfigure".') from None
    return BackendMemory(*(data[name] for name in BackendMemory._fields))


def remember_backend(folder: Path, memory: BackendMemory) -> None:
    path = backend_file(folder)
    with _changing(path):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        if not (ignored := path.with_name(".gitignore")).exists():  # Backend arguments can hold credentials.
            replace_file(ignored, b"*\n")
        replace_file(path, write_json(memory._asdict(), readable=True))


def forget(path: Path) -> None:
    with _changing(path):
        if path.exists():
            path.unlink()


def recall_workspace(folder: Path, environ: Mapping[str, str]) -> str:
    """An earlier release kept its selection apart. Losing that would send the next run to another workspace."""
    shared, earlier = data_folder(folder, environ) / "environment", folder / _FOLDER / "workspace"
    content = read_optional(earlier if is_newer(earlier, shared) else shared) or b""
    return content.decode("utf-8-sig", errors="replace").strip()


def remember_workspace(folder: Path, environ: Mapping[str, str], name: str) -> None:
    with _changing(path := data_folder(folder, environ) / "environment"):
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, name.encode())
        (folder / _FOLDER / "workspace").unlink(missing_ok=True)


def is_newer(path: Path, other: Path) -> bool:
    """A file that exists is newer than one that does not."""
    return path.exists() and not (other.exists() and other.stat().st_mtime_ns >= path.stat().st_mtime_ns)


def read_optional(path: Path) -> bytes | None:
    """None if there is no such file. Any other failure is an error, since it says nothing of what the file holds."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as failure:
        raise error("Cannot read a file", f"{path}: {failure.strerror}.") from None


@contextmanager
def _changing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise error("Cannot write a file", f"{path}: {failure.strerror}.") from None
