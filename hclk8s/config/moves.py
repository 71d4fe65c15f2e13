"""Where `moved` and `removed` blocks, and adding or dropping `count`, send the instances in state."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from hclk8s.config.addresses import (
    InstanceAddress,
    InstanceKey,
    ModulePath,
    ModuleStep,
    ResourceAddress,
    Target,
    module_names,
)
from hclk8s.config.model import Configuration, Module, ModuleCall, Moved, Removed, Resource, ResourceName
from hclk8s.config.problems import Problems
from hclk8s.hcl.diagnostics import Diagnostic, error, warning

_Modules = Mapping[tuple[str, ...], Module]
# A resource block or a module call, by its place in the tree of modules.
_Place = tuple[tuple[str, ...], str | None, str, str]


def _place(path: tuple[str, ...], target: Target) -> _Place:
    return (*path, *module_names(target.module)), target.mode, target.type, target.name


def _places(address: ResourceAddress) -> Iterator[_Place]:
    """The resource, then the modules around it from the inside out."""
    yield address
    for depth in range(len(address.module), 0, -1):
        yield address.module[:depth], None, "", ""


def _last_key(target: Target) -> InstanceKey:
    return target.key if target.mode else target.module[-1].key


class _Move(NamedTuple):
    """A `moved` block, which holds in every instance of the module at `depth` that it is written in."""

    depth: int
    block: Moved

    @property
    def keeps_keys(self) -> bool:
        return _last_key(self.block.source) is None and _last_key(self.block.destination) is None

    def apply(self, address: InstanceAddress) -> InstanceAddress | None:
        """The new address, if this moves it. The caller has matched the names already."""
        source, destination = self.block.source, self.block.destination
        outer, inner = address.module[: self.depth], address.module[self.depth :]
        if destination.mode:
            if inner != source.module or not (self.keeps_keys or address.key == source.key):
                return None
            key = address.key if self.keeps_keys else destination.key
            return InstanceAddress(
                outer + destination.module, destination.mode, destination.type, destination.name, key
            )
        last = len(source.module) - 1
        if inner[:last] != source.module[:last] or not (self.keeps_keys or inner[last] == source.module[last]):
            return None
        step = ModuleStep(destination.module[-1].name, inner[last].key) if self.keeps_keys else destination.module[-1]
        return address._replace(module=(*outer, *destination.module[:-1], step, *inner[last + 1 :]))


class _Moves:
    def __init__(self, modules: _Modules) -> None:
        self.modules = modules
        # By source and its last key, so that a long list of blocks costs each address one look-up.
        self.by_source: dict[tuple[_Place, InstanceKey], list[_Move]] = defaultdict(list)
        self.rekeyed: set[_Place] = set()
        for path, module in modules.items():
            for block in module.moved:
                move = _Move(len(path), block)
                self.by_source[_place(path, block.source), _last_key(block.source)].append(move)
                if not move.keeps_keys:
                    self.rekeyed |= {_place(path, block.source), _place(path, block.destination)}

    def step(self, address: InstanceAddress, used: set[int]) -> tuple[_Move, InstanceAddress] | None:
        """Apply the most specific block that is not used yet."""
        for place in _places(address.resource):
            key = address.key if place[1] else address.module[len(place[0]) - 1].key
            for move in (*self.by_source.get((place, key), ()), *self.by_source.get((place, None), ())):
                moved: InstanceAddress | None = None if id(move) in used else move.apply(address)
                if moved:
                    used.add(id(move))
                    return move, moved
        return None

    def follow(self, address: InstanceAddress) -> tuple[int, InstanceAddress]:
        """How many blocks move the address, and where it ends."""
        used: set[int] = set()
        while self.by_source and (found := self.step(address, used)):
            address = found[1]
        return len(used), address

    def implied(self, address: InstanceAddress) -> InstanceAddress:
        """Instance 0 and the only instance are the same one, unless a block says otherwise."""
        path: tuple[str, ...] = ()
        steps: ModulePath = ()
        for name, key in address.module:
            call = self.modules[path].calls.get(name)
            path = (*path, name)
            if call is None:
                return address._replace(module=(*steps, *address.module[len(steps) :]))
            steps = (*steps, ModuleStep(name, key if (path, None, "", "") in self.rekeyed else _implied_key(call, key)))
        resource = self.modules[path].resources.get(ResourceName(address.mode, address.type, address.name))
        if resource is None:
            return address._replace(module=steps)
        key = address.key if address.resource in self.rekeyed else _implied_key(resource, address.key)
        return address if key == address.key and steps == address.module else address._replace(module=steps, key=key)


def _implied_key(block: Resource | ModuleCall, key: InstanceKey) -> InstanceKey:
    if block.count is not None:
        return 0 if key is None else key
    return None if key == 0 and block.for_each is None else key


def resolve_moves(
    configuration: Configuration,
    addresses: Iterable[InstanceAddress],
    warn: Callable[[Diagnostic], None] | None = None,
) -> dict[InstanceAddress, InstanceAddress]:
    """The new address of each that moves. One whose place is taken stays where it is, and `warn` is told."""
    moves = _Moves(configuration.modules)
    wishes = []
    taken = set()
    for address in addresses:
        steps, explicit = moves.follow(address)
        final = moves.implied(explicit)
        if final == address:
            taken.add(address)
        else:
            wishes.append((final != explicit, steps, address.sort_key(), address, final))
    resolved = {}
    # What a block asks for comes before what is implied, and the shorter way before the longer.
    for _, steps, _, address, final in sorted(wishes):
        if final not in taken:
            resolved[address] = final
        elif warn and steps:
            detail = f"{address} cannot move to {final}, which is in state too. It stays, and so will be destroyed."
            warn(warning("Unresolved move", detail))
        taken.add(resolved.get(address, address))
    return resolved


class MovedAway:
    """Finds declared instances that a `moved` block says are gone, which can take a count or for_each to tell."""

    def __init__(self, configuration: Configuration) -> None:
        self._moves = _Moves(configuration.modules)

    def refuse(self, declared: Iterable[InstanceAddress]) -> None:
        if self._moves.by_source:
            for address in declared:
                if found := self._moves.step(address, set()):
                    move, destination = found
                    detail = f"{address} is still declared, so it cannot have moved to {destination}."
                    raise error("Moved object still exists", detail, move.block.span)


def removal_of(configuration: Configuration, address: InstanceAddress) -> Removed | None:
    """The most specific `removed` block that covers the address."""
    resource = address.resource
    blocks = {
        _place(path, block.target): block
        for path in (resource.module[:depth] for depth in range(len(resource.module) + 1))
        if path in configuration.modules
        for block in configuration.modules[path].removed
    }
    return next((blocks[place] for place in _places(resource) if place in blocks), None)


def is_forgotten(configuration: Configuration, address: InstanceAddress) -> bool:
    """Whether a `removed` block takes the instance out of state and leaves its object alone."""
    block = removal_of(configuration, address)
    return block is not None and not block.destroy


def check_moves(modules: _Modules, problems: Problems) -> None:
    """Report `moved` and `removed` blocks that contradict each other or the configuration."""
    for path, module in modules.items():
        for removed in module.removed:
            if declared := _declarations(modules, path, removed.target):
                detail = f"{removed.target} is still declared, at {declared[-1].span}."
                problems.add("Removed object still exists", detail, removed.span)
        for moved in module.moved:
            if _still_exists(modules, path, moved):
                detail = f"{moved.source} is still declared. Rename its block to match {moved.destination}."
                problems.add("Moved object still exists", detail, moved.span)
        _check_chains(module.moved, problems)


def _declarations(modules: _Modules, path: tuple[str, ...], target: Target) -> list[Resource | ModuleCall]:
    """The block for each step of the address, or none if any is missing."""
    blocks: list[Resource | ModuleCall] = []
    for step in target.module:
        if step.name not in modules[path].calls:
            return []
        blocks.append(modules[path].calls[step.name])
        path = (*path, step.name)
    if target.mode is None:
        return blocks
    resource = modules[path].resources.get(ResourceName(target.mode, target.type, target.name))
    return [*blocks, resource] if resource else []


def _still_exists(modules: _Modules, path: tuple[str, ...], moved: Moved) -> bool:
    """True only where no count or for_each has to be evaluated to tell."""
    blocks = _declarations(modules, path, moved.source)
    if not blocks or moved.source.key is not None or any(step.key is not None for step in moved.source.module):
        return False
    deciding = blocks[:-1] if _last_key(moved.destination) is None else blocks
    return not any(block.count or block.for_each or block.enabled for block in deciding)


def _check_chains(blocks: Iterable[Moved], problems: Problems) -> None:
    by_source: dict[Target, Moved] = {}
    by_destination: dict[Target, Moved] = {}
    for block in blocks:
        twin = by_source.setdefault(block.source, block)
        rival = by_destination.setdefault(block.destination, block)
        if twin.destination != block.destination:
            detail = f"{block.source} already moves to {twin.destination}, at {twin.span}."
            problems.add("Ambiguous move statements", detail, block.span)
        elif rival.source != block.source:
            detail = f"{rival.source} already moves to {block.destination}, at {rival.span}."
            problems.add("Ambiguous move statements", detail, block.span)
    started_from: dict[Target, Target] = {}
    for start in by_source:
        current = start
        while current in by_source and current not in started_from:
            started_from[current] = start
            current = by_source[current].destination
        if started_from.get(current) == start:
            detail = f"These blocks lead from {current} back to it."
            problems.add("Cyclic dependency in move statements", detail, by_source[current].span)
