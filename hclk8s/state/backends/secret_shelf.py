"""A state's history in a cluster, with one Secret for each entry."""

import base64
from collections.abc import Sequence

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import SECRET
from hclk8s.mapping.objects import ApiObject
from hclk8s.state.backends.secret_layout import Layout, secret_bytes


class SecretShelf:
    def __init__(self, cluster: Cluster, layout: Layout) -> None:
        self._cluster, self._layout, self._prefix = cluster, layout, f"{layout.head}-history-"

    def names(self) -> list[str]:
        return [each["metadata"]["name"].removeprefix(self._prefix) for each in self._listed()]

    def _listed(self) -> list[ApiObject]:
        selector = self._layout.selector.replace("hclk8s-state", "hclk8s-history")
        return self._cluster.list(SECRET, self._layout.namespace, labels=selector, metadata_only=True)

    def get(self, name: str) -> bytes | None:
        secret = self._cluster.get(SECRET, self._layout.namespace, self._prefix + name)
        return secret_bytes(secret, "entry") if secret else None

    def put(self, name: str, content: bytes) -> None:
        metadata = self._layout.metadata(self._prefix + name, "history")
        # Under the state's own label, each read of the state would fetch the history too.
        metadata["labels"]["hclk8s-history"] = metadata["labels"].pop("hclk8s-state")
        secret = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": metadata,
            "data": {"entry": base64.b64encode(content).decode()},
        }
        try:
            self._cluster.create(SECRET, secret, namespace=self._layout.namespace)
        except ApiError as refusal:
            if refusal.reason != "AlreadyExists":
                raise
            self._cluster.replace(SECRET, secret)

    def delete(self, names: Sequence[str]) -> None:
        for metadata in (each["metadata"] for each in (self._listed() if names else ())):
            if metadata["name"].removeprefix(self._prefix) in names:
                self._cluster.delete(SECRET, self._layout.namespace, metadata["name"], uid=metadata["uid"])
