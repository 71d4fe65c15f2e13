"""A lease that is kept in a cluster's Lease object."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import LEASE
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.state.backends.holder import Holder, load_holder
from hclk8s.state.backends.lease import Tenancy

_HOLDER_ANNOTATION = "hclk8s-holder"


class LeaseSlot:
    def __init__(self, cluster: Cluster, metadata: Mapping[str, Any]) -> None:
        self._cluster, self._metadata = cluster, metadata

    def read(self) -> Tenancy:
        return _tenancy(self._cluster.get(LEASE, self._metadata["namespace"], self._metadata["name"]))

    def write(self, seen: Tenancy, holder: Holder | None, term: int) -> Tenancy | None:
        metadata = dict(seen.stamp or self._metadata)
        metadata["annotations"] = {
            **metadata.get("annotations", {}),
            _HOLDER_ANNOTATION: holder.dump().decode().strip() if holder else "",
        }
        body = {"apiVersion": LEASE.api_version, "kind": LEASE.name, "metadata": metadata, "spec": {}}
        if holder:
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            body["spec"] = {"holderIdentity": holder.id, "leaseDurationSeconds": term, "renewTime": now}
        try:
            if seen.stamp:
                return _tenancy(self._cluster.replace(LEASE, body))
            return _tenancy(self._cluster.create(LEASE, body, namespace=metadata["namespace"]))
        except ApiError as refusal:
            if refusal.status == 409 or (seen.stamp and refusal.reason == "NotFound"):
                return None
            raise

    def evict(self) -> None:
        """A holder has nothing but the Lease."""

    def remove(self, seen: Tenancy) -> None:
        self._cluster.delete(LEASE, self._metadata["namespace"], self._metadata["name"], uid=seen.stamp["uid"])


def _tenancy(lease: ApiObject | None) -> Tenancy:
    holder_id = dig(lease, "spec", "holderIdentity") or ""
    holder = load_holder((dig(lease, "metadata", "annotations", _HOLDER_ANNOTATION) or "").encode())
    return Tenancy(
        holder_id,
        holder if holder and holder.id == holder_id else None,
        dig(lease, "spec", "renewTime") or "",
        dig(lease, "spec", "leaseDurationSeconds") or 0,
        dig(lease, "metadata"),
    )
