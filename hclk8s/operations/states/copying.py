"""`-backup` and `-state-out`."""

from pathlib import Path

from hclk8s.base.files import replace_file
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.places.workdir import read_optional
from hclk8s.state.store import Store


def copy_state(store: Store, path: Path) -> None:
    """Write the state to a file, sealed as it is in its backend. Only an earlier copy is ever replaced."""
    state = store.read()
    if not state.exists or store.place.is_at(path):
        return
    if there := read_optional(path):
        try:
            copied = store.read_file(there, str(path))
        except DiagnosticError:
            raise error("Cannot copy the state", f"{path} exists and is not a state. Choose another name.") from None
        if copied.lineage != state.lineage and not copied.is_empty:
            raise error("Cannot copy the state", f"{path} holds another state. Remove it, or choose another name.")
    try:
        replace_file(path, store.sealed(state))
    except OSError as failure:
        raise error("Cannot copy the state", f"{path}: {failure.strerror}.") from None
