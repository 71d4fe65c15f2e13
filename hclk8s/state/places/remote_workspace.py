"""What a `cloud` block or a `remote` backend gives a run besides its state: a workspace's name, and variables."""

from collections.abc import Mapping
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, cast

from hclk8s.config.inputs import GivenValues
from hclk8s.config.model import Configuration
from hclk8s.hcl.diagnostics import DiagnosticError, Source, error
from hclk8s.hcl.evaluator import evaluate_constant
from hclk8s.hcl.expression_parser import parse_expression
from hclk8s.hcl.values import Value, nfc
from hclk8s.state.backends.arguments import READ_ONLY
from hclk8s.state.encryption.sealing import UNSEALED
from hclk8s.state.places.backend import backend_at
from hclk8s.state.places.choosing import last_backend, remembered_settings
from hclk8s.state.places.settings import Access, backend_arguments, declared_type, is_overridden

if TYPE_CHECKING:
    from hclk8s.state.backends.cloud import Cloud, RemoteVariable


def cloud_workspace(configuration: Configuration, access: Access) -> str:
    """The name that a cloud block gives, if any. A fault in the block is reported when the state is opened."""
    if declared_type(configuration) == "cloud":
        with suppress(DiagnosticError):
            return name_in(backend_arguments(configuration, "cloud", {}, access))
    return ""


def name_in(arguments: Mapping[str, Any]) -> str:
    return next((each.get("name") or "" for each in arguments.get("workspaces") or ()), "")


def remote_inputs(
    configuration: Configuration, workspace: str, access: Access
) -> tuple[dict[str, Value], Mapping[str, str]]:
    """The remote workspace's values, and the run's environment over its TF_VAR_ variables."""
    folder, declared, environ = configuration.folder, configuration.root.variables, access["environ"]
    backend_type = declared_type(configuration)
    if backend_type not in READ_ONLY or not declared or is_overridden(environ) or access.get("state_folder"):
        return {}, environ
    settings = remembered_settings(last_backend(folder, access), backend_type)
    arguments = backend_arguments(configuration, backend_type, settings, access)
    with (
        closing(backend_at(backend_type, folder, arguments, access, UNSEALED)) as backend,
        backend.service.failing_to("read"),
    ):
        found = [each for each in cast("Cloud", backend.service).variables(workspace) if each.name in declared]
    given = GivenValues(folder, declared, access.get("options", ()), environ).latest
    if hidden := sorted({each.name for each in found if each.text is None} - given.keys()):
        raise error(
            "A variable of the remote workspace cannot be read",
            f"The server keeps sensitive values to itself, and a plan without them would not be true. "
            f"Give {', '.join(hidden)} with -var, a variables file or TF_VAR_{hidden[0]}.",
            declared[hidden[0]].span,
        )
    readable = [each for each in found if each.text is not None]
    values = {each.name: _value_of(each) for each in readable if not each.is_environment}
    return values, {f"TF_VAR_{each.name}": each.text or "" for each in readable if each.name not in values} | dict(
        environ
    )


def _value_of(variable: "RemoteVariable") -> Value:
    if not variable.is_hcl:
        return nfc(variable.text or "")
    try:
        return evaluate_constant(parse_expression(Source(variable.name, (variable.text or "").strip())))
    except DiagnosticError:
        detail = f"The remote workspace marks var.{variable.name} as HCL, and its value is not a literal."
        raise error("Invalid value for input variable", detail) from None
