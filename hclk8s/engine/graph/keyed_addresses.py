"""Addresses whose keys are expressions: the destination of an import, and what triggers a replacement."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from hclk8s.config.addresses import InstanceAddress, InstanceKey, ModulePath, target_from_steps
from hclk8s.config.model import ActionReference, ImportBlock
from hclk8s.config.secret_keys import public_key
from hclk8s.config.static_forms import keyed_names
from hclk8s.engine.graph.repetition import UNKNOWN_ELEMENT, import_elements, unknown_until_apply
from hclk8s.hcl.conversion import convert
from hclk8s.hcl.diagnostics import Span, error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.syntax import Expression
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import CONCEALED, Value, ValuePath, is_known, revealed, unmark_deep


class Import(NamedTuple):
    #: With an identity, this only spells that out for people.
    id: str
    span: Span
    is_concealed: bool = False
    identity: Value = None


class Trigger(NamedTuple):
    """An address without a key stands for every instance of its resource, and an empty path for any change."""

    address: InstanceAddress
    path: ValuePath


def _key(expression: Expression | None, scope: Scope) -> InstanceKey:
    if expression is None:
        return None
    key = revealed(evaluate(expression, scope))
    if isinstance(key, str) or type(key) is int:
        return key
    raise error("Invalid key", "A key must be a string or a whole number, known and not sensitive.", expression.span)


def resolve_trigger(expression: Expression, module: ModulePath, scope: Scope) -> Trigger:
    steps = keyed_names(expression)
    resource_type, resource, *attributes = steps[1:] if steps[0].name == "resource" else steps
    own_key = public_key(_key(resource.key, scope))
    address = InstanceAddress(module, "managed", resource_type.name, resource.name, own_key)
    path = (step for name, key in attributes for step in (name or None, _key(key, scope)) if step is not None)
    return Trigger(address, tuple(path))


def resolve_action(reference: ActionReference, module: ModulePath, scope: Scope) -> InstanceAddress:
    return InstanceAddress(module, "action", reference.type, reference.name, public_key(_key(reference.key, scope)))


def resolve_import(block: ImportBlock, scope: Scope, *, validating: bool) -> Iterator[tuple[InstanceAddress, Import]]:
    """What one block imports. While validating, whatever is unknown is passed over."""
    scopes = [scope]
    if block.for_each:
        elements = import_elements(block.for_each, scope)
        if elements is None and not validating:
            raise unknown_until_apply("for_each", block.for_each)
        scopes = [scope.child({"each": each}) for each in ([UNKNOWN_ELEMENT] if elements is None else elements)]
    parts = [block.id, *(step.key for step in block.steps if step.key)]
    for inner in scopes:
        if validating and not is_known([evaluate(part, inner) for part in parts]):
            continue
        target = target_from_steps([(name, _key(key, inner)) for name, key in block.steps])
        assert target, "the form of the address was checked when it was loaded"
        address = InstanceAddress(target.module, "managed", target.type, target.name, target.key)
        yield address, _import(block, inner)


def _import(block: ImportBlock, scope: Scope) -> Import:
    value, marks = unmark_deep(evaluate(block.id, scope))
    if marks - {CONCEALED}:
        reason = "cannot be sensitive or ephemeral"
    elif not is_known(value):
        reason = "depends on something that is not known until apply"
    elif block.by_identity:
        if isinstance(value, dict):
            spelt = ",".join(f"{name}={each}" for name, each in to_plain(value).items() if each is not None)
            return Import(spelt or "{}", block.span, bool(marks), value)
        reason = "must be an object"
    elif value is None or value == "" or isinstance(value, list | dict):
        reason = "must be a string that is not empty"
    else:
        return Import(str(convert(value, STRING)), block.span, is_concealed=bool(marks))
    argument, name = ("identity", "identity") if block.by_identity else ("id", "ID")
    raise error(f"Invalid import {argument} argument", f"The import {name} {reason}.", block.id.span)
