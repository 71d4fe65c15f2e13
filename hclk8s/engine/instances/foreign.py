"""Other providers' resources. We never change them; references to them are read from Terraform's state."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from hclk8s.config.addresses import InstanceAddress, parse_target
from hclk8s.config.model import Configuration
from hclk8s.config.moves import resolve_moves
from hclk8s.engine.instances.roles import Role, role_of
from hclk8s.engine.language.graph import Graph
from hclk8s.engine.language.nodes import ResourceNode
from hclk8s.engine.run import Run
from hclk8s.engine.session import SharedError
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Span, error, warning
from hclk8s.hcl.plain import from_plain
from hclk8s.hcl.types import type_from_json
from hclk8s.hcl.values import Value, ValuePath, marks_within, sensitive
from hclk8s.state.model import TerraformOrigin
from hclk8s.state.terraform import STATE_VARIABLE
from hclk8s.state.terraform_format import TerraformInstance, TerraformState

Held = TypeVar("Held")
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


def values_to_keep(
    terraform: TerraformState, graph: Graph, configuration: Configuration
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """By instance, the attributes that the configuration uses; and the names of those that may be secret instead."""
    kept: dict[str, dict[str, Any]] = {}
    withheld = []
    moves = resolve_moves(
        configuration, {each.address for each in terraform.instances if each.address.mode == "managed"}
    )
    for instance in terraform.instances:
        node = graph.resources.get(moves.get(instance.address, instance.address).resource)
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

    def __init__(
        self, terraform: Callable[[], TerraformState | None], origin: TerraformOrigin | None, run: Run
    ) -> None:
        self._terraform, self._run = terraform, run
        #: What our state will record, once the plan is applied.
        self.origin = origin
        self.was_used = False

    @cached_property
    def instances(self) -> dict[InstanceAddress, TerraformInstance] | None:
        """At the addresses that `moved` blocks give them. None if Terraform's state cannot be read."""
        state = self._terraform()
        if state is None:
            return None
        self._check_version(state)
        self.was_used = True
        return self._moved({each.address: each for each in state.instances if not each.deposed})

    @cached_property
    def _kept(self) -> dict[InstanceAddress, dict[str, Any]]:
        values = (self.origin and self.origin.values) or {}
        return self._moved({_address(text): each for text, each in values.items()})

    def _moved(self, held: dict[InstanceAddress, Held]) -> dict[InstanceAddress, Held]:
        moves = resolve_moves(self._run.subject.configuration, [each for each in held if each.mode == "managed"])
        return {moves.get(address, address): each for address, each in held.items()}

    def _check_version(self, state: TerraformState) -> None:
        """An older state holds older passwords, which an apply would put back."""
        origin = self.origin or TerraformOrigin(state.lineage, state.serial)
        latest = max(origin.serial, origin.applied_serial or 0)
        if state.lineage != origin.lineage:
            detail = (
                f"{state.description} has another lineage than the state that hclk8s read before. Its values are used."
            )
            self._run.warnings.append(warning("Terraform's state is another one", detail))
        elif state.serial < latest:
            raise SharedError(
                Diagnostic(
                    "Terraform's state has gone back",
                    f"{state.description} has serial {state.serial}, and hclk8s has already read serial {latest}, so "
                    f"its values may be old ones. Restore the newer state. "
                    f"If you mean to go back, raise its serial to {latest + 1}.",
                )
            )
        self.origin = (
            origin._replace(applied_serial=state.serial)
            if state.serial > latest and state.lineage == origin.lineage
            else origin
        )

    def of(self, node: ResourceNode, address: InstanceAddress) -> Value | None:
        """None unless all that the configuration uses of it is known."""
        if self.instances is not None:
            return foreign_value(self.instances[address]) if address in self.instances else None
        kept, used = self._kept.get(address), node.used_attributes
        if kept is None or used is None or not used <= kept.keys():
            return None
        return {name: terraform_value(each) for name, each in kept.items()}


def _address(text: str) -> InstanceAddress:
    target = parse_target(text)
    return InstanceAddress(target.module, target.mode or "managed", target.type, target.name, target.key)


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
