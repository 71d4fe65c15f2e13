"""Other providers' resources. We never change them; references to them are read from Terraform's state."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.instances.roles import Role, role_of
from hclk8s.engine.language.graph import Graph
from hclk8s.engine.language.nodes import ResourceNode
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import DiagnosticError, Span, error
from hclk8s.hcl.plain import from_plain
from hclk8s.hcl.types import type_from_json
from hclk8s.hcl.values import Value, ValuePath, marks_within, sensitive
from hclk8s.state.model import TerraformOrigin
from hclk8s.state.terraform import STATE_VARIABLE
from hclk8s.state.terraform_format import TerraformInstance, TerraformState

STATE_ADVICE = f'Save the output of "terraform state pull", and set {STATE_VARIABLE} to that file for each run.'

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


def values_to_keep(terraform: TerraformState, graph: Graph) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """By instance, the attributes that the configuration uses; and the names of those that may be secret instead."""
    kept: dict[str, dict[str, Any]] = {}
    withheld = []
    for instance in terraform.instances:
        node = graph.resources.get(instance.address.resource)
        if node is None or instance.deposed or role_of(node) is not Role.FOREIGN:
            continue
        if node.used_attributes is None:
            withheld.append(str(instance.address))
            continue
        value, used = foreign_value(instance), sorted(node.used_attributes & instance.attributes.keys())
        secret = [name for name in used if not isinstance(value, dict) or marks_within(value[name])]
        kept[str(instance.address)] = {name: instance.attributes[name] for name in used if name not in secret}
        withheld += [f"{instance.address}.{name}" for name in secret]
    return kept, withheld


class ForeignValues:
    """From Terraform's state where that can be read, or else from what `state import-terraform` kept of it."""

    def __init__(self, terraform: Callable[[], TerraformState | None], origin: TerraformOrigin | None) -> None:
        self._terraform = terraform
        self._kept = (origin.values if origin else None) or {}

    @cached_property
    def _instances(self) -> dict[InstanceAddress, TerraformInstance] | None:
        state = self._terraform()
        return {each.address: each for each in state.instances if not each.deposed} if state else None

    def of(self, node: ResourceNode, address: InstanceAddress) -> Value | None:
        """None unless all that the configuration uses of it is known."""
        if self._instances is not None:
            return foreign_value(self._instances[address]) if address in self._instances else None
        kept, used = self._kept.get(str(address)), node.used_attributes
        if kept is None or used is None or not used <= kept.keys():
            return None
        return {name: terraform_value(each) for name, each in kept.items()}


def unsupported(blocks: Iterable[tuple[InstanceAddress | str, Span]]) -> DiagnosticError:
    """One message for everything that only Terraform could run."""
    found = list(blocks)
    lines = "\n".join(f"  {name} ({span})" for name, span in found)
    return error(
        "Only Terraform can run part of this configuration",
        f"hclk8s runs Kubernetes resources only, and no provisioners. Terraform's state here has no values for:\n"
        f"{lines}\n"
        "Apply those with Terraform first, or leave them and what depends on them out with -exclude=ADDRESS.\n"
        f"Is Terraform's state in another backend? {STATE_ADVICE}",
        found[0][1],
    )
