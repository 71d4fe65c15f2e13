"""Keeping the APIServices and conversion webhooks that Helm has written from blocking other objects."""

import json
import time

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.discovery import Discovery
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.parking import PARKED, calls_program, parked
from hclk8s.cluster.request import JSON, object_path
from hclk8s.engine.model.pretences import Pretence, Pretended
from hclk8s.mapping.objects import ApiObject, Kind, identity_of
from hclk8s.providers.stand_ins.marks import MANAGER

_FORGETTING_PAUSES = (0.05, 0.1, 0.2, 0.5, 1, 2)


def pretence_about(api_object: ApiObject) -> Pretence:
    identity = identity_of(api_object)
    if identity.kind == "APIService":
        return Pretence(Pretended.SKIPPED, f"The server behind {identity}", "which counts as available, with no kinds")
    return Pretence(Pretended.SKIPPED, f"The conversion webhook of {identity.name}", "so versions differ only in name")


def park(kind: Kind, name: str, cluster: Cluster) -> bool:
    """False if the object does not exist yet."""
    try:
        live = json.loads(cluster.relay(object_path(kind, "", name), JSON)[1])
    except ApiError as refusal:
        if refusal.says_absent(kind.plural, name):
            return False
        raise
    if not calls_program(live):
        return True
    idle = parked(live)
    if kind.name == "APIService":
        _make_again(kind, idle, cluster)
    else:
        metadata = {"annotations": {PARKED: idle["metadata"]["annotations"][PARKED]}}
        patch = {"metadata": metadata, "spec": {"conversion": {"strategy": "None", "webhook": None}}}
        cluster.merge_patch(kind, "", name, patch, manager=MANAGER)
    return True


def _make_again(kind: Kind, service: ApiObject, cluster: Cluster) -> None:
    """Discovery lists an API as stale until the server has seen its APIService go, whatever that is changed to."""
    metadata, spec = service["metadata"], service["spec"]
    cluster.delete(kind, "", metadata["name"], uid=metadata["uid"])
    discovery = Discovery(cluster)
    for pause in _FORGETTING_PAUSES:
        time.sleep(pause)
        discovery.all()
        if f"{spec['group']}/{spec['version']}" not in discovery.unavailable:
            break
    kept = {key: metadata[key] for key in ("name", "labels", "annotations") if key in metadata}
    body = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": kept, "spec": spec}
    cluster.create(kind, body, namespace="", manager=MANAGER)
