"""An object's difference as a plan shows it: in the configuration's names, with no defaults and secrets marked."""

from collections.abc import Iterable
from typing import Any

from hclk8s.base.structs import replace
from hclk8s.engine.model.changes import Drift
from hclk8s.hcl.trees import without_paths
from hclk8s.hcl.values import Value, equal, sensitive
from hclk8s.mapping.objects import ApiObject, identity_of
from hclk8s.mapping.resource_type import ResourceType
from hclk8s.mapping.server_defaults import without_defaults
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.blocks.kinds import ROLLS_PODS, kind_of
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.differences import changes, essence
from hclk8s.providers.kubernetes.diff.drift import drifted
from hclk8s.providers.kubernetes.diff.fields import (
    MISSING,
    Index,
    children,
    lookup,
    merge,
    project,
    put_all,
    same,
    shape_below,
    without,
)
from hclk8s.providers.kubernetes.diff.ownership import Owner
from hclk8s.providers.kubernetes.diff.secrecy import exposed, marked, without_copy
from hclk8s.providers.kubernetes.diff.wanted import Wanted
from hclk8s.providers.kubernetes.stored.recovery import masked_as_before
from hclk8s.state.records import FieldPath, ObjectRecord

_TEMPLATE = ("f:spec", "f:template")


def as_declared(declaration: Declaration) -> Value:
    desired = declaration.desired
    shown = marked(desired.object, declaration.wanted().sensitive, declaration.shape)
    return declaration.type.display(without_paths(shown, desired.implied))


def live_secrets(
    record: ObjectRecord, live: ApiObject, shape: Shape, wanted: Wanted | None = None
) -> tuple[FieldPath, ...]:
    return exposed(record, live, shape, *((wanted.object, wanted.sensitive) if wanted else ({}, ())))


def as_found(
    resource_type: ResourceType, record: ObjectRecord, live: ApiObject, shape: Shape, successor: Wanted | None = None
) -> Value:
    """An object that is about to go. Beside its successor, it leaves out and withholds what that does."""
    secrets = live_secrets(record, live, shape, successor)
    found = project(live, record.sent, shape) if record.is_patch else _without_noise(live, record.sent, shape)
    if successor:
        old, new = Index(found, shape), Index(successor.object, shape)
        alike = (path for path in successor.implied() if same(old.at(path), new.at(path)))
        found = put_all(found, dict.fromkeys(alike, MISSING), shape)
    return masked_as_before(resource_type.display(marked(essence(found), secrets, shape)), record)


def found_attributes(
    resource_type: ResourceType, secrets: Iterable[FieldPath], live: ApiObject, shape: Shape
) -> dict[str, Value]:
    """Every attribute of an object as it is. Marks travel in arguments, so sensitive values are passed as those."""
    paths = tuple(secrets)
    # A kubectl_manifest's argument is text, which what is displayed cannot stand in for.
    has_marks = paths and resource_type.name != "kubectl_manifest"
    arguments = resource_type.display(marked(essence(live), paths, shape)) if has_marks else {}
    return resource_type.attributes(arguments, without(without_copy(live) if paths else live, paths, shape))


def prior_attributes(declaration: Declaration, record: ObjectRecord, live: ApiObject) -> Value:
    secrets = live_secrets(record, live, declaration.shape, declaration.wanted())
    return found_attributes(declaration.type, secrets, live, declaration.shape)


def _without_noise(api_object: ApiObject, declared: ApiObject, shape: Shape) -> ApiObject:
    """What somebody chose: the declared fields, and the others unless they are the server's defaults."""
    chosen: ApiObject = merge(without_defaults(api_object, shape), project(api_object, declared, shape), shape)
    return chosen


def showing_update(
    change: ObjectChange, declaration: Declaration, comparison: Comparison, after: ApiObject
) -> ObjectChange:
    live, shape, record = comparison.live, comparison.shape, comparison.record
    changed = changes(essence(live), essence(after), shape)
    secrets = live_secrets(record, live, shape, comparison.wanted)
    spoken_of = merge(record.sent, comparison.declared, shape)
    parts = [
        project(each, spoken_of, shape) if declaration.is_patch else _without_noise(each, spoken_of, shape)
        for each in (live, after)
    ]

    def shown(side: int, also: Iterable[FieldPath]) -> Value:
        whole, other = (live, after) if side == 0 else (after, live)
        part, index = _without_phantoms(parts[side], parts[1 - side], whole, other, shape), Index(whole, shape)
        part = put_all(part, {path: value for path in also if (value := index.at(path)) is not MISSING}, shape)
        return masked_as_before(declaration.type.display(marked(essence(part), secrets, shape)), record)

    old, new = (shown(side, comparison.outdated_defaults) for side in (0, 1))
    if equal(old, new):
        old, new = (shown(side, (each.path for each in changed)) for side in (0, 1))
    touches_pods = lookup(live, _TEMPLATE, shape) != lookup(after, _TEMPLATE, shape)
    return replace(
        change,
        before=old,
        after=new,
        drift=_as_drift(drifted(comparison, changed), declaration, live, after),
        restarts_pods=kind_of(identity_of(live)) in ROLLS_PODS and touches_pods,
    )


def _without_phantoms(part: Any, other_part: Any, whole: Any, other: Any, shape: Shape) -> Any:
    """One side of a difference, less the values that do not change and that the other side hides as defaults."""
    if type(part) is not type(whole) or not isinstance(part, dict | list) or same(part, other_part):
        return part
    shown, own, others = (children(each, shape) for each in (other_part, whole, other))
    kept = {
        step: _without_phantoms(child, shown.get(step), own.get(step), others.get(step), shape_below(shape, step))
        for step, child in children(part, shape).items()
        if step in shown or step[0] != "f" or not same(own.get(step), others.get(step, MISSING))
    }
    return {step[2:]: child for step, child in kept.items()} if isinstance(part, dict) else list(kept.values())


def left_in_place(declaration: Declaration, comparison: Comparison) -> tuple[Drift, ...]:
    return _as_drift(comparison.left_in_place(), declaration, comparison.live, comparison.live)


def _as_drift(
    fields: Iterable[tuple[FieldPath, Owner | None]], declaration: Declaration, live: ApiObject, after: ApiObject
) -> tuple[Drift, ...]:
    """The fields by their arguments' paths, each with its manager."""
    found, old, new = [], Index(live, declaration.shape), Index(after, declaration.shape)
    for path, owner in fields:
        holder, index = (after, new) if old.at(path) is MISSING else (live, old)
        argument = declaration.type.argument_path(index.api_path(path), holder)
        found.append(Drift(argument, *((owner.name, owner.time) if owner else ())))
    return tuple(found)


def withheld_body(body: Value) -> Value:
    """Mark all of a displayed manifest as sensitive, except what says which object it is."""
    if not isinstance(body, dict):
        return body
    return {
        name: each if name in ("apiVersion", "kind", "metadata") else sensitive(each) for name, each in body.items()
    }
