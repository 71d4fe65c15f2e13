"""The static graph of a configuration, and the parts of it that `-target` and `-exclude` select."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property

from hclk8s.config.addresses import InstanceAddress, ProviderAddress, ResourceAddress, Target, module_names
from hclk8s.config.model import Configuration
from hclk8s.engine.graph.awaiting import Awaiting
from hclk8s.engine.graph.linking import Linker
from hclk8s.engine.graph.nodes import (
    ActionNode,
    CallNode,
    CheckNode,
    ImportNode,
    IsReplaced,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    Support,
    SupportOf,
    TriggerNode,
    VariableNode,
    with_ancestors,
)
from hclk8s.engine.graph.ordering import in_order, pruned
from hclk8s.engine.graph.providers import ProviderResolver
from hclk8s.hcl.diagnostics import Diagnostic, Span
from hclk8s.hcl.syntax import Traversal

__all__ = ["Graph", "Node", "ProviderNode", "ResourceNode", "build_graph"]

_NO_RESOURCES: frozenset[ResourceAddress] = frozenset()


def build_graph(
    configuration: Configuration,
    support_of: SupportOf,
    replaced_providers: IsReplaced | None = None,
    providers_in_state: Collection[ProviderAddress] | None = None,
    root_references: Iterable[Traversal] = (),
) -> Graph:
    """Raises with every bad reference and cycle.

    A replaced provider's body is not evaluated, so what only it refers to is left out. Given `providers_in_state`,
    so is a provider that neither the state nor any resource uses. `root_references` are what the caller will evaluate
    in the root module's scope.
    """
    linker = Linker(configuration, ProviderResolver(configuration, support_of, replaced_providers))
    linker.link(root_references)
    nodes = in_order(linker.nodes, linker.problems)
    linker.problems.raise_errors()
    nodes = pruned(nodes, linker.needs, linker.unused_by_providers, providers_in_state)
    graph = Graph(nodes, tuple(dict.fromkeys(linker.problems.warnings)))
    graph.bad_references = linker.bad_references
    return graph


class Graph:
    """`nodes` has dependencies first, and holds every dependency of each of its nodes."""

    def __init__(
        self,
        nodes: list[Node],
        warnings: tuple[Diagnostic, ...] = (),
        includes: Callable[[InstanceAddress], bool] = lambda address: True,
        whole: Graph | None = None,
    ) -> None:
        # The graph of the whole configuration, of which this may be a part.
        self.whole = whole or self
        # By module: see `BAD_REFERENCES`.
        self.bad_references: dict[tuple[str, ...], dict[Span, list[Diagnostic]]] = whole.bad_references if whole else {}
        self.nodes = nodes
        self.warnings = warnings
        self.awaited = Awaiting()
        # Whether the run is about that instance. It answers for addresses that only the state has, too.
        self.includes = includes

    @cached_property
    def resources(self) -> dict[ResourceAddress, ResourceNode]:
        return {node.address: node for node in self.nodes if isinstance(node, ResourceNode)}

    @cached_property
    def actions(self) -> dict[ResourceAddress, ActionNode]:
        return {node.block.address: node for node in self.nodes if isinstance(node, ActionNode)}

    @cached_property
    def providers(self) -> dict[ProviderAddress, ProviderNode]:
        return {node.address: node for node in self.nodes if isinstance(node, ProviderNode)}

    @cached_property
    def creating_first(self) -> set[Node]:
        """The resources with `create_before_destroy`, and all that they depend on, to which it spreads."""
        return with_ancestors(node for node in self.resources.values() if node.resource.lifecycle.create_before_destroy)

    def resource_dependencies(self, node: Node) -> frozenset[ResourceAddress]:
        """The nearest resources that the node depends on. One that the run does not manage also passes on its own."""
        return self._resource_dependencies[node]

    @cached_property
    def _resource_dependencies(self) -> dict[Node, frozenset[ResourceAddress]]:
        found: dict[Node, frozenset[ResourceAddress]] = {}
        passed_on: dict[Node, frozenset[ResourceAddress]] = {}
        for node in self.nodes:
            parts = [passed_on[each] for each in node.dependencies if passed_on[each]]
            found[node] = passed_on[node] = parts[0] if len(parts) == 1 else _NO_RESOURCES.union(*parts)
            if isinstance(node, ResourceNode):
                in_state = node.address.mode == "managed" and node.support is not Support.EXTERNAL
                passed_on[node] = (_NO_RESOURCES if in_state else found[node]) | {node.address}
        return found

    def stored_dependencies(self, node: ResourceNode) -> tuple[str, ...]:
        """Every resource that the node depends on, however indirectly, as Terraform's state names them.

        The order of two deletions then holds whatever becomes of the blocks between them.
        """
        return self._stored_dependencies[self.resource_dependencies(node)]

    @cached_property
    def _stored_dependencies(self) -> dict[frozenset[ResourceAddress], tuple[str, ...]]:
        """By the nearest resources, which many nodes share."""
        found: dict[frozenset[ResourceAddress], tuple[str, ...]] = {}
        for nearest in map(self.resource_dependencies, self.resources.values()):
            if nearest not in found:
                further = {self.resource_dependencies(self.resources[each]) for each in nearest}
                found[nearest] = tuple(sorted(set(map(str, nearest)).union(*(found[each] for each in further))))
        return found

    def only(self, nodes: Iterable[Node]) -> Graph:
        """Those nodes and what they need."""
        kept = with_ancestors(nodes)
        return Graph([node for node in self.nodes if node in kept], self.warnings, self.includes, self.whole)

    def select(
        self, targets: Sequence[Target], excludes: Sequence[Target], providers: Collection[ProviderAddress] = ()
    ) -> Graph:
        """The targets with what they need, less the excluded with what needs them.

        `providers` are kept whatever the targets, for instances that only the state has.
        """
        graph = self._targeting(targets, providers) if targets else self
        return graph._excluding(excludes) if excludes else graph

    def _targeting(self, targets: Sequence[Target], providers: Collection[ProviderAddress]) -> Graph:
        named = {node for node in self.nodes if any(_touches(target, node) for target in targets)}
        kept = with_ancestors([*named, *(node for address, node in self.providers.items() if address in providers)])
        triggers = [node for node in self.nodes if isinstance(node, TriggerNode)]
        while due := [node for node in triggers if node.subject in kept and node not in kept]:
            kept |= with_ancestors(due)
        needed = {node.address for node in kept - named if isinstance(node, ResourceNode)}
        resources = {node.address for node in kept if isinstance(node, ResourceNode)}

        def follows(node: Node) -> bool:
            if isinstance(node, CheckNode) or (isinstance(node, OutputNode) and not node.module):
                used = self.resource_dependencies(node)
                return bool(used) and used <= resources
            return isinstance(node, VariableNode) and not node.module

        def includes(address: InstanceAddress) -> bool:
            return self.includes(address) and (
                address.resource in needed or any(target.contains(address) for target in targets)
            )

        return Graph(self.only([*kept, *filter(follows, self.nodes)]).nodes, self.warnings, includes, self.whole)

    def _excluding(self, excludes: Sequence[Target]) -> Graph:
        whole = [each for each in excludes if each.key is None and all(step.key is None for step in each.module)]
        # A node with only some instances excluded stays, but what depends on it from outside does not.
        partial = [each for each in excludes if each not in whole]
        dropped: set[Node] = set()
        affected: dict[Node, set[Target]] = {}
        for node in self.nodes:
            inherited = {each for dependency in node.dependencies for each in affected.get(dependency, ())}
            own = {each for each in partial if isinstance(node, ResourceNode) and each.touches(node.address)}
            if (
                not dropped.isdisjoint(node.dependencies)
                or any(_touches(each, node) for each in whole)
                or not all(_is_inside(node, each) for each in inherited)
            ):
                dropped.add(node)
            elif own or inherited:
                affected[node] = own | inherited
        gone = {node.address for node in dropped if isinstance(node, ResourceNode)}
        # With a module go the blocks that only state has in it.
        calls = [(*node.module, node.call.name) for node in dropped if isinstance(node, CallNode)]

        def includes(address: InstanceAddress) -> bool:
            resource = address.resource
            if resource in gone or any(each.touches(resource) for each in whole):
                return False
            if any(resource.module[: len(each)] == each for each in calls):
                return False
            return self.includes(address) and not any(each.contains(address) for each in partial)

        return Graph([node for node in self.nodes if node not in dropped], self.warnings, includes, self.whole)


def _touches(target: Target, node: Node) -> bool:
    if isinstance(node, CallNode):
        return target.mode is None and module_names(target.module) == (*node.module, node.call.name)
    if isinstance(node, ActionNode):
        return target.mode == "action" and target.touches(node.block.address)
    return isinstance(node, ResourceNode | ImportNode) and target.touches(node.address)


def _is_inside(node: Node, target: Target) -> bool:
    """Whether the node is in the module, one of whose instances the target names."""
    names = module_names(target.module)
    return target.mode is None and node.module[: len(names)] == names
