"""Workspaces: several states for one folder. Both tools have the same ones, and the same selection."""

import shlex
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Unpack

from hclk8s.base.structs import replace
from hclk8s.base.wording import counted
from hclk8s.config.model import Configuration
from hclk8s.hcl.diagnostics import DiagnosticError, did_you_mean, error
from hclk8s.state.places.backend import check_workspace_name
from hclk8s.state.places.choosing import open_backend
from hclk8s.state.places.remote_workspace import cloud_workspace
from hclk8s.state.places.settings import DEFAULT_WORKSPACE, Access, is_overridden
from hclk8s.state.places.workdir import recall_workspace, remember_workspace


def current_workspace(folder: Path, environ: Mapping[str, str]) -> str:
    return check_workspace_name(environ.get("TF_WORKSPACE") or recall_workspace(folder, environ) or DEFAULT_WORKSPACE)


def workspace_of(configuration: Configuration, access: Access) -> str:
    """The current one, unless a cloud block names one: Terraform's `init` selects that."""
    folder, environ = configuration.folder, access["environ"]
    current, named = current_workspace(folder, environ), cloud_workspace(configuration, access)
    if not named or named == current:
        return current
    if not is_overridden(environ):
        if environ.get("TF_WORKSPACE"):
            raise error("TF_WORKSPACE contradicts the cloud block", f'It is "{current}", and the block says "{named}".')
        return named
    if environ.get("TF_WORKSPACE") or recall_workspace(folder, environ):
        return current
    try:
        backend = open_backend(configuration, access)
    except DiagnosticError:  # It is not initialised, which any command that needs the state will say.
        return named
    with closing(backend):  # A copy of the state may be in the default one.
        return current if backend.store(current).peek().exists else named


def list_workspaces(configuration: Configuration, **access: Unpack[Access]) -> list[str]:
    if not is_overridden(access["environ"]) and (named := cloud_workspace(configuration, access)):
        return [named]
    with closing(open_backend(configuration, access)) as backend:
        return backend.workspaces()


def select_workspace(
    configuration: Configuration, name: str, *, or_create: bool = False, **access: Unpack[Access]
) -> None:
    _check_selectable(name, access["environ"])
    if name in (names := list_workspaces(configuration, **access)):
        remember_workspace(configuration.folder, access["environ"], name)
    elif or_create:
        new_workspace(configuration, name, **access)
    else:
        raise _missing(name, names, f' To create it: "hclk8s workspace new {shlex.quote(name)}".')


def new_workspace(
    configuration: Configuration,
    name: str,
    *,
    first: Path | None = None,
    lock_timeout: float = 0,
    **access: Unpack[Access],
) -> None:
    """Create it, with the state in that file or an empty one, and select it."""
    _check_selectable(name, access["environ"])
    if name in list_workspaces(configuration, **access):
        raise error(f'Workspace "{name}" already exists', f'To use it: "hclk8s workspace select {shlex.quote(name)}".')
    with closing(open_backend(configuration, access)) as backend:
        store = backend.store(name)
        state = store.read_file(first.read_bytes(), str(first)) if first else None
        with store.lock("workspace new", lock_timeout):
            if not (found := store.read()).is_empty:  # An account that may not list sees only the default workspace.
                raise error(f'Workspace "{name}" already exists', f"{store.description} has its state.")
            # A copy gets a lineage of its own, so that it cannot be pushed over its original by mistake.
            store.save(replace(state, lineage=found.lineage, serial=found.serial) if state else found)
    remember_workspace(configuration.folder, access["environ"], name)


def delete_workspace(
    configuration: Configuration, name: str, *, force: bool = False, lock_timeout: float = 0, **access: Unpack[Access]
) -> None:
    """Remove its state, never its objects."""
    if check_workspace_name(name) == DEFAULT_WORKSPACE:
        raise error("The default workspace cannot be deleted")
    if name == current_workspace(configuration.folder, access["environ"]):
        raise error(f'Workspace "{name}" is the current one', "Select another before deleting it.")
    with closing(open_backend(configuration, access)) as backend:
        if name not in (names := backend.workspaces()):
            raise _missing(name, names)
        store = backend.store(name)
        with store.lock("workspace delete", lock_timeout):
            state = store.read()
            if (count := len(state.records | state.intents)) and not force:
                raise error(
                    f'Workspace "{name}" is not empty',
                    f"It tracks {counted(count, 'resource instance')}. Destroy first, or use -force to "
                    "forget what it tracks and leave that in the cluster.",
                )
            store.delete()


def _check_selectable(name: str, environ: Mapping[str, str]) -> None:
    if check_workspace_name(name) != (fixed := environ.get("TF_WORKSPACE") or name):
        raise error("TF_WORKSPACE chooses the workspace", f"It is set to {fixed!r}. Unset it to select another.")


def _missing(name: str, names: list[str], advice: str = "") -> Exception:
    return error(f'Workspace "{name}" does not exist', f"{did_you_mean(name, names)}{advice}".strip())
