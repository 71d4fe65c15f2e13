"""The three sorts of place where a folder's states are kept."""

from __future__ import annotations

import importlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from hclk8s.cluster.kinds import SECRET
from hclk8s.mapping.objects import dig
from hclk8s.state.backends.local import LocalStore
from hclk8s.state.places.settings import (
    KUBERNETES,
    LOCAL,
    Access,
)
from hclk8s.state.places.workdir import read_optional
from hclk8s.state.encryption.sealing import Sealing
from hclk8s.state.format.current import FORMAT
from hclk8s.state.backends.arguments import READ_ONLY, with_variables
from hclk8s.state.store import Store, check_workspace_name

if TYPE_CHECKING:
    from hclk8s.cluster.client import Cluster
    from hclk8s.state.backends.service import Service

#: By backend, the module in `state.remote` that has its service, and the class. They are imported on first use.
_SERVICES = {
    "s3": "s3.S3",
    "gcs": "gcs.Gcs",
    "azurerm": "azure.Azure",
    "pg": "pg.Postgres",
    "http": "http.Http",
    **dict.fromkeys(READ_ONLY, "cloud.Cloud"),
}


class Backend(ABC):
    description: str
    #: With the arguments, this tells whether the backend is still the one that a folder remembers.
    server = ""

    def __init__(self, backend_type: str, arguments: dict[str, Any], access: Access, sealing: Sealing) -> None:
        self.type, self.arguments, self.sealing = backend_type, arguments, sealing
        self.on_lock: Callable[[], None] = lambda: None
        self._notify = access.get("notify") or (lambda message: None)

    @abstractmethod
    def store(self, workspace: str) -> Store: ...

    @abstractmethod
    def workspaces(self) -> list[str]:
        """Those that have a state of ours."""

    def close(self) -> None:  # noqa: B027
        """Let go of connections."""


class LocalBackend(Backend):
    """With a `path` in the block, states lie beside that path, but one that is in the usual folder stays there."""

    def __init__(self, folder: Path, arguments: dict[str, Any], access: Access, sealing: Sealing) -> None:
        super().__init__(LOCAL, {"path": arguments["path"]} if arguments.get("path") else {}, access, sealing)
        self._is_rehearsal = bool(access.get("state_folder"))
        self._folders = [access.get("state_folder") or folder / "state"]
        if self.arguments:
            self._folders.append(folder / f"{arguments['path']}.hclk8s")
        self.description = f"the folder {self._folder_of('default')}"

    def _folder_of(self, workspace: str) -> Path:
        names = (f"{workspace}.json", f"{workspace}.json.journal")
        return self._folders[0 if any(os.path.isfile(self._folders[0] / name) for name in names) else -1]

    def store(self, workspace: str) -> Store:
        path = self._folder_of(check_workspace_name(workspace)) / f"{workspace}.json"
        return LocalStore(path, self._notify, self.sealing, self.on_lock, keeps_out_of_git=not self._is_rehearsal)

    def workspaces(self) -> list[str]:
        """The folder may hold other JSON files, and a first run that was killed has left only a journal."""
        paths = (
            path for folder in self._folders for name in ("*.json", "*.json.journal") for path in folder.glob(name)
        )
        ours = (path for path in paths if os.path.isfile(path) and FORMAT.encode() in (read_optional(path) or b""))
        return sorted({path.name.removesuffix(".journal").removesuffix(".json") for path in ours})


class ClusterBackend(Backend):
    def __init__(self, folder: Path, arguments: dict[str, Any], access: Access, sealing: Sealing) -> None:
        super().__init__(KUBERNETES, arguments, access, sealing)
        self.cluster = connect_backend(folder, arguments, access)
        self.server, self.namespace, self.suffix = (
            self.cluster.server,
            arguments["namespace"],
            arguments["secret_suffix"],
        )
        self.description = place_of(KUBERNETES, arguments, self.server)

    def store(self, workspace: str) -> Store:
        from hclk8s.state.backends.secret_layout import Layout
        from hclk8s.state.backends.secret_store import SecretStore

        layout = Layout(self.namespace, self.suffix, check_workspace_name(workspace), self.arguments.get("labels", {}))
        return SecretStore(self.cluster, layout, self.sealing, notify=self._notify, on_lock=self.on_lock)

    def workspaces(self) -> list[str]:
        from hclk8s.state.backends.secret_layout import WORKSPACE_ANNOTATION, heads_selector

        heads = self.cluster.list(SECRET, self.namespace, labels=heads_selector(self.suffix), metadata_only=True)
        return sorted(filter(None, (dig(head, "metadata", "annotations", WORKSPACE_ANNOTATION) for head in heads)))

    def close(self) -> None:
        self.cluster.close()


class RemoteBackend(Backend):
    def __init__(
        self, backend_type: str, folder: Path, arguments: dict[str, Any], access: Access, sealing: Sealing
    ) -> None:
        super().__init__(backend_type, arguments, access, sealing)
        self.service = service_of(backend_type, folder, arguments, access)
        self.server, self._is_lent = self.service.description, "kept" in access
        self.description = place_of(backend_type, arguments, self.server)

    def store(self, workspace: str) -> Store:
        from hclk8s.state.backends.store import RemoteStore

        return RemoteStore(
            self.service, check_workspace_name(workspace), self.sealing, notify=self._notify, on_lock=self.on_lock
        )

    def workspaces(self) -> list[str]:
        with self.service.failing_to("read"):
            parts = [
                name.removeprefix(self.service.root).partition("/") for name in self.service.names(self.service.root)
            ]
        return sorted(workspace for workspace, _, rest in parts if rest == "state")

    def close(self) -> None:
        if not self._is_lent:
            self.service.close()


def backend_at(backend_type: str, folder: Path, arguments: dict[str, Any], access: Access, sealing: Sealing) -> Backend:
    if backend_type == LOCAL:
        return LocalBackend(folder, arguments, access, sealing)
    if backend_type == KUBERNETES:
        return ClusterBackend(folder, arguments, access, sealing)
    return RemoteBackend(backend_type, folder, arguments, access, sealing)


def place_of(backend_type: str, arguments: Mapping[str, Any], server: str) -> str:
    """Says where the states are, and differs for any two places."""
    if backend_type == LOCAL:
        return f"the folder {arguments['path']}.hclk8s" if arguments.get("path") else "the folder state"
    if backend_type == KUBERNETES:
        return f'the Secrets for "{arguments["secret_suffix"]}" in namespace {arguments["namespace"]} at {server}'
    return f'backend "{backend_type}", beside {server}'


def service_of(backend_type: str, folder: Path, arguments: Mapping[str, Any], access: Access) -> Service:
    kept, key = access.get("kept", {}), json.dumps([backend_type, arguments], sort_keys=True, default=str)
    if key not in kept:
        module, _, name = _SERVICES[backend_type].partition(".")
        service = getattr(importlib.import_module(f"hclk8s.state.backends.{module}"), name)
        kept[key] = service(with_variables(backend_type, arguments, access["environ"]), folder, access["environ"])
    return cast("Service", kept[key])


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
