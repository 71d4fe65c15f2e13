"""Taking a state out of its backend, and bringing one in: `state pull` and `state push`."""

from hclk8s.base.structs import replace
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.comparing import have_same_content, lost_to
from hclk8s.state.document.checks import read_json, write_json
from hclk8s.state.document.writing import write_document
from hclk8s.state.model import State
from hclk8s.state.store import Store


def pull_state(store: Store, serial: int | None = None) -> bytes:
    """The document as we would write it, indented, or one from the history. Nothing if there is no state."""
    state = store.peek() if serial is None else store.read_file(store.history.content(serial), f"Serial {serial}")
    return write_json(read_json(write_document(state)), readable=True) if state.exists else b""


def push_state(store: Store, content: bytes, name: str, *, force: bool = False) -> State:
    """Make a pulled state current, under Terraform's rules. The caller holds the lock."""
    pushed, current = store.read_file(content, name), store.peek() if force else store.read()
    if not (force or (current.is_empty and not current.outputs)):
        if pushed.lineage != current.lineage:
            raise _refused(name, f"its lineage is {pushed.lineage}, and the current state's is {current.lineage}")
        if pushed.serial < current.serial:
            raise _refused(name, f"its serial is {pushed.serial}, and the current state is newer, at {current.serial}")
        if pushed.serial == current.serial and not have_same_content(pushed, current):
            raise _refused(name, f"it differs from the current state, yet has the same serial, {current.serial}")
    saved = overwrite(store, pushed)
    store.remove_errored()
    return saved


def _refused(name: str, reason: str) -> DiagnosticError:
    return error("The state was not pushed", f"{name} could undo changes: {reason}. -force pushes it all the same.")


def import_state(store: Store, content: bytes, name: str) -> State:
    """Take a state that Terraform keeps where we cannot write. The caller holds the lock.

    The two copies may both have been written since an earlier import, so their serials say nothing.
    """
    imported, current = store.read_file(content, name), store.read()
    if not current.is_empty and imported.lineage != current.lineage:
        detail = f"The state in {store.description} holds resources, and was not made from this one."
        raise error("There is a state already", f"{detail} It has been left as it is. Use a new workspace, or -state.")
    if lost := lost_to(current, imported):
        raise error(
            "The state has changed since it was imported",
            f"{name} lacks these, or has other values for them: {', '.join(lost)}. Nothing was changed. "
            'To replace the state all the same, use "hclk8s state push -force".',
        )
    return overwrite(store, imported)


def overwrite(store: Store, state: State) -> State:
    """The serial only ever rises, so no saved plan can match the new state. The caller holds the lock."""
    return store.save(store.write(replace(state, serial=max(state.serial, store.peek().serial))))
