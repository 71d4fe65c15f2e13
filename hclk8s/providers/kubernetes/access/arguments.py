"""Evaluating a `kubernetes` or `kubectl` provider block."""

from typing import Any

from hclk8s.base.patterns import compile_pattern
from hclk8s.cluster.arguments import PROVIDER_SCHEMAS
from hclk8s.config.decode import decode
from hclk8s.engine.graph.nodes import ProviderNode
from hclk8s.engine.model.options import Settings
from hclk8s.engine.provider import ProviderBlock
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.values import is_known
from hclk8s.providers.kubernetes.access.connections import replaces_connection
from hclk8s.providers.kubernetes.diff.strictness import Strictness


class NotKnownYet(DiagnosticError):
    """The connection depends on something that this run has yet to apply."""


def connection_arguments(block: ProviderBlock, settings: Settings) -> dict[str, Any] | DiagnosticError:
    """An error is returned and not raised, since it matters only once something needs the cluster."""
    node, address, scope, awaits_creation = block
    if node.replaced and node.for_each and not replaces_connection(settings, address):
        detail = f"With for_each, each instance needs its own: --context '{address.keyed_alias}=CONTEXT'."
        return error(f"No context for {address}", detail, node.span)
    if node.body is None or node.replaced:
        return {}
    arguments = decode(node.body, PROVIDER_SCHEMAS[node.provider_type], scope)
    if awaits_creation or not is_known(arguments):
        detail = (
            f'Provider "{address}" depends on something that does not exist yet, and this step needs its cluster. '
            "Apply what it depends on first, with -target, or choose the cluster with --context."
        )
        return NotKnownYet(Diagnostic("The connection is not known yet", detail, node.body.span))
    plain: dict[str, Any] = to_plain(arguments)
    return plain


def strictness_of(node: ProviderNode, scope: Scope) -> Strictness:
    """`ignore_labels` and `ignore_annotations` count even where flags replace the rest of the block."""
    patterns = {}
    for name in Strictness._fields:
        if attribute := node.body and node.body.attributes.get(name):
            value = to_plain(evaluate(attribute.expression, scope)) or []
            try:
                patterns[name] = tuple(compile_pattern(each).pattern for each in value)
            except (TypeError, ValueError):
                detail = f"Under -strict, {name} must be a list of regular expressions that is known at plan."
                raise error(f"Invalid {name}", detail, attribute.span) from None
    return Strictness(**patterns)
