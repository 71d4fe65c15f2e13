"""Label selectors, and the requirements that node and scope selectors share with them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hclk8s.mapping.objects import ApiObject

_OPERATORS: Mapping[str, Callable[[Any, Sequence[str]], bool]] = {
    "In": lambda value, values: value in values,
    "NotIn": lambda value, values: value not in values,
    "Exists": lambda value, _: value is not None,
    "DoesNotExist": lambda value, _: value is None,
}


def meets(value: object, requirement: ApiObject) -> bool:
    """An operator that compares numbers is taken to be met."""
    operator = _OPERATORS.get(requirement.get("operator", ""))
    return operator is None or operator(value, requirement.get("values") or ())


def selects(selector: ApiObject | None, labels: Mapping[str, object]) -> bool:
    exact, requirements = ((selector or {}).get(name) for name in ("matchLabels", "matchExpressions"))
    return all(labels.get(key) == value for key, value in (exact or {}).items()) and all(
        meets(labels.get(each.get("key")), each) for each in requirements or ()
    )
