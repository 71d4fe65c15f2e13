"""The provider that hosts real plugins. It evaluates blocks, and hands each instance's calls to a worker."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.decode import locate
from hclk8s.engine.gate.facts import NO_TIES, Contents, Ties, without_data
from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.invocations import Invocation
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.reasons import Reason
from hclk8s.engine.provider import Block, PlanDraft, PlanRequest, ProviderBlock, Reading, Result, Unavailable
from hclk8s.engine.run.context import Phase, RunContext
from hclk8s.engine.run.walk import SharedError
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Span, did_you_mean, error, warning
from hclk8s.hcl.evaluator import Scope
from hclk8s.hcl.syntax import Body
from hclk8s.hcl.trees import dotted
from hclk8s.hcl.values import (
    CONCEALED,
    UNKNOWN,
    Value,
    equal,
    every_marked_path,
    is_known,
    is_null,
    marked_paths,
    unmark_deep,
)
from hclk8s.plugins.client import Answer, Client
from hclk8s.plugins.schema import ObjectSchema
from hclk8s.providers.base import ProviderBase, Services
from hclk8s.providers.hosted.actions import invocation_of, invoke
from hclk8s.providers.hosted.applying import check_result, final_plan, prior_of, send_change, send_deletion
from hclk8s.providers.hosted.arguments import (
    configured,
    displayed,
    unknown_object,
    with_empty_blocks,
    with_unknown_results,
)
from hclk8s.providers.hosted.calls import Calls, report
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.providers.hosted.connections import Connection, PluginConnections, is_awaited
from hclk8s.providers.hosted.ephemerals import OpenResources
from hclk8s.providers.hosted.marks import (
    learn_secrets,
    marked_like,
    stray_ephemerals,
    with_earlier_marks,
    without_write_only,
)
from hclk8s.providers.hosted.planning import Found, decide, drift_of, look_up
from hclk8s.state.document.values import stored_attributes
from hclk8s.state.model import Put
from hclk8s.state.records import PluginRecord, Record, Status

_KINDS = {
    "managed": "resource type",
    "data": "data source",
    "ephemeral": "ephemeral resource type",
    "action": "action type",
}


class HostedProvider(ProviderBase):
    change_type = HostedChange

    def __init__(self, run: RunContext, services: Services) -> None:
        super().__init__(run, services)
        self.connections = PluginConnections(run, services.plugins(), self.adjusted)
        self._ephemerals = OpenResources(run)

    async def configure(self, block: ProviderBlock) -> bool:
        self.connections.configure(block)
        if self.run.phase is Phase.VALIDATE and block.node.body:
            await self._validate_provider(block, block.node.body)
        return self.run.is_offline or not is_awaited(block)

    async def _validate_provider(self, block: ProviderBlock, body: Body) -> None:
        node = block.node
        try:
            plugin = await self.connections.plugin(
                self.run.configuration.modules[node.module].provider_source(node.address.name)
            )
        except Unavailable:
            if body.attributes or body.blocks:
                self.run.warnings.append(_not_checked(str(node), node.span))
            return
        client = await self.run.workers.run(lambda: plugin.unconfigured)
        if body.attributes or body.blocks:  # An empty block may stand for one that a caller passes in.
            config = configured(body, client.schema.provider, block.scope)
            problems = await self.run.workers.run(
                partial(plugin.validate_configuration, client, unmark_deep(config)[0])
            )
            learn_secrets(client.schema.provider, config, self.run.redactor)
            report(problems, body, str(node), self.run.warnings)

    async def validate(self, block: Block) -> Value:
        if self.run.phase is not Phase.VALIDATE and block.address.mode != "action":
            return UNKNOWN
        try:
            return unknown_object((await self.checked(block))[0].schema)
        except Unavailable:
            self.run.warnings.append(_not_checked(str(block.node.address), block.node.span))
            return UNKNOWN

    async def checked(self, block: Block) -> tuple[Calls, Value]:
        """Evaluate the block, and have it validated by a process of its plugin that is never configured."""
        plugin = await self.connections.plugin(self._source(block))
        client = await self.run.workers.run(lambda: plugin.unconfigured)
        calls = self._calls(Connection(client, str(plugin.source), None, is_awaited=False), block.address)
        config = self.evaluated(block, calls)
        await self.run.workers.run(partial(calls.validate, unmark_deep(config)[0]))
        return calls, config

    async def read(self, block: Block, *, after_change: bool) -> Reading:
        connection, calls = await self.connected(block)
        config = self.evaluated(block, calls)
        plain, schema = unmark_deep(config)[0], calls.schema
        await self.run.workers.run(partial(calls.validate, plain))
        if after_change or connection.is_awaited or not is_known(plain):
            value = marked_like(schema, with_unknown_results(schema, plain), config)
            return Reading(value, displayed(schema, marked_like(schema, plain, config)), is_deferred=True)
        answer = calls.checked(await self.run.workers.run(partial(calls.client.read, block.address.type, plain)))
        if answer.value is None or not is_known(answer.value):
            raise calls.fault("It read a data source as null or unknown")
        return Reading(marked_like(schema, with_empty_blocks(schema, answer.value), config))

    async def open(self, block: Block, *, after_change: bool) -> Value:
        connection, calls = await self.connected(block)
        config = self.evaluated(block, calls)
        plain = unmark_deep(config)[0]
        if after_change or connection.is_awaited or not is_known(plain):
            return marked_like(calls.schema, with_unknown_results(calls.schema, plain), config)
        return marked_like(calls.schema, await self._ephemerals.open(calls, plain), config)

    async def plan_action(self, block: Block) -> Invocation:
        _, calls = await self.connected(block)
        config = self.evaluated(block, calls)
        plain = unmark_deep(config)[0]
        calls.checked(await self.run.workers.run(partial(calls.client.plan_action, block.address.type, plain)))
        return invocation_of(block.address, calls.source, calls.schema, config)

    async def invoke(self, block: Block, planned: Invocation, show: Callable[[str], None]) -> None:
        connection, calls = await self.connected(block)
        _refuse_awaited(connection, block.provider)
        config, loop = self.evaluated(block, calls), asyncio.get_running_loop()

        def show_on_loop(text: str) -> None:
            loop.call_soon_threadsafe(show, text)

        await self.run.workers.run(partial(invoke, calls, config, planned, show_on_loop))

    async def plan(self, request: PlanRequest) -> Change:
        return await self._plan(request, reads=self.run.options.refresh)

    async def replan(self, request: PlanRequest, planned: Change) -> Change:
        return await self._plan(request, reads=planned.awaits_provider)

    async def _plan(self, request: PlanRequest, *, reads: bool) -> Change:
        connection, calls = await self.connected(request.block)
        change, config = await self._new_change(request, connection, calls), self.evaluated(request.block, calls)
        forced = request.reason_to_replace(change.record) if change.record else None
        change, found = await self.look_up(calls, change, request.import_id, reads=reads and not connection.is_awaited)
        return await self.decide(calls, change, found, config, forced)

    async def refresh(self, request: PlanRequest) -> Change:
        connection, calls = await self.connected(request.block)
        change, reads = (
            await self._new_change(request, connection, calls),
            self.run.options.refresh and not connection.is_awaited,
        )
        change, found = await self.look_up(calls, change, request.import_id, reads=reads)
        if found is None:
            return replace(change, attributes=unknown_object(calls.schema))
        if self.run.options.mode is not Mode.REFRESH_ONLY:
            return change
        drift = change.drift + drift_of(found, calls.schema.members)
        return replace(change, action=Action.NONE if found.current else Action.FORGET, drift=drift)

    async def plan_deletion(self, change: Change, record: Record) -> Change | None:
        assert isinstance(record, PluginRecord)
        node = self.run.graph.resources.get(record.address.resource)
        if node and not node.provider_key and not self.connections.has_block(record.provider):
            record = await self.handed_to(str(node.provider), record)
        if record.is_tentative:
            if (left := await self.left_behind(record)) is None:
                self.run.warnings.append(_was_in_flight(record))
                return None
            record = left
        connection, calls = await self.connected_for(record)
        deletion = self.change_type(
            record.address, Action.DELETE, record.provider, moved_from=change.moved_from, record=record
        )
        reads = self.run.options.refresh and not connection.is_awaited
        try:
            deletion, found = await self.look_up(calls, _run_by(deletion, connection, calls), "", reads=reads)
        except DiagnosticError as failure:
            raise failure.at(None, str(record.address)) from None
        if not (found and found.current):
            return None
        return replace(
            deletion, cause=change.cause, before=displayed(calls.schema, deletion.attributes), attributes=None
        )

    async def contents(self, record: Record, change: Change) -> Contents:
        """A plugin cannot say what its object holds, so the block's own `prevent_destroy` is what guards it."""
        return without_data(record)

    async def ties(self, deletions: Sequence[Change], draft: PlanDraft) -> Sequence[Ties]:
        """As in Terraform, a plugin's object is known by its address alone."""
        return [NO_TIES for _ in deletions]

    async def precheck(self, changes: Sequence[Change], *, is_saved: bool) -> Sequence[Change]:
        for source in {
            each.source for each in changes if isinstance(each, HostedChange) and each.action is not Action.NONE
        }:
            try:
                await self.connections.plugin(source)
            except Unavailable:
                raise SharedError(self.services.missing_plugins()) from None
        return ()

    async def apply(self, block: Block, change: Change) -> Result:
        assert isinstance(change, HostedChange)
        connection, calls = await self.connected(block)
        _refuse_awaited(connection, change.provider)
        config, is_new = self.evaluated(block, calls), change.action is not Action.UPDATE
        plain, kept = unmark_deep(config)[0], without_write_only(calls.schema, config)
        prior = Answer() if is_new else prior_of(change)
        planned = await self.run.workers.run(partial(final_plan, calls, change, prior, plain))
        base = PluginRecord(
            change.address,
            change.provider,
            dependencies=change.schedule.dependencies,
            source=calls.source,
            create_before_destroy=change.schedule.create_before_destroy,
            other_keys=change.record.other_keys if change.record and not is_new else {},
        )
        planned, result = await self.send(calls, change, base, prior, planned, plain)
        held = result if result.value is not None else prior
        attributes = marked_like(calls.schema, with_empty_blocks(calls.schema, held.value), kept)
        if not is_new:
            attributes = with_earlier_marks(attributes, change.prior_attributes, kept, block.node.resource.lifecycle)
        base = replace(
            self.noted(calls, base, change, result, plain), concealed=tuple(marked_paths(attributes, CONCEALED))
        )
        record = calls.record(base, held, every_marked_path(attributes))
        try:
            check_result(calls, planned, result)
        except DiagnosticError:
            record = replace(record, status=Status.TAINTED) if is_new else record
            raise
        finally:
            # What depends on it must not be made with a password that a kill would lose.
            await self.run.journal.promise(Put(record))
        return Result(attributes, record.id)

    async def send(
        self, calls: Calls, change: HostedChange, base: PluginRecord, prior: Answer, planned: Answer, config: Value
    ) -> tuple[Answer, Answer]:
        """Return what the result must keep to, and the result. An update may turn out to change nothing but marks."""
        if prior.value is not None and equal(prior.value, planned.value):
            return planned, prior
        return planned, await self.journalled(calls, change, base, partial(send_change, calls, prior, planned, config))

    async def journalled(
        self, calls: Calls, change: HostedChange, base: PluginRecord, send: Callable[[], Answer]
    ) -> Answer:
        """A creation is journalled first. If the plugin says that it made nothing, that intent is withdrawn."""
        is_in_flight = False

        def work() -> Answer:
            nonlocal is_in_flight
            self.run.journal.confirm()
            is_in_flight = True
            result = send()
            is_in_flight = False
            if result.value is None and change.action is not Action.UPDATE:
                check_result(calls, result, result)
            return result

        intending = self.run.journal.intending(
            base, is_replacement=change.action is Action.REPLACE, may_have_happened=lambda: is_in_flight
        )
        async with nullcontext() if change.action is Action.UPDATE else intending:
            return await self.run.workers.run(work)

    async def look_up(
        self, calls: Calls, change: HostedChange, import_id: str, *, reads: bool
    ) -> tuple[HostedChange, Found | None]:
        return await self.run.workers.run(partial(look_up, calls, change, import_id, reads=reads))

    async def decide(
        self, calls: Calls, change: HostedChange, found: Found | None, config: Value, forced: Reason | None
    ) -> HostedChange:
        return await self.run.workers.run(partial(decide, calls, change, found, config, forced))

    def adjusted(self, provider: str, schema: ObjectSchema, config: Value) -> tuple[Value, Mapping[str, str] | None]:
        """The provider configuration to send, and the plugin's environment if that is not the project's."""
        return config, None

    async def handed_to(self, provider: str, record: PluginRecord) -> PluginRecord:
        """Give the record to its block's provider configuration, through which Terraform reads and deletes it."""
        return replace(record, provider=provider)

    async def left_behind(self, intent: PluginRecord) -> PluginRecord | None:
        """Return a record of the object that a killed run was creating, if that can be told from anyone else's."""
        return None

    def noted(
        self, calls: Calls, base: PluginRecord, change: HostedChange, result: Answer, config: Value
    ) -> PluginRecord:
        """The record that an applied change starts from."""
        return base

    async def delete(self, clearance: Clearance, change: Change) -> Result:
        record = clearance.record
        assert isinstance(record, PluginRecord) and isinstance(change, HostedChange)
        connection, calls = await self.connected_for(record)
        _refuse_awaited(connection, change.provider)
        learn_secrets(calls.schema, change.prior_attributes, self.run.redactor)
        await self.run.workers.run(self.run.journal.confirm)
        result = await self.run.workers.run(partial(send_deletion, calls, clearance, change))
        if (
            result.value is not None
            and record.key in self.run.state.records
            and self.run.state.records[record.key] == record
        ):
            self.run.journal.note(Put(calls.record(record, result, record.sensitive_paths)))
        if calls.checked(result).value is not None:
            raise calls.fault("It answered a deletion with an object")
        return Result(id=record.id)

    async def close(self) -> None:
        try:
            await self._ephemerals.close()
        finally:
            await self.connections.close()

    @classmethod
    def stored_value(cls, record: Record, *, complete: bool) -> dict[str, Value]:
        assert isinstance(record, PluginRecord)
        return {name: each for name, each in stored_attributes(record).items() if complete or not is_null(each)}

    async def connected(self, block: Block) -> tuple[Connection, Calls]:
        connection = await self.connections.to(self._source(block), block.provider)
        return connection, self._calls(connection, block.address)

    async def connected_for(self, record: PluginRecord) -> tuple[Connection, Calls]:
        try:
            connection = await self.connections.to(record.source, record.provider)
        except Unavailable:
            raise SharedError(self.services.missing_plugins()) from None
        return connection, self._calls(connection, record.address)

    def evaluated(self, block: Block, calls: Calls) -> Value:
        """The block as an object, with its marks."""
        resource, schema = block.node.resource, calls.schema
        for name in (str(path[0]) for path in resource.lifecycle.ignore_changes if path[0] not in schema.members):
            detail = f'ignore_changes names "{name}", which a {resource.type} does not have.'
            raise error("Unsupported attribute", detail + did_you_mean(name, schema.members), resource.lifecycle.span)
        config = configured(resource.body, schema, block.scope)
        if resource.mode != "ephemeral" and (stray := stray_ephemerals(schema, config)):
            detail = f"{dotted(stray[0])} is not write-only, so its value would be kept."
            raise error("Ephemeral value not allowed", detail, locate(resource.body, stray[0]))
        learn_secrets(schema, config, self.run.redactor)
        return config

    def _source(self, block: Block) -> str:
        return self.run.configuration.provider_source(block.node.address)

    def _calls(self, connection: Connection, address: InstanceAddress) -> Calls:
        types = connection.client.schema.types[address.mode]
        if address.type not in types:
            what = _KINDS[address.mode]
            raise error(
                f"Unknown {what}",
                f'{connection.source} has no {what} "{address.type}".{did_you_mean(address.type, types)}',
            )
        block = self.run.configuration.block(address.resource)
        return Calls(
            self._with_meta(connection, address),
            connection.source,
            address,
            types[address.type],
            block,
            self.run.warnings,
            self.run.redactor,
        )

    def _with_meta(self, connection: Connection, address: InstanceAddress) -> Client:
        """The client, with the `provider_meta` block that the instance's module has for its plugin."""
        client, module = connection.client, self.run.configuration.modules.get(address.resource.module)
        for name, block in module.provider_meta.items() if module else ():
            if module and module.provider_type(name) == connection.source.rpartition("/")[2]:
                if client.schema.meta is None:
                    raise error("Unsupported provider_meta block", f"{connection.source} takes none.", block.span)
                return client.with_meta(configured(block.body, client.schema.meta, Scope({}, {})))
        return client

    async def _new_change(self, request: PlanRequest, connection: Connection, calls: Calls) -> HostedChange:
        change, record = (
            _run_by(request.new_change(self.change_type), connection, calls),
            request.claim_own(PluginRecord),
        )
        if record and record.is_tentative:
            self.run.warnings.append(_was_in_flight(record))
            return change
        if record and record.provider != change.provider:
            record = await self.handed_to(change.provider, record)
        return replace(change, record=record)


def _run_by(change: HostedChange, connection: Connection, calls: Calls) -> HostedChange:
    awaits = connection.is_awaited
    return replace(
        change, source=calls.source, schema_version=calls.type.version, unchecked=awaits, awaits_provider=awaits
    )


def _refuse_awaited(connection: Connection, provider: str) -> None:
    if connection.is_awaited:
        detail = f'Provider "{provider}" depends on something that does not exist, or that this plan leaves out.'
        raise error("The provider's configuration is not known", detail)


def _was_in_flight(record: PluginRecord) -> Diagnostic:
    detail = (
        "A run ended while its plugin was creating it, so it may exist. If it does, import it or delete it yourself."
    )
    return warning(f"{record.address} may have been left behind", detail, None, str(record.address))


def _not_checked(name: str, span: Span | None) -> Diagnostic:
    return warning(f"{name} is not checked", 'Its plugin is not installed. Run "hclk8s init".', span)
