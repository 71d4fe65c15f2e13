"""A value as JSON, and the trees beside it that say which parts are unknown or sensitive."""

from typing import Any, TypeAlias

from hclk8s.base.redaction import MASK
from hclk8s.hcl.plain import to_exact
from hclk8s.hcl.values import SECRET_KEYS, Marked, Unknown, Value, unmark

Json: TypeAlias = dict[str, Any]


def masked(value: Value, *, keep_keys: bool = False, _is_secret: bool = False) -> Any:
    """An unknown attribute is left out, and an unknown element is null.

    With `keep_keys`, a sensitive collection keeps its shape, so that a policy can still ask which keys it has.
    """
    value, marks = unmark(value)
    is_secret = _is_secret or bool(marks)
    if value is None or type(value) is Unknown:
        return None
    if SECRET_KEYS in marks or (is_secret and not (keep_keys and isinstance(value, dict | list))):
        return MASK
    if isinstance(value, dict):
        known = (key for key in sorted(value) if type(unmark(value[key])[0]) is not Unknown)
        return {key: masked(value[key], keep_keys=keep_keys, _is_secret=is_secret) for key in known}
    if isinstance(value, list):
        return [masked(each, keep_keys=keep_keys, _is_secret=is_secret) for each in value]
    return to_exact(value)


def unknown_parts(value: Value) -> Any:
    return _where(value, Unknown)


def sensitive_parts(value: Value) -> Any:
    return _where(value, Marked)


def _where(value: Value, kind: type) -> Any:
    """True where the value is of that kind. An object leaves out what is false, and an array cannot."""
    if type(value) is kind:
        return True
    if type(value) is Marked:
        return _where(value.value, kind)
    if isinstance(value, dict):
        return {key: found for key in sorted(value) if (found := _where(value[key], kind)) is not False}
    return [_where(each, kind) for each in value] if isinstance(value, list) else False


def without_empty(entries: Json) -> Json:
    """The formats leave out a property that has nothing to say."""
    return {name: value for name, value in entries.items() if value}
