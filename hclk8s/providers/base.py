"""The one way to build a provider: from a run, and the services that lie outside the engine."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from hclk8s.engine.gate.facts import Unchecked
from hclk8s.engine.provider import Block, Provider, Reading
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.hcl.values import Value
from hclk8s.mapping.objects import ApiObject

if TYPE_CHECKING:
    from hclk8s.plugins.installed import InstalledPlugins
    from hclk8s.plugins.schema import ObjectSchema
    from hclk8s.providers.kubernetes.access.connections import Connections
    from hclk8s.providers.kubernetes.access.reader import ClusterReader
    from hclk8s.providers.mock.filling import Mock
    from hclk8s.state.records import ObjectRecord

#: Given an object's UID, names the other workspaces whose states have that object.
WorkspacesHolding = Callable[[str], tuple[str, ...] | Unchecked]
#: Takes a backend's type, its arguments, a workspace, and the names by which an encryption block may know the block.
ReadOutputs = Callable[[str, Mapping[str, Any], str, Sequence[str]], dict[str, Value]]


class Checked(NamedTuple):
    """A mocked block that has passed its real provider's validation."""

    source: str
    schema: ObjectSchema
    #: The block as an object, with its marks.
    config: Value


class Services(Struct, frozen=True, kw_only=True):
    """What a provider may ask of the project, and of the other providers of its walk. Nothing starts until used."""

    connections: Connections
    plugins: Callable[[], InstalledPlugins]
    #: Gives the one error that names all the plugins which are not installed.
    missing_plugins: Callable[[], Diagnostic]
    workspaces_holding: WorkspacesHolding
    remote_outputs: ReadOutputs
    #: Reads a block as the Kubernetes data source of the same name.
    read_from_cluster: Callable[[Block], Awaitable[Reading]]
    #: Gives the reader through which the Kubernetes provider reaches a record's object.
    cluster_of: Callable[[ObjectRecord], Awaitable[ClusterReader]]
    #: Gives the custom resource definitions of the native blocks that the walk has met so far.
    declared_definitions: Callable[[], Iterable[ApiObject]]
    mock_of: Callable[[Block], Mock | None]
    #: Has a mocked block validated by its real provider.
    check_mocked: Callable[[Block], Awaitable[Checked]]


class ProviderBase(Provider):
    def __init__(self, run: RunContext, services: Services) -> None:
        super().__init__(run)
        self.services = services


def complete(provider_type: type[ProviderBase]) -> type[ProviderBase]:
    """Have the type checker refuse a provider that leaves an abstract method unanswered.

    It does so for an argument, but not for a row of a table or a result.
    """
    return provider_type
