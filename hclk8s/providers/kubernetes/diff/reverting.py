"""Taking one write back out of an object, and leaving what others have done to it since."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.fields import (
    MISSING,
    FieldSet,
    Index,
    children,
    is_granular,
    lookup,
    put,
    put_all,
    same,
    shape_at,
    shape_below,
)
from hclk8s.providers.kubernetes.diff.ownership import SHARED_STEPS, Owner, owners_of
from hclk8s.state.records import FieldPath

_SERVERS_METADATA = frozenset(
    {"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"}
    | {"deletionTimestamp", "deletionGracePeriodSeconds"}
)
_ORDER = "order"


class Write(NamedTuple):
    """An object just before a request and just after it, or None where it did not exist. It may hold secrets."""

    before: ApiObject | None
    after: ApiObject | None


def content(live: ApiObject) -> ApiObject:
    """The object without its status, and without what the server notes about it."""
    metadata = {name: each for name, each in live["metadata"].items() if name not in _SERVERS_METADATA}
    return {name: each for name, each in live.items() if name != "status"} | {"metadata": metadata}


def changed_paths(before: ApiObject, after: ApiObject, shape: Shape) -> list[FieldPath]:
    return [path for path in _changes(content(before), content(after), shape, ()) if path[-1] != _ORDER]


def _changes(old: Any, new: Any, shape: Shape, path: FieldPath) -> Iterator[FieldPath]:
    """A list whose items have changed, or changed places, is given too, with the last step `_ORDER`."""
    if old is not MISSING and same(old, new):
        return
    is_shared = bool(path) and (path[-1] in SHARED_STEPS or path == ("f:data",))
    is_whole = type(old) is not type(new) and not (is_shared and MISSING in (old, new))
    if is_whole or not is_granular(new if old is MISSING else old, shape):
        yield path
        return
    was, now = children(old, shape), children(new, shape)
    for step in was | now:
        yield from _changes(was.get(step, MISSING), now.get(step, MISSING), shape_below(shape, step), (*path, step))
    if isinstance(old, list) and list(was) != list(now):
        yield (*path, _ORDER)


def edited_since(before: ApiObject, after: ApiObject, now: ApiObject, shape: Shape) -> list[FieldPath]:
    """Of the fields that the write changed, those that now have neither its value nor the earlier one."""
    old, new, present = (Index(each, shape) for each in (before, after, now))
    paths = changed_paths(before, after, shape)
    return [path for path in paths if not any(same(present.at(path), each.at(path)) for each in (old, new))]


def reverted(before: ApiObject, after: ApiObject, now: ApiObject, shape: Shape) -> ApiObject:
    """The present object with the earlier value of each field that the write changed."""
    old, paths = Index(before, shape), list(_changes(content(before), content(after), shape, ()))
    result: ApiObject = put_all(now, {path: old.at(path) for path in paths if path[-1] != _ORDER}, shape)
    # The order of variables and of init containers matters.
    for holder in (path[:-1] for path in paths if path[-1] == _ORDER):
        list_shape = shape_at(shape, holder)
        if items := children(lookup(result, holder, shape), list_shape):
            earlier = [items.pop(step) for step in children(old.at(holder), list_shape) if step in items]
            result = put(result, holder, [*earlier, *items.values()], shape)
    return result


def reverted_owners(before: ApiObject, after: ApiObject, now: ApiObject) -> ApiObject:
    """The present object, in which each manager has what the write took from it, and lacks what the write gave it."""
    old, new, present = (_by_manager(each) for each in (before, after, now))
    entries = []
    for key, owner in (old | present).items():
        had, got, has = (set(_members(each[key].fields)) if key in each else set() for each in (old, new, present))
        if had == got or owner.subresource == "status":
            entries += [owner.entry] if key in present else []
        elif members := (has - (got - had)) | (had - got):
            entries.append(old[key].entry if members == had else owner.entry | {"fieldsV1": _field_set(members)})
    return now | {"metadata": now["metadata"] | {"managedFields": entries}}


def later_managers(after: ApiObject, now: ApiObject) -> list[Owner]:
    """Those who have set something since the write. A status or a finalizer is nobody's edit."""
    earlier = {key: set(_members(each.fields)) for key, each in _by_manager(after).items()}
    return [
        owner
        for key, owner in _by_manager(now).items()
        if any(
            path[0] != "f:status" and path[:2] != ("f:metadata", "f:finalizers")
            for path in set(_members(owner.fields)).difference(earlier.get(key, ()))
        )
    ]


def _by_manager(live: ApiObject) -> dict[tuple[str, ...], Owner]:
    return {
        (each.name, each.entry.get("operation", ""), each.subresource, each.api_version): each
        for each in owners_of(live)
    }


def _members(fields: FieldSet, path: FieldPath = ()) -> Iterator[FieldPath]:
    for step, below in fields.items():
        if below:
            yield from _members(below, (*path, step))
        else:
            yield path if step == "." else (*path, step)


def _field_set(members: set[FieldPath]) -> FieldSet:
    fields: FieldSet = {}
    for path in sorted(members):
        holder = fields
        for end, step in enumerate(path):
            if path[:end] in members:
                holder["."] = {}
            holder = holder.setdefault(step, {})
    return fields
