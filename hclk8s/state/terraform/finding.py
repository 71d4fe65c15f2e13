"""Finding the state of Terraform or OpenTofu. It is only ever read."""

import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Unpack

from hclk8s.cluster.kinds import SECRET
from hclk8s.config.model import Configuration
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.state.backends.choosing import remembered_settings
from hclk8s.state.backends.places import connect_backend, service_of
from hclk8s.state.backends.secret_layout import secret_bytes
from hclk8s.state.backends.settings import (
    KUBERNETES,
    LOCAL,
    Access,
    backend_arguments,
    chosen_type,
    declared_type,
    sealing_of,
)
from hclk8s.state.backends.workdir import read_optional, recall_backend
from hclk8s.state.encryption.sealing import Sealing
from hclk8s.state.remote.arguments import ARGUMENTS, READ_ONLY
from hclk8s.state.store import check_workspace_name
from hclk8s.state.terraform.format import TerraformState, parse_terraform_state

#: Names a file to read in place of the folder's own, for a backend that hclk8s cannot reach.
STATE_VARIABLE = "HCLK8S_TERRAFORM_STATE"

_LABEL_VALUE = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
_GZIP = 16 + zlib.MAX_WBITS


class OutOfReach(DiagnosticError):
    """Terraform's backend cannot be read, and the run was told not to depend on it."""


def find_terraform_state(
    configuration: Configuration, workspace: str, **access: Unpack[Access]
) -> TerraformState | None:
    """From the block's backend, whatever HCLK8S_BACKEND says; or else from the file that Terraform would migrate."""
    check_workspace_name(workspace)
    if access.get("state_folder"):
        return None
    sealing, backend_type = sealing_of(configuration, access), declared_type(configuration)
    if named := named_terraform_state(configuration.folder, access["environ"], sealing):
        return named
    with _unless_overridden(configuration, access):
        content, name = terraform_content(
            backend_type, configuration.folder, _arguments(configuration, backend_type, access), workspace, access
        )
    if not content and backend_type == KUBERNETES:
        content, name = terraform_content(LOCAL, configuration.folder, {}, workspace, access)
    # Terraform leaves an empty file behind when it moves a state to another backend.
    return parse_terraform_state(sealing.open(content, name), name) if content else None


def named_terraform_state(folder: Path, environ: Mapping[str, str], sealing: Sealing) -> TerraformState | None:
    if not (name := environ.get(STATE_VARIABLE)):
        return None
    if not (content := read_optional(folder / name)):
        raise error("Terraform's state cannot be read", f"{STATE_VARIABLE} names {name}, which is missing or empty.")
    return parse_terraform_state(sealing.open(content, name, may_be_plain=True), name)


def terraform_content(
    backend_type: str, folder: Path, arguments: dict[str, Any], workspace: str, access: Access
) -> tuple[bytes, str]:
    """The state as it is stored, which is empty if there is none, and the name of its place."""
    if backend_type == LOCAL:
        path = _local_path(folder, arguments, workspace)
        return read_optional(path) or b"", str(path)
    if backend_type == KUBERNETES:
        secrets = _secrets(folder, arguments, access, workspace)
        return _from_secrets(secrets) if secrets else (b"", f"the Secrets of namespace {arguments['namespace']}")
    service = service_of(backend_type, folder, arguments, access)
    with service.failing_to("read"):
        return service.terraform_state(workspace), service.description + f', workspace "{workspace}"' * (
            workspace != "default"
        )


@contextmanager
def _unless_overridden(configuration: Configuration, access: Access) -> Iterator[None]:
    """HCLK8S_BACKEND lets a folder run where its block's backend is unknown to us, or is not set up."""
    backend_type = declared_type(configuration)
    if backend_type not in (LOCAL, KUBERNETES, *ARGUMENTS):
        raise OutOfReach(Diagnostic(f'Backend "{backend_type}" is not supported'))
    from hclk8s.state.remote.service import RequestFailed

    try:
        yield
    except DiagnosticError as failure:
        # A backend that is read only is always overridden, so that says nothing of it.
        is_needed = backend_type in READ_ONLY and isinstance(failure, RequestFailed)
        if is_needed or backend_type in (LOCAL, KUBERNETES, chosen_type(configuration, access["environ"])):
            raise
        raise OutOfReach(*failure.diagnostics) from None


