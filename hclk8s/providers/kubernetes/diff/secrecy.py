"""Keeping Secret data and sensitive values out of state and output."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from hclk8s.base.redaction import Redactor
from hclk8s.hcl.trees import texts_in, without_paths
from hclk8s.hcl.values import sensitive
from hclk8s.mapping.assigned import LAST_APPLIED
from hclk8s.mapping.objects import ApiObject, ApiPath
from hclk8s.mapping.server_defaults import without_server_fields
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.fields import (
    MISSING,
    Index,
    canonical,
    children,
    overwrite,
    put_all,
    shape_at,
    shape_below,
)
from hclk8s.state.records import FieldPath, ObjectRecord

#: What state has in place of a sensitive value. It is part of the state format.
WITHHELD = "(sensitive value)"

#: State cannot do without these, whatever they were made from.
_NAMING = {("f:apiVersion",), ("f:kind",), *(("f:metadata", step) for step in ("f:name", "f:namespace"))}
#: In a place, it stands for any step. It is part of the state format.
_ANY = "*"


def sensitive_fields(paths: Collection[ApiPath], api_object: ApiObject, shape: Shape) -> tuple[FieldPath, ...]:
    """The fields to withhold. Key names are kept; a list that is keyed by a sensitive value is withheld whole."""
    secret_data = _secret_data(api_object)
    if not (paths or secret_data):
        return ()
    found: set[FieldPath] = set()
    index = Index(api_object, shape)
    for path in (*filter(None, map(index.field_path, paths)), *secret_data):
        found.update(_values_under(_before_telling_step(path, shape), index))
    lists = {path for path in found if isinstance(index.at(path), list)}
    return tuple(sorted(path for path in found - _NAMING if not any(path[:end] in lists for end in range(len(path)))))


def _secret_data(api_object: ApiObject) -> list[FieldPath]:
    is_secret = api_object.get("kind") == "Secret" and api_object.get("apiVersion") == "v1"
    return [("f:data",), ("f:stringData",)] if is_secret else []


def _before_telling_step(path: FieldPath, shape: Shape) -> FieldPath:
    """A step spells out a set's member or an item's keys, so a path to one of those has to end at the list."""
    if path[-1][0] in "kv":
        return path[:-1]
    if len(path) > 2 and path[-2][0] == "k" and path[-1][2:] in shape_at(shape, path[:-2]).keys:
        return path[:-2]
    return path


def _values_under(path: FieldPath, index: Index) -> Iterator[FieldPath]:
    value = index.at(path)
    if isinstance(value, dict):
        for name in value:
            yield from _values_under((*path, "f:" + name), index)
    elif value is not MISSING:
        yield path


def at_other_indexes(
    paths: Iterable[FieldPath], live: ApiObject, declared: ApiObject, shape: Shape
) -> tuple[FieldPath, ...]:
    """The paths, and wherever else their values may be now: an item put before one in `args` changes its index."""
    found = dict.fromkeys(paths)
    indexed = (each for each in found if any(step[0] == "i" for step in each))
    for path in dict.fromkeys(tuple("i" if step[0] == "i" else step for step in each) for each in indexed):
        plain = {canonical(value) for place, value in _at_any_index(path, declared, shape) if place not in found}
        found |= {place: None for place, value in _at_any_index(path, live, shape) if canonical(value) not in plain}
    return tuple(found)


def _at_any_index(path: FieldPath, tree: Any, shape: Shape) -> Iterator[tuple[FieldPath, Any]]:
    if not path:
        yield (), tree
        return
    for step, child in children(tree, shape).items():
        if step == path[0] or step[0] == path[0][0] == "i":
            for rest, value in _at_any_index(path[1:], child, shape_below(shape, step)):
                yield (step, *rest), value


def sensitive_places(paths: Iterable[FieldPath], shape: Shape) -> set[FieldPath]:
    """The paths with a wildcard for each list item and map key, as a value can move to another name or position."""

    def is_variable(path: FieldPath, end: int) -> bool:
        holder = shape_at(shape, path[:end])
        return path[end][0] != "f" or holder.type == "map" or (holder.type == "any" and end == len(path) - 1)

    return {tuple(_ANY if is_variable(path, end) else step for end, step in enumerate(path)) for path in paths}


def exposed(
    record: ObjectRecord, live: ApiObject, shape: Shape, declared: ApiObject, secrets: Collection[FieldPath]
) -> tuple[FieldPath, ...]:
    """Every path at which a live object may hold a value that is or once was sensitive.

    `declared` is what the block says now, and `secrets` are its sensitive paths. A value that the block gives, or
    gave, in plain text at such a place is no secret.
    """
    found = dict.fromkeys((*record.sensitive, *secrets))
    plain_trees = record.sent, withheld(declared, secrets, shape)
    for place in {*record.once_sensitive, *sensitive_places(found, shape)}:
        plain = {canonical(value) for tree in plain_trees for _, value in _matching(place, tree, shape)}
        found |= {path: None for path, value in _matching(place, live, shape) if canonical(value) not in plain}
    # Under a shape that is not known, a wildcard also matches the fields that say which object this is.
    for path in {name[:end] for name in _NAMING for end in (1, 2)}:
        found.pop(path, None)
    if copied := [*texts_at(secrets, declared, shape), *texts_at(record.sensitive, live, shape)]:
        # The server copies a template's labels to its Job, and a person may copy a value anywhere.
        own, given = Redactor(), Index(plain_trees[1], shape)
        own.learn(copied)
        for path, value in _strings(without_server_fields(live), shape):
            if path not in found and path not in _NAMING and value != given.at(path) and own.scrub(value) != value:
                found[_before_telling_step(path, shape)] = None
    return tuple(found)


def _matching(place: FieldPath, tree: Any, shape: Shape, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    if not place:
        yield path, tree
        return
    for step, child in children(tree, shape).items():
        if place[0] in (step, _ANY):
            yield from _matching(place[1:], child, shape_below(shape, step), (*path, step))


def _strings(tree: Any, shape: Shape, path: FieldPath = ()) -> Iterator[tuple[FieldPath, str]]:
    if isinstance(tree, str):
        yield path, tree
    for step, child in children(tree, shape).items():
        yield from _strings(child, shape_below(shape, step), (*path, step))


def withheld(api_object: ApiObject, paths: Iterable[FieldPath], shape: Shape) -> ApiObject:
    """The object as state may hold it."""
    concealed: ApiObject = overwrite(api_object, paths, WITHHELD, shape)
    return concealed


def marked(api_object: ApiObject, paths: Iterable[FieldPath], shape: Shape) -> ApiObject:
    """The object as a plan may show it. The result has lost its keys, so no path can be looked up in it."""
    everything = {*paths, *sensitive_fields((), api_object, shape)}
    index = Index(api_object, shape)
    values = {path: sensitive(value) for path in everything if (value := index.at(path)) is not MISSING}
    result: ApiObject = put_all(api_object, values, shape)
    return result


def without_copy(live: ApiObject) -> ApiObject:
    """kubectl keeps a copy of what it applied in an annotation, sensitive values and all."""
    stripped: ApiObject = without_paths(live, [("metadata", "annotations", LAST_APPLIED)])
    return stripped


def marked_manifest(manifest: Any) -> Any:
    """A manifest as it was written. If it is a Secret's, its values are marked, wherever they came from."""
    if not isinstance(manifest, dict):
        return manifest
    parts = {name: manifest[name] for (step,) in _secret_data(manifest) if manifest.get(name := step[2:]) is not None}
    return manifest | {
        name: {key: sensitive(value) for key, value in part.items()} if isinstance(part, dict) else sensitive(part)
        for name, part in parts.items()
    }


def texts_at(paths: Iterable[FieldPath], api_object: ApiObject, shape: Shape) -> Iterator[str]:
    index = Index(api_object, shape)
    for path in paths:
        yield from texts_in(index.at(path))
