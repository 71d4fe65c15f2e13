"""What every walk over a configuration shares: the evaluation, the sessions, and the nodes that are not resources."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from hclk8s.cluster.arguments import PROVIDER_SCHEMAS
from hclk8s.config.addresses import InstanceAddress, ResourceAddress
from hclk8s.config.decode import decode
from hclk8s.config.model import Configuration, Resource, ResourceName
from hclk8s.engine.language.evaluation import Evaluation
from hclk8s.engine.language.graph import Graph
from hclk8s.engine.language.nodes import ProviderNode, ResourceNode
from hclk8s.engine.options import Settings
from hclk8s.engine.sessions import Session, Sessions, SharedError
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.hcl.functions.table import standard_functions
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.values import Value, is_known
from hclk8s.mapping.functions import KUBERNETES_FUNCTIONS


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

    def session(self, node: ResourceNode) -> Session:
        return self.sessions.by_provider[str(node.provider)]

    def configure(self, node: ProviderNode) -> Session | None:
        """None for a provider that is not ours."""
        if node.provider_type not in PROVIDER_SCHEMAS:
            return None
        return self.sessions.configure(node.address, node.provider_type, self._provider_arguments(node))

    def _provider_arguments(self, node: ProviderNode) -> dict[str, Any] | DiagnosticError:
        if node.body is None or node.replaced:
            return {}
        arguments = decode(node.body, PROVIDER_SCHEMAS[node.provider_type], self.evaluation.provider_scope(node))
        if unknown := [name for name, value in arguments.items() if not is_known(value)]:
            return error(
                "The connection is not known yet",
                f'"{unknown[0]}" of provider "{node.address}" depends on a value that only apply can tell. '
                "Apply what it depends on first, with -target, or choose the cluster with --context.",
                node.body.span,
            )
        plain: dict[str, Any] = to_plain(arguments)
        return plain


@contextmanager
def blaming(node: ResourceNode, address: InstanceAddress) -> Iterator[None]:
    """Give problems the instance that they are about. Those of a cluster as a whole are about none."""
    try:
        yield
    except SharedError:
        raise
    except DiagnosticError as failure:
        raise failure.at(node.resource.span, str(address)) from None
