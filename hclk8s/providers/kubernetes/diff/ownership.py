"""Who owns which field of a live object, and how fields pass from other managers to ours."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import orjson

from hclk8s.mapping.objects import ApiObject
from hclk8s.providers.kubernetes.diff.fields import FieldSet, canonical
from hclk8s.providers.kubernetes.diff.managers import author_of
from hclk8s.state.records import FieldPath

#: Anyone may add entries under these, at any depth; only those that we declared are ours to remove.
SHARED_STEPS = frozenset({"f:labels", "f:annotations", "f:finalizers", "f:ownerReferences"})


class Owner:
    """One entry of `metadata.managedFields`."""

    def __init__(self, entry: dict[str, Any]) -> None:
        self.entry = entry
        self.name: str = entry.get("manager", "")
        self.subresource: str = entry.get("subresource", "")
        self.author = author_of(self.name)
        self._fields: FieldSet | None = None

    @property
    def time(self) -> str:
        return str(self.entry.get("time", ""))

    @property
    def api_version(self) -> str:
        return str(self.entry.get("apiVersion", ""))

    @property
    def fields(self) -> FieldSet:
        if self._fields is None:
            fields = self.entry.get("fieldsV1", {})
            self._fields = _respelt(fields) if b"\\\\" in orjson.dumps(fields) else fields
        return self._fields

    def at(self, path: FieldPath) -> FieldSet | None:
        """What it owns at or below a path; None if nothing."""
        fields = self.fields
        for step in path:
            below = fields.get(step)
            if below is None:
                return None
            fields = below
        return fields

    def touches(self, path: FieldPath) -> bool:
        """Whether it owns the path, something below it, or something above it as a whole."""
        return self.at(path) is not None or any(self.at(path[:end]) == {} for end in range(1, len(path)))


def _respelt(fields: FieldSet) -> FieldSet:
    """The server's field set with our spelling of its steps: Go escapes `<`, `>` and `&`."""
    return {
        step[:2] + canonical(orjson.loads(step[2:])).decode() if step[0] in "kv" else step: _respelt(below)
        for step, below in fields.items()
    }


def owners_of(live: ApiObject) -> list[Owner]:
    return [Owner(entry) for entry in live["metadata"].get("managedFields", ())]


def applier(owners: Iterable[Owner], manager: str) -> Owner | None:
    return next((each for each in owners if each.name == manager and each.entry.get("operation") == "Apply"), None)


def leaves(fields: FieldSet, path: FieldPath = ()) -> Iterator[FieldPath]:
    for step, below in fields.items():
        if below:
            yield from leaves(below, (*path, step))
        elif step != ".":
            yield (*path, step)


def union(left: FieldSet, right: FieldSet) -> FieldSet:
    return left | {step: union(left.get(step, {}), below) for step, below in right.items()}


def including(fields: FieldSet, more: Mapping[FieldPath, FieldSet]) -> FieldSet:
    """The set that also owns each of these paths, and the given fields below it."""
    added: FieldSet = {}
    for path, below in more.items():
        holder = added
        for step in path:
            holder = holder.setdefault(step, {})
        holder.update({".": {}, **below} if below else {})
    return union(fields, added)


def filtered(fields: FieldSet, keep: Callable[[FieldPath], bool], path: FieldPath = ()) -> FieldSet:
    kept: FieldSet = {}
    for step, below in fields.items():
        if below:
            if rest := filtered(below, keep, (*path, step)):
                kept[step] = rest
        elif keep(path if step == "." else (*path, step)):
            kept[step] = {}
    return kept


def relabelled(owners: Iterable[Owner], old_versions: Collection[str], api_version: str) -> list[Owner]:
    """The owners, with the entries of those versions restated in another, and merged where that makes two alike."""
    entries: dict[tuple[str, ...], Owner] = {}
    for owner in owners:
        version = api_version if owner.api_version in old_versions else owner.api_version
        key = owner.name, owner.entry.get("operation", ""), owner.subresource, version
        fields = union(entries[key].fields, owner.fields) if key in entries else owner.entry.get("fieldsV1", {})
        entries[key] = Owner(owner.entry | {"apiVersion": version, "fieldsV1": fields})
    return list(entries.values())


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
