"""A built-in resource's record, to and from the attributes that Terraform stores for it."""

from hclk8s.base.structs import replace
from hclk8s.config.decode import Arguments
from hclk8s.engine.model.stored_arguments import store_arguments, stored_values
from hclk8s.engine.provider import Block
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.evaluator import evaluate_with_type
from hclk8s.hcl.typed_data import to_stored
from hclk8s.hcl.types import ANY, ObjectType, type_to_json
from hclk8s.hcl.values import every_marked_path, unmark, unmark_deep
from hclk8s.providers.builtin.store import STORE, STORE_TYPE, store_attributes, store_from_attributes
from hclk8s.providers.builtin.types import BUILTIN_TYPES, builtin_attributes
from hclk8s.state.document.sensitive_paths import stored_paths
from hclk8s.state.document.values import says_the_same, terraform_value
from hclk8s.state.records import BuiltinRecord, PluginRecord, Record


def recovered_builtin(instance: PluginRecord, *, whole: bool) -> BuiltinRecord:
    """Our record of an instance that came without our notes. Unless `whole`, its sensitive arguments are hashed."""
    if instance.schema_version:
        detail = f"{instance.address} has schema version {instance.schema_version}, and hclk8s knows only version 0."
        raise error("The state was written by a newer provider", f"{detail} Nothing was changed. Upgrade hclk8s.")
    values = terraform_value(dict(instance.attributes), instance.sensitive_paths)
    names = (name for name, each in BUILTIN_TYPES[instance.address.type].schema.attributes.items() if each.optional)
    arguments = {name: values[name] for name in names if unmark(values.get(name))[0] is not None}
    arguments |= store_from_attributes(values)
    record = BuiltinRecord(
        **{name: getattr(instance, name) for name in Record.__struct_fields__ if name != "provider"},
        instance_id=instance.attributes.get("id") or "",
        arguments=store_arguments(arguments, {}, whole=whole),
    )
    return record if whole else with_attributes(record)


def with_arguments(record: BuiltinRecord, arguments: Arguments, whole: bool) -> BuiltinRecord:
    """The record with these arguments, which are those that it had, though perhaps marked otherwise."""
    return with_attributes(replace(record, arguments=store_arguments(arguments, record.arguments, whole=whole)))


def with_typed_nulls(record: BuiltinRecord, block: Block) -> BuiltinRecord:
    """To Terraform, an argument that is a null string differs from one that is left out."""
    attributes, written = dict(record.attributes), block.node.resource.body.attributes
    for name, each in BUILTIN_TYPES[record.address.type].schema.attributes.items():
        if each.type is ANY and each.optional and name not in record.arguments:
            if name not in written:
                attributes[name] = None
            elif (of := evaluate_with_type(written[name].expression, block.scope)[1]) is not ANY:
                attributes[name] = {"value": None, "type": type_to_json(of)}
    return replace(record, attributes=attributes)


def with_attributes(record: BuiltinRecord) -> BuiltinRecord:
    """Bring the attributes in line with the arguments. One that is only hashed is blank."""
    types = {name: each.type for name, each in BUILTIN_TYPES[record.address.type].schema.attributes.items()}
    arguments = stored_values({name: each for name, each in record.arguments.items() if "value" in each})
    attributes, marked = dict(record.attributes), arguments
    if STORE in arguments:
        types[STORE], marked = STORE_TYPE, arguments | {STORE: store_attributes(arguments[STORE])}
    elif attributes.get(STORE):
        del attributes[STORE]
    for name, value in unmark_deep(builtin_attributes(record.address.type, arguments, record.id))[0].items():
        earlier = record.attributes.get(name)
        # Terraform may know more of a value's type, and would plan a change if that were lost.
        is_kept = earlier is not None and says_the_same(value, terraform_value(earlier))
        attributes[name] = earlier if is_kept else to_stored(value, types[name])
    paths = stored_paths(every_marked_path(marked), attributes, ObjectType(types))
    return replace(record, attributes=attributes, sensitive_attributes=paths)
