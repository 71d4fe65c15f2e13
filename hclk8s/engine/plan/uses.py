"""What each planned change uses, where neither its block nor its record says all of it, and what follows from that."""

from collections.abc import Sequence

from hclk8s.base.structs import replace
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.graph.nodes import CloseNode, Node
from hclk8s.engine.model.changes import DELETING, Action, Change
from hclk8s.engine.model.reasons import Why
from hclk8s.engine.run.steps import is_deleted_last


def with_dropped_blocks_used(changes: Sequence[Change], graph: Graph) -> list[Change]:
    """What depends on a whole module also uses the blocks that this plan deletes from it, as in Terraform."""
    deleted = {each.address.resource for each in changes if each.action is Action.DELETE}
    dropped = {each for each in deleted if each.module and each not in graph.whole.resources}
    if not dropped:
        return list(changes)
    used: dict[Node, frozenset[str]] = {}
    for node in graph.nodes:
        used[node] = frozenset().union(*(used[each] for each in node.dependencies))
        if isinstance(node, CloseNode):
            used[node] |= {str(each) for each in dropped if each.module[: len(node.inside)] == node.inside}

    def completed(change: Change) -> Change:
        node, record = graph.resources.get(change.address.resource), change.record
        if not (node and used[node] and record) or change.why is Why.NO_BLOCK:
            return change
        return replace(change, record=replace(record, dependencies=tuple(sorted({*record.dependencies, *used[node]}))))

    return list(map(completed, changes))


def with_waiting_ruled_out(changes: Sequence[Change]) -> list[Change]:
    """Make a doubtful replacement certain if something that it uses is deleted before the doubt can be settled.

    Users are deleted first, so it cannot wait for its values. An object that outlives its users may wait all the same.
    """
    deleted_first = {str(each.address.resource) for each in changes if _is_deleted_first(each)}

    def settled(change: Change) -> Change:
        record, cause = change.record, change.cause
        if change.action is not Action.REPLACE or change.is_certain or not _is_deleted_first(change):
            return change
        assert record and cause
        if deleted_first.isdisjoint((*record.dependencies, *change.schedule.dependencies)):
            return change
        return replace(change, cause=cause._replace(is_certain=True)).as_provisional()

    return list(map(settled, changes))


def _is_deleted_first(change: Change) -> bool:
    if change.action not in DELETING or change.record is None or is_deleted_last(change):
        return False
    return not change.record.outlives_users or (change.action is Action.REPLACE and change.is_certain)
