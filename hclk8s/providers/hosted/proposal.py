"""What is proposed to a plugin, and what its plan must keep to. These are Terraform's rules, and make no call."""

from collections.abc import Iterable, Iterator
from copy import copy

from hclk8s.config.model import Lifecycle
from hclk8s.hcl.values import MapValue, SetValue, Unknown, Value, ValuePath, equal
from hclk8s.mapping.objects import dig
from hclk8s.plugins.schema import Member, Nesting, ObjectSchema
from hclk8s.providers.hosted.marks import paths_where


def proposed(schema: ObjectSchema, prior: Value, config: Value) -> Value:
    """The configuration, with each computed attribute that it leaves null taken from the prior object."""
    if not isinstance(config, dict):
        return config
    members = {}
    for name, member in schema.members.items():
        was, wanted = prior[name] if isinstance(prior, dict) else None, config[name]
        if member.computed and wanted is None:
            members[name] = None if member.optional and _was_configured(member, was) else was
        else:
            members[name] = None if member.write_only else _proposed_within(member, was, wanted)
    return schema.value(members)


def _was_configured(member: Member, value: Value) -> bool:
    """Whether a nested attribute holds something that only a configuration can have put there."""
    members = member.nested.members.items() if member.nested else ()
    return any(
        each[name] is not None and (not inner.computed or _was_configured(inner, each[name]))
        for _, each in member.objects(value)
        for name, inner in members
    )


def _proposed_within(member: Member, prior: Value, config: Value) -> Value:
    nested = member.nested
    if nested is None or not isinstance(config, dict | list):
        return config
    if member.is_single:
        return proposed(nested, prior, config)
    if isinstance(config, dict):
        return member.collected({key: proposed(nested, dig(prior, key), each) for key, each in config.items()})
    if member.nesting is not Nesting.SET:
        return member.collected([proposed(nested, dig(prior, index), each) for index, each in enumerate(config)])
    unused, items = list(prior or ()), []
    for each in config:
        # A set's member continues a prior one that differs only in computed attributes which it leaves null.
        place = next((place for place, was in enumerate(unused) if equal(proposed(nested, was, each), was)), None)
        items.append(proposed(nested, None, each) if place is None else unused.pop(place))
    return member.collected(items)


def ignoring_changes(schema: ObjectSchema, prior: Value, config: Value, lifecycle: Lifecycle) -> Value:
    """The configuration, with the prior object's values wherever `ignore_changes` says."""
    if lifecycle.ignore_all:
        return _without_results(schema, prior)
    for path in lifecycle.ignore_changes:
        if not schema.members[str(path[0])].is_read_only:
            config = _copied(prior, config, path)
    return config


def with_ignored_restored(prior: Value, planned: Value, lifecycle: Lifecycle) -> Value:
    """The old SDK's plan, with the prior object's values wherever `ignore_changes` says, read-only ones too."""
    if lifecycle.ignore_all:
        return prior
    for path in lifecycle.ignore_changes:
        planned = _copied(prior, planned, path)
    return planned


def _without_results(schema: ObjectSchema, value: Value) -> Value:
    return schema.value(
        {
            name: None if each.is_read_only else each.with_objects(value[name], _without_results)
            for name, each in schema.members.items()
        }
    )


def _copied(prior: Value, config: Value, path: ValuePath) -> Value:
    if not path:
        return prior
    step, maps = path[0], [each for each in (config, prior) if isinstance(each, MapValue)]
    if maps and len(path) == 1 and not isinstance(config, Unknown):
        # A map's key is copied or removed by itself, even where the other side has no map.
        entries = {key: each for key, each in (config or {}).items() if key != step}
        entries |= {str(step): prior[step]} if step in (prior or ()) else {}
        return MapValue(entries, maps[0].element_type) if entries or prior is not None else None
    if not (_has(prior, step) and _has(config, step)):
        return config
    changed = copy(config)
    changed[step] = _copied(prior[step], config[step], path[1:])
    return changed


def _has(value: Value, step: str | int) -> bool:
    if isinstance(value, list):
        return isinstance(step, int) and step < len(value) and type(value) is not SetValue
    return isinstance(value, dict) and step in value


def forcing_paths(
    schema: ObjectSchema, prior: Value, planned: Value, paths: Iterable[ValuePath]
) -> tuple[ValuePath, ...]:
    """Of the paths that a plugin says force a replacement, those that do change. Some plugins list others too."""
    write_only = set(paths_where(schema, planned, lambda member: member.write_only))
    return tuple(
        path for path in dict.fromkeys(paths) if path in write_only or not equal(_at(prior, path), _at(planned, path))
    )


def _at(value: Value, path: ValuePath) -> Value:
    """A path stops at a set or an unknown value, which stands for all that is in it."""
    for step in path:
        if type(value) in (SetValue, Unknown):
            break
        value = value[step] if _has(value, step) else None
    return value


def invalid_plan_paths(schema: ObjectSchema, prior: Value, config: Value, planned: Value) -> Iterator[ValuePath]:
    """Where a plan has neither the configured nor the prior value, though the plugin does not compute it."""
    for name, member in schema.members.items():
        was, wanted, value = dig(prior, name), config[name], planned[name]
        if member.write_only or (member.computed and wanted is None) or equal(value, wanted):
            continue
        if wanted is not None and was is not None and equal(value, was):
            continue
        given, made = dict(member.objects(wanted)), dict(member.objects(value))
        if not member.nested or not given or given.keys() != made.keys():
            yield (name,)
        elif member.nesting is not Nesting.SET:
            for steps, each in given.items():
                inner = invalid_plan_paths(member.nested, dig(was, *steps), each, made[steps])
                yield from ((name, *steps, *path) for path in inner)


def changed_members(before: Value, after: Value) -> list[str]:
    return [name for name in after if not equal(before[name], after[name])]
