"""An import's walk: it binds blocks to objects, proposes nothing, and goes on past what it cannot evaluate."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from hclk8s.config.addresses import ProviderAddress
from hclk8s.engine.changes import Change
from hclk8s.engine.instances.foreign import ForeignValues
from hclk8s.engine.language.graph import Graph
from hclk8s.engine.options import PlanOptions
from hclk8s.engine.planning.context import Binding, Planned, Planning
from hclk8s.engine.planning.planner import Planner
from hclk8s.engine.planning.plans import expected_clusters
from hclk8s.engine.planning.prior import Prior
from hclk8s.engine.project import Project
from hclk8s.engine.run import Run
from hclk8s.engine.session import Session
from hclk8s.engine.sessions import Sessions
from hclk8s.engine.takeover import refuse_strange_cluster
from hclk8s.engine.walk import Stopped, hired
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error
from hclk8s.mapping.objects import Identity
from hclk8s.state.model import State

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Walked:
    planner: Planner
    #: The state that the walk began from.
    state: State

    @property
    def run(self) -> Run:
        return self.planner.run

    @property
    def objects(self) -> list[Planned]:
        """The blocks that were evaluated, and describe objects."""
        return self.planner.planning.objects

    @property
    def problems(self) -> list[Diagnostic]:
        return list(dict.fromkeys(self.planner.walk.problems))

    def session(self, provider: ProviderAddress) -> Session:
        """Raises the walk's problems if they kept it from the provider's block."""
        sessions = self.run.sessions
        if session := sessions.by_provider.get(str(provider)):
            return session
        if provider.block in self.run.subject.graph.providers:
            detail = f"There is no {provider}. The configuration has: {', '.join(sessions.by_provider) or 'none'}."
            raise DiagnosticError(*self.problems or [Diagnostic("No such provider configuration", detail)])
        return sessions.configure(provider, "kubernetes", {})

    async def holder_of(self, identity: Identity, uid: str, session: Session) -> str:
        """The address under which state has this very object, if any."""
        for record in self.planner.planning.prior.about(identity):
            if record.uid in ("", uid) and await self.run.sessions.shares_cluster(record, session):
                return str(record.address)
        return ""

    async def with_imports(self, state: State, imports: Sequence[Change]) -> State:
        """The state with these blocks' records, and the clusters that their objects are in."""
        state, providers = state.copy(), {change.provider for change in imports}
        if not self.run.subject.settings.accept_cluster:
            theirs = [each for each in self.planner.planning.prior.records if each.provider in providers]
            await refuse_strange_cluster(theirs, self.state, self.run.sessions)
        state.clusters |= {name: each for name, each in self.run.sessions.fingerprints.items() if name in providers}
        for change in imports:
            assert change.work.record
            record = replace(change.work.record, provider=change.provider, dependencies=change.work.dependencies)
            state.records[record.key] = record
            state.intents.pop(record.key, None)
        return state


@asynccontextmanager
async def walked(project: Project, graph: Graph, state: State, binding: Binding) -> AsyncIterator[Walked]:
    """The sessions can be used until the block ends."""
    subject = project.subject(graph)
    async with hired(subject.settings.parallelism, project.stop) as workers:
        sessions = Sessions(project.connections, workers, expected_clusters(subject, state))
        run = Run(subject, subject.evaluation(), sessions)
        prior = Prior.of(state, subject.configuration, run.warnings.append)
        planning = Planning(run, PlanOptions(), prior, {}, binding, True, project.workspace_holding)
        planner = Planner(planning, graph, ForeignValues(lambda: project.terraform, state.terraform, run))
        await planner.walk.run()
        if project.stop.is_set():
            raise Stopped
        yield Walked(planner, state)


def completed(work: Coroutine[Any, Any, Result]) -> Result:
    try:
        return asyncio.run(work)
    except Stopped:
        raise error("Interrupted", "Nothing was changed.") from None


def in_order(planned: Iterable[Planned]) -> list[Planned]:
    return sorted(planned, key=lambda each: each.change.address.sort_key())
