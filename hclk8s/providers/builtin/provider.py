"""The provider of `terraform_data` and `null_resource`."""

from collections.abc import Sequence

from hclk8s.base.structs import replace
from hclk8s.config.schema import BlockSchema
from hclk8s.engine.gate.facts import NO_TIES, Contents, Ties, without_data
from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.consistency import filled_in
from hclk8s.engine.model.stored_arguments import store_changed_arguments, stored_values
from hclk8s.engine.provider import Block, PlanDraft, PlanRequest, Result, not_importable
from hclk8s.engine.run.context import Phase
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.values import UNKNOWN, Value, is_known
from hclk8s.providers.base import ProviderBase
from hclk8s.providers.builtin.planning import plan_builtin
from hclk8s.providers.builtin.records import with_attributes, with_typed_nulls
from hclk8s.providers.builtin.store import with_store_settled
from hclk8s.providers.builtin.types import BUILTIN_TYPES, builtin_arguments, builtin_attributes, keeps_secrets
from hclk8s.state.model import Put
from hclk8s.state.records import BuiltinRecord, Record


class BuiltinProvider(ProviderBase):
    async def validate(self, block: Block) -> Value:
        return builtin_attributes(block.address.type, builtin_arguments(block.node.resource, block.scope), UNKNOWN)

    async def schema(self, block: Block) -> BlockSchema:
        return BUILTIN_TYPES[block.address.type].schema

    async def plan(self, request: PlanRequest) -> Change:
        change, record = replace(request.new_change(Change), provider=""), request.claim_own(BuiltinRecord)
        if record is None and request.import_id:
            if change.address.type != "terraform_data":
                raise not_importable(change.address)
            if request.import_identity is not None:
                raise error("This type has no identity", 'A terraform_data can be imported only by its "id".')
            change = replace(change, import_id=request.import_id)
            record = BuiltinRecord(change.address, instance_id=request.import_id)
        applying = self.run.phase is Phase.APPLY
        return plan_builtin(change, request, record, whole=self._stores_whole(request.block), applying=applying)

    def _stores_whole(self, block: Block) -> bool:
        """Terraform could make nothing of a hash, and would replace the resource."""
        return self.run.state.is_shared or keeps_secrets(block.node.resource)

    async def plan_deletion(self, change: Change, record: Record) -> Change:
        assert isinstance(record, BuiltinRecord)
        before = stored_values(record.arguments)
        return replace(change, before=before, prior_attributes=before)

    async def contents(self, record: Record, change: Change) -> Contents:
        return without_data(record)

    async def ties(self, deletions: Sequence[Change], draft: PlanDraft) -> Sequence[Ties]:
        return [NO_TIES for _ in deletions]

    async def apply(self, block: Block, change: Change) -> Result:
        builtin, arguments = BUILTIN_TYPES[change.address.type], change.arguments or {}
        old = change.record if isinstance(change.record, BuiltinRecord) else None
        if not is_known(arguments):
            # A known part may be one that ignore_changes took from state, so only the unknown parts are taken.
            filled = filled_in(arguments, with_store_settled(block.decode(builtin.schema)))
            arguments = {name: value for name, value in filled.items() if value is not None}
        updated = old if change.action is Action.UPDATE else None
        record = BuiltinRecord(
            change.address,
            dependencies=change.schedule.dependencies,
            source=block.node.source,
            create_before_destroy=change.schedule.create_before_destroy,
            attributes=updated.attributes if updated else {},
            other_keys=updated.other_keys if updated else {},
            instance_id=updated.id if updated else builtin.new_id(),
            arguments=store_changed_arguments(arguments, old.arguments if old else {}, whole=self._stores_whole(block)),
        )
        self.run.journal.note(Put(with_typed_nulls(with_attributes(record), block)))
        return Result(builtin_attributes(change.address.type, arguments, record.id))

    async def delete(self, clearance: Clearance, change: Change) -> Result:
        """The record is all there is of the resource."""
        return Result()

    @classmethod
    def stored_value(cls, record: Record, *, complete: bool) -> dict[str, Value]:
        assert isinstance(record, BuiltinRecord)
        return builtin_attributes(record.address.type, stored_values(record.arguments), record.id)
