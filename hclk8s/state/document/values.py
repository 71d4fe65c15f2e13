"""Values as Terraform's state spells them."""

import re
from collections.abc import Iterable
from typing import Any

from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.plain import from_plain
from hclk8s.hcl.types import type_from_json
from hclk8s.hcl.values import Value, ValuePath, sensitive
from hclk8s.state.records import PluginRecord
from hclk8s.state.terraform.format import TerraformInstance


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


#: Older states leave out what only the provider's schema calls sensitive, so an attribute's name has to tell.
_SOUNDS_SECRET = re.compile(
    r"(^|_)(password|secret|token|bcrypt_hash|secret_string|secret_data|connection_string|kube_config(_raw)?)$"
    r"|private_key|(client|secret|access)_key$"
)


_SECRET_ATTRIBUTES = {("random_password", "result"), ("aws_ssm_parameter", "value"), ("vault_generic_secret", "data")}


def foreign_value(instance: TerraformInstance) -> Value:
    return _with_secrets_marked(instance.address.type, instance.attributes, instance.sensitive_paths)


def stored_attributes(record: PluginRecord) -> Value:
    """A hosted resource's attributes, as far as they can be told with no plugin."""
    return _with_secrets_marked(record.address.type, dict(record.attributes), record.sensitive_paths)


def _with_secrets_marked(type_name: str, attributes: dict[str, Any], paths: Iterable[ValuePath]) -> Value:
    by_name = [
        (name,)
        for name, value in attributes.items()
        if value is not None and (_SOUNDS_SECRET.search(name) or (type_name, name) in _SECRET_ATTRIBUTES)
    ]
    return terraform_value(attributes, [*paths, *by_name])
