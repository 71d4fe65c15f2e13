"""The shapes of write that the simulated node makes."""

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.mapping.objects import ApiObject, Kind

NODE_NAME = "sandbox"
MANAGER = "sandbox-node"


def create_if_absent(cluster: Cluster, kind: Kind, body: ApiObject) -> None:
    try:
        whole = {"apiVersion": kind.api_version, "kind": kind.name, **body}
        cluster.create(kind, whole, namespace=body["metadata"].get("namespace", ""), manager=MANAGER)
    except ApiError as problem:
        if problem.reason != "AlreadyExists":
            raise


def patch(cluster: Cluster, kind: Kind, seen: ApiObject, changes: ApiObject, subresource: str = "") -> None:
    """Change an object unless it has moved since it was `seen`, in which case the server answers 409."""
    metadata = seen["metadata"]
    guarded = {**changes, "metadata": {**changes.get("metadata", {}), "resourceVersion": metadata["resourceVersion"]}}
    namespace = metadata.get("namespace", "")
    cluster.merge_patch(kind, namespace, metadata["name"], guarded, manager=MANAGER, subresource=subresource)


def set_status(cluster: Cluster, kind: Kind, seen: ApiObject, status: ApiObject) -> None:
    cluster.replace(kind, {**seen, "status": status}, subresource="status", manager=MANAGER)


def delete_now(cluster: Cluster, kind: Kind, seen: ApiObject) -> None:
    metadata = seen["metadata"]
    cluster.delete(kind, metadata.get("namespace", ""), metadata["name"], uid=metadata["uid"], grace_period=0)


def reference_to(kind: Kind, api_object: ApiObject) -> ApiObject:
    metadata = api_object["metadata"]
    return {
        "apiVersion": kind.api_version,
        "kind": kind.name,
        **{key: metadata[key] for key in ("namespace", "name", "uid")},
    }
