"""Working out one instance's change with its plugin. These run on the workers' threads."""

from collections.abc import Iterable
from typing import NamedTuple

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Action, Drift
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.trees import dotted
from hclk8s.hcl.values import (
    CONCEALED,
    SENSITIVE,
    Value,
    equal,
    every_marked_path,
    marked_at,
    marked_paths,
    unmark_deep,
)
from hclk8s.plugins.client import Answer
from hclk8s.providers.hosted.arguments import displayed
from hclk8s.providers.hosted.calls import Calls
from hclk8s.providers.hosted.changes import HostedChange
from hclk8s.providers.hosted.marks import marked, marked_like, with_earlier_marks, without_write_only
from hclk8s.providers.hosted.proposal import changed_members
from hclk8s.state.records import PluginRecord


class Found(NamedTuple):
    """An instance's object as state held it, and as it is now."""

    stored: Answer
    current: Answer | None


def look_up(calls: Calls, change: HostedChange, import_id: str, *, reads: bool) -> tuple[HostedChange, Found | None]:
    """Find the change's object, from its record or by an import, and bring the record up to date."""
    if record := change.record:
        stored = calls.recorded(record, change.moved_from)
        found = Found(stored, calls.refreshed(stored) if reads else stored)
    elif import_id:
        if change.awaits_provider:
            raise error(f"Cannot import {change.address}", "Its provider's configuration is known only after apply.")
        record, imported = (
            PluginRecord(change.address, change.provider, source=calls.source),
            calls.imported(import_id, change.import_identity),
        )
        change, found = replace(change, import_id=import_id), Found(imported, imported)
    else:
        return change, None
    latest = found.current or found.stored
    attributes = marked_at(marked(calls.schema, latest.value, record.sensitive_paths), record.concealed, CONCEALED)
    shown = displayed(calls.schema, attributes) if change.import_id else None
    return replace(
        change,
        record=calls.record(record, latest, record.sensitive_paths),
        attributes=attributes,
        prior_attributes=attributes,
        before=shown,
        after=shown,
        cause=None if found.current else Reason(Why.VANISHED),
    ), found


def drift_of(found: Found, names: Iterable[str]) -> tuple[Drift, ...]:
    """Of these members, those that were changed outside. The old SDK's swapping of null and empty does not count."""
    was, now = found.stored.value, (found.current or found.stored).value
    return tuple(Drift((name,)) for name in names if not equal(was[name], now[name]) and (was[name] or now[name]))


def decide(
    calls: Calls, change: HostedChange, found: Found | None, config: Value, forced: Reason | None
) -> HostedChange:
    """Return the change with its action. `config` keeps its marks."""
    schema, prior, plain = calls.schema, found.current if found else None, unmark_deep(config)[0]
    calls.validate(plain)
    if found is None or prior is None or change.record is None:
        change = replace(change, action=Action.CREATE, record=None, prior_attributes=None)
        planned = calls.planned(Answer(), plain)
    else:
        change, planned = _plan_existing(calls, change, prior, plain, forced)
        altered = changed_members(prior.value, planned.value)
        drift = drift_of(found, (name for name in altered if not schema.members[name].is_read_only))
        change = replace(change, before=displayed(schema, change.prior_attributes), drift=drift)
    arguments = without_write_only(schema, config)
    attributes = marked_like(schema, planned.value, arguments)
    if change.action in (Action.NONE, Action.UPDATE) and calls.block:
        attributes = with_earlier_marks(attributes, change.prior_attributes, config, calls.block.lifecycle)
    change = replace(change, arguments=arguments, attributes=attributes, after=displayed(schema, attributes))
    if change.action is not Action.NONE or change.record is None or prior is None:
        return change
    now, earlier = (set(marked_paths(each, SENSITIVE)) for each in (attributes, change.prior_attributes))
    if now != earlier and not change.import_id:
        return replace(change, action=Action.UPDATE)  # Only state changes, and the plugin is not called.
    record = replace(
        calls.record(change.record, prior, every_marked_path(attributes)),
        create_before_destroy=change.schedule.create_before_destroy,
        concealed=tuple(marked_paths(attributes, CONCEALED)),
    )
    return (
        replace(change, record=record) if change.import_id else replace(change, record=record, before=None, after=None)
    )


def _plan_existing(
    calls: Calls, change: HostedChange, prior: Answer, config: Value, forced: Reason | None
) -> tuple[HostedChange, Answer]:
    planned = Answer() if forced and forced.why is Why.TAINTED else calls.planned(prior, config)
    if not (forced or planned.replace_paths):
        return change if equal(prior.value, planned.value) else replace(change, action=Action.UPDATE), planned
    # Even an unknown value gives a certain reason, since a cloud needs dependents deleted first, as Terraform does.
    immutable = Reason(Why.IMMUTABLE, ", ".join(map(dotted, planned.replace_paths)))
    replacement = replace(
        change,
        action=Action.REPLACE,
        cause=forced if forced and (forced.is_certain or not planned.replace_paths) else immutable,
        replace_paths=tuple(planned.replace_paths),
        schedule=change.schedule._replace(reuses_name=not change.schedule.create_before_destroy),
    )
    return replacement, calls.planned(Answer(private=planned.private), config)
