"""Sensitive, ephemeral and write-only values. A plugin sees no marks, so they are put back on what it answers."""

import json
from collections.abc import Callable, Iterable, Iterator

from hclk8s.hcl.trees import leaves
from hclk8s.hcl.values import (
    EPHEMERAL,
    SENSITIVE,
    Value,
    ValuePath,
    concealed_like,
    every_marked_path,
    marked_at,
    marked_paths,
    unmark_deep,
)
from hclk8s.mapping.objects import dig
from hclk8s.plugins.schema import Member, Nesting, ObjectSchema

#: Replacing every occurrence of a shorter secret would garble a message.
_SHORTEST_SCRUBBED = 4


def marked(schema: ObjectSchema, value: Value, paths: Iterable[ValuePath] = ()) -> Value:
    """Mark the paths as sensitive, and all that the schema calls so."""
    return marked_at(value, [*paths, *paths_where(schema, value, lambda member: member.sensitive)], SENSITIVE)


def marked_like(schema: ObjectSchema, value: Value, config: Value) -> Value:
    """Mark as sensitive or concealed what is so in the configuration, and as sensitive all that the schema calls so."""
    return concealed_like(marked(schema, value, every_marked_path(config)), config)


def paths_where(schema: ObjectSchema, value: Value, is_meant: Callable[[Member], bool]) -> Iterator[ValuePath]:
    """The paths to the members that are meant. A path into a set ends at the set."""
    for name, member in schema.members.items() if isinstance(value, dict) else ():
        if is_meant(member):
            yield (name,)
        elif member.nested:
            for steps, each in member.objects(value[name]):
                for path in paths_where(member.nested, each, is_meant):
                    yield (name,) if member.nesting is Nesting.SET else (name, *steps, *path)


def without_write_only(schema: ObjectSchema, value: Value) -> Value:
    if not isinstance(value, dict):
        return value
    return schema.value(
        {
            name: None if each.write_only else each.with_objects(value[name], without_write_only)
            for name, each in schema.members.items()
        }
    )


def stray_ephemerals(schema: ObjectSchema, config: Value) -> list[ValuePath]:
    """The places of ephemeral values that state would keep, as they are not in a write-only argument."""
    return marked_paths(without_write_only(schema, config), EPHEMERAL)


def secret_texts(schema: ObjectSchema, value: Value) -> set[str]:
    """The strings in a marked value that no message may quote."""
    plain, paths = unmark_deep(value)[0], [*marked_paths(value), *marked_paths(value, EPHEMERAL)]
    paths += paths_where(schema, plain, lambda member: member.sensitive or member.write_only)
    texts = (text for path in paths for _, text in leaves(dig(plain, *path)))
    return {text for text in texts if isinstance(text, str) and len(text) >= _SHORTEST_SCRUBBED}


def scrubbed(message: str, secrets: Iterable[str]) -> str:
    """Plugins quote values plainly, or as Go's %q does."""
    for secret in sorted(secrets, key=len, reverse=True):
        for spelling in (secret, json.dumps(secret, ensure_ascii=False)[1:-1]):
            message = message.replace(spelling, "(sensitive value)")
    return message
