"""Values as Terraform's state spells them."""

from collections.abc import Iterable
from typing import Any

from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.plain import from_plain
from hclk8s.hcl.types import type_from_json
from hclk8s.hcl.values import Value, ValuePath, sensitive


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
