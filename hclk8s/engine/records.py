"""What the engine means by the parts of a record that state only keeps."""

from dataclasses import replace
from typing import Any

from hclk8s.engine.diff.ownership import owners_of
from hclk8s.mapping.desired import Desired
from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.trees import leaves
from hclk8s.state.model import Record

# Keys of `Record.settings`. They are part of the state format.
DELETE_TIMEOUT = "delete_timeout"
FORMER_KEYS = "former_keys"
FORMER_REVISIONS = "former_revisions"
IMPORTED = "imported"
KEEP_ON_DESTROY = "keep_on_destroy"
PARTIAL = "partial"
PROPAGATION = "propagation"
SENSITIVE_ARGUMENTS = "sensitive_arguments"
WRITE_ONLY = "write_only"

_NAMES = {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}


def revisions(desired: Desired) -> dict[str, int]:
    return {"/".join(map(str, path)): revision for path, revision in desired.write_only.items()}


def sent_revisions(record: Record, desired: Desired) -> dict[str, int]:
    """Someone else's object is taken to be up to date, unless Terraform's state says that it had other revisions."""
    if record.sent:
        return dict(record.settings.get(WRITE_ONLY, {}))
    former = record.settings.get(FORMER_REVISIONS)
    return {name: each for name, each in revisions(desired).items() if former is None or each in former}


def settings_for(desired: Desired, *, partial: bool, imported: bool) -> dict[str, Any]:
    """What destroying the instance needs to know once its block is gone, and what only the last apply knew."""
    settings = {
        DELETE_TIMEOUT: desired.timeouts.delete,
        IMPORTED: imported,
        KEEP_ON_DESTROY: desired.keep_on_destroy,
        PARTIAL: partial,
        PROPAGATION: desired.propagation,
        WRITE_ONLY: desired.write_only and revisions(desired),
    }
    return {name: value for name, value in settings.items() if value}


def is_partial(record: Record) -> bool:
    return bool(record.settings.get(PARTIAL))


def is_unadopted(record: Record) -> bool:
    """It names someone else's object, and has not yet been compared with its block."""
    return record.identity is not None and not record.sent


def is_tentative(record: Record) -> bool:
    """A run meant to create its object, and ended before it could say whether it had."""
    return record.identity is not None and bool(record.sent) and not record.uid


def recognised(record: Record, live: ApiObject) -> Record | None:
    """The record, if the live object is the one that it is about and not another of the same name."""
    uid = live["metadata"].get("uid", "")
    if record.uid == uid:
        return record
    ours = is_tentative(record) and (
        any(each.name == record.manager for each in owners_of(live)) or _is_bare(record, live)
    )
    return replace(record, uid=uid) if ours or (is_unadopted(record) and not record.uid) else None


def _is_bare(record: Record, live: ApiObject) -> bool:
    """An object that was applied with nothing but its name, as a namespace often is, has no manager at all."""
    return not owners_of(live) and all(path in _NAMES for path, _ in leaves(record.sent))


def remembered_object(record: Record) -> ApiObject:
    """As much of the object as the record can tell."""
    assert record.identity
    known = record.returned or record.sent
    names = {"name": record.identity.name, "uid": record.uid}
    if record.identity.namespace:
        names["namespace"] = record.identity.namespace
    metadata = known.get("metadata", {}) | names
    return known | {"apiVersion": record.api_version, "kind": record.identity.kind, "metadata": metadata}
