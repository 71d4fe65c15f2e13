"""What a plan hands to apply, and nothing that it must not hold."""

from collections.abc import Iterable
from dataclasses import replace

from hclk8s.engine.changes import Action, Change
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.engine.instances.needs import needs_of
from hclk8s.engine.instances.waits import must_wait, wait_for
from hclk8s.engine.planning.context import Planned
from hclk8s.hcl.values import EPHEMERAL, SENSITIVE, UNKNOWN, Value, is_known, marked_paths, marks_within, sensitive
from hclk8s.mapping.objects import dig
from hclk8s.mapping.trees import with_value


def prepare_work(objects: Iterable[Planned], changes: Iterable[Change]) -> None:
    for change, declaration, _ in objects:
        if change.action is not Action.NONE:
            _prepare_write(change, declaration)
    for change in changes:
        work = change.work
        if change.action is Action.REPLACE and not (change.is_certain and is_known(work.arguments)):
            work.is_provisional = True
        if change.action is Action.NONE:
            work.live = work.arguments = None
        # A passive walk leaves a record as it is, even if its block now describes another object.
        goes_on = change.action in (Action.NONE, Action.UPDATE, Action.WAIT)
        record = work.record if goes_on and work.record and work.record.identity == change.identity else None
        # Until an update is made, the object still uses what it did, which must not be deleted before then.
        dependencies = record.dependencies if record and change.action is Action.UPDATE else work.dependencies
        if record and (record.provider, record.dependencies) != (change.provider, dependencies):
            work.record = replace(record, provider=change.provider, dependencies=dependencies)


def _prepare_write(change: Change, declaration: Declaration) -> None:
    work = change.work
    work.arguments = _without_ephemeral(declaration.arguments)
    if work.arguments is not declaration.arguments:
        change.after = _without_new_secrets(change.before, change.after)
    work.needs = needs_of(declaration.desired.object, declaration.kind)
    if declaration.is_partial and change.identity:
        work.needs += (change.identity,)
    work.waits = must_wait(declaration) or wait_for(declaration, first=True) is not None or declaration.kind is None


def _without_new_secrets(before: Value, after: Value) -> Value:
    """In an object, an ephemeral value is marked as any other secret is."""
    for path in marked_paths(after, SENSITIVE):
        if dig(before, *path) != dig(after, *path):
            after = with_value(after, path, sensitive(UNKNOWN))
    return after


def _without_ephemeral(arguments: Value) -> Value:
    """An ephemeral value belongs in no plan. Apply evaluates it again, as it does whatever is unknown."""
    if EPHEMERAL not in marks_within(arguments):
        return arguments
    for path in marked_paths(arguments, EPHEMERAL):
        arguments = with_value(arguments, path[:1], UNKNOWN)
    return arguments
