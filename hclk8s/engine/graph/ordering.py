"""Putting linked nodes in order, and leaving out those that a run has no use for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from hclk8s.config.addresses import ProviderAddress
from hclk8s.config.problems import Problems
from hclk8s.engine.graph.nodes import (
    ActionNode,
    CheckNode,
    ImportNode,
    LocalNode,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    Support,
    TriggerNode,
    VariableNode,
    reachable,
)

_MAX_NAMES_IN_A_CYCLE = 12


def in_order(nodes: Iterable[Node], problems: Problems) -> list[Node]:
    """Dependencies first, and otherwise as declared. Keeps its own stack, as a chain can be of any length."""
    ordered: list[Node] = []
    finished: dict[Node, bool] = {}
    in_cycles: set[Node] = set()
    for start in nodes:
        if start in finished:
            continue
        finished[start] = False
        trail = [(start, iter(start.dependencies))]
        while trail:
            node, remaining = trail[-1]
            for dependency in remaining:
                if dependency not in finished:
                    finished[dependency] = False
                    trail.append((dependency, iter(dependency.dependencies)))
                    break
                if not finished[dependency] and node not in in_cycles:
                    path = [each for each, _ in trail]
                    cycle = path[path.index(dependency) :]
                    in_cycles.update(cycle)
                    _report_cycle(cycle, problems)
            else:
                trail.pop()
                finished[node] = True
                ordered.append(node)
    return ordered


def _report_cycle(cycle: Sequence[Node], problems: Problems) -> None:
    span = next((node.span for node in cycle if node.span), None)
    if len(cycle) == 1:
        problems.add("Self-referential block", f"{cycle[0]} may not refer to itself.", span)
        return
    names = [str(node) for node in cycle[:_MAX_NAMES_IN_A_CYCLE]]
    if len(cycle) > len(names):
        names.append(f"{len(cycle) - len(names):,} more")
    problems.add("Cycle", f"Each of these needs the next: {' -> '.join(names)} -> {cycle[0]}.", span)


def pruned(
    nodes: Sequence[Node],
    needs: Mapping[Node, Sequence[Node]],
    unused_by_providers: Iterable[Node],
    providers_in_state: Collection[ProviderAddress] | None,
) -> list[Node]:
    """The ordered nodes without unused providers, and without what serves only a provider's replaced arguments.

    As in Terraform, anything else stays even if nothing needs it, so that its mistakes are reported.
    """
    fed_providers = _closure(unused_by_providers, needs)
    needed = _closure((node for node in nodes if _is_goal(node, fed_providers, providers_in_state)), needs)
    # For each node that is left out, the dependencies that take its place, so that order is kept.
    dropped: dict[Node, list[Node]] = {}
    for node in nodes:
        dependencies = node.dependencies
        if dropped:
            dependencies = [each for dependency in dependencies for each in dropped.get(dependency, (dependency,))]
        node.dependencies = list(dict.fromkeys(dependencies))
        if node not in needed and (
            isinstance(node, ResourceNode | ProviderNode)
            or (node in fed_providers and isinstance(node, LocalNode | VariableNode | OutputNode))
            or any(each in dropped for each in needs.get(node, ()))
        ):
            dropped[node] = node.dependencies
    return [node for node in nodes if node not in dropped]


def _is_goal(
    node: Node, fed_providers: Collection[Node], providers_in_state: Collection[ProviderAddress] | None
) -> bool:
    if isinstance(node, ResourceNode):
        return node.address.mode == "managed" or not (node in fed_providers or node.support is Support.EXTERNAL)
    if isinstance(node, ProviderNode):
        return node.support is not Support.HOSTED if providers_in_state is None else node.address in providers_in_state
    if isinstance(node, OutputNode | VariableNode):
        return not node.module
    return isinstance(node, ActionNode | CheckNode | ImportNode | TriggerNode)


def _closure(nodes: Iterable[Node], needs: Mapping[Node, Sequence[Node]]) -> set[Node]:
    return reachable(nodes, lambda node: needs.get(node, ()))
