"""Opening the place where a folder's states are kept, and noticing when that place has changed."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from hclk8s.cluster.kinds import SECRET
from hclk8s.config.model import INPUT_SUFFIXES, Configuration
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.mapping.objects import dig
from hclk8s.state.backends.local import LocalStore
from hclk8s.state.backends.secret_layout import WORKSPACE_ANNOTATION, Layout, heads_selector
from hclk8s.state.backends.settings import (
    KUBERNETES,
    LOCAL,
    Access,
    backend_arguments,
    check_kubernetes_arguments,
    chosen_type,
)
from hclk8s.state.backends.workdir import BackendMemory, read_optional, recall_backend, remember_backend
from hclk8s.state.format.current import FORMAT
from hclk8s.state.model import State
from hclk8s.state.store import Store, check_workspace_name

if TYPE_CHECKING:
    from hclk8s.cluster.client import Cluster


class LocalBackend:
    def __init__(self, state_folder: Path, notify: Callable[[str], None] | None = None) -> None:
        self.description = f"the folder {state_folder}"
        self._folder, self._notify = state_folder, notify

    def store(self, workspace: str) -> Store:
        return LocalStore(self._folder / f"{check_workspace_name(workspace)}.json", self._notify)

    def workspaces(self) -> list[str]:
        """The folder may hold other JSON files, and a first run that was killed has left only a journal."""
        paths = (*self._folder.glob("*.json"), *self._folder.glob("*.json.journal"))
        ours = (path for path in paths if os.path.isfile(path) and FORMAT.encode() in (read_optional(path) or b""))
        return sorted({path.name.removesuffix(".journal").removesuffix(".json") for path in ours})

    def close(self) -> None:
        """It holds nothing open."""


class ClusterPlace(NamedTuple):
    """Where in which cluster a folder's states are kept."""

    server: str
    namespace: str
    suffix: str

    @classmethod
    def of(cls, arguments: dict[str, Any], server: str) -> ClusterPlace:
        return cls(server, arguments["namespace"], arguments["secret_suffix"])

    def __str__(self) -> str:
        return f'the Secrets for "{self.suffix}" in namespace {self.namespace} at {self.server}'


class ClusterBackend:
    def __init__(self, folder: Path, arguments: dict[str, Any], access: Access) -> None:
        self.arguments = arguments
        self.cluster = connect_backend(folder, arguments, access)
        self.place = ClusterPlace.of(arguments, self.cluster.server)
        self.namespace, self.suffix, self.description = self.place.namespace, self.place.suffix, str(self.place)
        self.on_lock: Callable[[], None] = lambda: None
        self._notify = access.get("notify") or (lambda message: None)

    def store(self, workspace: str) -> Store:
        from hclk8s.state.backends.secret_store import SecretStore

        layout = Layout(self.namespace, self.suffix, check_workspace_name(workspace), self.arguments.get("labels", {}))
        return SecretStore(self.cluster, layout, notify=self._notify, on_lock=self.on_lock)

    def workspaces(self) -> list[str]:
        heads = self.cluster.list(SECRET, self.namespace, labels=heads_selector(self.suffix), metadata_only=True)
        return sorted(filter(None, (dig(head, "metadata", "annotations", WORKSPACE_ANNOTATION) for head in heads)))

    def close(self) -> None:
        self.cluster.close()


Backend = LocalBackend | ClusterBackend


def connect_backend(folder: Path, arguments: dict[str, Any], access: Access) -> Cluster:
    from hclk8s.cluster.connection import connect

    # Terraform accepts load_config_file and reads config_path whatever it says.
    not_connection = ("secret_suffix", "namespace", "labels", "load_config_file")
    return connect(
        {name: value for name, value in arguments.items() if name not in not_connection},
        folder=folder,
        kubeconfig=access.get("kubeconfig"),
        context=access.get("context"),
        environ=access["environ"],
        log=access.get("log"),
    )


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
            "This folder keeps its state in a cluster. To use a file instead, set HCLK8S_BACKEND=local.",
        )
    if state_path.name.endswith(INPUT_SUFFIXES):
        raise error("That is no name for a state", f"{state_path} is named as a configuration or variables file is.")
    return LocalStore(configuration.folder / state_path, access.get("notify"))


