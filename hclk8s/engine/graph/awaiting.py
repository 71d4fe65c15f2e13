"""Which pending changes put off reading a data source, or opening an ephemeral resource."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from hclk8s.config.addresses import InstanceAddress, ResourceAddress
from hclk8s.engine.graph.nodes import CallNode, Node, ProviderNode, ResourceNode, Support, reachable, with_ancestors


class Awaiting:
    def __init__(self) -> None:
        # The instances of a block, and the blocks of a module, all ask the same.
        self.in_terraform = cache(self._in_terraform)
        self.here = cache(self._here)
        self._ordered_after = cache(_ordered_after)

    def _in_terraform(self, node: ResourceNode) -> frozenset[ResourceAddress]:
        """The managed resources that it names itself, and all that is behind a `depends_on` on it or around it.

        With conditions of its own it awaits whatever it depends on, since any of that may be what makes them hold.
        """
        lifecycle = node.resource.lifecycle
        if lifecycle.preconditions or lifecycle.postconditions:
            awaited = _addresses(with_ancestors(node.dependencies))
        else:
            named = (each for each in _addresses(node.dependencies) if each.mode == "managed")
            awaited = frozenset(named).union(*map(self._ordered_after, (node, *node.enclosing_calls)))
        return frozenset(each for each in awaited if each.mode != node.address.mode)

    def _here(self, node: ResourceNode) -> frozenset[ResourceAddress]:
        """A native block also awaits the resources that its arguments are made of, which may be what it reads."""
        if node.support is Support.HOSTED:
            return self.in_terraform(node)

        def passed_on(each: Node) -> Iterable[Node]:
            is_end = isinstance(each, ResourceNode) and each.address.mode == "managed"
            return () if is_end or isinstance(each, CallNode | ProviderNode) else each.dependencies

        sources = _addresses(reachable(node.dependencies, passed_on))
        return self.in_terraform(node).union(each for each in sources if each.mode == "managed")


def can_affect(changed: InstanceAddress, reader: InstanceAddress) -> bool:
    """What happens in one instance of a module is nothing to the blocks in another."""
    steps = zip(changed.module, reader.module, strict=False)
    return next((ours.name != theirs.name for ours, theirs in steps if ours != theirs), True)


def _ordered_after(node: Node) -> frozenset[ResourceAddress]:
    """A resource in `depends_on` stands for itself. Anything else, such as a module, stands for all behind it."""
    behind = with_ancestors(each for each in node.depends_on if not isinstance(each, ResourceNode))
    return _addresses((*node.depends_on, *behind))


def _addresses(nodes: Iterable[Node]) -> frozenset[ResourceAddress]:
    return frozenset(each.address for each in nodes if isinstance(each, ResourceNode))
