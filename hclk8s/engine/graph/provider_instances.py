"""A provider block with `for_each`: its instances, and which of them a key chooses."""

from __future__ import annotations

from collections.abc import Collection

from hclk8s.config.addresses import ProviderAddress
from hclk8s.engine.graph.nodes import ProviderNode
from hclk8s.engine.graph.repetition import UNKNOWN_ELEMENT, by_key, unknown_until_apply
from hclk8s.hcl.diagnostics import did_you_mean, error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.operators import require
from hclk8s.hcl.syntax import Expression
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import CONCEALED


def provider_instances(node: ProviderNode, scope: Scope, *, validating: bool) -> dict[ProviderAddress, Scope]:
    """Each with the scope of its arguments. While validating, one with no key stands for all."""
    if node.for_each is None:
        return {node.address: scope}
    found = by_key(node.for_each, scope)
    if validating:
        return {node.address: scope.child({"each": UNKNOWN_ELEMENT})}
    if found is None:
        raise unknown_until_apply("for_each", node.for_each)
    return {
        node.address._replace(key=str(key)): scope.child({"each": {"key": key, "value": value}})
        for key, value in zip(found.keys, found.values, strict=True)
    }


def chosen_instance(
    block: ProviderAddress, instances: Collection[ProviderAddress], expression: Expression, scope: Scope
) -> ProviderAddress:
    summary = "Invalid provider instance key"
    key, marks = require(evaluate(expression, scope), STRING, summary, expression.span)
    if marks - {CONCEALED} or not isinstance(key, str):
        raise error(summary, "The key must be known before apply, and not sensitive or ephemeral.", expression.span)
    chosen = block._replace(key=key)
    if chosen not in instances:
        advice = did_you_mean(key, [each.key or "" for each in instances])
        raise error("Provider instance not present", f"There is no {chosen}.{advice}", expression.span)
    return chosen
