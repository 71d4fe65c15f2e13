"""Resources that patch part of an object: what sets them apart from those that own one."""

from hclk8s.base.structs import replace
from hclk8s.mapping.objects import PROVIDERS_MANAGER, dig
from hclk8s.mapping.shape import Shape
from hclk8s.providers.kubernetes.diff.patch_managers import own_manager
from hclk8s.providers.kubernetes.diff.wanted import Wanted
from hclk8s.state.records import ObjectRecord

_TAINTS = {"type": "array", "x-kubernetes-list-map-keys": ["key", "effect"], "items": {}}
#: The server replaces a node's taints as one list, but each resource answers only for its own.
_NODE = Shape({"properties": {"spec": {"properties": {"taints": _TAINTS}}}}, {})


def patch_wanted(wanted: Wanted) -> Wanted:
    if wanted.object.get("kind") == "Node" and dig(wanted.object, "spec", "taints") is not None:
        return replace(wanted, partial=True, shape=_NODE, whole_lists=(("f:spec", "f:taints"),))
    return replace(wanted, partial=True)


def withdrawal(record: ObjectRecord, shape: Shape) -> Wanted:
    """The patch that declares nothing, and so takes back all that the record's patch declared."""
    metadata = {name: value for name, value in record.sent["metadata"].items() if name in ("name", "namespace")}
    empty = {"apiVersion": record.api_version, "kind": record.sent["kind"], "metadata": metadata}
    if dig(record.sent, "spec", "taints") is not None:
        empty["spec"] = {"taints": []}
    spare = own_manager(None) if record.manager == PROVIDERS_MANAGER else ""
    return patch_wanted(Wanted(empty, shape, record.manager, spare_manager=spare))
