"""Opening the place where a folder's states are kept, and noticing when that place has changed."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from hclk8s.config.model import INPUT_SUFFIXES, Configuration
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.backends.local import OWN_FOLDER, Files, Local
from hclk8s.state.encryption.sealing import UNSEALED, Sealing
from hclk8s.state.model import State
from hclk8s.state.places.backend import Backend, backend_at, file_backend, place_of
from hclk8s.state.places.settings import (
    KUBERNETES,
    LOCAL,
    Access,
    backend_arguments,
    check_kubernetes_arguments,
    chosen_type,
    declared_type,
    initialised_arguments,
    is_overridden,
    sealing_of,
)
from hclk8s.state.places.terraform_init import initialised_backend, initialised_file
from hclk8s.state.places.workdir import BackendMemory, backend_file, is_newer, recall_backend, remember_backend
from hclk8s.state.store import Store


def open_store(
    configuration: Configuration, *, workspace: str, state_path: Path | None = None, **access: Unpack[Access]
) -> Store:
    """The state of one workspace. `state_path` is -state, relative to the configuration's folder."""
    if state_path is None or access.get("state_folder"):
        return open_backend(configuration, access).store(workspace)
    if state_path.name.endswith(INPUT_SUFFIXES):
        raise error("That is no name for a state", f"{state_path} is named as a configuration or variables file is.")
    folder = configuration.folder
    backend = file_backend(folder, folder / state_path, access, sealing_of(configuration, access))
    backend.terraforms = partial(_declared_backend, configuration, access)
    return backend.store(workspace)


def open_backend(configuration: Configuration, access: Access) -> Backend:
    """Refuses a backend other than the one that holds the folder's state, which would look like an empty state."""
    folder = configuration.folder
    if state_folder := access.get("state_folder"):
        return Backend(Local({}, folder, access["environ"], Files.OWN, own_folder=state_folder), {}, access, UNSEALED)
    backend_type, memory = chosen_type(configuration, access["environ"]), last_backend(folder, access)
    settings = remembered_settings(memory, backend_type)
    backend = configure_backend(configuration, backend_type, settings, access)
    check_unchanged(folder, backend, memory, access)
    if backend.arguments and (current := memory_of(backend, settings)) != memory:

        def remember() -> None:
            with suppress(DiagnosticError):  # A read-only checkout can still keep its state elsewhere.
                remember_backend(folder, current)

        backend.on_lock = remember
    return backend


def configure_backend(
    configuration: Configuration, backend_type: str, settings: dict[str, Any] | None, access: Access
) -> Backend:
    is_own = is_overridden(access["environ"]) and backend_type == LOCAL
    arguments = {} if is_own else backend_arguments(configuration, backend_type, settings, access)
    if backend_type == KUBERNETES:
        check_kubernetes_arguments(configuration, arguments)
    files, sealing = Files.OWN if is_own else Files.EITHER, sealing_of(configuration, access)
    backend = backend_at(backend_type, configuration.folder, arguments, access, sealing, files)
    if is_own or backend_type != declared_type(configuration):
        backend.terraforms = partial(_declared_backend, configuration, access)
    return backend


def _declared_backend(configuration: Configuration, access: Access) -> Backend:
    """The one that Terraform uses, whatever we have been told."""
    folder, backend_type = configuration.folder, declared_type(configuration)
    settings = remembered_settings(recall_backend(folder), backend_type)
    arguments = backend_arguments(configuration, backend_type, settings, access)
    return backend_at(backend_type, folder, arguments, access, sealing_of(configuration, access), Files.TERRAFORMS)


def last_backend(folder: Path, access: Access) -> BackendMemory | None:
    """The backend that either tool last settled on in this folder. None stands for local files with no block."""
    environ = access["environ"]
    if is_overridden(environ) or not is_newer(initialised_file(folder, environ), backend_file(folder)):
        return recall_backend(folder)
    if not backend_file(folder).exists() and any((folder / OWN_FOLDER).glob("*.json")):
        return None  # Terraform's init knows nothing of those states, and cannot have taken them along.
    return terraforms_backend(folder, environ)


def terraforms_backend(folder: Path, environ: Mapping[str, str]) -> BackendMemory | None:
    theirs = initialised_backend(folder, environ)
    return theirs and BackendMemory(theirs.type, None, initialised_arguments(theirs, environ), None)


def previous_backend(
    folder: Path, memory: BackendMemory | None, access: Access, sealing: Sealing, files: Files = Files.EITHER
) -> Backend:
    backend_type, arguments = (memory.type, memory.arguments) if memory else (LOCAL, {})
    return backend_at(backend_type, folder, arguments, access, sealing, files)


def remembered_settings(memory: BackendMemory | None, backend_type: str) -> dict[str, Any] | None:
    return memory.settings if memory and memory.type == backend_type else None


def memory_of(backend: Backend, settings: dict[str, Any] | None) -> BackendMemory:
    return BackendMemory(backend.type, settings, backend.arguments, backend.server)


def remembered_place(folder: Path, memory: BackendMemory | None, access: Access) -> str:
    if memory is None:
        return place_of(LOCAL, {}, "")
    if memory.server is not None:
        return place_of(memory.type, memory.arguments, memory.server)
    try:
        with closing(previous_backend(folder, memory, access, UNSEALED)) as previous:
            return previous.description
    except DiagnosticError:
        return f'the backend "{memory.type}" that Terraform was initialised with'


def supersedes(newer: State, older: State) -> bool:
    """Whether nothing is lost by leaving `older` behind."""
    return older.is_empty or (newer.lineage == older.lineage and newer.serial >= older.serial)


def check_unchanged(folder: Path, backend: Backend, memory: BackendMemory | None, access: Access) -> None:
    if memory and memory.server is None and (memory.type, memory.arguments) == (backend.type, backend.arguments):
        return
    if (before := remembered_place(folder, memory, access)) == backend.description:
        return
    if memory is None or memory.type == LOCAL:
        files = Files.OWN if is_overridden(access["environ"]) else Files.EITHER
        local = previous_backend(folder, memory, access, backend.sealing, files)
        stores = ((local.store(name), name) for name in local.workspaces())
        left = next((old for old, name in stores if _is_left_behind(old, backend, name, memory)), None)
        if left is None:
            return
        before = left.description
    elif backend.type == memory.type == KUBERNETES and _is_same_but_for_address(backend, memory):
        return
    with closing(backend):
        raise error(
            "The backend has changed",
            f"The state was kept in {before}, and the backend is now {backend.description}. "
            'Run "hclk8s init -migrate-state" to copy the state there, or "hclk8s init -reconfigure" to leave it '
            "behind. If you did not mean to change it, check the kubeconfig's context and HCLK8S_BACKEND.",
        )


def _is_left_behind(old: Store, backend: Backend, workspace: str, memory: BackendMemory | None) -> bool:
    if memory is None and old.place.is_shared and old.place.get().content and backend.store(workspace).peek().exists:
        return False  # Terraform's file is a leftover from before the block, and may be years out of date.
    return not ((state := old.peek()).is_empty or supersedes(backend.store(workspace).peek(), state))


def _is_same_but_for_address(backend: Backend, memory: BackendMemory) -> bool:
    """A cluster can have several addresses, so another address is fine if a state is there."""
    is_alike = place_of(KUBERNETES, backend.arguments, "") == place_of(KUBERNETES, memory.arguments, "")
    return is_alike and any(backend.store(name).peek().exists for name in backend.workspaces())
