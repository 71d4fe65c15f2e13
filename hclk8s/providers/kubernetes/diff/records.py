"""Relating a record to its block and to the live object."""

from collections.abc import Iterable
from typing import Any

from hclk8s.base.structs import replace
from hclk8s.hcl.trees import leaves
from hclk8s.mapping.desired import Desired
from hclk8s.mapping.objects import ApiObject
from hclk8s.providers.kubernetes.diff.ownership import owners_of
from hclk8s.providers.kubernetes.diff.revisions import revisions
from hclk8s.state.records import ObjectRecord, Record

_NAMES = {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}


def with_settings(record: ObjectRecord, desired: Desired) -> ObjectRecord:
    """Return the record with the block's settings, which deleting the object needs once the block has gone."""
    settings: dict[str, Any] = {
        "delete_timeout": desired.timeouts.delete or None,
        "keep_on_destroy": desired.keep_on_destroy,
        "propagation": desired.propagation,
        "write_only": revisions(desired),
        "takeover": None,
    }
    return (
        record if all(getattr(record, name) == each for name, each in settings.items()) else replace(record, **settings)
    )


def recognised(record: ObjectRecord, live: ApiObject) -> ObjectRecord | None:
    """The record, if the live object is the one that it is about and not another of the same name."""
    uid = live["metadata"].get("uid", "")
    if record.uid == uid:
        return record
    ours = record.is_tentative and (
        any(each.name == record.manager for each in owners_of(live)) or _is_bare(record, live)
    )
    return replace(record, uid=uid) if ours or (record.is_unadopted and not record.uid) else None


def _is_bare(record: ObjectRecord, live: ApiObject) -> bool:
    """An object that was applied with nothing but its name, as a namespace often is, has no manager at all."""
    return not owners_of(live) and all(path in _NAMES for path, _ in leaves(record.sent))


def remembered_object(record: ObjectRecord) -> ApiObject:
    """As much of the object as the record can tell."""
    known = record.returned or record.sent
    names = {"name": record.identity.name, "uid": record.uid}
    if record.identity.namespace:
        names["namespace"] = record.identity.namespace
    metadata = known.get("metadata", {}) | names
    return known | {"apiVersion": record.api_version, "kind": record.identity.kind, "metadata": metadata}


def object_records(records: Iterable[Record | None]) -> list[ObjectRecord]:
    return [each for each in records if isinstance(each, ObjectRecord)]
