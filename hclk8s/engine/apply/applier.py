"""The applying walk: the configuration is evaluated again, and each planned change is made when its turn comes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress, ResourceAddress, Target
from hclk8s.engine.apply.halting import Halting
from hclk8s.engine.apply.invoking import Invoker
from hclk8s.engine.apply.ledger import Ledger
from hclk8s.engine.apply.local_exec import provision
from hclk8s.engine.apply.order import ordered
from hclk8s.engine.apply.replanning import replan
from hclk8s.engine.gate.facts import Unchecked
from hclk8s.engine.gate.objections import explain
from hclk8s.engine.gate.rules import Clearance, Objection, Outcome
from hclk8s.engine.graph.awaiting import can_affect
from hclk8s.engine.graph.evaluation import Instance
from hclk8s.engine.graph.nodes import Node, ProviderNode, ResourceNode
from hclk8s.engine.model.changes import CREATING, WRITING, Action, Change, Counts, Plan
from hclk8s.engine.model.consistency import refuse_departures
from hclk8s.engine.model.events import Failed, Finished, Notice, Operation, Started
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.plan.planner import plan_request
from hclk8s.engine.plan.plans import provider_graph
from hclk8s.engine.plan.triggering import triggering_changes
from hclk8s.engine.provider import Block, PlanDraft, Provider, Providers, Result, Wait
from hclk8s.engine.run.context import blaming
from hclk8s.engine.run.prior import PriorState
from hclk8s.engine.run.provisioners import provisioners_on_creating, provisioners_on_deleting
from hclk8s.engine.run.reading import read_or_warn
from hclk8s.engine.run.steps import Edges, Stage, Step
from hclk8s.engine.run.walk import Stopped, Walk, all_of
from hclk8s.engine.validate import survey_whole
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.state.model import Put, Remove
from hclk8s.state.records import Record, Status


class Applier:
    def __init__(self, plan: Plan, providers: Providers, waited: list[Target] | None) -> None:
        """`waited` are the instances to wait for; None stands for all."""
        self.plan, self.run, self._providers, self._waited = plan, providers.run, providers, waited
        self._journal, self._listener = self.run.journal, self.run.listener
        self.ledger = Ledger(plan, self.run)
        self.invoker = Invoker(plan, providers)
        self._values = dict(plan.values)
        planned = {each.record.key for each in plan.changes if each.record}
        untouched = [each for key, each in plan.state.records.items() if key not in planned]
        #: The plan as it stands: the ledger keeps these changes up to date.
        self._draft = PlanDraft(self.ledger.changes, untouched, (), partial(survey_whole, providers))
        self._instances: dict[ResourceNode, dict[InstanceAddress, Instance]] = {}
        #: The provider blocks that can be configured only once their dependencies are applied.
        self._unconfigured: set[ProviderNode] = set()
        #: By a change's position, the result of its write, and the record and result of its deletion.
        self._written: dict[int, Result] = {}
        self._deleting: dict[int, tuple[Record, Result]] = {}
        self._deleted: set[int] = set()
        self._forgotten = 0
        #: By position, and in the order in which they began, the changes that were handed to their providers.
        self.begun: dict[int, Provider] = {}
        #: Each step, with those that come before it.
        self.order: dict[Step, set[Step]] = {}
        self._halting = Halting(self._journal) if self._journal.keeps_writes else None
        self._triggered: dict[InstanceAddress, list[Record]] = defaultdict(list)
        for change in plan.changes:
            if change.action is Action.REPLACE and change.schedule.triggered_by and change.record:
                self._triggered[change.schedule.triggered_by].append(change.record)

    async def prepare(self) -> Walk[Step]:
        """Configure the providers that are known, and let them check their objects, before anything is written."""
        graph = self.run.graph
        configuring = Walk({node: node.dependencies for node in provider_graph(graph).nodes}, self._visit_as_planned)
        await configuring.run()
        if configuring.problems:
            raise DiagnosticError(*configuring.problems)
        if not configuring.is_complete:
            raise Stopped
        later = {str(node.address) for node in self._unconfigured}
        await self._precheck([each for each in self.plan.changes if each.provider.partition("[")[0] not in later])
        self.run.evaluation = self.run.new_evaluation()
        edges = Edges(tuple(self.ledger.changes))
        for provider in self._providers:
            provider.order(edges)
        self.invoker.order(edges)
        self.order = ordered(edges, [] if self.plan.options.mode is Mode.DESTROY else graph.nodes)
        return Walk(self.order, self._visit_unless_halted)

    async def _visit_unless_halted(self, step: Step) -> None:
        begun_by = self.begun.get(step.subject) if isinstance(step.subject, int) else None
        with self._halting.around(step, begun_by) if self._halting else nullcontext():
            await self._visit(step)

    async def _unless_halted(self, wait: Wait) -> Result:
        return await (self._halting.outcome(wait) if self._halting else wait())

    async def outwait_deletion(self, index: int) -> None:
        """See a deletion through that was sent before the run was halted, since its object is to be made again."""
        if index in self._deleting and index not in self._deleted:
            record, result = self._deleting[index]
            if result.wait:
                await result.wait()
            self._journal.note(Remove(record.as_deposed().key), Remove(record.key))

    def foreseen_intents(self) -> list[Record]:
        """Those that can be stored now: their clusters are known, and they do not begin tainted."""
        return [
            each.intent
            for each in self.plan.changes
            if each.intent and each.action in (Action.CREATE, Action.UPDATE) and not each.awaits_provider
            if not self._begins_tainted(each)
        ]

    def _begins_tainted(self, change: Change) -> bool:
        """If such a creation does not finish, only a replacement makes its provisioners and actions due again."""
        is_followed = change.action in CREATING and self.invoker.follows(change)
        return is_followed or bool(provisioners_on_creating(self.run.configuration, change))

    def counts(self) -> Counts:
        actions = [self.ledger.changes[index].action for index in self._written]
        added, changed = sum(map(actions.count, CREATING)), actions.count(Action.UPDATE)
        planned = self.plan.counts
        return Counts(planned.imported, added, changed, len(self._deleted), planned.forgotten + self._forgotten)

    async def _precheck(self, changes: Sequence[Change]) -> None:
        for change in changes:
            if change.record and change.action is not Action.NONE:
                self._providers.of_record(change.record)  # Its provider block may have gone.
        checks = [each.precheck(changes, is_saved=self.plan.snapshot is not None) for each in self._providers]
        self.ledger.revise(change for revisions in await all_of(checks) for change in revisions)

    async def _visit_as_planned(self, node: Node) -> None:
        if isinstance(node, ProviderNode):
            awaits = any(
                each.action in CREATING for each in self._changes_to(self.run.graph.resource_dependencies(node))
            )
            if not await self._providers.configure(node, awaits_creation=awaits):
                self._unconfigured.add(node)
            return
        await self._evaluate(node, is_early=True)
        if isinstance(node, ResourceNode):
            self.run.evaluation.publish(node, {each: self._values[each] for each in self._instances[node]})

    def _changes_to(self, resources: Iterable[ResourceAddress]) -> Iterator[Change]:
        return (change for each in resources for change in self.ledger.changes_of(each))

    async def _visit(self, step: Step) -> None:
        stage, subject = step
        if isinstance(subject, Node):
            await (self._evaluate(subject) if stage is Stage.EVALUATE else self._publish(subject))
        elif isinstance(subject, int):
            if self.run.stop.is_set() and stage in (Stage.WRITE, Stage.DELETE):
                raise Stopped
            actions = {
                Stage.REPLAN: self._replan,
                Stage.WRITE: self._write,
                Stage.WAIT: self._wait,
                Stage.INVOKE: self.invoker.around,
                Stage.DELETE: self._delete,
                Stage.GONE: self._gone,
            }
            change = self.ledger.changes[subject]
            try:
                await actions[stage](subject, change)
            except DiagnosticError:
                self.run.failed.append(change.address)
                raise
        elif stage is Stage.INVOKE:
            await self.invoker.requested()

    async def _evaluate(self, node: Node, *, is_early: bool = False) -> None:
        """`is_early` is for the visit before any write, when the node's dependencies may be yet to change."""
        if isinstance(node, ResourceNode):
            await self._expand(node, is_early)
        elif not isinstance(node, ProviderNode):
            self.run.evaluation.visit(node)
        elif node in self._unconfigured:
            await self._providers.configure(node)
            name = str(node.address)
            await self._precheck([each for each in self.plan.changes if each.provider.partition("[")[0] == name])

    async def _expand(self, node: ResourceNode, is_early: bool) -> None:
        instances = {
            each.address: each for each in self.run.evaluation.expand(node) if self.run.graph.includes(each.address)
        }
        self._instances[node] = instances
        for address, instance in instances.items():
            with blaming(node, address):
                if address.mode == "ephemeral":
                    block = self._providers.block(node, instance)
                    awaited = self._changes_to(self.run.graph.awaited.here(node))
                    after_change = is_early and any(
                        each.action in WRITING and can_affect(each.address, address) for each in awaited
                    )
                    self._values[address] = await self._providers.of_block(block).open(block, after_change=after_change)
                elif address not in self._values:
                    raise error("The plan has no such instance", "Its count or for_each has changed. Plan again.")

    async def _publish(self, node: Node) -> None:
        assert isinstance(node, ResourceNode)
        instances, lifecycle = self._instances[node], node.resource.lifecycle
        self.run.evaluation.publish(node, {address: self._values[address] for address in instances})
        if lifecycle.postconditions or lifecycle.preconditions:
            for address, instance in instances.items():
                self.run.evaluation.check(lifecycle.preconditions, instance)
                self.run.evaluation.check(lifecycle.postconditions, instance, self._values[address])

    @contextmanager
    def _reporting(self, change: Change, operation: Operation) -> Iterator[None]:
        node = self.run.graph.resources.get(change.address.resource)
        try:
            yield
        except (DiagnosticError, Stopped) as failure:
            self._listener(Failed(change.address, operation))
            if isinstance(failure, Stopped) or failure is self._journal.failure:
                raise
            raise failure.at(node.resource.span if node else None, str(change.address)) from None

    @contextmanager
    def _triggering(self, change: Change) -> Iterator[None]:
        """Taint what this change triggers, since no later plan could tell that it calls for their replacement."""
        state = self._journal.state
        due = [each for each in self._triggered.get(change.address, ()) if state.records.get(each.key) == each]
        tainted = [replace(each, status=Status.TAINTED) for each in due]
        if tainted:
            self._journal.note(*map(Put, tainted))
        try:
            yield
        except (DiagnosticError, Stopped):
            for record, marked in zip(due, tainted, strict=True):
                if not self._journal.has_begun(str(change.address)) and state.records.get(record.key) is marked:
                    self._journal.note(Put(record))
            raise

    def _block(self, change: Change) -> Block:
        node = self.run.graph.resources[change.address.resource]
        instance = self._instances[node].get(change.address)
        if instance is None:
            raise error("The configuration no longer has this instance", "Its count or for_each has changed.")
        self.run.evaluation.check(node.resource.lifecycle.preconditions, instance)
        return self._providers.block(node, instance)

    async def _replan(self, index: int, change: Change) -> None:
        if index in self._deleting:
            return  # The replacement was certain, and the order of deletions could not wait for this.
        with blaming(self.run.graph.resources[change.address.resource], change.address):
            block, prior = self._block(change), PriorState(self.ledger.records_for(index))
            request = plan_request(self.run, block, prior, self._forced(change, block))
            known = await replan(self._providers.of_block(block), request, change)
            self.ledger.settle(index, known)
            await self._verdict(index, final=False)
            if known.action is Action.REPLACE:
                await self._cleared(known)  # A refusal at the write would come after the deletion.
        if known.action is Action.NONE:
            self._values[change.address] = known.attributes
            self._listener(Notice(f"{change.address} needs no change, now that its values are known."))

    def _forced(self, change: Change, block: Block) -> Reason | None:
        """The plan's reason to replace, if that holds whatever the block's values are."""
        if change.why in (Why.REQUESTED, Why.CONTAINER_REPLACED):
            return change.cause
        if change.schedule.triggered_by is None:
            return None
        triggers = self.run.evaluation.triggers(block.node, Instance(block.address, block.scope))
        sources = triggering_changes(triggers, self.ledger.changes_of, self._values)
        return Reason(Why.TRIGGERED, str(sources[0][0].address)) if sources else None

    async def _cleared(self, change: Change) -> Change:
        """The change with the gate's leave for what its write deletes, if that deletes anything."""
        pruning = (await self._providers.prunings([change], self._draft)).get(change.address)
        return replace(change, clearance=self.ledger.clear_pruning(change.address, pruning)) if pruning else change

    async def _write(self, index: int, change: Change) -> None:
        if self.invoker.precedes(change):
            self._block(change)  # Its preconditions come first.
            await self.invoker.around(index, change, is_before=True)
        if change.action is Action.NONE:
            return
        change = await self._cleared(change)
        if change.action is Action.REPLACE and change.schedule.reuses_name:
            await self._delete(index, change)
            await self._gone(index, change)
        self._listener(Started(change.address, change.operation))
        with self._reporting(change, change.operation), self._triggering(change):
            block = self._block(change)
            provider = self._providers.of_block(block)
            if change.action is Action.READ:
                reading = await read_or_warn(provider, block)
                refuse_departures(change.after, reading.arguments or change.after, block.node.resource.body)
                result = Result(reading.value)
            else:
                if self._begins_tainted(change):
                    self._journal.taint_until_provisioned(str(change.address))
                self.begun[index] = provider
                result = await provider.apply(block, change)
        self._written[index], self._values[change.address] = result, result.value
        if not change.schedule.waits:
            await self._finish(change, result)

    async def _wait(self, index: int, change: Change) -> None:
        if change.action is Action.NONE:
            return
        result = self._written[index]
        is_waited = self._waited is None or any(target.contains(change.address) for target in self._waited)
        is_needed = self.invoker.follows(change) or provisioners_on_creating(self.run.configuration, change)
        if result.wait and (is_waited or result.must_wait or is_needed):
            with self._reporting(change, change.operation):
                result = await self._unless_halted(result.wait)
            self._values[change.address] = result.value
        await self._finish(change, result)

    async def _finish(self, change: Change, result: Result) -> None:
        if provisioners := provisioners_on_creating(self.run.configuration, change):
            with self._reporting(change, change.operation):
                scope, (*_, type_name, name, key) = self._block(change).scope, change.address
                by_name = {type_name: scope.variables[type_name] | {name: result.value}} if key is None else {}
                scope = scope.child({"self": result.value, **by_name})
                await provision(self.run, provisioners, change.address, scope)
        if self._begins_tainted(change):
            self._journal.note_provisioned(str(change.address))
        self._listener(Finished(change.address, change.operation, result.id, pending=result.wait is not None))

    async def _verdict(self, index: int, *, final: bool) -> Clearance | Objection | None:
        """Ask again what the plan could not tell, and what a replaced object holds, since that may have changed."""
        change = self.ledger.changes[index]
        if loss := self.ledger.loss(index):
            provider = self._providers.of_record(loss.record)
            if change.action is Action.REPLACE:
                self.ledger.note_contents(index, await provider.contents(loss.record, change))
            if isinstance(loss.ties.swept, Unchecked):
                # The state has all that is left by now, whether or not this apply will delete it.
                rest = replace(self._draft, changes=(), untouched=list(self.run.state.records.values()))
                for record in rest.untouched:
                    self._providers.of_record(record)  # It has a say, though this apply may change nothing of its.
                (ties,) = await self._providers.ties(provider, [replace(change, record=loss.record)], rest)
                self.ledger.note_ties(index, ties)
        return self.ledger.verdict(index, final=final)

    async def _delete(self, index: int, change: Change) -> None:
        verdict = await self._verdict(index, final=True)
        if isinstance(verdict, Objection) and verdict.outcome is Outcome.FORGET:
            # Only known values have shown that this deletion is one to turn away, so the plan has not said it.
            self.run.warnings.append(explain(verdict, self.run))
            self._drop(index, verdict.loss.record)
            self._forgotten += 1
        if not isinstance(verdict, Clearance):
            return
        self.ledger.note_deleting(index)
        self._listener(Started(change.address, Operation.DELETE))
        with self._reporting(change, Operation.DELETE):
            provider = self._providers.of_record(verdict.record)
            if provisioners := provisioners_on_deleting(self.run.configuration, change):
                own = {"self": provider.stored_value(verdict.record, complete=True)}
                scope = self.run.evaluation.scope_on_deleting(change.address).child(own)
                await provision(self.run, provisioners, change.address, scope)
            self.begun[index] = provider
            result = await provider.delete(verdict, change)
        self._deleting[index] = verdict.record, result

    async def _gone(self, index: int, change: Change) -> None:
        if index not in self._deleting or index in self._deleted:
            return
        record, result = self._deleting[index]
        if result.wait:
            with self._reporting(change, Operation.DELETE):
                await self._unless_halted(result.wait)
        self._drop(index, record)
        self._deleted.add(index)
        self._listener(Finished(change.address, Operation.DELETE, result.id))

    def _drop(self, index: int, record: Record) -> None:
        # If its replacement has been begun, that has the address, and the old object's record was deposed.
        deposed = record.as_deposed().key
        if deposed in self._journal.state.records:
            self._journal.note(Remove(deposed))
        elif index not in self._written:
            self._journal.note(Remove(record.key))
