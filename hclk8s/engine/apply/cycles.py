"""Making an order out of edges that may contradict each other."""

from collections.abc import Collection, Hashable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


def untangled(
    before: Mapping[Vertex, Mapping[Vertex, int]], binding: int
) -> tuple[dict[Vertex, set[Vertex]], list[tuple[Vertex, Vertex]]]:
    """What comes before each vertex, and the edges that gave way, as (earlier, later).

    An edge gives way only to edges at least as strong. Those of strength `binding` must make no cycle by themselves.
    """
    kept = {vertex: set(earlier) for vertex, earlier in before.items()}
    tangled = _after_cycles(kept)
    if not tangled:
        return kept, []
    after = reversed_edges(kept)
    tangled &= _after_cycles(after)
    contested = [
        (earlier, later)
        for later in before
        if later in tangled
        for earlier, strength in before[later].items()
        if earlier in tangled and strength < binding
    ]
    for earlier, later in contested:
        kept[later].remove(earlier)
    within = {vertex: kept[vertex] & tangled for vertex in tangled}
    dropped = []
    for earlier, later in sorted(contested, key=lambda edge: -before[edge[1]][edge[0]]):
        if later in reached(within, earlier):
            dropped.append((earlier, later))
        else:
            within[later].add(earlier)
            kept[later].add(earlier)
    return kept, dropped


def reached(edges: Mapping[Vertex, set[Vertex]], start: Vertex) -> set[Vertex]:
    found, frontier = {start}, {start}
    while frontier:
        frontier = set().union(*map(edges.__getitem__, frontier)) - found
        found |= frontier
    return found


def reversed_edges(before: Mapping[Vertex, Collection[Vertex]]) -> dict[Vertex, set[Vertex]]:
    after: dict[Vertex, set[Vertex]] = {vertex: set() for vertex in before}
    for later, earlier in before.items():
        for each in earlier:
            after[each].add(later)
    return after


def _after_cycles(before: Mapping[Vertex, Collection[Vertex]]) -> set[Vertex]:
    """The vertices that no order reaches."""
    sorter = TopologicalSorter(before)
    try:
        sorter.prepare()
    except CycleError:
        stuck = set(before)
        while ready := sorter.get_ready():
            sorter.done(*ready)
            stuck.difference_update(ready)
        return stuck
    return set()
