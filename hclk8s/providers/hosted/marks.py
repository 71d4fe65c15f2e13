"""Sensitive, ephemeral and write-only values. A plugin sees no marks, so they are put back on what it answers."""

from collections.abc import Callable, Iterable, Iterator

from hclk8s.base.redaction import Redactor, Secrecy
from hclk8s.config.model import Lifecycle
from hclk8s.hcl.trees import texts_in
from hclk8s.hcl.values import (
    CONCEALED,
    EPHEMERAL,
    SENSITIVE,
    Value,
    ValuePath,
    concealed_like,
    equal,
    every_marked_path,
    marked_at,
    marked_paths,
    unmark_deep,
)
from hclk8s.mapping.objects import dig
from hclk8s.plugins.schema import Member, Nesting, ObjectSchema


def marked(schema: ObjectSchema, value: Value, paths: Iterable[ValuePath] = ()) -> Value:
    """Mark the paths as sensitive, and all that the schema calls so."""
    return marked_at(value, [*paths, *paths_where(schema, value, lambda member: member.sensitive)], SENSITIVE)


def marked_like(schema: ObjectSchema, value: Value, config: Value) -> Value:
    """Mark as sensitive or concealed what is so in the configuration, and as sensitive all that the schema calls so."""
    return concealed_like(marked(schema, value, every_marked_path(config)), config)


def paths_where(schema: ObjectSchema, value: Value, is_meant: Callable[[Member], bool]) -> Iterator[ValuePath]:
    """The paths to the members that are meant. A path into a set ends at the set."""
    if isinstance(value, dict):
        for name, member in schema.members.items():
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


def learn_secrets(schema: ObjectSchema, value: Value, redactor: Redactor) -> None:
    """Teach the redactor what a value's marks and its schema call secret.

    Only a result is sure to be public nowhere. A sensitive argument is often given a plain value, such as an ID.
    """

    def texts_where(is_meant: Callable[[Member], bool]) -> Iterator[str]:
        plain = unmark_deep(value)[0]
        for path in paths_where(schema, plain, is_meant):
            yield from texts_in(dig(plain, *path))

    redactor.learn(texts_in(value, only_marked=True), Secrecy.DERIVED)
    redactor.learn(texts_where(lambda member: member.sensitive or member.write_only), Secrecy.DERIVED)
    redactor.learn(texts_where(lambda member: member.sensitive and member.is_read_only))


def with_earlier_marks(value: Value, prior: Value, config: Value, lifecycle: Lifecycle) -> Value:
    """Keep each earlier secret hidden that stays in the object, though the block no longer gives it.

    What `ignore_changes` keeps is still sensitive to Terraform. What the plugin keeps of a dropped argument is not.
    """
    new, old, given = (unmark_deep(each)[0] for each in (value, prior, config))

    def stays(path: ValuePath) -> bool:
        return equal(dig(new, *path), dig(old, *path)) and not equal(dig(given, *path), dig(old, *path))

    def is_ignored(path: ValuePath) -> bool:
        return lifecycle.ignore_all or any(path[: len(each)] == each[: len(path)] for each in lifecycle.ignore_changes)

    value = marked_at(value, list(filter(is_ignored, every_marked_path(prior))), SENSITIVE)
    hidden = marked_paths(value)
    return marked_at(value, [path for path in marked_paths(prior) if path not in hidden and stays(path)], CONCEALED)