def open_backend(configuration: Configuration, access: Access) -> Backend:
    """Refuses a backend other than the one that holds the folder's state, which would look like an empty state."""
    if state_folder := access.get("state_folder"):
        return LocalBackend(state_folder, access.get("notify"))
    folder, backend_type = configuration.folder, chosen_type(configuration, access["environ"])
    memory = recall_backend(folder)
    settings = remembered_settings(memory, backend_type)
    backend = configure_backend(configuration, backend_type, settings, access)
    check_unchanged(folder, backend, memory)
    if isinstance(backend, ClusterBackend) and (current := memory_of(backend, settings)) != memory:

        def remember() -> None:
            with suppress(DiagnosticError):  # a read-only checkout can still keep its state in a cluster
                remember_backend(folder, current)

        backend.on_lock = remember
    return backend


def configure_backend(
    configuration: Configuration, backend_type: str, settings: dict[str, Any] | None, access: Access
) -> Backend:
    # A local block's arguments only locate Terraform's state, but a mistake in them is still reported.
    arguments = backend_arguments(configuration, backend_type, settings, access)
    if backend_type == LOCAL:
        return default_backend(configuration.folder, access.get("notify"))
    check_kubernetes_arguments(configuration, arguments)
    return ClusterBackend(configuration.folder, arguments, access)


def default_backend(folder: Path, notify: Callable[[str], None] | None = None) -> LocalBackend:
    return LocalBackend(folder / "state", notify)


def remembered_settings(memory: BackendMemory | None, backend_type: str) -> dict[str, Any] | None:
    return memory.settings if memory and memory.type == backend_type else None


def memory_of(backend: Backend, settings: dict[str, Any] | None) -> BackendMemory:
    if isinstance(backend, LocalBackend):
        return BackendMemory(LOCAL, settings, {}, "")
    return BackendMemory(KUBERNETES, settings, backend.arguments, backend.cluster.server)


def is_remembered_place(backend: Backend, memory: BackendMemory | None) -> bool:
    if memory is None or memory.type != KUBERNETES:
        return isinstance(backend, LocalBackend)
    return isinstance(backend, ClusterBackend) and backend.place == ClusterPlace.of(memory.arguments, memory.server)


def supersedes(newer: State, older: State) -> bool:
    """Whether nothing is lost by leaving `older` behind."""
    if not (older.records or older.intents):
        return True
    return newer.lineage == older.lineage and (newer.serial, newer.played) >= (older.serial, older.played)


def check_unchanged(folder: Path, backend: Backend, memory: BackendMemory | None) -> None:
    if is_remembered_place(backend, memory):
        return
    if memory and memory.type == KUBERNETES:
        place = ClusterPlace.of(memory.arguments, memory.server)
        before = str(place)
        # A cluster can have several addresses, so another address is fine if the state is there.
        is_alike = isinstance(backend, ClusterBackend) and backend.place._replace(server=place.server) == place
        fine = is_alike and bool(backend.workspaces())
    else:
        local = default_backend(folder)
        before = local.description
        fine = all(supersedes(backend.store(name).read(), local.store(name).read()) for name in local.workspaces())
    if not fine:
        with closing(backend):
            raise error(
                "The backend has changed",
                f"The state was kept in {before}, and the backend is now {backend.description}. "
                'Run "hclk8s init -migrate-state" to copy the state there, or "hclk8s init -reconfigure" to leave it '
                "behind. If you did not mean to change it, check the kubeconfig's context and HCLK8S_BACKEND.",
            )
