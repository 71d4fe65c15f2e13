"""Whether `replace_triggered_by` calls for a replacement."""

from collections.abc import Callable, Iterable, Mapping

from hclk8s.config.addresses import InstanceAddress, ResourceAddress
from hclk8s.engine.graph.keyed_addresses import Trigger
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.consistency import departures
from hclk8s.hcl.plain import spelt_alike
from hclk8s.hcl.values import Value, ValuePath, is_known, unmark


def triggering_changes(
    triggers: Iterable[Trigger],
    changes_of: Callable[[ResourceAddress], Iterable[Change]],
    values: Mapping[InstanceAddress, Value],
) -> list[tuple[Change, bool]]:
    """The changes that set a trigger off, each with whether that is certain or depends on an unknown value."""
    found = []
    for target, path in triggers:
        for change in changes_of(target.resource):
            is_meant = change.address == target or (target.key is None and change.address[:4] == target[:4])
            if is_meant and change.action in (Action.UPDATE, Action.REPLACE):
                before, after = _within(change.prior_attributes, path), _within(values[change.address], path)
                differs = _differs(before, after) if path else _certainly_changes(change)
                if differs or not path or not is_known(after):
                    found.append((change, differs))
    return found


def _differs(before: Value, after: Value) -> bool:
    """Whether the values differ in what is known of them."""
    if is_known(after):
        return not (is_known(before) and spelt_alike(before, after))
    return next(departures(after, before), None) is not None


def _certainly_changes(change: Change) -> bool:
    if change.action is Action.REPLACE:
        return change.is_certain
    return is_known(change.after) or _differs(change.before, change.after)


def _within(value: Value, path: ValuePath) -> Value:
    for step in path:
        value = unmark(value)[0]
        if not is_known(value) and not isinstance(value, dict | list):
            break
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value
