"""The place where a folder's states are kept, and the store of each workspace there."""

from __future__ import annotations

import importlib
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from hclk8s.base.redaction import Redactor
from hclk8s.hcl.diagnostics import error
from hclk8s.state.backends.arguments import with_variables
from hclk8s.state.backends.local import OWN_FOLDER, TERRAFORM_FOLDER, Files, Local
from hclk8s.state.backends.service import Service
from hclk8s.state.encryption.sealing import Sealing
from hclk8s.state.legacy.migration import earlier_finder, earlier_workspaces
from hclk8s.state.model import State
from hclk8s.state.places.settings import DEFAULT_WORKSPACE, KUBERNETES, LOCAL, Access
from hclk8s.state.store import ERRORED_FILE, Store

if TYPE_CHECKING:
    from hclk8s.cluster.client import Cluster

#: By backend, the module in `state.backends` that has its service, and the class. They are imported on first use.
_SERVICES = {
    "s3": "s3.S3",
    "gcs": "gcs.Gcs",
    "azurerm": "azure.Azure",
    "pg": "pg.Postgres",
    "http": "http.Http",
    "remote": "cloud.Remote",
    "cloud": "cloud.Cloud",
}


class Backend:
    def __init__(
        self, service: Service, arguments: dict[str, Any], access: Access, sealing: Sealing, server: str = ""
    ) -> None:
        """`arguments` leave out what variables gave. With `server`, they tell this backend from any other."""
        self.service, self.arguments, self.sealing, self.server = service, arguments, sealing, server
        self.type, self._access = service.type, access
        self.description = place_of(self.type, arguments, server)
        self.errored = (access.get("state_folder") or service.folder) / ERRORED_FILE
        self.on_lock: Callable[[], None] = lambda: None
        #: Set where this is not the backend that Terraform uses: it gives that one. Only a migration asks for it.
        self.terraforms: Callable[[], Backend] | None = None

    def store(self, workspace: str, *, is_foreign: bool = False) -> Store:
        """One that `is_foreign` is another folder's."""
        check_workspace_name(workspace)
        theirs = self.terraforms
        read_theirs = (lambda: theirs()._document(workspace)) if theirs else None
        return Store(
            self.service,
            workspace,
            self.sealing,
            interpret=self._interpret,
            find_earlier=earlier_finder(
                self.service, workspace, self.sealing, self._access, read_theirs, is_foreign=is_foreign
            ),
            errored=self.errored,
            notify=self._access.get("notify") or (lambda message: None),
            on_lock=self.on_lock,
        )

    def _document(self, workspace: str) -> State:
        return Store(self.service, workspace, self.sealing, interpret=self._interpret).read()

    def _interpret(self, state: State) -> State:
        return self._access["interpret"](state) if "interpret" in self._access else state

    def workspaces(self) -> list[str]:
        """Those that may have a state. The default comes first."""
        with self.service.failing_to("read"):
            names = {*self.service.workspaces(), *earlier_workspaces(self.service)}
        if self.service.has_default_workspace:
            names.add(DEFAULT_WORKSPACE)
        return sorted(names, key=lambda name: (name != DEFAULT_WORKSPACE, name))

    def close(self) -> None:
        if "kept" not in self._access:
            self.service.close()


def check_workspace_name(name: str) -> str:
    """Apply Terraform's rule, that a name needs no escaping in a URL's path. It also keeps it a plain file name."""
    if not re.fullmatch(r"[A-Za-z0-9_.~$&+=:@-]{1,200}", name) or name in (".", ".."):
        raise error(
            "Invalid workspace name",
            f"{name!r} cannot be used. A name has up to 200 ASCII letters, digits and _ . - ~ $ & + = : @.",
        )
    return name


def backend_at(
    backend_type: str,
    folder: Path,
    arguments: dict[str, Any],
    access: Access,
    sealing: Sealing,
    without_block: Files = Files.EITHER,
) -> Backend:
    """A local backend has arguments exactly if it has a block."""
    if backend_type == LOCAL:
        files = Files.TERRAFORMS if arguments else without_block
        local = Local(arguments, folder, access["environ"], files, notify=access.get("notify"))
        return Backend(local, arguments, access, sealing)
    kept, key = access.get("kept", {}), json.dumps([backend_type, arguments], sort_keys=True, default=str)
    if backend_type == KUBERNETES:
        from hclk8s.state.backends.kubernetes import Kubernetes

        cluster = kept[key] = kept.get(key) or _connect(folder, arguments, access)
        secrets = Kubernetes(arguments, folder, access["environ"], cluster)
        return Backend(secrets, arguments, access, sealing, cluster.server)
    if backend_type not in _SERVICES:
        raise error(f'Backend "{backend_type}" is not supported', "Move its state with Terraform or OpenTofu.")
    if key not in kept:
        module, _, name = _SERVICES[backend_type].partition(".")
        service_type = getattr(importlib.import_module(f"hclk8s.state.backends.{module}"), name)
        kept[key] = service_type(with_variables(backend_type, arguments, access["environ"]), folder, access["environ"])
        kept[key].teach(access.get("redactor") or Redactor())
    service = cast(Service, kept[key])
    return Backend(service, arguments, access, sealing, service.description)


def file_backend(folder: Path, path: Path, access: Access, sealing: Sealing, *, is_private: bool = False) -> Backend:
    """One file for whichever workspace is asked for. Terraform is not expected to read one that `is_private`."""
    own_folder = path.parent if is_private else None
    local = Local({}, folder, access["environ"], own_folder=own_folder, fixed_path=path, notify=access.get("notify"))
    return Backend(local, {"path": str(path)}, access, sealing)


def place_of(backend_type: str, arguments: Mapping[str, Any], server: str) -> str:
    """Say where the states are, in words that differ for any two places."""
    if backend_type == LOCAL:
        if not arguments:
            return f"the folder {OWN_FOLDER}"
        others = arguments.get("workspace_dir") or TERRAFORM_FOLDER
        return str(arguments["path"]) + ("" if others == TERRAFORM_FOLDER else f" and the folder {others}")
    if backend_type == KUBERNETES:
        return f'the Secrets for "{arguments["secret_suffix"]}" in namespace {arguments["namespace"]} at {server}'
    return f'backend "{backend_type}", {server}'


def _connect(folder: Path, arguments: dict[str, Any], access: Access) -> Cluster:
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
        redactor=access.get("redactor"),
    )
