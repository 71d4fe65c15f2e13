"""What to do about an instance that lives only in state: a trigger, or a request that was answered."""

from dataclasses import replace

from hclk8s.config.decode import Arguments
from hclk8s.engine.changes import Action, Change
from hclk8s.engine.consistency import departures
from hclk8s.engine.instances.answers import request_arguments, request_attributes
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.engine.instances.keepsakes import ARGUMENTS, RESULT, WITHHELD, is_of, keepsakes, recalled
from hclk8s.engine.instances.triggers import TRIGGERS, trigger_attributes
from hclk8s.engine.language.nodes import ResourceNode
from hclk8s.engine.planning.presentation import as_declared
from hclk8s.engine.reasons import Reason, Why
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.values import UNKNOWN, Value, is_known, marks_within
from hclk8s.mapping.objects import dig
from hclk8s.mapping.trees import with_value, without_paths
from hclk8s.state.model import Record, Status


def _reason_to_replace(record: Record, forced: Reason | None) -> Reason | None:
    return forced or (Reason(Why.TAINTED) if record.status is Status.TAINTED else None)


def plan_trigger(
    change: Change, node: ResourceNode, arguments: Arguments, record: Record | None, forced: Reason | None
) -> None:
    type_name = change.address.type
    change.work.record, change.work.arguments = record, arguments
    change.attributes = trigger_attributes(type_name, arguments, UNKNOWN)
    if "output" in change.attributes and "input" in arguments:
        change.attributes["output"] = UNKNOWN
    if record is None:
        change.action, change.after = Action.CREATE, arguments
        return
    change.work.record = record = _converted(record)
    kept, instance_id = record.attributes[ARGUMENTS], record.attributes[RESULT]["id"]
    before = recalled(kept)
    kept_back = _without_ignored_changes(arguments, record, node)
    changed = {name for name in {*kept, *kept_back} if not is_of(kept.get(name), kept_back.get(name))}
    before |= {name: value for name, value in kept_back.items() if name not in changed}
    change.prior_attributes = trigger_attributes(type_name, before, instance_id)
    trigger = TRIGGERS[type_name].trigger
    change.cause = _reason_to_replace(record, forced) or (
        Reason(Why.NEW_TRIGGER_VALUE, is_certain=_certainly_differs(before.get(trigger), kept_back.get(trigger)))
        if trigger in changed
        else None
    )
    if change.cause:
        change.action, change.before, change.after = Action.REPLACE, before, arguments
        change.replace_paths = ((trigger,),) if trigger in changed else ()
        return
    change.work.arguments = kept_back
    change.attributes = trigger_attributes(type_name, kept_back, instance_id)
    if changed:
        change.action, change.before, change.after = Action.UPDATE, before, kept_back
        change.attributes["output"] = UNKNOWN
    else:
        change.work.record = replace(record, attributes=record.attributes | {ARGUMENTS: keepsakes(kept_back, kept)})


def _converted(record: Record) -> Record:
    """A `null_resource` that has moved to `terraform_data` brings its `triggers` along as `triggers_replace`."""
    trigger, kept = TRIGGERS[record.address.type].trigger, record.attributes[ARGUMENTS]
    if "triggers" not in kept or trigger == "triggers":
        return record
    return replace(record, attributes=record.attributes | {ARGUMENTS: {trigger: kept["triggers"]}})


def _certainly_differs(before: Value, after: Value) -> bool:
    """For values that do not match as they stand. Of a sensitive one, state holds only a hash."""
    return is_known(after) or (before != WITHHELD and next(departures(after, before), None) is not None)


def _without_ignored_changes(arguments: Arguments, record: Record, node: ResourceNode) -> Arguments:
    kept, lifecycle = record.attributes[ARGUMENTS], node.resource.lifecycle
    before = recalled(kept)
    for path in [(name,) for name in {*kept, *arguments}] if lifecycle.ignore_all else lifecycle.ignore_changes:
        name = str(path[0])
        if is_of(kept.get(name), arguments.get(name)):
            continue
        if marks_within(before.get(name)) and (path[1:] or _is_referred_to(node, name)):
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


def plan_request(change: Change, declaration: Declaration, record: Record | None, forced: Reason | None) -> None:
    change.work.record, change.work.arguments = record, declaration.arguments
    asked = request_arguments(declaration)
    if record:
        # One that came from Terraform's state is taken to be what the block asks for.
        kept = record.attributes.get(ARGUMENTS) or keepsakes(asked, {})
        is_same = declaration.node.resource.lifecycle.ignore_all or is_of(kept["request"], asked["request"])
        change.cause = _reason_to_replace(record, forced) or (
            None if is_same else Reason(Why.NEW_REQUEST, is_certain=is_known(asked))
        )
        change.prior_attributes = request_attributes(declaration, record)
        if not change.cause:
            change.work.record = replace(record, attributes=record.attributes | {ARGUMENTS: kept})
            change.attributes = change.prior_attributes
            return
    change.action = Action.REPLACE if record else Action.CREATE
    change.after = as_declared(declaration)
    change.before = change.after if record else None
    change.attributes = declaration.type.attributes(declaration.arguments, None)