def refuse_leftover_state(configuration: Configuration, workspace: str, **access: Unpack[Access]) -> None:
    """A state file beside another backend's block may be years out of date, yet shows that a real state exists."""
    backend_type = declared_type(configuration)
    if backend_type in (LOCAL, KUBERNETES) or access.get("state_folder"):
        return
    if read_optional(path := _local_path(configuration.folder, {}, workspace)):
        raise error(
            "Terraform's state file may be out of date",
            f'Terraform keeps this folder\'s state in backend "{backend_type}", so {path} is a leftover. '
            "Bring the real state along:\n  terraform state pull | hclk8s state import-terraform -",
        )


def _local_path(folder: Path, arguments: dict[str, Any], workspace: str) -> Path:
    if workspace == "default":
        return folder / str(arguments.get("path") or "terraform.tfstate")
    return _workspaces_folder(folder, arguments) / workspace / "terraform.tfstate"


def terraform_workspaces(configuration: Configuration, **access: Unpack[Access]) -> list[str]:
    if access.get("state_folder"):
        return []
    folder, backend_type = configuration.folder, declared_type(configuration)
    local = _workspaces_folder(folder, _arguments(configuration, LOCAL, access))
    names = {path.name for path in local.glob("*") if path.is_dir()}
    with suppress(OutOfReach), _unless_overridden(configuration, access):
        arguments = _arguments(configuration, backend_type, access)
        if backend_type == KUBERNETES:
            names.update(
                dig(each, "metadata", "labels", "tfstateWorkspace") for each in _secrets(folder, arguments, access)
            )
        elif backend_type != LOCAL:
            with (service := service_of(backend_type, folder, arguments, access)).failing_to("read"):
                names.update(service.terraform_workspaces())
    return sorted(filter(None, names))


def _arguments(configuration: Configuration, backend_type: str, access: Access) -> dict[str, Any]:
    settings = remembered_settings(recall_backend(configuration.folder), backend_type)
    return backend_arguments(configuration, backend_type, settings, access)


def _workspaces_folder(folder: Path, arguments: dict[str, Any]) -> Path:
    return folder / str(arguments.get("workspace_dir") or "terraform.tfstate.d")


def _secrets(folder: Path, arguments: dict[str, Any], access: Access, workspace: str = "") -> list[ApiObject]:
    """Those of one workspace, or only the metadata of all."""
    labels = {"tfstate": "true", "tfstateSecretSuffix": arguments.get("secret_suffix", "")}
    if workspace:
        labels["tfstateWorkspace"] = workspace
    if not all(re.fullmatch(_LABEL_VALUE, value) for value in labels.values()):
        return []  # Terraform could not have written it
    selector = ",".join(f"{name}={value}" for name, value in labels.items())
    with closing(connect_backend(folder, arguments, access)) as cluster:
        return cluster.list(SECRET, arguments["namespace"], labels=selector, metadata_only=not workspace)


def _from_secrets(secrets: list[ApiObject]) -> tuple[bytes, str]:
    """OpenTofu writes one Secret. Terraform continues a long state in NAME-part-1, NAME-part-2 and so on."""
    metadata = secrets[0]["metadata"]
    first = "tfstate-{tfstateWorkspace}-{tfstateSecretSuffix}".format_map(metadata["labels"])
    name = f"Secret {metadata['namespace']}/{first}"
    chunks = {secret["metadata"]["name"]: secret_bytes(secret, "tfstate") for secret in secrets}
    if not chunks.get(first):
        return b"", name  # Terraform makes the Secret before it has a state to put there
    ordered = [first, *(f"{first}-part-{number}" for number in range(1, len(chunks)))]
    # Stops at the stream's end, and so ignores parts left over from a longer state.
    stream = zlib.decompressobj(_GZIP)
    try:
        content = stream.decompress(b"".join(chunks.get(each, b"") for each in ordered))
    except zlib.error:
        content = b""
    if not stream.eof:
        raise error(
            "Terraform's state cannot be read",
            f"{name} does not decompress: a part is damaged or missing, or Terraform is writing it just now.",
        )
    return content, name
