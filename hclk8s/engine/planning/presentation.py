"""An object's difference as a plan shows it: in the configuration's names, with no defaults and secrets marked."""

from collections.abc import Iterable

from hclk8s.engine.changes import Change, Drift
from hclk8s.engine.diff.comparison import Comparison, Wanted
from hclk8s.engine.diff.differences import changed_paths, drifted, essence
from hclk8s.engine.diff.fields import MISSING, lookup, merge, project, put, same, to_api_path, without
from hclk8s.engine.diff.secrecy import displaced, marked, without_copy
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.engine.kinds import ROLLS_PODS, kind_of
from hclk8s.engine.records import is_partial
from hclk8s.engine.takeover import masked_as_before
from hclk8s.hcl.values import Value, equal
from hclk8s.mapping.objects import ApiObject, identity_of
from hclk8s.mapping.resource_type import ResourceType
from hclk8s.mapping.server_defaults import without_defaults
from hclk8s.mapping.shape import Shape
from hclk8s.mapping.trees import without_paths
from hclk8s.state.model import FieldPath, Record

_TEMPLATE = ("f:spec", "f:template")


def as_declared(declaration: Declaration) -> Value:
    desired = declaration.desired
    shown = marked(desired.object, declaration.wanted().sensitive, declaration.shape)
    return declaration.type.display(without_paths(shown, desired.implied))


def live_secrets(record: Record, live: ApiObject, shape: Shape) -> tuple[FieldPath, ...]:
    return displaced(record.sensitive, live, record.sent, shape)


def as_found(
    resource_type: ResourceType, record: Record, live: ApiObject, shape: Shape, successor: Wanted | None = None
) -> Value:
    """An object that is about to go. Beside its successor, it leaves out and withholds what that does."""
    secrets = (*live_secrets(record, live, shape), *(successor.sensitive if successor else ()))
    found = project(live, record.sent, shape) if is_partial(record) else _without_noise(live, record.sent, shape)
    for path in successor.implied() if successor else ():
        if successor and same(lookup(found, path, shape), lookup(successor.object, path, shape)):
            found = put(found, path, MISSING, shape)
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


def _without_noise(api_object: ApiObject, declared: ApiObject, shape: Shape) -> ApiObject:
    """What somebody chose: the declared fields, and the others unless they are the server's defaults."""
    chosen: ApiObject = merge(without_defaults(api_object, shape), project(api_object, declared, shape), shape)
    return chosen


def show_update(change: Change, declaration: Declaration, comparison: Comparison, after: ApiObject) -> None:
    live, shape = comparison.live, comparison.shape
    paths = changed_paths(essence(live), essence(after), shape)
    secrets = (*comparison.wanted.sensitive, *live_secrets(comparison.record, live, shape))
    spoken_of = merge(comparison.record.sent, comparison.declared, shape)

    def shown(api_object: ApiObject, also: Iterable[FieldPath] = ()) -> Value:
        part = (
            project(api_object, spoken_of, shape)
            if declaration.is_partial
            else _without_noise(api_object, spoken_of, shape)
        )
        for path in also:
            if (value := lookup(api_object, path, shape)) is not MISSING:
                part = put(part, path, value, shape)
        return masked_as_before(declaration.type.display(marked(essence(part), secrets, shape)), comparison.record)

    change.before, change.after = shown(live), shown(after)
    if equal(change.before, change.after):
        change.before, change.after = shown(live, paths), shown(after, paths)
    change.drift = tuple(
        Drift(_argument_path(path, declaration, live, after), *((owner.name, owner.time) if owner else ()))
        for path, owner in drifted(comparison, paths)
    )
    touches_pods = lookup(live, _TEMPLATE, shape) != lookup(after, _TEMPLATE, shape)
    change.restarts_pods = kind_of(identity_of(live)) in ROLLS_PODS and touches_pods


def _argument_path(
    path: FieldPath, declaration: Declaration, live: ApiObject, after: ApiObject
) -> tuple[str | int, ...]:
    holder = after if lookup(live, path, declaration.shape) is MISSING else live
    return declaration.type.argument_path(to_api_path(path, holder, declaration.shape), holder)
