"""An import's walk: it binds blocks to objects, proposes nothing, and goes on past what it cannot evaluate."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any, TypeVar

from msgspec import Struct

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress, ProviderAddress
from hclk8s.engine.graph.graph import Graph
from hclk8s.engine.model.changes import Change
from hclk8s.engine.plan.planner import Planner
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.engine.run.walk import Stopped
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.mapping.objects import Identity
from hclk8s.operations.project import Project
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.diff.records import object_records
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning, Planned
from hclk8s.providers.kubernetes.provider import KubernetesProvider
from hclk8s.providers.kubernetes.stored.recovery import refuse_strange_cluster
from hclk8s.state.model import State

Result = TypeVar("Result")


class Walked(Struct, frozen=True, dict=True):
    planner: Planner
    planning: ClusterPlanning

    @property
    def state(self) -> State:
        """The state that the walk began from."""
        return self.run.state

    @property
    def run(self) -> RunContext:
        return self.planner.run

    @cached_property
    def objects(self) -> list[Planned]:
        """The blocks that were evaluated, and describe objects."""
        return self.planning.as_of(self.planner.changes.values()).objects

    @property
    def problems(self) -> list[Diagnostic]:
        return list(dict.fromkeys(self.planner.walk.problems))

    def reader(self, provider: ProviderAddress) -> ClusterReader:
        """Raises the walk's problems if they kept it from the provider's block."""
        clusters = self.planning.clusters
        if reader := clusters.by_provider.get(str(provider)):
            return reader
        if provider.block in self.run.graph.providers:
            detail = f"There is no {provider}. The configuration has: {', '.join(clusters.by_provider) or 'none'}."
            raise DiagnosticError(*self.problems or [Diagnostic("No such provider configuration", detail)])
        return clusters.configure(provider, "kubernetes", {})

    async def holder_of(self, identity: Identity, uid: str, reader: ClusterReader) -> str:
        """The address under which state has this very object, if any."""
        for record in object_records(self.run.prior.about(identity)):
            if record.uid in ("", uid) and await self.planning.clusters.shares_cluster(record, reader):
                return str(record.address)
        return ""

    async def with_imports(self, state: State, imports: Sequence[Change]) -> State:
        """The state with these blocks' records, and the clusters that their objects are in."""
        state, providers = state.copy(), {change.provider for change in imports}
        if not self.run.settings.accept_cluster:
            theirs = [each for each in self.planning.records if each.provider in providers]
            await refuse_strange_cluster(theirs, self.state, self.planning.clusters)
        state.clusters |= {
            name: each for name, each in self.planning.clusters.fingerprints.items() if name in providers
        }
        for change in imports:
            assert change.record
            record = change.describe(change.record, False) if change.describe else change.record
            record = replace(record, provider=change.provider, dependencies=change.schedule.dependencies)
            state.records[record.key] = record
            state.intents.pop(record.key, None)
        state.written_addresses |= self.run.evaluation.written_addresses
        return state


@asynccontextmanager
async def walked(
    project: Project,
    graph: Graph,
    state: State,
    *,
    import_ids: Mapping[InstanceAddress, str] | None = None,
    selects: Callable[[Identity], bool] = lambda _: False,
) -> AsyncIterator[Walked]:
    """Blocks are bound to the objects of `import_ids`, and to those that they describe and that `selects` accepts.

    The providers can be used until the block ends.
    """
    async with project.providers(graph, Phase.PLAN, state=state.copy()) as providers:
        planning = providers.get(KubernetesProvider).planning
        planning.importing = selects
        planner = Planner(providers, graph, proposes=False, import_ids=import_ids or {})
        await planner.walk.run()
        if project.stop.is_set():
            raise Stopped
        if planner.unavailable and import_ids:
            planner.walk.problems.append(providers.explain_unavailable())
        yield Walked(planner, planning)


def completed(work: Coroutine[Any, Any, Result]) -> Result:
    try:
        return asyncio.run(work)
    except Stopped:
        raise error("Interrupted", "Nothing was changed.") from None


def in_order(planned: Iterable[Planned]) -> list[Planned]:
    return sorted(planned, key=lambda each: each.change.address.sort_key())
