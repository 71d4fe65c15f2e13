"""Made-up objects for the data sources that read what an operator, a Job or the cloud would have made.

They are never written, so each run makes up the same one.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from hclk8s.engine.provider import Block
from hclk8s.hcl.made_up import made_up_text, open_map, open_value
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import MapValue, Value, mark, unmark, unmark_deep
from hclk8s.mapping.data_sources import QUERY_SOURCES
from hclk8s.mapping.manifest_source import manifest_results
from hclk8s.mapping.objects import ApiObject, Identity, dig
from hclk8s.mapping.untyped_arguments import dense
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.stand_ins.objects import bare_object

#: One that is kept for documentation, and leads nowhere.
_ADDRESS = "192.0.2.1"
_OPEN_MAPS = {"Secret": ("data",), "ConfigMap": ("data", "binary_data")}


class Sought(NamedTuple):
    """The one object that a data source names. A cluster-wide kind ignores the namespace."""

    api_version: str
    kind: str
    namespace: str
    name: str


def sought_by_query(type_name: str, arguments: Mapping[str, Value]) -> Sought:
    given = unmark_deep(dict(arguments))[0]
    place = dig(given, "metadata", 0) if type_name == "kubernetes_resource" else given
    return Sought(given["api_version"], given["kind"], dig(place, "namespace") or "default", dig(place, "name") or "")


def _made_up_object(api_version: str, identity: Identity) -> ApiObject:
    bare, text = bare_object(api_version, identity), partial(made_up_text, identity)
    metadata = bare["metadata"] | {"uid": text("uid"), "resourceVersion": "1", "annotations": {}, "labels": {}}
    balanced = {"loadBalancer": {"ingress": [{"hostname": f"{text('host')}.invalid", "ip": _ADDRESS}]}}
    port = {"name": "http", "port": 80, "targetPort": 80, "nodePort": 30080, "protocol": "TCP"}
    rule = {"host": f"{text('rule')}.invalid"}
    fields: Mapping[str, ApiObject] = {
        "Service": {
            "spec": {"type": "LoadBalancer", "clusterIP": _ADDRESS, "clusterIPs": [_ADDRESS], "ports": [port]},
            "status": balanced,
        },
        "Ingress": {"spec": {"rules": [rule]}, "status": balanced},
        "Secret": {"type": "Opaque"},
        "ServiceAccount": {"secrets": [{"name": text("secret")}], "imagePullSecrets": [{"name": text("pull")}]},
    }
    return bare | fields.get(identity.kind, {}) | {"metadata": metadata}


def made_up_attributes(source: Declaration, identity: Identity) -> Value:
    """Those of a typed data source. Any key can be taken from its data, labels and annotations."""
    made_up = _made_up_object(source.desired.object["apiVersion"], identity)
    values = source.viewed(source.type.attributes(source.arguments, made_up))
    for name in _OPEN_MAPS.get(identity.kind, ()):
        values[name] = mark(open_map(identity, name), unmark(values[name])[1])
    if identity.kind == "Secret" and (asked := unmark(source.arguments.get("binary_data"))[0]):
        binary = MapValue({key: made_up_text(identity, key) for key in asked}, STRING)
        values["binary_data"] = mark(binary, unmark(values["binary_data"])[1])
    values["metadata"][0].update({name: open_map(identity, name) for name in ("labels", "annotations")})
    return values


def made_up_results(block: Block, arguments: dict[str, Value], api_version: str, identity: Identity) -> Value:
    """Those of `kubernetes_resource`, `kubernetes_resources` or `kubectl_manifest`."""
    made_up: dict[str, Any] = _made_up_object(api_version, identity)
    values = dense(arguments, QUERY_SOURCES[block.address.type].schema)
    if block.address.type == "kubectl_manifest":
        fields = unmark_deep(arguments.get("fields"))[0] or ()
        results = MapValue({name: made_up_text(identity, name) for name in fields}, STRING)
        return values | manifest_results(made_up, {}) | {"results": results}
    metadata = made_up["metadata"] | {name: open_map(identity, name) for name in ("labels", "annotations")}
    others = {made_up_text(identity): open_value(identity)}
    whole = {"apiVersion": api_version, "kind": identity.kind, "metadata": metadata} | others
    return values | ({"objects": [whole]} if "objects" in values else {"object": whole})
