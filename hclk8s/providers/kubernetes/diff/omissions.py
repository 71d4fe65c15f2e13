"""Fields for which leaving them out of a configuration means something other than removing them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.fields import MISSING, children, lookup, shape_at
from hclk8s.providers.kubernetes.diff.ownership import Owner
from hclk8s.state.records import FieldPath

#: By API type, the fields that the cluster decides unless the configuration does, each with the ways of not saying.
_LEFT_TO_CLUSTER: Mapping[str, Mapping[FieldPath, tuple[Any, ...]]] = {
    "PersistentVolumeClaim": {("f:spec", "f:storageClassName"): (), ("f:spec", "f:volumeName"): ("",)},
    "Pod": {("f:spec", "f:nodeName"): ("",)},
}
_ALWAYS: Mapping[FieldPath, tuple[Any, ...]] = {("f:spec", "f:replicas"): ()}
_AGGREGATED: Mapping[FieldPath, tuple[Any, ...]] = {("f:rules",): ([],)}

_CA: FieldPath = ("f:clientConfig", "f:caBundle")
_CA_PLACES: tuple[FieldPath, ...] = (("f:spec", "f:caBundle"), ("f:spec", "f:conversion", "f:webhook", *_CA))

#: A pod's account has two names. The server fills in either from the other, and prefers the second.
_ACCOUNT = ("f:serviceAccount", "f:serviceAccountName")
_POD_SPECS: tuple[FieldPath, ...] = (
    ("f:spec",),
    ("f:template", "f:spec"),
    ("f:spec", "f:template", "f:spec"),
    ("f:spec", "f:jobTemplate", "f:spec", "f:template", "f:spec"),
)


def left_to_cluster(wanted: ApiObject, live: ApiObject, shape: Shape) -> Iterator[FieldPath]:
    """The fields whose live value stays, because the configuration gives none."""
    kind = wanted.get("kind", "") if shape.child("spec").built_in else ""
    table = {**_ALWAYS, **_LEFT_TO_CLUSTER.get(kind, {}), **(_AGGREGATED if "aggregationRule" in wanted else {})}
    for path, blanks in table.items():
        if lookup(live, path, shape) not in (MISSING, None) and lookup(wanted, path, shape) in (MISSING, None, *blanks):
            yield path


def injected(wanted: ApiObject, others: Iterable[Owner], shape: Shape) -> Iterator[FieldPath]:
    """CA bundles that were left blank for a controller to fill in, and that one has."""
    hooks = (("f:webhooks", step, *_CA) for step in children(wanted.get("webhooks"), shape.child("webhooks")))
    blank = [path for path in (*_CA_PLACES, *hooks) if lookup(wanted, path, shape) == ""]
    return (path for owner in others for path in blank if owner.at(path) is not None)


def echoes(removals: Iterable[FieldPath], body: ApiObject, live: ApiObject, shape: Shape) -> Iterator[FieldPath]:
    """Live fields that must go too, or the server would use them to undo the update."""
    for spec in _POD_SPECS:
        old, new = ((*spec, step) for step in _ACCOUNT)
        account = lookup(live, new, shape)
        if account is MISSING or shape_at(shape, spec).name != "PodSpec":
            continue
        if lookup(body, new, shape) not in (MISSING, None, ""):
            continue
        by_old_name = lookup(body, old, shape)
        if by_old_name is not MISSING:
            if by_old_name != account:
                yield new
        elif account != "default" and ({old, new} & {*removals} or lookup(body, new, shape) == ""):
            # Naming no account means the default one, which is no reason to restart pods.
            yield from (path for path in (old, new) if lookup(body, path, shape) is MISSING)
