"""Invoking a plan's actions, each instance's in order."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.model.changes import WRITING, Action, Change, Plan
from hclk8s.engine.model.events import Notice
from hclk8s.engine.model.invocations import Invocation
from hclk8s.engine.plan.invocations import EVENTS
from hclk8s.engine.provider import Providers
from hclk8s.engine.run.context import blaming
from hclk8s.engine.run.instances import Instances
from hclk8s.engine.run.steps import Edges, Stage, Step, Strength
from hclk8s.engine.run.walk import Stopped
from hclk8s.hcl.diagnostics import DiagnosticError, Severity


class Invoker:
    def __init__(self, plan: Plan, providers: Providers) -> None:
        self._plan, self._providers, self._run, self._instances = plan, providers, providers.run, Instances(providers)
        #: By the instance that triggers them, and by whether they come before its write.
        self._due: dict[tuple[InstanceAddress, bool], list[Invocation]] = defaultdict(list)
        for each in plan.invocations:
            if each.occasion:
                self._due[each.occasion.address, each.occasion.is_before].append(each)
        self._requested = [each for each in plan.invocations if each.occasion is None]
        self.invoked = 0

    def precedes(self, change: Change) -> bool:
        """Whether some action comes before the change's write."""
        return (change.address, True) in self._due

    def follows(self, change: Change) -> bool:
        """Whether some action comes after the change's write."""
        return change.action in WRITING and (change.address, False) in self._due

    def order(self, edges: Edges) -> None:
        """An action after a write may refer to what was written, so it is a step of its own, which nothing awaits."""
        for each in self._requested:
            earlier = Step(Stage.EVALUATE, self._run.graph.actions[each.address.resource])
            edges.add(earlier, Step(Stage.INVOKE, "requested"), Strength.REFERENCE)
        for index, change in enumerate(edges.changes):
            if self.follows(change):
                actions = (self._run.graph.actions[each.address.resource] for each in self._due[change.address, False])
                for earlier in (edges.done(index), *(Step(Stage.EVALUATE, node) for node in actions)):
                    edges.add(earlier, Step(Stage.INVOKE, index), Strength.REFERENCE)

    async def around(self, index: int, change: Change, *, is_before: bool = False) -> None:
        """A replacement that has turned out to be unnecessary creates nothing, so it has no such events."""
        planned = self._plan.changes[index].action
        events = EVENTS.get(change.action if planned is Action.REPLACE else planned, ())
        due = self._due.get((change.address, is_before), ())
        await self._invoke_all(each for each in due if each.occasion and each.occasion.event in events)

    async def requested(self) -> None:
        """Invoke what `-invoke` names."""
        await self._invoke_all(self._requested)

    async def _invoke_all(self, invocations: Iterable[Invocation]) -> None:
        for each in invocations:
            try:
                await self._invoke(each)
            except DiagnosticError as failure:
                self._run.listener(Notice(f"Action failed: {each}"))
                if not (each.occasion and each.occasion.continues_on_failure) or failure is self._run.journal.failure:
                    raise
                self._run.warnings += (replace(one, severity=Severity.WARNING) for one in failure.diagnostics)

    async def _invoke(self, invocation: Invocation) -> None:
        run, block = self._run, self._instances.block(invocation.address)
        if run.stop.is_set():
            raise Stopped
        involved = [block, *([self._instances.block(invocation.occasion.address)] if invocation.occasion else [])]
        if run.settings.rehearsal_folder or any(self._providers.of_block(each).is_mock for each in involved):
            run.listener(Notice(f"Action skipped, as this run is not for real: {invocation}"))
            return
        await run.journal.promise()
        await run.workers.run(run.journal.confirm)
        run.listener(Notice(f"Action started: {invocation}"))
        with blaming(block.node, block.address):
            await self._providers.of_block(block).invoke(block, invocation, partial(self._show, invocation))
        self.invoked += 1
        run.listener(Notice(f"Action complete: {invocation}"))

    def _show(self, invocation: Invocation, text: str) -> None:
        # A secret of several lines must be masked before it is split.
        for line in self._run.redactor.scrub(text).strip("\n").splitlines():
            self._run.listener(Notice(f"{invocation.address}: {line}"))
