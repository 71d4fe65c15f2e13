"""Other providers' resources. We never change them; references to them are read from Terraform's state."""

import re
from collections.abc import Iterable
from typing import Any

from hclk8s.config.addresses import InstanceAddress
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import DiagnosticError, Span, error
from hclk8s.hcl.plain import from_plain
from hclk8s.hcl.types import type_from_json
from hclk8s.hcl.values import Value, ValuePath, sensitive
from hclk8s.state.terraform_format import TerraformInstance

#: Older states leave out what only the provider's schema calls sensitive, so an attribute's name has to tell.
_SOUNDS_SECRET = re.compile(
    r"(^|_)(password|secret|token|bcrypt_hash|secret_string|secret_data|connection_string|kube_config(_raw)?)$"
    r"|private_key|(client|secret|access)_key$"
)
_SECRET_ATTRIBUTES = {("random_password", "result"), ("aws_ssm_parameter", "value"), ("vault_generic_secret", "data")}


def terraform_value(data: Any, sensitive_paths: Iterable[ValuePath] = ()) -> Value:
    """A value in Terraform's state, where one of no fixed type is wrapped together with its type."""
    paths = list(sensitive_paths)
    if () in paths:
        return sensitive(terraform_value(data))
    if isinstance(data, dict) and data.keys() == {"value", "type"}:
        try:
            typed = convert(from_plain(data["value"]), type_from_json(data["type"]))
        except (ValueError, ConversionError):
            pass  # an ordinary object that happens to have those two names
        else:
            return sensitive(typed) if paths else typed

    def below(step: str | int, child: Any) -> Value:
        return terraform_value(child, [path[1:] for path in paths if path[0] == step])

    if isinstance(data, dict):
        return {name: below(name, child) for name, child in data.items()}
    return [below(index, child) for index, child in enumerate(data)] if isinstance(data, list) else from_plain(data)


def foreign_value(instance: TerraformInstance) -> Value:
    by_name = [
        (name,)
        for name, value in instance.attributes.items()
        if value is not None and (_SOUNDS_SECRET.search(name) or (instance.address.type, name) in _SECRET_ATTRIBUTES)
    ]
    return terraform_value(instance.attributes, [*instance.sensitive_paths, *by_name])


def unsupported(blocks: Iterable[tuple[InstanceAddress | str, Span]]) -> DiagnosticError:
    """One message for everything that only Terraform could run."""
    found = list(blocks)
    lines = "\n".join(f"  {name} ({span})" for name, span in found)
    return error(
        "Only Terraform can run part of this configuration",
        f"hclk8s runs Kubernetes resources only, and no provisioners. Terraform's state here has no values for:\n"
        f"{lines}\n"
        "Apply those with Terraform first, or leave them and what depends on them out with -exclude=ADDRESS.",
        found[0][1],
    )
