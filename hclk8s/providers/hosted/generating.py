"""Writing a resource block for an imported object."""

from collections.abc import Iterator

from hclk8s.hcl.values import Value, marks_within, unmark, unmark_deep
from hclk8s.hcl.writer import Comment, Item, NewAttribute, NewBlock, Raw
from hclk8s.plugins.schema import ObjectSchema
from hclk8s.providers.hosted.arguments import displayed
from hclk8s.providers.hosted.calls import Calls
from hclk8s.providers.hosted.marks import marked


def generated_block(calls: Calls, import_id: str, provider: str, identity: Value = None) -> NewBlock:
    """`provider` is the alias to name, if there is one. This runs on a worker's thread."""
    schema, address = calls.schema, calls.address
    value = _settable(schema, calls.imported(import_id, identity).value)
    # Plugins fill in arguments that exclude each other. Leaving one out, a computed one first, keeps its value.
    while refused := [
        each.path[0]
        for each in calls.client.validate("managed", address.type, value).problems
        if each.is_error and each.path
    ]:
        optional = [
            name
            for name in map(str, refused)
            if schema.members[name].optional and not schema.members[name].is_block and value[name] is not None
        ]
        if not optional:
            break
        value = schema.value(
            value | {min(optional, key=lambda name: (not schema.members[name].computed, bool(value[name]))): None}
        )
    chosen = [NewAttribute("provider", Raw(provider))] if provider else []
    return NewBlock("resource", [address.type, address.name], [*chosen, *_items(schema, marked(schema, value))])


def _settable(schema: ObjectSchema, value: Value) -> Value:
    """Null for what cannot be set, and for the empty values that the old SDK makes of null."""
    members = {}
    for name, member in schema.members.items():
        is_filler = not member.is_block and (
            value[name] in ("", [], {}) or member.deprecated or (name == "id" and member.computed)
        )
        is_dropped = member.is_read_only or (is_filler and not member.required)
        members[name] = None if is_dropped else member.with_objects(value[name], _settable)
    return schema.value(members)


def _items(schema: ObjectSchema, value: Value) -> Iterator[Item]:
    for name, member in sorted(schema.members.items(), key=lambda each: (each[1].is_block, each[0])):
        each = unmark(value[name])[0]
        if member.is_block and member.nested:
            yield from (
                NewBlock(name, (), list(_items(member.nested, marked(member.nested, block))))
                for _, block in member.objects(unmark_deep(each)[0])
            )
        elif each is not None and marks_within(value[name]):
            yield Comment(f"{name} is sensitive, and is left out. Set it, or list it in ignore_changes.")
        elif each is not None:
            yield NewAttribute(name, displayed(schema, value)[name])
