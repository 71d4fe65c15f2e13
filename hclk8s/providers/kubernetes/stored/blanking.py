"""Taking secrets out of an instance's attributes. Key names stay, and the provider reads the values again."""

from collections.abc import Iterable, Mapping
from typing import Any

from hclk8s.hcl.values import ValuePath


def without_secrets(type_name: str, attributes: Mapping[str, Any], sensitive: Iterable[ValuePath]) -> Mapping[str, Any]:
    names = {path[0] for path in sensitive if path} - {"id", "metadata", "token", "manifest", "object"}
    if "secret" in type_name:
        names |= {"data", "binary_data"}
    return {name: _blank(each) if name in names else each for name, each in attributes.items()}


def _blank(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _blank(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_blank(each) for each in value]
    return "" if isinstance(value, str) else None
