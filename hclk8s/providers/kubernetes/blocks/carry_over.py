"""What a replacement keeps of the object that it replaces."""

from collections.abc import Collection

from hclk8s.base.structs import replace
from hclk8s.hcl.trees import with_value
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.providers.kubernetes.blocks.declaration import Declaration

_REPLICAS = ("spec", "replicas")


def with_live_replicas(declaration: Declaration, live: ApiObject | None) -> Declaration:
    """A block that leaves `replicas` to the cluster keeps the live number, so that a replacement is not scaled down."""
    api_object, replicas = declaration.desired.object, dig(live, *_REPLICAS)
    is_alike = live and live["kind"] == api_object["kind"] and isinstance(api_object.get("spec"), dict)
    if not is_alike or not isinstance(replicas, int) or declaration.is_patch or declaration.fixes_replicas():
        return declaration
    if replicas == 1 and dig(api_object, *_REPLICAS) is None and declaration.shape.child("spec").built_in:
        return declaration  # That is the default.
    desired = replace(declaration.desired, object=with_value(api_object, _REPLICAS, replicas))
    return replace(declaration, desired=desired)


def with_room_for(declaration: Declaration, ordinals: Collection[int]) -> Declaration:
    """A StatefulSet that finds its pods running, as after a run that was killed while it grew, keeps them all."""
    api_object = declaration.desired.object
    if not ordinals or dig(api_object, *_REPLICAS) is not None:
        return declaration
    replicas = max(ordinals) + 1 - (dig(api_object, "spec", "ordinals", "start") or 0)
    return with_live_replicas(declaration, {"kind": api_object["kind"], "spec": {"replicas": replicas}})
