"""The outputs of another folder's state, for `terraform_remote_state`."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.plain import load_value
from hclk8s.hcl.values import Value, sensitive, unmark_deep
from hclk8s.state.backends.local import TERRAFORM_FILE, TERRAFORM_FOLDER
from hclk8s.state.encryption.sealing import Sealing
from hclk8s.state.places.backend import backend_at
from hclk8s.state.places.settings import DEFAULT_WORKSPACE, LOCAL, Access, checked_arguments, with_defaults


def remote_outputs(
    backend_type: str, config: Mapping[str, Any], workspace: str, folder: Path, access: Access, sealing: Sealing
) -> dict[str, Value]:
    """An output that is declared sensitive, or is made of such an output of a third state, is marked as a whole."""
    environ, redactor = access["environ"], access["redactor"]
    access = Access(
        environ=environ, kubeconfig=access.get("kubeconfig"), context=access.get("context"), redactor=redactor
    )
    arguments = with_defaults(backend_type, checked_arguments(backend_type, config), environ)
    if backend_type == LOCAL:
        named = folder / ((workspace != DEFAULT_WORKSPACE and arguments.get("workspace_dir")) or arguments["path"])
        if named.name in (TERRAFORM_FILE, TERRAFORM_FOLDER):  # The other folder may have no block, and so use state/.
            folder, arguments = named.parent, {}
    with closing(backend_at(backend_type, folder, arguments, access, sealing)) as backend:
        store = backend.store(workspace, is_foreign=True)
        if not (state := store.peek()).exists:
            raise error("Unable to find remote state", f"There is no state in {store.description}.")
    plain = {name: unmark_deep(load_value(each.value))[0] for name, each in state.outputs.items()}
    secret = {name for name, each in state.outputs.items() if each.sensitive or each.concealed}
    return {name: sensitive(value) if name in secret else value for name, value in plain.items()}
