"""The order of an apply's steps, as far as references and the gate decide it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.apply.cycles import reached, reversed_edges, untangled
from hclk8s.engine.apply.deletions import order_deletions
from hclk8s.engine.graph.nodes import Node, ProviderNode, ResourceNode
from hclk8s.engine.model.changes import DELETING, WRITING, Action
from hclk8s.engine.run.steps import Edges, Stage, Step, Strength, is_deleted_last


def ordered(edges: Edges, nodes: Sequence[Node]) -> dict[Step, set[Step]]:
    """Return each step with those that come before it. `edges` already holds those that the providers want."""
    by_address: dict[InstanceAddress, list[int]] = defaultdict(list)
    for index, change in enumerate(edges.changes):
        if change.action in WRITING or change.action in DELETING:
            by_address[change.address].append(index)
    _add_references(edges, nodes)
    resources = {node.address: node for node in nodes if isinstance(node, ResourceNode)}
    providers = {str(node.address): node for node in nodes if isinstance(node, ProviderNode)}
    for index, change in enumerate(edges.changes):
        if change.action in WRITING:
            _add_write(edges, index, resources[change.address.resource])
            _add_cures(edges, index, by_address)
        if change.action in DELETING:
            _add_deletion(edges, index, by_address, providers)
    order_deletions(edges)
    before, dropped = untangled(edges.before, Strength.REFERENCE)
    _delay_dependent_writes(before, [(wait, publish) for wait, publish in dropped if publish.stage is Stage.PUBLISH])
    return before


def _end(node: Node) -> Step:
    return Step(Stage.PUBLISH if isinstance(node, ResourceNode) else Stage.EVALUATE, node)


def _add_references(edges: Edges, nodes: Sequence[Node]) -> None:
    for node in nodes:
        start = Step(Stage.EVALUATE, node)
        edges.before.setdefault(start, {})
        edges.add(start, _end(node), Strength.REFERENCE)
        for dependency in node.dependencies:
            edges.add(_end(dependency), start, Strength.REFERENCE)


def _add_write(edges: Edges, index: int, node: ResourceNode) -> None:
    change, write = edges.changes[index], Step(Stage.WRITE, index)
    ready = Step(Stage.EVALUATE, node)  # After this step, the new object is known.
    if change.schedule.is_provisional:
        edges.add(ready, ready := Step(Stage.REPLAN, index), Strength.REFERENCE)
    edges.add(ready, write, Strength.REFERENCE)
    edges.add(write, _end(node), Strength.REFERENCE)
    edges.add(write, edges.done(index), Strength.REFERENCE)
    edges.add(edges.done(index), _end(node), Strength.PATIENCE)
    if change.action is not Action.REPLACE:
        return
    delete = Step(Stage.DELETE, index)
    if is_deleted_last(change):
        edges.add(write, delete, Strength.REFERENCE)
        edges.add(edges.done(index), delete, Strength.PATIENCE)
    else:
        # A rival may depend on this very write. If the name is needed after all, the write deletes first.
        firm = Strength.HOLDING if change.loss and change.loss.ties.rivals else Strength.REFERENCE
        edges.add(delete, write, firm)
        edges.add(Step(Stage.GONE, index), write, firm if change.schedule.reuses_name else Strength.PATIENCE)
        caution = Strength.CAUTION if change.record and change.record.outlives_users else Strength.PREFERENCE
        edges.add(ready, delete, caution if change.is_certain else Strength.REFERENCE)


def _add_cures(edges: Edges, index: int, by_address: Mapping[InstanceAddress, list[int]]) -> None:
    write = Step(Stage.WRITE, index)
    for other in (each for address in edges.changes[index].schedule.follows for each in by_address[address]):
        if edges.changes[other].action in DELETING:
            edges.add(Step(Stage.GONE, other), write, Strength.PATIENCE)
        if edges.changes[other].action in WRITING:
            edges.add(Step(Stage.WRITE, other), write, Strength.PATIENCE)


def _add_deletion(
    edges: Edges, index: int, by_address: Mapping[InstanceAddress, list[int]], providers: Mapping[str, ProviderNode]
) -> None:
    change, delete = edges.changes[index], Step(Stage.DELETE, index)
    edges.add(delete, Step(Stage.GONE, index), Strength.REFERENCE)
    if change.awaits_provider and (provider := providers.get(change.provider.partition("[")[0])):
        # The provider's configuration may be known only once its dependencies are applied.
        edges.add(Step(Stage.EVALUATE, provider), delete, Strength.RIVALRY)
    for rival in (each for address in (change.loss.ties.rivals if change.loss else ()) for each in by_address[address]):
        if edges.changes[rival].schedule.is_provisional:
            edges.add(Step(Stage.REPLAN, rival), delete, Strength.RIVALRY)
    # A deposed object outlives the creation of its successor.
    for other in by_address[change.address]:
        if other != index and edges.changes[other].action in WRITING:
            edges.add(edges.done(other), delete, Strength.TIDINESS)


def _delay_dependent_writes(before: dict[Step, set[Step]], early: list[tuple[Step, Step]]) -> None:
    """Make dependent writes wait for readiness, except those that readiness needs."""
    after = reversed_edges(before) if early else {}
    for wait, publish in early:
        for step in reached(after, publish) - reached(before, wait):
            if step.stage is Stage.WRITE:
                before[step].add(wait)
                after[wait].add(step)
