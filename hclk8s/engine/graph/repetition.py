"""How many instances a block has: `count`, `for_each` and `enabled`."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from hclk8s.config.addresses import InstanceKey
from hclk8s.config.model import ModuleCall, Resource
from hclk8s.config.secret_keys import public_keys
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.limits import MAX_INSTANCES, too_many_instances
from hclk8s.hcl.made_up import as_collection
from hclk8s.hcl.syntax import Expression
from hclk8s.hcl.types import ANY, BOOL, NUMBER, STRING, ListType, PrimitiveType, TupleType, Type, type_of
from hclk8s.hcl.values import (
    CONCEALED,
    EPHEMERAL,
    SENSITIVE,
    UNKNOWN,
    ListValue,
    SetValue,
    Unknown,
    Value,
    concealed,
    is_known,
    kind_of,
    unmark,
)


class Shape(Enum):
    """How a reference sees the instances."""

    SINGLE = auto()
    LIST = auto()
    MAP = auto()
    UNKNOWN = auto()


class Repetition(NamedTuple):
    shape: Shape
    keys: Sequence[InstanceKey]
    # `each.value` for each key.
    values: Sequence[Value] = ()

    def address_keys(self) -> Sequence[InstanceKey]:
        """The keys as addresses hold them. Expressions see `keys`."""
        changed = public_keys(self.keys) if self.shape is Shape.MAP else None
        return [changed.get(key, key) for key in self.keys] if changed else self.keys

    def scopes(self, block: Resource | ModuleCall, outer: Scope) -> list[Scope]:
        if self.shape is Shape.MAP:
            pairs = zip(self.keys, self.values, strict=True)
            return [outer.child({"each": {"key": key, "value": value}}) for key, value in pairs]
        if self.shape is Shape.LIST:
            return [outer.child({"count": {"index": key}}) for key in self.keys]
        if block.count or block.for_each:
            return [outer.child({"count": {"index": Unknown(NUMBER)}, "each": UNKNOWN_ELEMENT})]
        return [outer] * len(self.keys)

    def gather(self, instances: list[Value]) -> Value:
        """What a reference to the block gives, from the value of each instance."""
        if self.shape is Shape.SINGLE:
            return instances[0] if instances else None
        if self.shape is Shape.MAP:
            return dict(zip(self.keys, instances, strict=True))
        return instances if self.shape is Shape.LIST else UNKNOWN


UNKNOWN_ELEMENT = {"key": Unknown(STRING), "value": UNKNOWN}
_ONE = Repetition(Shape.SINGLE, (None,))
_NONE = Repetition(Shape.SINGLE, ())
_ANY_NUMBER = Repetition(Shape.UNKNOWN, (None,))


def repeat(block: Resource | ModuleCall, scope: Scope, *, validating: bool) -> Repetition:
    """While validating there is one instance that stands for all, so that even a body with none is checked."""
    if expression := block.count:
        name, found = "count", _count(expression, scope)
    elif expression := block.for_each:
        name, found = "for_each", by_key(expression, scope)
    elif expression := block.enabled:
        enabled = _argument("enabled", expression, scope, BOOL)
        name, found = "enabled", None if isinstance(enabled, Unknown) else _ONE if enabled else _NONE
    else:
        return _ONE
    if validating:
        return _ANY_NUMBER
    if found is None:
        raise unknown_until_apply(name, expression)
    return found


def unknown_until_apply(name: str, expression: Expression) -> DiagnosticError:
    advice = "Use keys that are written in the configuration, and keep the rest in a map's values. Or apply"
    reason = "depends on something that is not known until apply, so there is no telling which instances to plan."
    return _invalid(name, f"{reason} {advice if name == 'for_each' else 'Apply'} that first, with -target", expression)


def _invalid(name: str, reason: str, expression: Expression) -> DiagnosticError:
    return error(f"Invalid {name} argument", f'The "{name}" value {reason}.', expression.span)


def _argument(name: str, expression: Expression, scope: Scope, wanted: Type | None = None) -> Value:
    value, marks = unmark(evaluate(expression, scope))
    if EPHEMERAL in marks:
        raise _invalid(name, "is ephemeral, but instances must stay the same from plan to apply", expression)
    if SENSITIVE in marks and name != "count":
        raise _invalid(name, "is sensitive, and the addresses of instances would reveal it", expression)
    if value is None:
        raise _invalid(name, "is null", expression)
    if CONCEALED in marks and name == "for_each":
        value = _with_concealed_elements(value)
    try:
        return convert(value, wanted) if wanted else value
    except ConversionError as failure:
        raise _invalid(name, f"is unsuitable: {failure}", expression) from None


def _with_concealed_elements(collection: Value) -> Value:
    """Conceal each value of a map or list. Keys and a set's elements make addresses, so they stay in sight."""
    if isinstance(collection, dict):
        return {key: concealed(each) for key, each in collection.items()}
    if type(collection) is ListValue:
        return ListValue(map(concealed, collection), collection.element_type)
    return list(map(concealed, collection)) if kind_of(collection) is list else collection


def _count(expression: Expression, scope: Scope) -> Repetition | None:
    count = _argument("count", expression, scope, NUMBER)
    if isinstance(count, Unknown):
        return None
    if not isinstance(count, int) or count < 0:
        raise _invalid("count", "must be a whole number, zero or more", expression)
    if count > MAX_INSTANCES:
        raise too_many_instances(expression.span)
    return Repetition(Shape.LIST, range(count))


def by_key(expression: Expression, scope: Scope) -> Repetition | None:
    """What a `for_each` gives, or None if that is unknown."""
    return _by_key(as_collection(_argument("for_each", expression, scope), keyed=True), expression)


def _by_key(collection: Value, expression: Expression) -> Repetition | None:
    if isinstance(collection, dict):
        keys = sorted(collection)
        return Repetition(Shape.MAP, keys, [collection[key] for key in keys])
    if isinstance(collection, Unknown) and (
        collection.type is ANY or not isinstance(collection.type, ListType | TupleType | PrimitiveType)
    ):
        return None
    if not isinstance(collection, SetValue):
        advice = ". toset(...) makes a set of a list" if isinstance(type_of(collection), ListType | TupleType) else ""
        raise _invalid(
            "for_each", f"must be a map or a set of strings, but is a {type_of(collection)}{advice}", expression
        )
    if not is_known(collection):
        return None
    if not all(isinstance(each, str) for each in collection):
        held = "null" if None in collection else f"values of type {collection.element_type}"
        raise _invalid("for_each", f"must be a map or a set of strings, but is a set that holds {held}", expression)
    return Repetition(Shape.MAP, collection, collection)


def import_elements(expression: Expression, scope: Scope) -> list[Value] | None:
    """`each` for every element, or None if they are unknown. An import block takes a list too."""
    collection = _argument("for_each", expression, scope)
    if isinstance(collection, SetValue):
        return [{"key": each, "value": each} for each in collection] if is_known(collection) else None
    if isinstance(collection, list):
        return [{"key": index, "value": each} for index, each in enumerate(collection)]
    found = None if isinstance(collection, Unknown) else _by_key(collection, expression)
    return found and [{"key": key, "value": each} for key, each in zip(found.keys, found.values, strict=True)]
