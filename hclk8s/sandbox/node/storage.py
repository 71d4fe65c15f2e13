"""Standing in for every storage provisioner. No volume holds any data."""

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.kinds import CLAIM, STORAGE_CLASS, VOLUME
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.mapping.quantity import parse_quantity
from hclk8s.sandbox.node.writes import NODE_NAME, create_if_absent, delete_now, patch, reference_to, set_status

DRIVER = "sandbox.hclk8s"
_PROVISIONER = "volume.kubernetes.io/storage-provisioner"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"


def tend_claim(cluster: Cluster, claim: ApiObject) -> None:
    if "deletionTimestamp" in claim["metadata"]:
        return
    if is_bound(claim):
        _grow(cluster, claim)
    # The controller manager asks for a volume only once the class, its binding mode and existing volumes allow.
    elif not claim["spec"].get("volumeName") and (provisioner := dig(claim, "metadata", "annotations", _PROVISIONER)):
        _provision(cluster, claim, provisioner)


def tend_volume(cluster: Cluster, volume: ApiObject) -> None:
    is_ours = dig(volume, "spec", "csi", "driver") == DRIVER
    is_spent = (
        dig(volume, "status", "phase") == "Released" and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
    )
    if is_ours and is_spent and "deletionTimestamp" not in volume["metadata"]:
        delete_now(cluster, VOLUME, volume)


def is_bound(claim: ApiObject) -> bool:
    return bool(dig(claim, "status", "phase") == "Bound")


def offer_consumer(cluster: Cluster, claim: ApiObject) -> bool:
    """Do a scheduler's part for a claim that waits for its first consumer. False if it cannot be bound so."""
    storage_class = _class_of(cluster, claim)
    if storage_class is None or storage_class["volumeBindingMode"] != "WaitForFirstConsumer":
        return False
    volumes = [volume for volume in cluster.list(VOLUME) if _suits(volume, claim)]
    if any("claimRef" in volume["spec"] for volume in volumes):
        return True
    if volumes:
        patch(cluster, VOLUME, volumes[0], {"spec": {"claimRef": reference_to(CLAIM, claim)}})
    elif storage_class["provisioner"] == "kubernetes.io/no-provisioner":
        return False
    elif not dig(claim, "metadata", "annotations", _SELECTED_NODE):
        patch(cluster, CLAIM, claim, {"metadata": {"annotations": {_SELECTED_NODE: NODE_NAME}}})
    return True


def _class_of(cluster: Cluster, claim: ApiObject) -> ApiObject | None:
    name = claim["spec"].get("storageClassName")
    return cluster.get(STORAGE_CLASS, "", name) if name else None


def _size_of(claim: ApiObject) -> str:
    return str(claim["spec"]["resources"]["requests"]["storage"])


def _holds(capacity: ApiObject, claim: ApiObject) -> bool:
    return (parse_quantity(capacity["storage"]) or 0) >= (parse_quantity(_size_of(claim)) or 0)


def _suits(volume: ApiObject, claim: ApiObject) -> bool:
    offered, wanted = volume["spec"], claim["spec"]
    if "claimRef" in offered:
        return bool(offered["claimRef"].get("uid") == claim["metadata"]["uid"])
    return (
        offered.get("storageClassName") == wanted["storageClassName"]
        and offered["volumeMode"] == wanted["volumeMode"]
        and set(offered["accessModes"]) >= set(wanted["accessModes"])
        and volume["metadata"].get("labels", {}).items() >= (dig(wanted, "selector", "matchLabels") or {}).items()
        and _holds(offered["capacity"], claim)
    )


def _provision(cluster: Cluster, claim: ApiObject, provisioner: str) -> None:
    storage_class = _class_of(cluster, claim)
    if storage_class is None:
        return
    name = f"pvc-{claim['metadata']['uid']}"
    spec = {
        **{field: claim["spec"][field] for field in ("accessModes", "storageClassName", "volumeMode")},
        "capacity": {"storage": _size_of(claim)},
        "claimRef": reference_to(CLAIM, claim),
        "csi": {"driver": DRIVER, "volumeHandle": name},
        "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
    }
    metadata = {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": provisioner}}
    create_if_absent(cluster, VOLUME, {"metadata": metadata, "spec": spec})


def _grow(cluster: Cluster, claim: ApiObject) -> None:
    if _holds(claim["status"]["capacity"], claim):
        return
    capacity = {"storage": _size_of(claim)}
    if volume := cluster.get(VOLUME, "", claim["spec"]["volumeName"]):
        patch(cluster, VOLUME, volume, {"spec": {"capacity": capacity}})
        set_status(cluster, CLAIM, claim, {**claim["status"], "capacity": capacity})
