"""The provider that stands in for any other. It keeps that one's schema and validation, and makes no other call."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.provider import Block, PlanRequest, Provider, Reading, Result
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.typed_data import from_stored, to_stored
from hclk8s.hcl.values import CONCEALED, Value, equal, every_marked_path, is_known, marked_paths, unmark_deep
from hclk8s.plugins.schema import ObjectSchema
from hclk8s.providers.hosted.arguments import displayed, with_unknown_results
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.providers.hosted.marks import marked, marked_like, without_write_only
from hclk8s.providers.hosted.proposal import ignoring_changes
from hclk8s.providers.hosted.provider import HostedProvider
from hclk8s.providers.mock.filling import Mock, filled
from hclk8s.state.document.sensitive_paths import stored_paths
from hclk8s.state.model import Put
from hclk8s.state.records import MOCK_NOTE, PluginRecord, Record


class Checked(NamedTuple):
    """A block that has passed its real provider's validation."""

    source: str
    schema: ObjectSchema
    #: The block as an object, with its marks.
    config: Value


class MockProvider(Provider):
    stands_in = True

    def __init__(
        self, run: RunContext, mock_of: Callable[[Block], Mock], check: Callable[[Block], Awaitable[Checked]]
    ) -> None:
        super().__init__(run)
        self._mock_of, self._check = mock_of, check

    async def read(self, block: Block, *, after_change: bool) -> Reading:
        _, schema, config = await self._check(block)
        if after_change or not is_known(config):
            value = marked_like(schema, with_unknown_results(schema, unmark_deep(config)[0]), config)
            return Reading(value, displayed(schema, config), is_deferred=True)
        return Reading(self._value(block, schema, config, None))

    async def open(self, block: Block, *, after_change: bool) -> Value:
        return (await self.read(block, after_change=after_change)).value

    async def plan(self, request: PlanRequest) -> Change:
        block, (source, schema, config) = request.block, await self._check(request.block)
        change, record = request.new_change(HostedChange), request.claim_own(PluginRecord)
        change.source, change.record, change.arguments = source, record, without_write_only(schema, config)
        if record:
            with suppress(ValueError):  # A newer plugin may have another schema.
                change.prior_attributes = marked(
                    schema, from_stored(dict(record.attributes), schema.type), record.sensitive_paths
                )
            change.cause = request.reason_to_replace(record)
        change.action = Action.CREATE if record is None else Action.REPLACE if change.cause else Action.UPDATE
        change.reuses_name = not change.create_before_destroy
        change.attributes = self._value(block, schema, config, _kept(change))
        if change.action is not Action.UPDATE and not self._mock_of(block).is_known_at_plan:
            change.attributes = marked_like(
                schema, with_unknown_results(schema, unmark_deep(change.arguments)[0]), config
            )
        if change.action is Action.UPDATE and is_known(config) and equal(change.attributes, change.prior_attributes):
            change.action = Action.NONE
        else:
            change.before, change.after = (
                displayed(schema, each) for each in (change.prior_attributes, change.attributes)
            )
        return change

    async def plan_deletion(self, change: Change, record: Record) -> Change:
        change.before = change.prior_attributes = self.stored_value(record, complete=False)
        return change

    async def apply(self, block: Block, change: Change) -> Result:
        source, schema, config = await self._check(block)
        value = self._value(block, schema, config, _kept(change))
        attributes = to_stored(unmark_deep(value)[0], schema.type)
        record = PluginRecord(
            change.address,
            change.provider,
            dependencies=change.dependencies,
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

    @classmethod
    def stored_value(cls, record: Record, *, complete: bool) -> dict[str, Value]:
        return HostedProvider.stored_value(record, complete=complete)


def _kept(change: Change) -> Value:
    """The object that an update starts from."""
    return unmark_deep(change.prior_attributes)[0] if change.action is Action.UPDATE else None
