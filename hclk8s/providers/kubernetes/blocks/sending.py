"""The requests that create and update an object, each with the guard that makes it mean one thing.

Plan and apply share them. They are server-side applies wherever that can express the change.
"""

from collections.abc import Collection, Iterator
from typing import Any

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.retries import UNCONVERTIBLE
from hclk8s.mapping.objects import FIELD_MANAGER, ApiObject, Kind
from hclk8s.mapping.server_defaults import without_server_fields
from hclk8s.providers.kubernetes.access.reader import ClusterReader, built_in_kind
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.fields import has_repeated_key, json_pointer, same
from hclk8s.providers.kubernetes.diff.last_applied import last_applied_text, with_last_applied

#: The server creates an absent object whatever version is named, and no existing object has this one.
_NO_OBJECTS_VERSION = "1"
_NAMING = {"name", "namespace", "resourceVersion"}


def forces(declaration: Declaration) -> bool:
    return declaration.desired.force_conflicts is not False


def send_creation(
    declaration: Declaration, kind: Kind, body: ApiObject, cluster: Cluster, *, dry_run: bool = False
) -> ApiObject:
    """Fails if the object exists, where a plain apply would adopt it."""
    manager = declaration.desired.manager or FIELD_MANAGER
    body = with_last_applied(body, last_applied_text(declaration.desired.written))
    if has_repeated_key(body, declaration.shape):
        namespace = body["metadata"].get("namespace", "")
        return cluster.create(kind, body, namespace=namespace, manager=manager, dry_run=dry_run)
    if not declaration.claims_existing:
        body = body | {"metadata": body["metadata"] | {"resourceVersion": _NO_OBJECTS_VERSION}}
    return cluster.apply(kind, _owning(body), manager=manager, force=declaration.claims_existing, dry_run=dry_run)


def _owning(body: ApiObject) -> ApiObject:
    """The server records who edits an object only while some manager owns a part of it, and a name is no such part."""
    is_bare = body.keys() <= {"apiVersion", "kind", "metadata"} and body["metadata"].keys() <= _NAMING
    return body | {"metadata": body["metadata"] | {"annotations": {}}} if is_bare else body


def send_update(
    kind: Kind, body: ApiObject, live: ApiObject, cluster: Cluster, manager: str, force: bool, *, dry_run: bool = False
) -> ApiObject:
    """Fails unless the object is still the one that was read and, in a real write, at the same version."""
    body = _owning(body)
    guards = ("uid",) if dry_run else ("uid", "resourceVersion")
    metadata = body["metadata"] | {name: live["metadata"][name] for name in guards if name in live["metadata"]}
    return cluster.apply(kind, body | {"metadata": metadata}, manager=manager, force=force, dry_run=dry_run)


def send_result(
    kind: Kind, comparison: Comparison, result: ApiObject, cluster: Cluster, *, dry_run: bool = False
) -> ApiObject:
    """Make the live object into `result` with a JSON patch. A real write fails unless it is at the same version."""
    metadata, operations = comparison.live["metadata"], patch_between(comparison.live, result)
    if not dry_run:
        operations.append({"op": "replace", "path": "/metadata/resourceVersion", "value": metadata["resourceVersion"]})
    namespace, manager = metadata.get("namespace", ""), comparison.wanted.manager
    return cluster.json_patch(kind, namespace, metadata["name"], operations, manager=manager, dry_run=dry_run)


def patch_between(live: ApiObject, result: ApiObject) -> list[dict[str, Any]]:
    before, after = without_server_fields(live), without_server_fields(result)
    return [*_replacements(before, after, ""), *_replacements(before["metadata"], after["metadata"], "/metadata")]


def _replacements(before: ApiObject, after: ApiObject, pointer: str) -> Iterator[dict[str, Any]]:
    for name in {**before, **after}:
        path = pointer + json_pointer((name,))
        if name not in after:
            yield {"op": "remove", "path": path}
        elif path != "/metadata" and not same(before.get(name), after[name]):
            yield {"op": "add", "path": path, "value": after[name]}


async def conceding_stale_versions(comparison: Comparison, reader: ClusterReader, *, fresh: bool = False) -> Comparison:
    """The comparison, told of the versions in a custom resource's `managedFields` that are gone, or that we leave."""
    kind_name, left = comparison.live["kind"], comparison.ours and comparison.ours.api_version
    others = _other_versions(comparison)
    return _conceding(
        comparison,
        [each for each in others if each == left or not await reader.served_kind(each, kind_name, fresh=fresh)],
    )


def conceding_unconvertible(comparison: Comparison, refusal: ApiError) -> Comparison | None:
    """What to try next, if the refusal is that the object does not fit another manager's version."""
    others = set(_other_versions(comparison)) - set(comparison.concessions.stale_versions)
    return (
        _conceding(comparison, others) if others and any(words in refusal.message for words in UNCONVERTIBLE) else None
    )


def _other_versions(comparison: Comparison) -> list[str]:
    api_version = comparison.wanted.object["apiVersion"]
    if built_in_kind(api_version, comparison.live["kind"]):
        return []
    return sorted({each.api_version for each in comparison.owners} - {api_version})


def _conceding(comparison: Comparison, versions: Collection[str]) -> Comparison:
    stale = tuple(sorted({*comparison.concessions.stale_versions, *versions}))
    return comparison.conceding(comparison.concessions._replace(stale_versions=stale)) if versions else comparison
