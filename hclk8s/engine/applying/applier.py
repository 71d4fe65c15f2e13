"""The applying walk: the configuration is evaluated again, and each planned change is made when its turn comes."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from hclk8s.config.addresses import InstanceAddress, Target
from hclk8s.config.decode import Arguments, decode
from hclk8s.engine.applying.deletions import Lingering, delete
from hclk8s.engine.applying.ledger import Ledger
from hclk8s.engine.applying.objects import ObjectSteps, Written
from hclk8s.engine.applying.order import Stage, Step, keeps_identity
from hclk8s.engine.applying.replanning import refuse_departures, replan
from hclk8s.engine.changes import Action, Change, Plan
from hclk8s.engine.consistency import filled_in
from hclk8s.engine.events import Failed, Finished, Notice, Operation, Started
from hclk8s.engine.gate import Clearance, Objection, Outcome
from hclk8s.engine.instances.answers import kept_request, request_attributes
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.engine.instances.declaring import Patience, declare
from hclk8s.engine.instances.issuing import issue, opened
from hclk8s.engine.instances.keepsakes import ARGUMENTS, RESULT, renewed
from hclk8s.engine.instances.roles import Role, role_of
from hclk8s.engine.instances.sources import evaluate_source, read_or_warn
from hclk8s.engine.instances.triggers import TRIGGERS, trigger_attributes
from hclk8s.engine.instances.waits import must_wait
from hclk8s.engine.language.evaluation import Instance
from hclk8s.engine.language.nodes import Node, ProviderNode, ResourceNode
from hclk8s.engine.planning.triggering import triggering_changes
from hclk8s.engine.reasons import Reason, Why
from hclk8s.engine.run import Run, blaming
from hclk8s.engine.walk import Stopped
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.values import Value, is_known
from hclk8s.state.model import Put, Record, Remove, Status

_OPERATIONS = {Action.UPDATE: Operation.UPDATE, Action.READ: Operation.READ, Action.WAIT: Operation.WAIT}


class Applier:
    def __init__(self, plan: Plan, run: Run, steps: ObjectSteps, waited: list[Target] | None) -> None:
        """`waited` are the instances to wait for; None stands for all."""
        self.plan, self.run, self._steps, self._waited = plan, run, steps, waited
        self._journal, self._listener = steps.journal, steps.listener
        self.ledger = Ledger(plan, run.subject, steps.journal)
        self._values = dict(plan.values)
        self._instances: dict[ResourceNode, dict[InstanceAddress, Instance]] = {}
        self._written: dict[int, Written] = {}
        #: For each deletion that has been sent, its record, and the object if that lingers.
        self._deleting: dict[int, tuple[Record, Lingering | None]] = {}
        self._triggered: dict[InstanceAddress, list[Record]] = defaultdict(list)
        for change in plan.changes:
            if change.action is Action.REPLACE and change.work.triggered_by and change.work.record:
                self._triggered[change.work.triggered_by].append(change.work.record)
        #: The positions of the changes whose object was written, and of those whose old object was deleted.
        self.wrote: set[int] = set()
        self.deleted: set[int] = set()

    async def visit(self, step: Step) -> None:
        stage, subject = step
        if isinstance(subject, Node):
            await (self._evaluate(subject) if stage is Stage.EVALUATE else self._publish(subject))
        elif isinstance(subject, int):
            if self.run.sessions.workers.stop.is_set() and stage in (Stage.WRITE, Stage.DELETE):
                raise Stopped
            actions = {
                Stage.REPLAN: self._replan,
                Stage.WRITE: self._write,
                Stage.WAIT: self._wait,
                Stage.DELETE: self._delete,
                Stage.GONE: self._gone,
            }
            await actions[stage](subject, self.ledger.changes[subject])

    async def reach_provider(self, node: Node) -> None:
        """A visit on the way to the providers, before any write. What they depend on is as the plan left it."""
        if isinstance(node, ProviderNode):
            for session in self.run.configure(node):
                for definition in self.plan.definitions.get(session.provider, ()):
                    session.define(definition)
            return
        await self._evaluate(node)
        if isinstance(node, ResourceNode):
            self.run.evaluation.publish(node, {each: self._values[each] for each in self._instances[node]})

    async def _evaluate(self, node: Node) -> None:
        evaluation = self.run.evaluation
        if not isinstance(node, ResourceNode):
            if not isinstance(node, ProviderNode):
                evaluation.visit(node)
            return
        instances = {
            each.address: each for each in evaluation.expand(node) if self.run.subject.graph.includes(each.address)
        }
        self._instances[node] = instances
        for address, instance in instances.items():
            with blaming(node, address):
                if address.mode == "ephemeral":
                    session = self.run.session(node, instance.address)
                    self._values[address] = await opened(await declare(node, instance, session, Patience()), session)
                elif address not in self._values:
                    raise error("The plan has no such instance", "Its count or for_each has changed. Plan again.")

    async def _publish(self, node: Node) -> None:
        assert isinstance(node, ResourceNode)
        instances, lifecycle = self._instances[node], node.resource.lifecycle
        self.run.evaluation.publish(node, {address: self._values[address] for address in instances})
        for address, instance in instances.items() if lifecycle.postconditions or lifecycle.preconditions else ():
            self.run.evaluation.check(lifecycle.preconditions, instance)
            self.run.evaluation.check(lifecycle.postconditions, instance, self._values[address])

    @contextmanager
    def _reporting(self, change: Change, operation: Operation) -> Iterator[None]:
        node = self.run.subject.graph.resources.get(change.address.resource)
        try:
            yield
        except (DiagnosticError, Stopped) as failure:
            self._listener(Failed(change.address, operation))
            if isinstance(failure, Stopped) or failure is self._journal.failure:
                raise
            raise failure.at(node.resource.span if node else None, str(change.address)) from None

    @contextmanager
    def _triggering(self, change: Change) -> Iterator[None]:
        """Once this change is made, no later plan could tell that it calls for replacements, so state says it."""
        state = self._journal.state
        due = [each for each in self._triggered.get(change.address, ()) if state.records.get(each.key) == each]
        tainted = [replace(each, status=Status.TAINTED) for each in due]
        if tainted:
            self._journal.note(*map(Put, tainted))
        try:
            yield
        except (DiagnosticError, Stopped):
            for record, marked in zip(due, tainted, strict=True):
                if str(change.address) not in state.intents and state.records.get(record.key) is marked:
                    self._journal.note(Put(record))
            raise

    def _block(self, change: Change) -> tuple[ResourceNode, Instance]:
        node = self.run.subject.graph.resources[change.address.resource]
        instance = self._instances[node].get(change.address)
        if instance is None:
            raise error("The configuration no longer has this instance", "Its count or for_each has changed.")
        self.run.evaluation.check(node.resource.lifecycle.preconditions, instance)
        return node, instance

    async def _replan(self, index: int, change: Change) -> None:
        if index in self._deleting or index in self.deleted:
            return  # The replacement was certain, and the order of deletions could not wait for this.
        with blaming(self.run.subject.graph.resources[change.address.resource], change.address):
            block = self._block(change)
            records, forced = self.ledger.records_for(index), self._forced(change, *block)
            known = await replan(change, self.run, self.plan.options, block, records, forced)
            self.ledger.settle(index, known)
            self.ledger.verdict(index, final=False)
        if known.action is Action.NONE:
            self._values[change.address] = known.attributes
            self._listener(Notice(f"{change.address} needs no change, now that its values are known."))

    def _forced(self, change: Change, node: ResourceNode, instance: Instance) -> Reason | None:
        """The plan's reason to replace, if that holds whatever the block's values are."""
        if change.why in (Why.REQUESTED, Why.CONTAINER_REPLACED):
            return change.cause
        if change.work.triggered_by is None:
            return None
        triggers = self.run.evaluation.triggers(node, instance)
        sources = triggering_changes(triggers, self.ledger.changes_of, self._values)
        return Reason(Why.TRIGGERED, str(sources[0][0].address)) if sources else None

    async def _write(self, index: int, change: Change) -> None:
        if change.action is Action.NONE:
            return
        if keeps_identity(self.plan, change) and change.identity and index not in self.deleted:
            await self._delete(index, change)
            await self._gone(index, change)
        operation = _OPERATIONS.get(change.action, Operation.CREATE)
        self._listener(Started(change.address, operation))
        with self._reporting(change, operation), self._triggering(change):
            node, instance = self._block(change)
            role = role_of(node)
            if role is Role.OBJECT:
                await self._write_object(index, change, await self._declared(node, instance, change))
            else:
                self._values[change.address] = await self._make(role, node, instance, change)
        self.wrote.add(index)
        if not change.work.waits:
            self._finish(index, change, operation)

    async def _write_object(self, index: int, change: Change, declaration: Declaration) -> None:
        written = await self._steps.write(change, declaration, self.run.session(declaration.node, change.address))
        self._written[index] = written
        self._values[change.address] = written.declaration.attributes(written.live)

    async def _make(self, role: Role, node: ResourceNode, instance: Instance, change: Change) -> Value:
        """The value of an instance that has no live object to keep."""
        if role is Role.TRIGGER:
            return self._make_trigger(node, instance, change)
        session = self.run.session(node, instance.address)
        if role is Role.SOURCE:
            source = await evaluate_source(node, instance, session, Patience())
            refuse_departures(change.after, source.arguments, node)
            return await read_or_warn(source, session, self.run, fresh=True)
        declaration = await self._declared(node, instance, change)
        await session.workers.run(self._steps.permit.confirm)
        record = self._keep(change, kept_request(declaration, await issue(declaration, session)))
        return request_attributes(declaration, record)

    def _make_trigger(self, node: ResourceNode, instance: Instance, change: Change) -> Value:
        trigger, arguments, old = TRIGGERS[change.address.type], change.work.arguments, change.work.record
        assert arguments is not None
        if not is_known(arguments):
            actual = decode(node.resource.body, trigger.schema, instance.scope)
            # A known part may be one that ignore_changes took from state, so only the unknown parts are taken.
            arguments = filled_in(arguments, actual)
            arguments = {name: value for name, value in arguments.items() if value is not None}
        instance_id = old.attributes[RESULT]["id"] if old and change.action is Action.UPDATE else trigger.new_id()
        kept = renewed(arguments, old.attributes[ARGUMENTS] if old else {})
        self._keep(change, {ARGUMENTS: kept, RESULT: {"id": instance_id}})
        return trigger_attributes(change.address.type, arguments, instance_id)

    def _keep(self, change: Change, attributes: object) -> Record:
        record = Record(change.address, change.provider, dependencies=change.work.dependencies, attributes=attributes)
        self._journal.note(Put(record))
        return record

    async def _declared(self, node: ResourceNode, instance: Instance, change: Change) -> Declaration:
        planned = change.work.arguments
        assert planned is not None
        known: Arguments | None = planned if is_known(planned) else None
        declaration = await declare(node, instance, self.run.session(node, instance.address), Patience(), known)
        if known is None:
            refuse_departures(planned, declaration.arguments, node)
            if not is_known(declaration.desired.object):
                raise error("A value is still unknown", "It depends on something that this plan leaves out.")
        return declaration

    async def _wait(self, index: int, change: Change) -> None:
        if change.action is Action.NONE:
            return
        written, operation = self._written[index], _OPERATIONS.get(change.action, Operation.CREATE)
        is_waited = self._waited is None or any(target.contains(change.address) for target in self._waited)
        if written.wait and (is_waited or must_wait(written.declaration)):
            with self._reporting(change, operation):
                await self._steps.wait(written, operation)
            self._values[change.address] = written.declaration.attributes(written.live)
        self._finish(index, change, operation)

    def _finish(self, index: int, change: Change, operation: Operation) -> None:
        written = self._written.pop(index, None)
        identity = written and written.record.identity
        is_pending = written is not None and written.record.status is Status.PENDING
        self._listener(Finished(change.address, operation, identity.id if identity else "", is_pending))

    async def _delete(self, index: int, change: Change) -> None:
        verdict = self.ledger.verdict(index)
        if isinstance(verdict, Objection) and verdict.outcome is Outcome.FORGET:
            self._drop(index, verdict.loss.record)
        if not isinstance(verdict, Clearance):
            return
        record = verdict.record
        self.ledger.note_deleting(index)
        self._listener(Started(change.address, Operation.DELETE))
        lingering = None
        if record.identity:
            with self._reporting(change, Operation.DELETE):
                session, frees_name = await self.run.sessions.home_of(record), keeps_identity(self.plan, change)
                lingering = await delete(verdict, session, self._steps.permit, frees_name=frees_name)
        self._deleting[index] = record, lingering

    async def _gone(self, index: int, change: Change) -> None:
        if index not in self._deleting or index in self.deleted:
            return
        record, lingering = self._deleting[index]
        if lingering:
            with self._reporting(change, Operation.DELETE):
                await self._steps.outwait(lingering)
        self._drop(index, record)
        self.deleted.add(index)
        self._listener(Finished(change.address, Operation.DELETE, record.identity.id if record.identity else ""))

    def _drop(self, index: int, record: Record) -> None:
        # If its replacement has been begun, that has the address, and the old object's record was set aside.
        set_aside = replace(record, status=Status.AWAITING_DELETION).key
        if record.identity and set_aside in self._journal.state.records:
            self._journal.note(Remove(set_aside))
        elif index not in self.wrote:
            self._journal.note(Remove(record.key))
