"""From a block's body to the whole object that a plugin expects, and from an object to what a plan shows."""

from collections.abc import Iterator

from hclk8s.config.decode import Arguments, decode
from hclk8s.config.schema import AttributeSchema, BlockSchema, NestedSchema
from hclk8s.hcl.evaluator import Scope
from hclk8s.hcl.syntax import Body
from hclk8s.hcl.types import ListType, MapType, ObjectType, SetType, TupleType, Type, without_optional
from hclk8s.hcl.values import ListValue, Unknown, Value, is_null
from hclk8s.plugins.schema import Member, Nesting, ObjectSchema


def configured(body: Body | None, schema: ObjectSchema, scope: Scope) -> Value:
    """The body as an object with every member. It keeps its marks."""
    return _complete(schema, {} if body is None else decode(body, _block_schema(schema), scope))


def _block_schema(schema: ObjectSchema) -> BlockSchema:
    attributes, blocks = {}, {}
    for name, member in schema.members.items():
        if not member.is_block:
            # Whether a read-only attribute may be set is for the plugin to say.
            attributes[name] = AttributeSchema(member.type, member.required)
        elif member.nested:
            blocks[name] = NestedSchema(
                _block_schema(member.nested), member.min_items, member.max_items, member.is_single
            )
    for name, member in _written_as_blocks(schema):
        assert member.nested
        blocks[name] = NestedSchema(_block_schema(member.nested))
    return BlockSchema(attributes, blocks)


def _written_as_blocks(schema: ObjectSchema) -> Iterator[tuple[str, Member]]:
    """The old SDK lets a list or set of objects be written as blocks too, with every field optional."""
    attributes = {name: each for name, each in schema.members.items() if not each.is_block}
    if any(each.nested or not _suits_old_sdk(each.type) for each in attributes.values()):
        return
    for name, member in attributes.items():
        of = member.type
        if isinstance(of, ListType | SetType) and isinstance(of.element, ObjectType) and not member.is_read_only:
            fields = {field: Member(each, optional=True) for field, each in of.element.attributes.items()}
            yield (
                name,
                Member(nested=ObjectSchema(fields), nesting=Nesting.SET if isinstance(of, SetType) else Nesting.LIST),
            )


def _suits_old_sdk(of: Type) -> bool:
    return not isinstance(of.element if isinstance(of, MapType) else of, ObjectType | TupleType)


def _complete(schema: ObjectSchema, arguments: Arguments) -> Value:
    members = {name: arguments.get(name) for name in schema.members}
    as_blocks = ((name, each) for name, each in _written_as_blocks(schema) if type(members[name]) is list)
    for name, member in (*as_blocks, *((name, each) for name, each in schema.members.items() if each.is_block)):
        members[name] = _blocks(member, members[name])
    return schema.value(members)


def _blocks(member: Member, written: Value) -> Value:
    assert member.nested
    if isinstance(written, Unknown):
        return Unknown(without_optional(member.type))
    blocks = [_complete(member.nested, each) for each in written or ()]
    if not member.is_single:
        return member.collected({} if member.nesting is Nesting.MAP else blocks)
    return blocks[0] if blocks else _complete(member.nested, {}) if member.nesting is Nesting.GROUP else None


def with_empty_blocks(schema: ObjectSchema, value: Value) -> Value:
    """The old SDK may answer with null for a list or set of no blocks."""
    members = {}
    for name, member in schema.members.items():
        is_missing = member.is_block and value[name] is None
        members[name] = _blocks(member, None) if is_missing else member.with_objects(value[name], with_empty_blocks)
    return schema.value(members)


def with_unknown_results(schema: ObjectSchema, config: Value) -> Value:
    """The configuration, with an unknown value for each attribute that the plugin will work out."""
    return schema.value(
        {
            name: Unknown(without_optional(member.type))
            if member.computed and config[name] is None
            else member.with_objects(config[name], with_unknown_results)
            for name, member in schema.members.items()
        }
    )


def unknown_object(schema: ObjectSchema) -> Value:
    return {name: Unknown(without_optional(member.type)) for name, member in schema.members.items()}


def displayed(schema: ObjectSchema, value: Value) -> Value:
    """The object as plans print it: with no null members, and each type of block as a plain list."""
    if not isinstance(value, dict):
        return value
    shown = {}
    for name, member in schema.members.items():
        each = value[name]
        if member.is_block and member.nested and isinstance(each, dict | list):
            each = [displayed(member.nested, block) for _, block in member.objects(each)] or None
        elif member.nested:
            each = _without_nulls(each)
        if not is_null(each):
            shown[name] = each
    return shown


def _without_nulls(value: Value) -> Value:
    if isinstance(value, dict):
        return {name: _without_nulls(each) for name, each in value.items() if not is_null(each)}
    return ListValue(map(_without_nulls, value)) if isinstance(value, list) else value
