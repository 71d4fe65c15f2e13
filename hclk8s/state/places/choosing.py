"""Opening the place where a folder's states are kept, and noticing when that place has changed."""

from __future__ import annotations

from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Unpack

from hclk8s.config.model import INPUT_SUFFIXES, Configuration
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.backends.local import LocalStore
from hclk8s.state.places.backend import Backend, LocalBackend, backend_at, place_of
from hclk8s.state.places.settings import (
    KUBERNETES,
    LOCAL,
    Access,
    backend_arguments,
    check_kubernetes_arguments,
    chosen_type,
    sealing_of,
)
from hclk8s.state.places.workdir import BackendMemory, recall_backend, remember_backend
from hclk8s.state.encryption.sealing import UNSEALED, Sealing
from hclk8s.state.model import State
from hclk8s.state.store import Store, check_workspace_name


def open_store(
    configuration: Configuration, *, workspace: str, state_path: Path | None = None, **access: Unpack[Access]
) -> Store:
    """The state of one workspace. `state_path` is -state, relative to the configuration's folder."""
    check_workspace_name(workspace)
    if state_path is None or access.get("state_folder"):
        return open_backend(configuration, access).store(workspace)
    if chosen_type(configuration, access["environ"]) != LOCAL:
        raise error(
            "-state is for local state",
            "This folder keeps its state in a backend. To use a file instead, set HCLK8S_BACKEND=local.",
        )
    if state_path.name.endswith(INPUT_SUFFIXES):
        raise error("That is no name for a state", f"{state_path} is named as a configuration or variables file is.")
    return LocalStore(configuration.folder / state_path, access.get("notify"), sealing_of(configuration, access))


def open_backend(configuration: Configuration, access: Access) -> Backend:
    """Refuses a backend other than the one that holds the folder's state, which would look like an empty state."""
    if access.get("state_folder"):
        return LocalBackend(configuration.folder, {}, access, UNSEALED)
    folder, backend_type = configuration.folder, chosen_type(configuration, access["environ"])
    memory = recall_backend(folder)
    settings = remembered_settings(memory, backend_type)
    backend = configure_backend(configuration, backend_type, settings, access)
    check_unchanged(folder, backend, memory, access)
    if (backend.type != LOCAL or backend.arguments) and (current := memory_of(backend, settings)) != memory:

        def remember() -> None:
            with suppress(DiagnosticError):  # a read-only checkout can still keep its state elsewhere
                remember_backend(folder, current)

        backend.on_lock = remember
    return backend


def configure_backend(
    configuration: Configuration, backend_type: str, settings: dict[str, Any] | None, access: Access
) -> Backend:
    arguments = backend_arguments(configuration, backend_type, settings, access)
    if backend_type == KUBERNETES:
        check_kubernetes_arguments(configuration, arguments)
    return backend_at(backend_type, configuration.folder, arguments, access, sealing_of(configuration, access))


def previous_backend(folder: Path, memory: BackendMemory | None, access: Access, sealing: Sealing) -> Backend:
    return backend_at(memory.type if memory else LOCAL, folder, memory.arguments if memory else {}, access, sealing)


def remembered_settings(memory: BackendMemory | None, backend_type: str) -> dict[str, Any] | None:
    return memory.settings if memory and memory.type == backend_type else None


def memory_of(backend: Backend, settings: dict[str, Any] | None) -> BackendMemory:
    return BackendMemory(backend.type, settings, backend.arguments, backend.server)


def _remembered_place(memory: BackendMemory | None) -> str:
    return place_of(memory.type, memory.arguments, memory.server) if memory else place_of(LOCAL, {}, "")


def is_remembered_place(backend: Backend, memory: BackendMemory | None) -> bool:
    return place_of(backend.type, backend.arguments, backend.server) == _remembered_place(memory)


def supersedes(newer: State, older: State) -> bool:
    """Whether nothing is lost by leaving `older` behind."""
    if not (older.records or older.intents):
        return True
    return newer.lineage == older.lineage and (newer.serial, newer.played) >= (older.serial, older.played)


def check_unchanged(folder: Path, backend: Backend, memory: BackendMemory | None, access: Access) -> None:
    if is_remembered_place(backend, memory):
        return
    before = _remembered_place(memory)
    if memory is None or memory.type == LOCAL:
        local = previous_backend(folder, memory, access, backend.sealing)
        before = local.description
        fine = all(supersedes(backend.store(name).read(), local.store(name).read()) for name in local.workspaces())
    else:
        # A cluster can have several addresses, so another address is fine if the state is there.
        is_alike = backend.type == KUBERNETES and place_of(KUBERNETES, backend.arguments, memory.server) == before
        fine = is_alike and bool(backend.workspaces())
    if not fine:
        with closing(backend):
            raise error(
                "The backend has changed",
                f"The state was kept in {before}, and the backend is now {backend.description}. "
                'Run "hclk8s init -migrate-state" to copy the state there, or "hclk8s init -reconfigure" to leave it '
                "behind. If you did not mean to change it, check the kubeconfig's context and HCLK8S_BACKEND.",
            )
