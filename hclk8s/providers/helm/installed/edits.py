"""What others have done to an object since Helm wrote it. The object's own `managedFields` say, with no request."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.server_defaults import without_defaults
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.differences import essence
from hclk8s.providers.kubernetes.diff.displacement import displacers
from hclk8s.providers.kubernetes.diff.fields import (
    MISSING,
    Index,
    PathSet,
    children,
    is_granular,
    lookup,
    shape_at,
    shape_below,
)
from hclk8s.providers.kubernetes.diff.managers import Author
from hclk8s.providers.kubernetes.diff.omissions import injected, left_to_cluster
from hclk8s.providers.kubernetes.diff.ownership import Owner, leaves, owners_of
from hclk8s.providers.kubernetes.diff.presence import is_present, not_in_force
from hclk8s.providers.kubernetes.diff.removals import Search
from hclk8s.providers.kubernetes.diff.strictness import Strictness
from hclk8s.state.records import FieldPath

#: The field manager of Helm's own program. Repairs write under it too, since they only say again what Helm said.
HELM_MANAGER = "helm"
#: The server leaves most `false` values out of a built-in kind. It keeps these, whose absence means `true`.
_KEPT_WHEN_FALSE = frozenset(
    {"f:allowPrivilegeEscalation", "f:automountServiceAccountToken", "f:enableServiceLinks", "f:hostUsers"}
)


class Edit(NamedTuple):
    path: FieldPath
    #: None if nothing says who it was, as for a field that was removed.
    owner: Owner | None

    @property
    def is_by_hand(self) -> bool:
        return self.owner is None or self.owner.author is Author.PERSON


def is_helm(owner: Owner) -> bool:
    """The plugin's manager is the name of its program."""
    return owner.name == HELM_MANAGER or owner.name.startswith("terraform-provider-helm")


def other_writers(live: ApiObject) -> list[Owner]:
    """The latest comes first."""
    others = (each for each in owners_of(live) if not is_helm(each) and each.subresource != "status")
    return sorted(others, key=lambda each: each.time, reverse=True)


def edits_to(recorded: ApiObject, live: ApiObject, shape: Shape) -> tuple[Edit, ...]:
    """The declared fields that are no longer as declared.

    One that Helm still owns was changed on its way in, by the server or a webhook, and is nobody's edit.
    """
    declared, others = essence(recorded), other_writers(live)
    found = [*not_in_force(declared, live, shape), *_lost_blanks(declared, live, shape)]
    found += _overwritten(declared, live, others, shape)
    if not found:
        return ()
    wanted, held = Index(declared, shape), Index(live, shape)
    excused = PathSet((*left_to_cluster(declared, live, shape), *injected(declared, others, shape)))
    helms, edits = list(filter(is_helm, owners_of(live))), {}
    for path in outermost(whole_value(each, wanted, shape) for each in found):
        is_removed = held.at(path) is MISSING
        if excused.covers(path) or not _is_in_schema(path, shape):
            continue
        owner = _holder(path, others, is_removed=is_removed)
        if owner is None and _holder(path, helms, is_removed=is_removed):
            continue
        if owner is None and is_removed:
            # A removal leaves no trace, unless something has taken the field's place.
            rivals = (each for each in displacers(declared, live, declared, shape) if each[:-1] == path[:-1])
            owner = next(filter(None, (_holder(each, others, is_removed=False) for each in rivals)), None)
        elif owner is None:
            # Ownership is recorded in the version that was written, where the field may have another name.
            owner = next((each for each in others if each.api_version != live["apiVersion"]), None)
        is_lost_twin = is_removed and has_twins(wanted.at(path[:-1]), shape_at(shape, path[:-1]))
        edits[path[:-1] if is_lost_twin else path] = owner
    return tuple(Edit(path, edits[path]) for path in outermost(edits))


def additions_to(declared: ApiObject, live: ApiObject, shape: Shape) -> tuple[Edit, ...]:
    """The undeclared fields that people have set, other than Kubernetes' own labels and annotations."""
    writers = [each for each in other_writers(live) if not each.subresource]
    people = [each for each in writers if each.author is Author.PERSON]
    if not people:
        return ()
    bare, kept = without_defaults(live, shape), PathSet(left_to_cluster(declared, live, shape))
    keys, search = list(Strictness().undeclared_keys(declared, bare, shape)), Search(kept, with_shared=False)
    found = {
        path: person
        for person in reversed(people)
        for path in (*search.undeclared(person.fields, declared, lambda: bare, shape), *keys)
        if person.at(path) is not None
    }
    programs = [each for each in writers if each not in people]
    return tuple(Edit(path, found[path]) for path in outermost(found) if not _holder(path, programs, is_removed=True))


def has_twins(items: Any, shape: Shape) -> bool:
    """Whether Helm's patch takes two items for one, as it does TCP and UDP on one port: it goes by the first key."""
    if not (isinstance(items, list) and shape.keys):
        return False
    return len({str(each.get(shape.keys[0])) for each in items if isinstance(each, dict)}) < len(items)


def whole_value(path: FieldPath, tree: Index, shape: Shape) -> FieldPath:
    """The path, cut short at a list or map that is owned and replaced only whole."""
    for end in range(1, len(path)):
        value = tree.at(path[:end])
        if isinstance(value, dict | list) and not is_granular(value, shape_at(shape, path[:end])):
            return path[:end]
    return path


def outermost(paths: Iterable[FieldPath]) -> tuple[FieldPath, ...]:
    found = dict.fromkeys(paths)
    return tuple(path for path in found if not any(path[:end] in found for end in range(len(path))))


def _holder(path: FieldPath, owners: Iterable[Owner], *, is_removed: bool) -> Owner | None:
    """A manager whose last entry in a map was removed seems to own that map whole."""
    return next((each for each in owners if (each.at(path) is not None if is_removed else each.touches(path))), None)


def _is_in_schema(path: FieldPath, shape: Shape) -> bool:
    """Helm lets the server drop a field that it does not know."""
    for step in path:
        if shape.type == "object" and not shape.preserves_unknown and step[2:] not in shape.fields:
            return False
        shape = shape_below(shape, step)
    return True


def _overwritten(declared: ApiObject, live: ApiObject, others: Iterable[Owner], shape: Shape) -> Iterator[FieldPath]:
    """What `not_in_force` lets pass: a value in place of `false`, 0 or "", and more items in a list without keys."""
    wanted, held = Index(declared, shape), Index(live, shape)
    for path in (path for owner in others for path in leaves(owner.fields)):
        value, now, below = wanted.at(path), held.at(path), shape_at(shape, path)
        if value in (MISSING, None) or now is MISSING or value == now or is_granular(value, below):
            continue
        if isinstance(value, dict | list):
            now = lookup(without_defaults(live, shape), path, shape)
        if now is not MISSING and not is_present(now, value, below):
            yield path


def _lost_blanks(declared: Any, live: Any, shape: Shape, path: FieldPath = ()) -> Iterator[FieldPath]:
    """The declared `false`, 0 and "" values that have gone, though the server would have kept them."""
    if declared == live or not is_granular(declared, shape):
        return
    held, keeps_all = children(live, shape), shape.type == "map" or not (shape.built_in or path == ())
    for step, child in children(declared, shape).items():
        if isinstance(child, dict | list):
            yield from _lost_blanks(child, held.get(step, MISSING), shape_below(shape, step), (*path, step))
        elif step not in held and child in (False, "") and (keeps_all or step in _KEPT_WHEN_FALSE):
            yield (*path, step)
