"""Values as Terraform's state spells them."""

import re
from collections.abc import Iterable
from typing import Any

from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.plain import from_plain, spelt_alike
from hclk8s.hcl.types import type_from_json
from hclk8s.hcl.values import CONCEALED, ListValue, MapValue, SetValue, Value, ValuePath, marked_at, sensitive
from hclk8s.state.records import PluginRecord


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


def says_the_same(ours: Value, stored: Value) -> bool:
    """Whether a stored value can stand for ours, so that the type which Terraform gave it can stay."""
    return spelt_alike(ours, stored) and _has_kinds_of(ours, stored)


def _has_kinds_of(ours: Value, stored: Value) -> bool:
    """Whether each list, set and map of ours is one there too. A tuple or an object may stand for any."""
    if type(ours) in (ListValue, SetValue, MapValue) and type(stored) is not type(ours):
        return False
    if isinstance(ours, dict):
        return all(_has_kinds_of(each, stored[name]) for name, each in ours.items())
    return not isinstance(ours, list) or all(map(_has_kinds_of, ours, stored))


#: Older states leave out what only the provider's schema calls sensitive, so an attribute's name has to tell.
_SOUNDS_SECRET = (
    r"(^|_)(password|secret|token|bcrypt_hash|secret_string|secret_data|connection_string|kube_config(_raw)?)$"
    r"|private_key|(client|secret|access)_key$"
)


_SECRET_ATTRIBUTES = {("random_password", "result"), ("aws_ssm_parameter", "value"), ("vault_generic_secret", "data")}


def stored_attributes(record: PluginRecord) -> Value:
    """A hosted resource's attributes, as far as they can be told with no plugin."""
    by_name = [
        (name,)
        for name, value in record.attributes.items()
        if value is not None and (re.search(_SOUNDS_SECRET, name) or (record.address.type, name) in _SECRET_ATTRIBUTES)
    ]
    value = terraform_value(dict(record.attributes), [*record.sensitive_paths, *by_name])
    return marked_at(value, record.concealed, CONCEALED)
