"""The two server-side applies, each with the guard that makes it mean one thing. Plan and apply share them."""

from hclk8s.cluster.client import Cluster
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.mapping.objects import FIELD_MANAGER, ApiObject, Kind

#: The server creates an absent object whatever version is named, and no existing object has this one.
_NO_OBJECTS_VERSION = "1"
_NAMING = {"name", "namespace", "resourceVersion"}


def forces(declaration: Declaration) -> bool:
    return declaration.desired.force_conflicts is not False


def send_creation(
    declaration: Declaration, kind: Kind, body: ApiObject, cluster: Cluster, *, dry_run: bool = False
) -> ApiObject:
    """Fails if the object exists, where a plain apply would adopt it."""
    if not declaration.claims_existing:
        body = body | {"metadata": body["metadata"] | {"resourceVersion": _NO_OBJECTS_VERSION}}
    if body.keys() <= {"apiVersion", "kind", "metadata"} and body["metadata"].keys() <= _NAMING:
        # The server records who edits an object only once some manager owns a part of it.
        body = body | {"metadata": body["metadata"] | {"annotations": {}}}
    manager = declaration.desired.manager or FIELD_MANAGER
    return cluster.apply(kind, body, manager=manager, force=declaration.claims_existing, dry_run=dry_run)


def send_update(
    kind: Kind, body: ApiObject, live: ApiObject, cluster: Cluster, manager: str, force: bool, *, dry_run: bool = False
) -> ApiObject:
    """Fails unless the object is still the one that was read and, in a real write, at the same version."""
    guards = ("uid",) if dry_run else ("uid", "resourceVersion")
    metadata = body["metadata"] | {name: live["metadata"][name] for name in guards if name in live["metadata"]}
    return cluster.apply(kind, body | {"metadata": metadata}, manager=manager, force=force, dry_run=dry_run)
