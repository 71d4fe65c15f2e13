"""The requests that put an object of a release back as its manifest has it. Plan and apply share them.

Like Helm's own, they let the server drop a field that it does not know.
"""

from collections.abc import Collection

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.refusals import field_path
from hclk8s.mapping.objects import ApiObject, identity_of
from hclk8s.providers.helm.installed.edits import HELM_MANAGER
from hclk8s.providers.helm.installed.objects import Manifest
from hclk8s.providers.helm.installed.releases import ReleaseHistory
from hclk8s.providers.kubernetes.blocks.sending import patch_between
from hclk8s.providers.kubernetes.diff.fields import (
    MISSING,
    Index,
    children,
    lookup,
    merge,
    put,
    put_all,
    shape_at,
    to_field_paths,
    without,
)
from hclk8s.providers.kubernetes.diff.omissions import echoes
from hclk8s.providers.kubernetes.diff.removals import with_emptied
from hclk8s.state.records import FieldPath


def ownership_annotations(history: ReleaseHistory) -> dict[str, str]:
    return {"meta.helm.sh/release-name": history.name, "meta.helm.sh/release-namespace": history.namespace}


def as_stored(manifest: Manifest, history: ReleaseHistory) -> Manifest:
    """The manifest with the label and annotations that Helm adds as it writes."""
    stamp = {"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": ownership_annotations(history)}
    return manifest._replace(object=merge(manifest.object, {"metadata": stamp}, manifest.shape))


def put_back(
    manifest: Manifest, live: ApiObject, restored: Collection[FieldPath], removed: Collection[FieldPath]
) -> ApiObject:
    """The live object with the manifest's values at some paths, and nothing at others.

    What the manifest does not declare is not restored, and what it declares is not removed.
    """
    declared, shape = manifest.object, manifest.shape
    wanted = Index(declared, shape)
    going = tuple(path for path in removed if wanted.at(path) is MISSING)
    going = with_emptied((*going, *echoes(going, declared, live, shape)), declared, live, shape)
    rest = without(live, going, shape)
    values = {
        path: merge(lookup(rest, path, shape), wanted.at(path), shape_at(shape, path))
        for path in restored
        if wanted.at(path) is not MISSING
    }
    result: ApiObject = put_all(rest, values, shape)
    # An item returns to its place, since the order of variables and of init containers matters.
    for holder in dict.fromkeys(path[:-1] for path in values if path[-1][0] != "f"):
        items, list_shape = lookup(result, holder, shape), shape_at(shape, holder)
        if by_step := children(items, list_shape):
            in_order = [by_step[step] for step in children(wanted.at(holder), list_shape) if step in by_step]
            result = put(result, holder, merge(items, in_order, list_shape), shape)
    return result


def send_creation(manifest: Manifest, cluster: Cluster, *, dry_run: bool = False) -> ApiObject:
    """Fails if the object exists."""
    assert manifest.kind
    namespace = identity_of(manifest.object).namespace
    return cluster.create(
        manifest.kind, manifest.object, namespace=namespace, manager=HELM_MANAGER, dry_run=dry_run, is_strict=False
    )


def send_patch(
    manifest: Manifest, live: ApiObject, result: ApiObject, cluster: Cluster, *, dry_run: bool = False
) -> ApiObject:
    """Make the live object into `result`. A real write fails unless it has the same UID and version still."""
    declared, kind, shape = manifest.object, manifest.kind, manifest.shape
    assert kind
    namespace, name = identity_of(declared)[2:]
    guards = [
        {"op": "replace", "path": f"/metadata/{each}", "value": live["metadata"][each]}
        for each in (() if dry_run else ("uid", "resourceVersion"))
    ]

    def send(target: ApiObject) -> ApiObject:
        operations = [*patch_between(live, target), *guards]
        return cluster.json_patch(
            kind, namespace, name, operations, manager=HELM_MANAGER, dry_run=dry_run, is_strict=False
        )

    try:
        return send(result)
    except ApiError as refusal:
        # An undeclared default may have come with the edit, as `rollingUpdate` does with its type of strategy.
        forbidden = [field_path(each.field) for each in refusal.causes if each.reason == "FieldValueForbidden"]
        clashes = [
            path
            for path in to_field_paths(forbidden, result, shape)
            if len(path) > 2 and lookup(declared, path, shape) is MISSING
        ]
        if not clashes or len(clashes) < len(refusal.causes):
            raise
    return send(without(result, clashes, shape))
