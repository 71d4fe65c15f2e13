"""Bringing a state into a backend: `init`, with or without a migration, and `state push`."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Unpack

from hclk8s.config.model import Configuration
from hclk8s.hcl.diagnostics import error
from hclk8s.state.places.choosing import (
    check_unchanged,
    configure_backend,
    is_remembered_place,
    memory_of,
    previous_backend,
    remembered_settings,
    supersedes,
)
from hclk8s.state.places.backend import Backend
from hclk8s.state.places.settings import KUBERNETES, LOCAL, Access, chosen_type, declared_type, parse_backend_config
from hclk8s.state.places.workdir import BackendMemory, forget_backend, recall_backend, remember_backend
from hclk8s.state.encryption.sealing import Sealing
from hclk8s.state.format.current import dump_state, load_state
from hclk8s.state.format.secret_keys import with_public_keys
from hclk8s.state.model import State
from hclk8s.state.store import Store


class Initialised(NamedTuple):
    description: str
    migrated: tuple[str, ...] = ()  # workspaces


def initialise_backend(
    configuration: Configuration,
    *,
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
    folder, backend_type = configuration.folder, chosen_type(configuration, access["environ"])
    memory = None if reconfigure else recall_backend(folder)
    settings = {} if reconfigure else remembered_settings(memory, backend_type)
    # With HCLK8S_BACKEND=local, a pipeline's -backend-config is meant for the overridden block.
    if backend_config and not (backend_type == LOCAL != declared_type(configuration)):
        settings = parse_backend_config(configuration, backend_type, backend_config)
    with closing(configure_backend(configuration, backend_type, settings, access)) as backend:
        backend.workspaces()  # shows now that it can be reached
        migrated: list[str] = []
        if (migrate or force_copy) and not is_remembered_place(backend, memory):
            with closing(_reachable_previous(folder, memory, access, backend.sealing)) as previous:
                migrated = _migrate(previous, backend, force_copy, lock_timeout)
                if previous.type == LOCAL != backend.type:
                    _retire(previous, backend, migrated, lock_timeout)
        elif not reconfigure:
            check_unchanged(folder, backend, memory, access)
        if backend_type == LOCAL and not (backend.arguments or (configuration.root.backend and settings is not None)):
            forget_backend(folder)
        else:
            remember_backend(folder, memory_of(backend, settings))
        return Initialised(backend.description, tuple(migrated))


def pull_state(store: Store) -> bytes:
    """With the journal replayed; nothing if there is no state."""
    state = store.read()
    # What the journal added is a version of its own, so that pushing it back loses nothing and is no conflict.
    return dump_state(replace(state, serial=state.serial + bool(state.played))) if state.exists else b""


def push_state(store: Store, content: bytes, name: str, *, force: bool = False) -> State:
    """Make a pulled state current. The caller holds the lock."""
    pushed, current = with_public_keys(load_state(content, name)), store.read()
    if current.exists and not force:
        if pushed.lineage != current.lineage:
            if current.records or current.intents:
                raise _refused(name, f"its lineage is {pushed.lineage}, and the current state's is {current.lineage}")
        elif pushed.serial < (serial := current.serial + bool(current.played)):
            raise _refused(name, f"its serial is {pushed.serial}, and the current state is newer, at {serial}")
        elif pushed.serial == serial and pushed != replace(current, serial=serial):
            raise _refused(name, f"it differs from the current state, yet has the same serial, {serial}")
    return _overwrite(store, current, pushed)


def _refused(name: str, reason: str) -> Exception:
    return error("The state was not pushed", f"{name} could undo changes: {reason}. -force pushes it all the same.")


def _overwrite(store: Store, current: State, state: State) -> State:
    """The serial only ever rises, so no saved plan or old journal can match the new state."""
    return store.save(replace(state, serial=max(state.serial, current.serial, 1)))


def _reachable_previous(folder: Path, memory: BackendMemory | None, access: Access, sealing: Sealing) -> Backend:
    previous = previous_backend(folder, memory, access, sealing)
    if memory and not is_remembered_place(previous, memory):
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


def _migrate(source: Backend, destination: Backend, force: bool, lock_timeout: float) -> list[str]:
    """Can be run again after a failure: a state that has arrived already is left alone."""
    migrated = []
    for workspace in source.workspaces():
        old, new = source.store(workspace), destination.store(workspace)
        with old.lock("migration", lock_timeout), new.lock("migration", lock_timeout):
            state, there = old.read(), new.read()
            if not state.exists:
                continue
            if replace(there, serial=state.serial) != state:
                if not (force or supersedes(state, there)):
                    raise error(
                        "The new backend already holds a state",
                        f"{new.description} has lineage {there.lineage} at serial {there.serial}, which copying "
                        f"{old.description} (lineage {state.lineage}, serial {state.serial}) would undo. "
                        "Use -force-copy to overwrite it, or -reconfigure to use it as it is.",
                    )
                _overwrite(new, there, state)
        migrated.append(workspace)
    return migrated


def _retire(local: Backend, destination: Backend, workspaces: Sequence[str], lock_timeout: float) -> None:
    """A local file that stayed would come back, outdated, if the block were removed. Its backup remains."""
    for workspace in workspaces:
        store = local.store(workspace)
        with store.lock("migration", lock_timeout):
            state = store.read()
            if replace(destination.store(workspace).read(), serial=state.serial) == state:
                store.delete()
