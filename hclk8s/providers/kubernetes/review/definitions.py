"""What an update of a CustomResourceDefinition breaks, and for how many live objects."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from hclk8s.base.wording import counted
from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.engine.model.changes import Action
from hclk8s.engine.run.walk import all_of
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.hcl.values import is_known
from hclk8s.mapping.objects import ApiObject, Kind, dig, identity_of
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.blocks.kinds import DEFINITION, kind_of
from hclk8s.providers.kubernetes.plan.context import Planned

#: The step to every item of a list, or every value of a map.
_EACH = "*"
_NAMED_AT_MOST, _LINES_AT_MOST = 3, 25
_Path = tuple[str, ...]
#: What breaks, what to say of an object that it touches, and whether it touches one.
_Break = tuple[str, str, Callable[[ApiObject], bool]]


async def definition_breaks(objects: Sequence[Planned]) -> list[Diagnostic]:
    updated = (
        each
        for each in objects
        if each.change.action is Action.UPDATE and each.change.identity and kind_of(each.change.identity) == DEFINITION
    )
    return list(filter(None, await all_of([_reviewed(each) for each in updated])))


async def _reviewed(planned: Planned) -> Diagnostic | None:
    change, declaration, reader = planned
    review = await review_of(change.live or {}, declaration.desired.object, reader)
    return declaration.warning(*review) if review else None


async def review_of(old: ApiObject, wanted: ApiObject, reader: ClusterReader) -> tuple[str, str] | None:
    """The summary and detail of a warning, if updating the live definition breaks anything."""
    new = wanted.get("spec") or {}
    if not (dig(old, "status") and is_known(new) and dig(new, "versions")) or not (breaks := list(_breaks(old, new))):
        return None
    spec, objects = old["spec"], None
    served = [each for each in spec["versions"] if each.get("served")]
    version = max(served, key=lambda each: bool(each.get("storage")))["name"] if served else ""
    kind = Kind(spec["group"], version, spec["names"]["kind"], spec["names"]["plural"], spec["scope"] == "Namespaced")
    with suppress(ApiError):
        objects = await reader.request(partial(Cluster.list, kind=kind)) if served else None
    touched = [
        (what, how, None if objects is None else list(filter(touches, objects))) for what, how, touches in breaks
    ]
    lines = [
        f"  {what}{_touching(how, some, kind.name)}"
        for what, how, some in sorted(touched, key=lambda each: not each[2])
    ]
    if len(lines) > _LINES_AT_MOST:
        lines[_LINES_AT_MOST:] = [f"  and {len(lines) - _LINES_AT_MOST} more"]
    count = len({each["metadata"]["uid"] for _, _, some in touched for each in some or ()})
    total = (
        f"Its {kind.name} objects could not be listed"
        if objects is None
        else f"That touches {count} of {counted(len(objects), 'live object')}"
    )
    return f"The update of {identity_of(old)} is not backward compatible", "\n".join([f"{total}:", *lines])


def stranded_versions(old: ApiObject, wanted: ApiObject) -> list[str]:
    """The versions in which objects are stored, and which could not be read after the update."""
    versions = dig(wanted, "spec", "versions") or ()
    readable = {each["name"] for each in versions} if any(each.get("served") for each in versions) else set()
    return [each for each in dig(old, "status", "storedVersions") or () if each not in readable]


def _touching(how: str, objects: list[ApiObject] | None, kind: str) -> str:
    if objects is None:
        return ""
    names = ", ".join(identity_of(each).id for each in objects[:_NAMED_AT_MOST])
    if len(objects) > _NAMED_AT_MOST:
        names += ", ..."
    return f", {how} {len(objects)} {kind} ({names})" if objects else f", {how} no live object"


def _breaks(definition: ApiObject, new_spec: ApiObject) -> Iterator[_Break]:
    group, stored = definition["spec"]["group"], dig(definition, "status", "storedVersions") or ()
    old, new = ({each["name"]: each for each in spec["versions"]} for spec in (definition["spec"], new_spec))
    for name, version in old.items():
        if (version.get("served") and not dig(new, name, "served")) or (name in stored and name not in new):
            what = (
                f"{'stops serving' if name in new else 'drops version'} "
                f"{name}{', in which objects are stored' if name in stored else ''}"
            )
            yield what, "which was used to write", partial(_was_written_in, f"{group}/{name}")
    pairs = {(name, name) for name in old.keys() & new.keys()}
    if (
        dig(new_spec, "conversion", "strategy") != "Webhook"
    ):  # Objects then go into the new storage version as they are.
        pairs |= {(was, now) for was in old for now in new if old[was].get("storage") and new[now].get("storage")}
    schemas = ([dig(each, "schema", "openAPIV3Schema") for each in (old[was], new[now])] for was, now in sorted(pairs))
    for fault, path in dict.fromkeys(each for before, after in schemas for each in _schema_breaks(before, after, ())):
        name = ".".join(path).replace(f".{_EACH}", "[*]")
        if fault == "requires":
            yield f"requires {name}", "missing in", partial(_lacks, path)
        else:
            yield f"{fault} {name}", "set in", partial(_has, path)


def _schema_breaks(old: Any, new: Any, path: _Path) -> Iterator[tuple[str, _Path]]:
    if not (isinstance(old, dict) and isinstance(new, dict)) or old == new:
        return
    if (
        old.get("type")
        and new.get("type")
        and (old["type"], new["type"]) not in {(old["type"],) * 2, ("integer", "number")}
    ):
        yield "changes the type of", path
        return
    properties = new.get("properties") or {}
    keeps_others = new.get("x-kubernetes-preserve-unknown-fields") or new.get("additionalProperties")
    for name, schema in (old.get("properties") or {}).items():
        if name in properties:
            yield from _schema_breaks(schema, properties[name], (*path, name))
        elif not keeps_others and (*path, name) not in (("apiVersion",), ("kind",), ("metadata",)):
            yield "drops", (*path, name)
    for name in new.get("required") or ():
        if name not in (old.get("required") or ()) and "default" not in properties.get(name, {}):
            yield "requires", (*path, name)
    for part in ("items", "additionalProperties"):
        yield from _schema_breaks(old.get(part), new.get(part), (*path, _EACH))


def _values_at(tree: Any, path: _Path) -> list[Any]:
    if not path or tree is None:
        return [] if tree is None else [tree]
    members = tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ()
    return [
        found
        for each in (members if path[0] == _EACH else [dig(tree, path[0])])
        for found in _values_at(each, path[1:])
    ]


def _has(path: _Path, api_object: ApiObject) -> bool:
    return bool(_values_at(api_object, path))


def _lacks(path: _Path, api_object: ApiObject) -> bool:
    return any(dig(each, path[-1]) is None for each in _values_at(api_object, path[:-1]))


def _was_written_in(api_version: str, api_object: ApiObject) -> bool:
    return any(each.get("apiVersion") == api_version for each in api_object["metadata"].get("managedFields", ()))
