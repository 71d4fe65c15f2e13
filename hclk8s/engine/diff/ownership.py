"""Who owns which field of a live object, and how fields pass from other managers to ours."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from hclk8s.engine.diff.fields import FieldSet, canonical
from hclk8s.mapping.objects import ApiObject
from hclk8s.state.model import FieldPath

#: Anyone may add entries under these, at any depth; only those that we declared are ours to remove.
SHARED_STEPS = frozenset({"f:labels", "f:annotations", "f:finalizers", "f:ownerReferences"})


class Owner(NamedTuple):
    """One entry of `metadata.managedFields`."""

    entry: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.entry.get("manager", ""))

    @property
    def time(self) -> str:
        return str(self.entry.get("time", ""))

    @property
    def api_version(self) -> str:
        return str(self.entry.get("apiVersion", ""))

    @property
    def subresource(self) -> str:
        return str(self.entry.get("subresource", ""))

    @property
    def by_hand(self) -> bool:
        return self.name.startswith("kubectl")

    @property
    def fields(self) -> FieldSet:
        fields: FieldSet = self.entry.get("fieldsV1", {})
        return fields

    def at(self, path: FieldPath) -> FieldSet | None:
        """What it owns at or below a path; None if nothing."""
        fields = self.fields
        for step in path:
            below = respelt(fields).get(step)
            if below is None:
                return None
            fields = below
        return fields

    def touches(self, path: FieldPath) -> bool:
        """Whether it owns the path, something below it, or something above it as a whole."""
        return self.at(path) is not None or any(self.at(path[:end]) == {} for end in range(1, len(path)))


def respelt(fields: FieldSet) -> FieldSet:
    """One level of the server's field set with our spelling of its steps: Go escapes `<`, `>` and `&`."""
    if not any("\\" in step for step in fields):
        return fields
    return {
        step[:2] + canonical(orjson.loads(step[2:])).decode() if step[0] in "kv" else step: below
        for step, below in fields.items()
    }


def owners_of(live: ApiObject) -> list[Owner]:
    return [Owner(entry) for entry in live["metadata"].get("managedFields", ())]


def applier(owners: Iterable[Owner], manager: str) -> Owner | None:
    return next((each for each in owners if each.name == manager and each.entry.get("operation") == "Apply"), None)


def leaves(fields: FieldSet, path: FieldPath = ()) -> Iterator[FieldPath]:
    for step, below in respelt(fields).items():
        if below:
            yield from leaves(below, (*path, step))
        elif step != ".":
            yield (*path, step)


def union(left: FieldSet, right: FieldSet) -> FieldSet:
    left = respelt(left)
    return left | {step: union(left.get(step, {}), below) for step, below in right.items()}


def rooted(path: FieldPath, fields: FieldSet) -> FieldSet:
    """The set that owns a path, and these fields below it."""
    fields = {".": {}, **fields} if fields else {}
    for step in reversed(path):
        fields = {step: fields}
    return fields


def filtered(fields: FieldSet, keep: Callable[[FieldPath], bool], path: FieldPath = ()) -> FieldSet:
    kept: FieldSet = {}
    for step, below in respelt(fields).items():
        if below:
            if rest := filtered(below, keep, (*path, step)):
                kept[step] = rest
        elif keep(path if step == "." else (*path, step)):
            kept[step] = {}
    return kept


def reassigned(
    owners: Collection[Owner],
    ours: dict[str, Any],
    keeps: Callable[[Owner], Callable[[FieldPath], bool] | None],
) -> list[dict[str, Any]]:
    """New `managedFields`: our entry as given, and each other manager left with the fields that it keeps."""
    entries = [ours]
    previous = applier(owners, ours["manager"])
    for owner in owners:
        if owner is previous:
            continue
        keep = None if owner.subresource else keeps(owner)
        if keep is None:
            entries.append(owner.entry)
        elif fields := filtered(owner.fields, keep):
            entries.append(owner.entry | {"fieldsV1": fields})
    return entries
