"""The provider that stands in for any other. It keeps that one's schema and validation, and makes no other call."""

from collections.abc import Sequence
from contextlib import suppress

from hclk8s.base.structs import replace
from hclk8s.engine.gate.facts import NO_TIES, Contents, Ties, without_data
from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.invocations import Invocation
from hclk8s.engine.provider import Block, PlanDraft, PlanRequest, Reading, Result
from hclk8s.hcl.typed_data import from_stored, to_stored
from hclk8s.hcl.values import CONCEALED, Value, equal, every_marked_path, is_known, marked_paths, unmark_deep
from hclk8s.plugins.schema import ObjectSchema
from hclk8s.providers.base import ProviderBase
from hclk8s.providers.hosted.actions import invocation_of
from hclk8s.providers.hosted.arguments import displayed, with_unknown_results
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.providers.hosted.marks import marked, marked_like, without_write_only
from hclk8s.providers.hosted.proposal import ignoring_changes
from hclk8s.providers.hosted.provider import HostedProvider
from hclk8s.providers.mock.filling import Mock, filled
from hclk8s.state.document.sensitive_paths import stored_paths
from hclk8s.state.model import Put
from hclk8s.state.records import MOCK_NOTE, PluginRecord, Record


class MockProvider(ProviderBase):
    is_mock = True

    def _mock_of(self, block: Block) -> Mock:
        mock = self.services.mock_of(block)
        assert mock
        return mock

    async def read(self, block: Block, *, after_change: bool) -> Reading:
        _, schema, config = await self.services.check_mocked(block)
        if after_change or not is_known(config):
            value = marked_like(schema, with_unknown_results(schema, unmark_deep(config)[0]), config)
            return Reading(value, displayed(schema, config), is_deferred=True)
        return Reading(self._value(block, schema, config, None))

    async def open(self, block: Block, *, after_change: bool) -> Value:
        return (await self.read(block, after_change=after_change)).value

    async def plan_action(self, block: Block) -> Invocation:
        return invocation_of(block.address, *await self.services.check_mocked(block))

    async def plan(self, request: PlanRequest) -> Change:
        block, (source, schema, config) = request.block, await self.services.check_mocked(request.block)
        record, arguments = request.claim_own(PluginRecord), without_write_only(schema, config)
        cause, prior = request.reason_to_replace(record) if record else None, None
        if record:
            with suppress(ValueError):  # A newer plugin may have another schema.
                prior = marked(schema, from_stored(dict(record.attributes), schema.type), record.sensitive_paths)
        change = request.new_change(HostedChange)
        change = replace(
            change,
            action=Action.CREATE if record is None else Action.REPLACE if cause else Action.UPDATE,
            cause=cause,
            source=source,
            record=record,
            arguments=arguments,
            prior_attributes=prior,
            schedule=change.schedule._replace(reuses_name=not request.create_before_destroy),
        )
        attributes = self._value(block, schema, config, _kept(change))
        if change.action is not Action.UPDATE and not self._mock_of(block).is_known_at_plan:
            attributes = marked_like(schema, with_unknown_results(schema, unmark_deep(arguments)[0]), config)
        if change.action is Action.UPDATE and is_known(config) and equal(attributes, prior):
            return replace(change, action=Action.NONE, attributes=attributes)
        return replace(
            change, attributes=attributes, before=displayed(schema, prior), after=displayed(schema, attributes)
        )

    async def plan_deletion(self, change: Change, record: Record) -> Change:
        before = self.stored_value(record, complete=False)
        return replace(change, before=before, prior_attributes=before)

    async def contents(self, record: Record, change: Change) -> Contents:
        return without_data(record)

    async def ties(self, deletions: Sequence[Change], draft: PlanDraft) -> Sequence[Ties]:
        return [NO_TIES for _ in deletions]

    async def apply(self, block: Block, change: Change) -> Result:
        source, schema, config = await self.services.check_mocked(block)
        value = self._value(block, schema, config, _kept(change))
        attributes = to_stored(unmark_deep(value)[0], schema.type)
        record = PluginRecord(
            change.address,
            change.provider,
            dependencies=change.schedule.dependencies,
            source=source,
            attributes=attributes,
            sensitive_attributes=stored_paths(every_marked_path(value), attributes, schema.type),
            notes={MOCK_NOTE: "true"},
            concealed=tuple(marked_paths(value, CONCEALED)),
        )
        self.run.journal.note(Put(record))
        return Result(value, record.id)

    def _value(self, block: Block, schema: ObjectSchema, config: Value, prior: Value) -> Value:
        mock, plain = self._mock_of(block), unmark_deep(without_write_only(schema, config))[0]
        if prior is not None:
            written, plain = plain, ignoring_changes(schema, prior, plain, block.node.resource.lifecycle)
            mock = mock._replace(is_strict=mock.is_strict and plain == written)
        return marked_like(schema, filled(schema, plain, mock, mock.given.values), config)

    async def delete(self, clearance: Clearance, change: Change) -> Result:
        """No real object stands behind the record."""
        return Result()

    @classmethod
    def stored_value(cls, record: Record, *, complete: bool) -> dict[str, Value]:
        return HostedProvider.stored_value(record, complete=complete)


def _kept(change: Change) -> Value:
    """The object that an update starts from."""
    return unmark_deep(change.prior_attributes)[0] if change.action is Action.UPDATE else None
