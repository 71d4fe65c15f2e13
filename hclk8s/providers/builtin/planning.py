"""The change for a built-in resource: its arguments are compared with the stored ones."""

from hclk8s.base.structs import replace
from hclk8s.config.decode import Arguments
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.consistency import departures
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.engine.model.stored_arguments import WITHHELD, matches_stored, stored_values
from hclk8s.engine.provider import PlanRequest
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.trees import with_value, without_paths
from hclk8s.hcl.values import UNKNOWN, Value, is_known
from hclk8s.mapping.objects import dig
from hclk8s.providers.builtin.records import with_arguments, with_attributes, with_typed_nulls
from hclk8s.providers.builtin.store import STORE, calls_for_replacement, planned_store
from hclk8s.providers.builtin.types import BUILTIN_TYPES, builtin_arguments, builtin_attributes
from hclk8s.state.document.providers import BUILT_IN
from hclk8s.state.records import BuiltinRecord


def plan_builtin(
    change: Change, request: PlanRequest, record: BuiltinRecord | None, *, whole: bool, applying: bool
) -> Change:
    """With `whole`, state keeps sensitive arguments, and not their hashes."""
    node, type_name = request.block.node, change.address.type
    given = builtin_arguments(node.resource, request.block.scope)
    arguments = planned_store(given, {}, applying=applying)
    attributes = builtin_attributes(type_name, arguments, UNKNOWN)
    if "output" in attributes and "input" in arguments:
        attributes["output"] = UNKNOWN
    creation = replace(change, action=Action.CREATE, after=arguments, arguments=arguments, attributes=attributes)
    if record is None:
        return creation
    record = _converted(record)
    stored, before = record.arguments, stored_values(record.arguments)
    given = _without_ignored_changes(given, record, node)
    wanted = planned_store(given, before, applying=applying)
    changed = {name for name in {*stored, *wanted} if not matches_stored(stored.get(name), wanted.get(name))}
    before |= {name: value for name, value in wanted.items() if name not in changed}
    prior = builtin_attributes(type_name, before, record.id)
    trigger = BUILTIN_TYPES[type_name].trigger
    if trigger not in changed and calls_for_replacement(given, before):
        trigger = STORE
    cause = request.reason_to_replace(record) or (
        Reason(Why.NEW_TRIGGER_VALUE, is_certain=_certainly_differs(before.get(trigger), given.get(trigger)))
        if trigger in changed
        else None
    )
    if cause:
        paths = ((trigger,),) if trigger in changed else ()
        return replace(
            creation,
            action=Action.REPLACE,
            cause=cause,
            replace_paths=paths,
            record=record,
            before=before,
            prior_attributes=prior,
        )
    attributes = builtin_attributes(type_name, wanted, record.id)
    change = replace(change, record=record, arguments=wanted, prior_attributes=prior, attributes=attributes)
    if changed:
        attributes = attributes | {"output": UNKNOWN} if "input" in changed else attributes
        return replace(change, action=Action.UPDATE, before=before, after=wanted, attributes=attributes)
    kept = with_typed_nulls(with_arguments(replace(record, source=node.source), wanted, whole), request.block)
    return replace(
        change,
        record=kept,
        describe=lambda each, with_secrets: with_arguments(kept, wanted, True) if with_secrets else each,
    )


def _converted(record: BuiltinRecord) -> BuiltinRecord:
    """A `null_resource` that has moved to `terraform_data` brings its `triggers` along as `triggers_replace`."""
    trigger = BUILTIN_TYPES[record.address.type].trigger
    if "triggers" not in record.arguments or trigger == "triggers":
        return record
    arguments = {trigger: record.arguments["triggers"]}
    return with_attributes(replace(record, source=BUILT_IN, attributes={}, arguments=arguments))


def _certainly_differs(before: Value, after: Value) -> bool:
    """Given values that do not match, return whether that is so whatever the unknown parts turn out to be."""
    return is_known(after) or (before != WITHHELD and next(departures(after, before), None) is not None)


def _without_ignored_changes(arguments: Arguments, record: BuiltinRecord, node: ResourceNode) -> Arguments:
    kept, lifecycle = record.arguments, node.resource.lifecycle
    before = stored_values(kept)
    for path in [(name,) for name in {*kept, *arguments}] if lifecycle.ignore_all else lifecycle.ignore_changes:
        name = str(path[0])
        if matches_stored(kept.get(name), arguments.get(name)):
            continue
        if before.get(name) == WITHHELD and (path[1:] or _is_referred_to(node, name)):
            raise error(
                f'The earlier value of "{name}" is not known',
                "It is sensitive, so state holds only a hash of it, and ignore_changes cannot give it back. "
                "Restore the value, or stop ignoring it.",
            )
        earlier: Value = dig(before, *path)
        arguments = without_paths(arguments, [path]) if earlier is None else with_value(arguments, path, earlier)
    return arguments


def _is_referred_to(node: ResourceNode, argument: str) -> bool:
    used = node.used_attributes
    return used is None or argument in used or (argument == "input" and "output" in used)
