"""The outputs of another folder's state, for `terraform_remote_state`."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.plain import load_value
from hclk8s.hcl.values import Value, unmark_deep
from hclk8s.state.backends.local import LocalStore
from hclk8s.state.places.backend import RemoteBackend, backend_at
from hclk8s.state.places.settings import KUBERNETES, LOCAL, Access, checked_arguments
from hclk8s.state.places.workdir import read_optional
from hclk8s.state.encryption.sealing import Sealing
from hclk8s.state.format.current import FORMAT
from hclk8s.state.model import State
from hclk8s.state.store import check_workspace_name
from hclk8s.state.terraform.finding import terraform_content
from hclk8s.state.terraform.format import parse_terraform_state
from hclk8s.state.document.values import terraform_value


def remote_outputs(
    backend_type: str, config: Mapping[str, Any], workspace: str, folder: Path, access: Access, sealing: Sealing
) -> dict[str, Value]:
    """From our state if there is one, and otherwise from Terraform's. As there, sensitive outputs are not marked."""
    arguments = checked_arguments(backend_type, config)
    # The variables that say where this folder's state is say nothing of the other's.
    environ = {name: value for name, value in access["environ"].items() if not name.startswith("HCLK8S_HTTP_")}
    access = Access(environ=environ, kubeconfig=access.get("kubeconfig"), context=access.get("context"))
    if backend_type == KUBERNETES:
        arguments = {"namespace": environ.get("KUBE_NAMESPACE") or "default", "secret_suffix": ""} | arguments
    for state in _ours(backend_type, arguments, check_workspace_name(workspace), folder, access, sealing):
        if state.exists:
            return {name: unmark_deep(load_value(each.value))[0] for name, each in state.outputs.items()}
    content, name = terraform_content(backend_type, folder, arguments, workspace, access)
    if not content:
        raise error(
            "Unable to find remote state", f"There is no state in {name}, neither Terraform's nor one of hclk8s."
        )
    outputs = parse_terraform_state(sealing.open(content, name), name).outputs
    return {name: terraform_value({"value": each.value, "type": each.type}) for name, each in outputs.items()}


def _ours(
    backend_type: str, arguments: dict[str, Any], workspace: str, folder: Path, access: Access, sealing: Sealing
) -> Iterator[State]:
    """What is at each place where the other folder may keep a state of ours."""
    if backend_type != LOCAL:
        with closing(backend_at(backend_type, folder, arguments, access, sealing)) as backend:
            if isinstance(backend, RemoteBackend):
                with backend.service.failing_to("read"):
                    if not backend.service.locate_ours():
                        return
            yield backend.store(workspace).read()
        return
    path = folder / arguments.get("path", "terraform.tfstate")
    places = [Path(f"{path}.hclk8s")]
    if path.name == "terraform.tfstate" and "path" in arguments:  # The other folder may have no backend block.
        places.insert(0, path.parent / "state")
    if "workspace_dir" in arguments:
        places.append((folder / arguments["workspace_dir"]).parent / "state")
    paths = [place / f"{workspace}.json" for place in places]
    if FORMAT.encode() in (read_optional(path) or b"")[:100]:
        paths.insert(0, path)
    yield from (LocalStore(each, sealing=sealing).read() for each in paths)
