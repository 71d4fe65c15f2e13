"""Checking what references take of a resource, where evaluation does not: within `try`, or through an instance key."""

from collections.abc import Iterator

from hclk8s.base.structs import replace
from hclk8s.config.bodies import dynamic_content_of
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.syntax import Traversal
from hclk8s.hcl.values import Unknown, Value


def bad_uses(node: ResourceNode, instance: Value) -> Iterator[Diagnostic]:
    """The mistakes in the references to a resource, given the value of any one instance of it."""
    if not isinstance(instance, dict):
        return
    for reference, body in node.uses:
        problems = _problems(node, reference, instance)
        # As in OpenTofu, a reference in a dynamic block is a mistake only once that has an element.
        if problems and not (body and dynamic_content_of(body, reference)):
            yield from problems


def is_only_typed(instance: Value) -> bool:
    """Whether nothing is known of an instance but its attributes' types, as with any that a plugin has."""
    return isinstance(instance, dict) and all(isinstance(each, Unknown) for each in instance.values())


def _problems(node: ResourceNode, reference: Traversal, instance: dict[str, Value]) -> tuple[Diagnostic, ...]:
    steps, resource = reference.steps, node.resource
    depth = 0 if reference.root == "self" else 1 if reference.root == resource.type else 2
    if depth and (resource.count or resource.for_each):
        if resource.for_each and steps[depth:] and steps[depth] in instance and "[" not in reference.span.text:
            detail = f'{node.name} has "for_each", so choose an instance, as in {node.name}[KEY].'
            return (Diagnostic("Missing instance key", detail, reference.span),)
        depth += 1
    if len(steps) <= depth:
        return ()
    # A plugin's schema says what is always there. A native value follows its arguments, and `try` may be probing it.
    if not is_only_typed(instance):
        reference = replace(reference, steps=steps[: depth + 1])
    named: Value = instance
    for step in reversed(steps[:depth]):
        named = {str(step): named}
    try:
        evaluate(reference, Scope({reference.root: named}, {}))
    except DiagnosticError as failure:
        return failure.diagnostics
    return ()
