"""An earlier state in a cluster's Secrets, locked by a Lease.

The saved state and each batch of the journal are compressed and cut into pieces. The first piece is in a Secret that
also has a manifest, which names and counts the others.
"""

from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.kinds import LEASE, SECRET
from hclk8s.mapping.objects import ApiObject, Kind, dig
from hclk8s.state.backends.kubernetes import Kubernetes
from hclk8s.state.backends.kubernetes_layout import Layout, cut, digest_of, piece_in, secret_with
from hclk8s.state.backends.record_lock import RecordLock
from hclk8s.state.backends.service import Refused, in_parallel
from hclk8s.state.document.checks import Damage, expect_fields, read_json, write_json
from hclk8s.state.legacy.sites.site import Contents, Site, holder_from_json, holder_to_json, unpacked
from hclk8s.state.locking.holder import Holder, LockInfo
from hclk8s.state.locking.lease import TERM_SECONDS

_HOLDER = "hclk8s-holder"
_MANIFEST = {"generation": str, "payload": str, "pieces": int}


def secret_workspaces(service: Kubernetes) -> set[str]:
    selector = f"hclk8s-backend={digest_of(write_json([service.suffix]))},hclk8s-role=head"
    heads = _listed(service, selector, metadata_only=True).values()
    return {name for each in heads if (name := dig(each, "metadata", "annotations", "hclk8s-workspace"))}


def _listed(service: Kubernetes, selector: str, *, metadata_only: bool = False) -> dict[str, ApiObject]:
    try:
        found = service.cluster.list(SECRET, service.namespace, labels=selector, metadata_only=metadata_only)
    except ApiError as refusal:
        if refusal.status != HTTPStatus.FORBIDDEN:
            raise
        return {}
    return {each["metadata"]["name"]: each for each in found}


def _written(service: Kubernetes, kind: Kind, body: ApiObject) -> ApiObject | None:
    """Replace the version that the body names, or create if it names none. None if that is not what is there."""
    try:
        if "resourceVersion" in body["metadata"]:
            return service.cluster.replace(kind, body)
        return service.cluster.create(kind, body, namespace=service.namespace)
    except ApiError as refusal:
        if refusal.status != HTTPStatus.CONFLICT:
            raise
        return None


class SecretSite(Site):
    def __init__(self, service: Kubernetes, workspace: str) -> None:
        self._service = service
        self._layout = Layout(service.namespace, service.suffix, workspace, service.arguments.get("labels") or {})
        self._head = self._layout.history_prefix.removesuffix("-history-")
        self._selector = f"hclk8s-state={digest_of(write_json([service.suffix, workspace]))}"
        self.description, self.shelf = f"Secret {service.namespace}/{self._head}", service.place(workspace).shelf
        self.lock = _LeaseLock(service, self._layout.own_metadata(f"{self._head}-lock", "state"))

    def head(self) -> bytes | None:
        head = _listed(self._service, f"{self._selector},hclk8s-role=head").get(self._head)
        return piece_in(head, "manifest") if head else None

    def contents(self) -> Contents:
        """One list is one moment, whatever a writer is doing."""
        secrets = _listed(self._service, self._selector)

        def part(name: str, key: str) -> bytes:
            if name not in secrets:
                raise Damage(f"Secret {name}, which belongs to it, is missing")
            return piece_in(secrets[name], key)

        def payload(name: str) -> tuple[bytes, bytes]:
            manifest = expect_fields(read_json(header := part(name, "manifest")), _MANIFEST)
            further = (f"{self._head}-piece-{manifest['payload']}-{number}" for number in range(1, manifest["pieces"]))
            return header, unpacked(b"".join(part(each, "piece") for each in (name, *further)))

        if "generation" not in (manifest := expect_fields(read_json(header := part(self._head, "manifest")), {})):
            return Contents(header, b"", [])
        prefix = f"{self._head}-journal-{manifest['generation']}-"
        count = sum(name.startswith(prefix) for name in secrets)
        return Contents(*payload(self._head), [payload(f"{prefix}{number}") for number in range(count)])

    def keep_backup(self, content: bytes) -> None:
        for number, piece in enumerate(cut(content)):
            secret = secret_with(
                piece, self._layout.own_metadata(f"{self._head}-backup-{number}", "backup"), key="piece"
            )
            if not _written(self._service, SECRET, secret):
                self._service.cluster.replace(SECRET, secret)

    def retire(self, mark: bytes) -> None:
        cluster, namespace = self._service.cluster, self._service.namespace
        others = _listed(self._service, self._selector, metadata_only=True)
        if not _written(self._service, SECRET, secret_with(mark, others.pop(self._head)["metadata"], key="manifest")):
            raise Refused(f"something else has written {self.description}")
        with suppress(ApiError):  # Nothing reads them any more.
            in_parallel(lambda name: cluster.delete(SECRET, namespace, name, uid=None), others)


class _LeaseLock(RecordLock):
    """A holder's stamp is the Lease's metadata."""

    def __init__(self, service: Kubernetes, metadata: dict[str, Any]) -> None:
        self._service, self._metadata = service, metadata

    def _read(self) -> ApiObject | None:
        return self._service.cluster.get(LEASE, self._service.namespace, self._metadata["name"])

    def holder(self) -> Holder | None:
        return _holder_of(self._read())

    def _write(self, ours: LockInfo, over: Holder | None) -> Holder | None:
        if over:
            return _holder_of(self._set(ours, over.stamp))
        lease = self._read()
        return (
            None if _holder_of(lease) else _holder_of(self._set(ours, lease["metadata"] if lease else self._metadata))
        )

    def _remove(self, holder: Holder) -> bool:
        return self._set(None, holder.stamp) is not None

    def _set(self, holder: LockInfo | None, metadata: dict[str, Any]) -> ApiObject | None:
        described = write_json(holder_to_json(holder)).decode() if holder else ""
        metadata = metadata | {"annotations": metadata.get("annotations", {}) | {_HOLDER: described}}
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": holder.id, "leaseDurationSeconds": TERM_SECONDS, "renewTime": now} if holder else {}
        body = {"apiVersion": LEASE.api_version, "kind": LEASE.name, "metadata": metadata, "spec": spec}
        return _written(self._service, LEASE, body)


def _holder_of(lease: ApiObject | None) -> Holder | None:
    if not (lease and dig(lease, "spec", "holderIdentity")):
        return None
    described = None
    with suppress(Damage):
        described = read_json((dig(lease, "metadata", "annotations", _HOLDER) or "").encode())
    return holder_from_json(described, lease["spec"].get("renewTime", ""), lease["metadata"])
