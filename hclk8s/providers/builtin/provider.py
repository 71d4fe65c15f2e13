"""The provider of `terraform_data` and `null_resource`."""

from hclk8s.config.model import Resource
from hclk8s.config.schema import BlockSchema
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.consistency import filled_in
from hclk8s.engine.model.stored_arguments import store_arguments, store_changed_arguments, stored_values
from hclk8s.engine.provider import Block, PlanRequest, Provider, Result, not_importable
from hclk8s.hcl.values import UNKNOWN, Value, is_known, unmark
from hclk8s.providers.builtin.planning import plan_builtin
from hclk8s.providers.builtin.types import BUILTIN_TYPES, builtin_arguments, builtin_attributes, keeps_secrets
from hclk8s.state.model import Put
from hclk8s.state.records import BuiltinRecord, Record
from hclk8s.state.terraform.format import TerraformInstance
from hclk8s.state.document.values import terraform_value


class BuiltinProvider(Provider):
    async def validate(self, block: Block) -> Value:
        return builtin_attributes(block.address.type, builtin_arguments(block.node.resource, block.scope), UNKNOWN)

    async def schema(self, block: Block) -> BlockSchema:
        return BUILTIN_TYPES[block.address.type].schema

    async def plan(self, request: PlanRequest) -> Change:
        change, record = request.new_change(Change), request.claim_own(BuiltinRecord)
        change.provider = ""
        if record is None and request.import_id:
            if change.address.type != "terraform_data":
                raise not_importable(change.address)
            change.import_id = request.import_id
            record = BuiltinRecord(change.address, instance_id=request.import_id)
        plan_builtin(change, request, record)
        return change

    async def plan_deletion(self, change: Change, record: Record) -> Change:
        assert isinstance(record, BuiltinRecord)
        change.before = change.prior_attributes = stored_values(record.arguments)
        return change

    async def apply(self, block: Block, change: Change) -> Result:
        builtin, arguments = BUILTIN_TYPES[change.address.type], change.arguments or {}
        old = change.record if isinstance(change.record, BuiltinRecord) else None
        if not is_known(arguments):
            # A known part may be one that ignore_changes took from state, so only the unknown parts are taken.
            filled = filled_in(arguments, block.decode(builtin.schema))
            arguments = {name: value for name, value in filled.items() if value is not None}
        record = BuiltinRecord(
            change.address,
            dependencies=change.dependencies,
            instance_id=old.id if old and change.action is Action.UPDATE else builtin.new_id(),
            arguments=store_changed_arguments(
                arguments, old.arguments if old else {}, whole=keeps_secrets(block.node.resource)
            ),
        )
        self.run.journal.note(Put(record))
        return Result(builtin_attributes(change.address.type, arguments, record.id))

    @classmethod
    def stored_value(cls, record: Record, *, complete: bool) -> dict[str, Value]:
        assert isinstance(record, BuiltinRecord)
        return builtin_attributes(record.address.type, stored_values(record.arguments), record.id)


def builtin_record(instance: TerraformInstance, block: Resource | None) -> BuiltinRecord:
    """Our record of an instance in Terraform's state."""
    values = terraform_value(instance.attributes, instance.sensitive_paths)
    names = (name for name, each in BUILTIN_TYPES[instance.address.type].schema.attributes.items() if each.optional)
    arguments = {name: values[name] for name in names if unmark(values.get(name))[0] is not None}
    instance_id = instance.attributes.get("id") or ""
    return BuiltinRecord(
        instance.address, instance_id=instance_id, arguments=store_arguments(arguments, {}, whole=keeps_secrets(block))
    )
