"""`init`: settling on a folder's backend, with or without moving its states there."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, Unpack

from hclk8s.config.model import Configuration
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.backends.arguments import READ_ONLY
from hclk8s.state.comparing import have_same_content
from hclk8s.state.encryption.sealing import Sealing
from hclk8s.state.places.backend import Backend
from hclk8s.state.places.choosing import (
    check_unchanged,
    configure_backend,
    last_backend,
    memory_of,
    previous_backend,
    remembered_place,
    remembered_settings,
    supersedes,
    terraforms_backend,
)
from hclk8s.state.places.remote_workspace import name_in
from hclk8s.state.places.settings import (
    KUBERNETES,
    LOCAL,
    Access,
    backend_arguments,
    chosen_type,
    is_overridden,
    parse_backend_config,
)
from hclk8s.state.places.terraform_init import initialised_file
from hclk8s.state.places.transfer import overwrite
from hclk8s.state.places.workdir import BackendMemory, backend_file, forget, remember_backend
from hclk8s.state.store import Store


class Initialised(NamedTuple):
    description: str
    migrated: tuple[str, ...] = ()  # workspaces


def initialise_backend(
    configuration: Configuration,
    *,
    workspace: str,
    backend_config: Sequence[str] = (),
    migrate: bool = False,
    reconfigure: bool = False,
    force_copy: bool = False,
    lock_timeout: float = 0,
    **access: Unpack[Access],
) -> Initialised:
    """Settle on the configured backend, and remember it. `force_copy` is a migration that overwrites."""
    if reconfigure and (migrate or force_copy):
        raise error("Conflicting flags", "-reconfigure leaves the state behind, and -migrate-state takes it along.")
    if state_folder := access.get("state_folder"):
        return Initialised(f"the folder {state_folder}")
    folder, environ = configuration.folder, access["environ"]
    backend_type, memory = chosen_type(configuration, environ), None if reconfigure else last_backend(folder, access)
    settings = {} if reconfigure else remembered_settings(memory, backend_type)
    # With HCLK8S_BACKEND=local, a pipeline's -backend-config is meant for the overridden block.
    if backend_config and not (backend_type == LOCAL and is_overridden(environ)):
        settings = parse_backend_config(configuration, backend_type, backend_config)
    with closing(configure_backend(configuration, backend_type, settings, access)) as backend:
        backend.workspaces()  # This shows now that it can be reached.
        migrated: list[str] = []
        if (migrate or force_copy) and remembered_place(folder, memory, access) != backend.description:
            with closing(_reachable_previous(folder, memory, access, backend.sealing)) as previous:
                migrated = _migrate(previous, backend, workspace, force_copy, lock_timeout)
        elif not reconfigure:
            check_unchanged(folder, backend, memory, access)
        is_outdated = not is_overridden(environ) and _terraform_looks_elsewhere(backend, access)
        if is_outdated and settings is None:  # What Terraform's init was given must outlast its record.
            written = backend_arguments(configuration, backend_type, {}, access)
            settings = {name: each for name, each in backend.arguments.items() if each != written.get(name)}
        if backend.type != LOCAL or backend.arguments:
            remember_backend(folder, memory_of(backend, settings))
        else:
            forget(backend_file(folder))
        if is_outdated:
            forget(initialised_file(folder, environ))
        description = backend.store(workspace).description if backend.type == LOCAL else backend.description
        return Initialised(description.removeprefix(f"{folder}/"), tuple(migrated))


def _terraform_looks_elsewhere(backend: Backend, access: Access) -> bool:
    """It would then go on with another state, or offer to copy that over this one. With no record, it asks for init."""
    folder = backend.service.folder
    try:
        memory = terraforms_backend(folder, access["environ"])
    except DiagnosticError:
        return True
    return memory is not None and remembered_place(folder, memory, access) != backend.description


def _reachable_previous(folder: Path, memory: BackendMemory | None, access: Access, sealing: Sealing) -> Backend:
    previous = previous_backend(folder, memory, access, sealing)
    if memory and memory.server not in (None, previous.server):
        previous.close()
        advice = "Set the earlier variables again, and name the new place in the backend block."
        if memory.type == KUBERNETES:
            advice = (
                "Select the earlier context again, and name the new cluster in the backend block with config_context."
            )
        raise error(
            "The previous backend is out of reach",
            f"The state is at {memory.server}, but the arguments that led there now "
            f"lead to {previous.server}. {advice}",
        )
    return previous


def _migrate(source: Backend, destination: Backend, current: str, force: bool, lock_timeout: float) -> list[str]:
    """Can be run again after a failure: a state that has arrived already is left alone."""
    # A cloud block's only state goes where the next run will look for it.
    names = [current] if source.type == "cloud" and name_in(source.arguments) else source.workspaces()
    stores = {name: source.store(name) for name in names}
    pairs = {name: (old, destination.store(name)) for name, old in stores.items() if old.peek().exists}
    pairs = {name: (old, new) for name, (old, new) in pairs.items() if old.description != new.description}
    for old, new in pairs.values():
        can_lock = source.type not in READ_ONLY
        with old.lock("migration", lock_timeout, exclusive=can_lock), new.lock("migration", lock_timeout):
            _copy(old, new, force)
    # A local file that stayed would come back, outdated, if the block were removed. Its backup remains.
    if source.type == LOCAL:
        for old, new in pairs.values():
            with old.lock("migration", lock_timeout):
                if have_same_content(old.read(), new.read()):
                    old.delete()
    return list(pairs)


def _copy(old: Store, new: Store, force: bool) -> None:
    state, there = old.read(), new.read()
    if there.lineage == state.lineage and have_same_content(state, there):
        return
    if not (force or supersedes(state, there)):
        raise error(
            "The new backend already holds a state",
            f"{new.description} has lineage {there.lineage} at serial {there.serial}, which copying "
            f"{old.description} (lineage {state.lineage}, serial {state.serial}) would undo. "
            "Use -force-copy to overwrite it, or -reconfigure to use it as it is.",
        )
    overwrite(new, state)
