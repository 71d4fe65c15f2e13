"""Finding the state of Terraform or OpenTofu. It is only ever read."""

import re
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any, Unpack

from hclk8s.cluster.kinds import SECRET
from hclk8s.config.model import Configuration
from hclk8s.hcl.diagnostics import error
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.state.backends.choosing import connect_backend, remembered_settings
from hclk8s.state.backends.secret_layout import secret_bytes
from hclk8s.state.backends.settings import (
    KUBERNETES,
    LOCAL,
    Access,
    backend_arguments,
    check_kubernetes_arguments,
    declared_type,
)
from hclk8s.state.backends.workdir import read_optional, recall_backend
from hclk8s.state.store import check_workspace_name
from hclk8s.state.terraform.format import TerraformState, parse_terraform_state

#: Names a file to read in place of the folder's own, for a backend that hclk8s cannot reach.
STATE_VARIABLE = "HCLK8S_TERRAFORM_STATE"

_LABEL_VALUE = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
_GZIP = 16 + zlib.MAX_WBITS


def find_terraform_state(
    configuration: Configuration, workspace: str, **access: Unpack[Access]
) -> TerraformState | None:
    """From the block's backend, whatever HCLK8S_BACKEND says; or else from the file that Terraform would migrate."""
    check_workspace_name(workspace)
    if access.get("state_folder"):
        return None
    if named := access["environ"].get(STATE_VARIABLE):
        if not (content := read_optional(configuration.folder / named)):
            raise error(
                "Terraform's state cannot be read", f"{STATE_VARIABLE} names {named}, which is missing or empty."
            )
        return parse_terraform_state(content, named)
    if declared_type(configuration) == KUBERNETES and (secrets := _secrets(configuration, access, workspace)):
        return _from_secrets(secrets)
    if declared_type(configuration) not in (LOCAL, KUBERNETES):
        return None
    path = _local_path(configuration, workspace, access)
    content = read_optional(path)
    # Terraform leaves an empty file behind when it moves a state to another backend.
    return parse_terraform_state(content, str(path)) if content else None


def refuse_leftover_state(configuration: Configuration, workspace: str, **access: Unpack[Access]) -> None:
    """A state file beside another backend's block may be years out of date, yet shows that a real state exists."""
    backend_type = declared_type(configuration)
    if backend_type in (LOCAL, KUBERNETES) or access.get("state_folder"):
        return
    if read_optional(path := _local_path(configuration, workspace, access)):
        raise error(
            "Terraform's state file may be out of date",
            f'Terraform keeps this folder\'s state in backend "{backend_type}", so {path} is a leftover. '
            "Bring the real state along:\n  terraform state pull | hclk8s state import-terraform -",
        )


def _local_path(configuration: Configuration, workspace: str, access: Access) -> Path:
    arguments = _arguments(configuration, LOCAL, access)
    if workspace == "default":
        return configuration.folder / str(arguments.get("path") or "terraform.tfstate")
    return _workspaces_folder(configuration, arguments) / workspace / "terraform.tfstate"


def terraform_workspaces(configuration: Configuration, **access: Unpack[Access]) -> list[str]:
    if access.get("state_folder"):
        return []
    folder = _workspaces_folder(configuration, _arguments(configuration, LOCAL, access))
    names = {path.name for path in folder.glob("*") if path.is_dir()}
    if declared_type(configuration) == KUBERNETES:
        names.update(dig(each, "metadata", "labels", "tfstateWorkspace") for each in _secrets(configuration, access))
    return sorted(filter(None, names))


def _arguments(configuration: Configuration, backend_type: str, access: Access) -> dict[str, Any]:
    settings = remembered_settings(recall_backend(configuration.folder), backend_type)
    return backend_arguments(configuration, backend_type, settings, access)


def _workspaces_folder(configuration: Configuration, arguments: dict[str, Any]) -> Path:
    return configuration.folder / str(arguments.get("workspace_dir") or "terraform.tfstate.d")


def _secrets(configuration: Configuration, access: Access, workspace: str = "") -> list[ApiObject]:
    """Those of one workspace, or only the metadata of all."""
    arguments = _arguments(configuration, KUBERNETES, access)
    labels = {"tfstate": "true", "tfstateSecretSuffix": arguments.get("secret_suffix", "")}
    if workspace:
        labels["tfstateWorkspace"] = workspace
    if not all(re.fullmatch(_LABEL_VALUE, value) for value in labels.values()):
        return []  # Terraform could not have written it
    check_kubernetes_arguments(configuration, arguments)
    selector = ",".join(f"{name}={value}" for name, value in labels.items())
    with closing(connect_backend(configuration.folder, arguments, access)) as cluster:
        return cluster.list(SECRET, arguments["namespace"], labels=selector, metadata_only=not workspace)


def _from_secrets(secrets: list[ApiObject]) -> TerraformState | None:
    """OpenTofu writes one Secret. Terraform continues a long state in NAME-part-1, NAME-part-2 and so on."""
    metadata = secrets[0]["metadata"]
    first = "tfstate-{tfstateWorkspace}-{tfstateSecretSuffix}".format_map(metadata["labels"])
    name = f"Secret {metadata['namespace']}/{first}"
    chunks = {secret["metadata"]["name"]: secret_bytes(secret, "tfstate") for secret in secrets}
    if not chunks.get(first):
        return None  # Terraform makes the Secret before it has a state to put there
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
    return parse_terraform_state(content, name)
