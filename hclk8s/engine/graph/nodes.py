"""The nodes of the graph: one for each block, however many instances it and its modules have."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from msgspec import Struct, field

from hclk8s.config.addresses import ProviderAddress, ResourceAddress, module_prefix
from hclk8s.config.model import Check, ImportBlock, ModuleCall, OutputBlock, Resource, Variable
from hclk8s.hcl.diagnostics import Span
from hclk8s.hcl.syntax import Attribute, Body, Expression, Traversal


class Support(Enum):
    """How a block is run, which decides how much of it is evaluated."""

    NATIVE = auto()
    HOSTED = auto()  # by its plugin
    EXTERNAL = auto()  # not at all, since the command starts no plugin: its body is never evaluated


#: Given a provider's type and one of its resources, or None for the provider block itself.
SupportOf: TypeAlias = Callable[[str, ResourceAddress | None], Support]
#: Given a provider's type and configuration, whether the command line takes the place of its block; or the names of
#: those of its arguments and blocks that it replaces.
IsReplaced: TypeAlias = Callable[[str, ProviderAddress], bool | Collection[str]]


class _Edges(Struct, eq=False, kw_only=True):
    """A node is made without these, and linking fills them in."""

    dependencies: list[Node] = field(default_factory=list)
    #: Those of them that its `depends_on` names.
    depends_on: tuple[Node, ...] = ()


class Node(_Edges):
    """`module` is where the block stands. Nodes are compared by identity, and print as their address."""

    module: tuple[str, ...]
    name: str
    span: Span | None

    def __str__(self) -> str:
        return module_prefix(self.module) + self.name

    def __repr__(self) -> str:
        return f"<{self}>"


class ProviderNode(Node):
    """A `replaced` one must not be evaluated: what its body refers to may not be in the graph."""

    address: ProviderAddress
    provider_type: str
    body: Body | None
    replaced: bool
    support: Support
    for_each: Expression | None = None


class ProviderKey(NamedTuple):
    """Chooses an instance of a provider. It is written in the call of the module at `depth`, or in the resource."""

    expression: Expression
    depth: int | None = None


class ResourceNode(Node):
    """`used_attributes` are those that anything refers to; None stands for the whole object."""

    address: ResourceAddress
    resource: Resource
    provider: ProviderAddress
    provider_type: str
    #: The provider's source address, as the module writes it.
    source: str
    support: Support
    used_attributes: frozenset[str] | None = frozenset()
    provider_key: ProviderKey | None = None
    #: The calls of the modules that it is in.
    enclosing_calls: tuple[CallNode, ...] = ()
    #: The references to it, each with the body that holds it, if that may have dynamic blocks.
    uses: list[tuple[Traversal, Body | None]] = field(default_factory=list)

    @property
    def is_ordered_by_hand(self) -> bool:
        return any(each.depends_on for each in (self, *self.enclosing_calls))


class ActionNode(Node):
    """An action is expanded and given its provider as a resource is. It has no value, so `block` is in no graph."""

    block: ResourceNode


class TriggerNode(Node):
    """Depends on what a resource's `action_trigger` blocks need after its write, which may be that resource."""

    subject: ResourceNode


class VariableNode(Node):
    """Settles a variable, and validates it too unless a `ValidationNode` does."""

    variable: Variable
    argument: Attribute | None
    validates: bool = True


class ValidationNode(Node):
    """The rules of a variable that refer to other things, which may in turn use the variable."""

    subject: VariableNode


class ProtectionNode(Node):
    """A resource's `prevent_destroy` expression, which `destroy` evaluates without the rest of the block."""

    address: ResourceAddress
    expression: Expression


class LocalNode(Node):
    attribute: Attribute


class OutputNode(Node):
    output: OutputBlock


class CallNode(Node):
    """Makes a module's instances. Everything in the module depends on it."""

    call: ModuleCall


class CloseNode(Node):
    """Depends on everything in a module, so that one edge to it stands for all those."""

    #: The path of that module.
    inside: tuple[str, ...]


class CheckNode(Node):
    check: Check


class ImportNode(Node):
    """`provider` is set only if no resource block matches, as it is then needed to generate one."""

    block: ImportBlock
    address: ResourceAddress
    provider: ProviderAddress | None = None


def reachable(nodes: Iterable[Node], edges: Callable[[Node], Iterable[Node]]) -> set[Node]:
    found = set(nodes)
    waiting = list(found)
    while waiting:
        for neighbour in edges(waiting.pop()):
            if neighbour not in found:
                found.add(neighbour)
                waiting.append(neighbour)
    return found


def with_ancestors(nodes: Iterable[Node]) -> set[Node]:
    """These nodes and all that they depend on."""
    return reachable(nodes, lambda node: node.dependencies)
