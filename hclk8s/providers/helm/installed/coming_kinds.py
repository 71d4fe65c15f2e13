"""Adding to the server's discovery documents the kinds that definitions will bring once they are created."""

from collections.abc import Iterable, Iterator

from hclk8s.mapping.objects import ApiObject, Kind, dig

_VERBS = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"]


def kinds_of(definition: ApiObject) -> Iterator[Kind]:
    """The versions that it serves. Any other object has none."""
    spec = definition.get("spec") if definition.get("kind") == "CustomResourceDefinition" else None
    group, name, plural = dig(spec, "group"), dig(spec, "names", "kind"), dig(spec, "names", "plural")
    versions = dig(spec, "versions")
    if isinstance(versions, list) and all(isinstance(each, str) for each in (group, name, plural)):
        served = (dig(each, "name") for each in versions if dig(each, "served") is True)
        yield from (Kind(group, each, name, plural, dig(spec, "scope") == "Namespaced") for each in served)


def with_kinds(path: str, document: ApiObject | None, definitions: Iterable[ApiObject]) -> ApiObject | None:
    """The document at a path under `/apis`, which is used up. It is None where there is none."""
    for kind in (kind for each in definitions for kind in kinds_of(each)):
        if path == f"/apis/{kind.api_version}":
            document = document or {"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": kind.api_version}
            resource = {"name": kind.plural, "kind": kind.name, "namespaced": kind.namespaced, "verbs": _VERBS}
            _entry(document, "resources", "name", resource | {"singularName": kind.name.lower()})
        elif path == "/apis" and document:
            (_add_listed if document["kind"] == "APIGroupList" else _add_aggregated)(document, kind)
    return document


def _add_listed(document: ApiObject, kind: Kind) -> None:
    """Servers before 1.27 list only groups, and have a document for each version."""
    version = {"groupVersion": kind.api_version, "version": kind.version}
    group = _entry(document, "groups", "name", {"name": kind.group, "preferredVersion": version})
    _entry(group, "versions", "version", version)


def _add_aggregated(document: ApiObject, kind: Kind) -> None:
    group = _entry(document, "items", "name", {"metadata": {"name": kind.group}})
    version = _entry(group, "versions", "version", {"version": kind.version, "freshness": "Current"})
    resource = {
        "resource": kind.plural,
        "singularResource": kind.name.lower(),
        "responseKind": {"group": kind.group, "version": kind.version, "kind": kind.name},
        "scope": "Namespaced" if kind.namespaced else "Cluster",
        "verbs": _VERBS,
    }
    _entry(version, "resources", "resource", resource)


def _entry(holder: ApiObject, list_name: str, key: str, new: ApiObject) -> ApiObject:
    """The entry of a list that has the new one's key, itself or in its metadata. If there is none, that is added."""
    entries: list[ApiObject] = holder.get(list_name) or []
    wanted = new.get("metadata", new)[key]
    found = next((each for each in entries if each.get("metadata", each).get(key) == wanted), None)
    if found is None:
        holder[list_name] = [*entries, new]
    return found or new
