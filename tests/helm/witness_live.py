"""What is in a cluster, asked of the API server with none of the product in between."""

import base64

from tests.model.api import Api

#: Only the cluster's own programs write these.
_UNWATCHED = {"Event", "EndpointSlice", "IPAddress", "Node", "ComponentStatus", "FlowSchema"}
_CLUSTER_PROGRAMS = {"kube-controller-manager", "kube-apiserver"}
_BOOKKEEPING = ("resourceVersion", "generation", "managedFields", "creationTimestamp")


def snapshot(api: Api, namespace=None):
    """Every object that a client wrote, by group, kind, namespace and name.

    In a cluster that others use too, give a namespace: that leaves its objects, and those that are named after it.
    """
    found = {}
    for group, version, resource in api.resources():
        if "list" not in resource["verbs"] or resource["kind"] in _UNWATCHED:
            continue
        if namespace and "." in group and not group.endswith(".k8s.io") and namespace not in group:
            continue
        for each in api.list_resource(group, version, resource, namespace):
            metadata = each["metadata"]
            identity = group, resource["kind"], metadata.get("namespace", ""), metadata["name"]
            if (not namespace or namespace in " ".join(identity)) and not _is_the_clusters(identity, each):
                found[identity] = _content(each)
    return found


def _is_the_clusters(identity, api_object):
    metadata = api_object["metadata"]
    writers = {each["manager"] for each in metadata.get("managedFields", ()) if "subresource" not in each}
    return (
        any(each.get("controller") for each in metadata.get("ownerReferences", ()))
        or (writers and writers <= _CLUSTER_PROGRAMS)
        or identity[1] == "PersistentVolume"
        or (identity[1], identity[3]) == ("ServiceAccount", "default")
        or identity[3].startswith("sh.helm.release.v1.")
    )


def _content(api_object):
    metadata = {name: each for name, each in api_object["metadata"].items() if name not in _BOOKKEEPING}
    return {name: each for name, each in api_object.items() if name != "status"} | {"metadata": metadata}


def as_stored(manifest):
    """A manifest in the spelling of a listed object: with no type or status, and a Secret's texts in its data."""
    stored = {name: each for name, each in manifest.items() if name not in ("apiVersion", "kind", "status")}
    if manifest.get("kind") == "Secret" and (texts := stored.pop("stringData", None)):
        stored["data"] = (stored.get("data") or {}) | {
            key: base64.b64encode(each.encode()).decode() if isinstance(each, str) else each
            for key, each in texts.items()
        }
    return stored
