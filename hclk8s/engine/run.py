"""What every walk over a configuration shares: the evaluation, the sessions, and the nodes that are not resources."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from hclk8s.cluster.arguments import PROVIDER_SCHEMAS
from hclk8s.config.addresses import InstanceAddress, ProviderAddress, ResourceAddress
from hclk8s.config.decode import decode
from hclk8s.config.model import Configuration, Resource, ResourceName
from hclk8s.engine.connections import replaces_connection
from hclk8s.engine.diff.strictness import Strictness
from hclk8s.engine.language.evaluation import Evaluation
from hclk8s.engine.language.graph import Graph
from hclk8s.engine.language.nodes import ProviderNode, ResourceNode
from hclk8s.engine.options import Settings
from hclk8s.engine.session import Session, SharedError
from hclk8s.engine.sessions import Sessions
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.functions.table import standard_functions
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.values import Value, is_known
from hclk8s.mapping.functions import KUBERNETES_FUNCTIONS
from hclk8s.patterns import compile_pattern


@dataclass(frozen=True, slots=True)
class Subject:
    """What is run: a configuration, with its variables set, in one workspace."""

    configuration: Configuration
    graph: Graph
    inputs: dict[str, Value] = field(repr=False)
    workspace: str
    settings: Settings
    #: What `plantimestamp()` gives.
    time: str

    def block(self, address: ResourceAddress) -> Resource | None:
        """The block at an address, whether or not this run includes it."""
        module = self.configuration.modules.get(address.module)
        return module.resources.get(ResourceName(*address[1:])) if module else None

    def evaluation(self, *, applying: bool = False, validating: bool = False) -> Evaluation:
        folder = self.configuration.folder
        functions = standard_functions(folder, applying=applying, plan_time=self.time, extra=KUBERNETES_FUNCTIONS)
        return Evaluation(
            self.configuration, self.graph, self.inputs, functions, self.workspace, validating, applying=applying
        )


@dataclass(slots=True)
class Run:
    subject: Subject
    evaluation: Evaluation
    sessions: Sessions
    warnings: list[Diagnostic] = field(default_factory=list)
    strict: bool = False

    def session(self, node: ResourceNode, address: InstanceAddress) -> Session:
        return self.sessions.by_provider[str(self.evaluation.provider_of(node, address))]

    def configure(self, node: ProviderNode) -> list[Session]:
        """One for each instance of the block, and none for a provider that is not ours."""
        if node.provider_type not in PROVIDER_SCHEMAS:
            return []
        sessions = []
        for address, scope in self.evaluation.provider_instances(node).items():
            session = self.sessions.configure(
                address, node.provider_type, self._provider_arguments(node, address, scope)
            )
            session.strict = _strictness(node, scope) if self.strict else None
            sessions.append(session)
        return sessions

    def _provider_arguments(
        self, node: ProviderNode, address: ProviderAddress, scope: Scope
    ) -> dict[str, Any] | DiagnosticError:
        if node.replaced and node.for_each and not replaces_connection(self.subject.settings, address):
            detail = f"With for_each, each instance needs its own: --context '{address.keyed_alias}=CONTEXT'."
            return error(f"No context for {address}", detail, node.span)
        if node.body is None or node.replaced:
            return {}
        arguments = decode(node.body, PROVIDER_SCHEMAS[node.provider_type], scope)
        if unknown := [name for name, value in arguments.items() if not is_known(value)]:
            return error(
                "The connection is not known yet",
                f'"{unknown[0]}" of provider "{address}" depends on a value that only apply can tell. '
                "Apply what it depends on first, with -target, or choose the cluster with --context.",
                node.body.span,
            )
        plain: dict[str, Any] = to_plain(arguments)
        return plain


def _strictness(node: ProviderNode, scope: Scope) -> Strictness:
    """These two arguments count even where flags replace the rest of the block."""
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


@contextmanager
def blaming(node: ResourceNode, address: InstanceAddress) -> Iterator[None]:
    """Give problems the instance that they are about. Those of a cluster as a whole are about none."""
    try:
        yield
    except SharedError:
        raise
    except DiagnosticError as failure:
        raise failure.at(node.resource.span, str(address)) from None
