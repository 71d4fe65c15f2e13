"""The azurerm backend."""

import base64
import hashlib
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hclk8s.state.backends.objects import ObjectService, ObjectShelf
from hclk8s.state.backends.place import ABSENT, ANY_VERSION, Lock, Place, Stored
from hclk8s.state.backends.record_lock import RACES, Unsettled
from hclk8s.state.backends.service import Refused
from hclk8s.state.locking.holder import Holder, LockInfo, load_holder

_LOCK_INFO = "terraformlockid"
#: How the codes of refusals begin.
_MISSING = ("BlobNotFound",)
_CONFLICTS = (*_MISSING, "BlobAlreadyExists", "ConditionNotMet", "Lease")
_DENIED = ("AuthorizationPermissionMismatch", "AuthorizationResourceTypeMismatch", "InsufficientAccountPermissions")


class Azure(ObjectService):
    type = "azurerm"

    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        super().__init__(arguments, folder, environ)
        account, container, self._key = self.required("storage_account_name", "container_name", "key")
        self.description = f"{account}/{container}/{self._key}"

    def place(self, workspace: str) -> Place:
        ending = "" if workspace == "default" else f"env:{workspace}"
        # An account with a hierarchical namespace lists folders as blobs, so none of ours may begin with "KEYenv:".
        shelf = ObjectShelf(self, f"{self._key}.hclk8s/{workspace}/history/")
        return _BlobPlace(self, self._key + ending, self.description + ending, shelf)

    def workspaces(self) -> list[str]:
        prefix = f"{self._key}env:"
        return [name.removeprefix(prefix) for name in self.names(prefix) if "/" not in name.removeprefix(prefix)]

    @cached_property
    def container(self) -> Any:
        from hclk8s.state.backends.azure_login import AzureLogin

        return AzureLogin(self.arguments, self.folder, self.environ).container()

    def blob(self, name: str) -> "_Blob":
        client, key = self.container.get_blob_client(name), None
        if text := self.arguments.get("customer_provided_key"):
            from azure.storage.blob import CustomerProvidedEncryptionKey

            digest = hashlib.sha256(base64.b64decode(text)).digest()
            key = CustomerProvidedEncryptionKey(text, base64.b64encode(digest).decode())
        return _Blob(client, key, self.arguments.get("encryption_scope") or None)

    def get(self, name: str) -> Stored | None:
        found = self.blob(name).download()
        return None if found is None else Stored(found.readall(), found.properties.etag)

    def put(self, name: str, content: bytes, expected: str) -> str | None:
        return self.blob(name).upload(content, expected)

    def delete(self, name: str, lease: str | None = None) -> None:
        _unless(_MISSING, self.container.delete_blob, name, delete_snapshots="include", lease=lease)

    def names(self, prefix: str) -> list[str]:
        return list(self.container.list_blob_names(name_starts_with=prefix))

    def is_denied(self, failure: Exception) -> bool:
        return getattr(failure, "error_code", None) in _DENIED


class _Blob(NamedTuple):
    """A read gives None if the blob is missing. A write gives the new ETag, or None if a condition does not hold."""

    client: Any
    key: Any
    scope: str | None

    def download(self) -> Any:
        return _unless(_MISSING, self.client.download_blob, cpk=self.key)

    def properties(self) -> Any:
        return _unless(_MISSING, self.client.get_blob_properties, cpk=self.key)

    def upload(self, content: bytes, expected: str, **options: Any) -> str | None:
        from azure.storage.blob import ContentSettings

        options |= {"overwrite": expected != ABSENT, "content_settings": ContentSettings("application/json")}
        if expected not in (ABSENT, ANY_VERSION):
            options |= _if_match(expected)
        return self._write(self.client.upload_blob, content, **options)

    def set_metadata(self, metadata: Mapping[str, str], **condition: Any) -> str | None:
        return self._write(self.client.set_blob_metadata, metadata, **condition)

    def snapshot(self, metadata: Mapping[str, str], lease: str | None) -> None:
        self._write(self.client.create_snapshot, metadata or None, lease=lease)

    def _write(self, request: Callable[..., Any], content: object, **options: Any) -> str | None:
        reply = _unless(_CONFLICTS, request, content, cpk=self.key, encryption_scope=self.scope, **options)
        return reply["etag"] if reply else None


class _Lease(Lock):
    """A lease without end on the state's blob, which has the lock's ID. The lock info is in the blob's metadata.

    The info is written before the lease begins and removed after it ends, so a killed run leaves no nameless lease.
    """

    def __init__(self, blob: Callable[[], _Blob], path: str) -> None:
        self._blob, self._path = blob, path
        self._is_waiting = False
        #: From `acquire` until `release`, even if the lease is lost, so that the server then refuses our writes.
        self.id: str | None = None
        self.metadata: dict[str, str] = {}
        #: What the blob held when the lease began.
        self.content = b""

    def acquire(self, ours: LockInfo) -> Holder | None:
        if self._is_waiting and (other := self.holder()) and other.info.id != ours.id:
            return other  # That spares a download.
        self._is_waiting, blob = True, self._blob()
        for _ in range(RACES):
            found = blob.download()
            holder = None if found is None else _holder(found.properties)
            if holder and holder.info.id != ours.id:
                return holder
            self.content, metadata = (b"", {}) if found is None else (found.readall(), found.properties.metadata)
            self.metadata = self._with_info(metadata, ours)
            if found is None:
                version = blob.upload(b"", ABSENT, metadata=self.metadata)
            elif metadata == self.metadata:  # A reply was lost. Asking again for a lease of ours succeeds.
                version = found.properties.etag
            else:
                version = blob.set_metadata(self.metadata, **_if_match(found.properties.etag))
            if version and _unless(_CONFLICTS, blob.client.acquire_lease, lease_id=ours.id, **_if_match(version)):
                self.id, self._is_waiting = ours.id, False
                return None
        raise Unsettled

    def renew(self, ours: LockInfo) -> bool:
        self.metadata = self._with_info(self.metadata, ours)
        return bool(self.id and self._blob().set_metadata(self.metadata, lease=self.id))

    def release(self, ours: LockInfo) -> None:
        lease_id, self.id = self.id, None
        if lease_id:
            self._end(lease_id, self.metadata)

    def holder(self) -> Holder | None:
        found = self._blob().properties()
        return None if found is None else _holder(found)

    def force(self, holder: Holder) -> None:
        from azure.storage.blob import BlobLeaseClient

        if holder.info.id:
            self._end(holder.info.id, holder.stamp.metadata)
        else:
            _unless(_CONFLICTS, BlobLeaseClient(self._blob().client).break_lease, 0, **_if_match(holder.stamp.etag))

    def _end(self, lease_id: str, metadata: Mapping[str, str]) -> None:
        from azure.storage.blob import BlobLeaseClient

        blob = self._blob()
        lease = BlobLeaseClient(blob.client, lease_id)
        _unless(_CONFLICTS, lease.release)
        if lease.etag:
            blob.set_metadata(_without_info(metadata), **_if_match(lease.etag))

    def _with_info(self, metadata: Mapping[str, str], ours: LockInfo) -> dict[str, str]:
        return _without_info(metadata) | {_LOCK_INFO: base64.b64encode(ours.dump(self._path)).decode()}


class _BlobPlace(Place):
    """A version is a digest of the content, since each change of the lock info moves the ETag."""

    lock: _Lease

    def __init__(self, service: Azure, name: str, description: str, shelf: ObjectShelf) -> None:
        self._service, self._name, self.description, self.shelf = service, name, description, shelf
        self.lock = _Lease(self._blob, description)
        #: The ID of the lease under which the blob was last read.
        self._read_under: str | None = None

    def _blob(self) -> _Blob:
        return self._service.blob(self._name)

    def get(self) -> Stored:
        if self.lock.id and self.lock.id != self._read_under:  # Taking the lease has just read it.
            self._read_under, content = self.lock.id, self.lock.content
        else:
            content = (self._service.get(self._name) or Stored()).content
        return Stored(content, _version_of(content))

    def put(self, content: bytes, expected: str) -> str | None:
        is_written = self._put_leased(content, expected) if self.lock.id else self._put_unleased(content, expected)
        return _version_of(content) if is_written else None

    def _put_leased(self, content: bytes, expected: str) -> bool:
        """Nobody else can write, so the lease is the only condition, and a renewal may run beside this."""
        lease = self.lock
        if not _may_replace(lease.content, content, expected):
            return False
        if not self._blob().upload(content, ANY_VERSION, lease=lease.id, metadata=lease.metadata):
            return False
        lease.content = content
        return True

    def _put_unleased(self, content: bytes, expected: str) -> bool:
        blob = self._blob()
        for _ in range(RACES):
            current, version, metadata = b"", ABSENT, {}
            if (found := blob.download()) is not None:
                if holder := _holder(found.properties):
                    raise Refused(f"it is locked by {holder.info}, and Azure lets nobody else write it")
                current, version, metadata = found.readall(), found.properties.etag, found.properties.metadata
            if not _may_replace(current, content, expected):
                return False
            if blob.upload(content, version, metadata=metadata):
                return True
        return False

    def delete(self) -> None:
        self._service.delete(self._name, self.lock.id)
        self.lock.content = b""

    def keep_backup(self, content: Callable[[], bytes]) -> None:
        if self._service.arguments.get("snapshot"):
            self._blob().snapshot(_without_info(self.lock.metadata), self.lock.id)


def _unless(codes: tuple[str, ...], request: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """The reply, or None if the server refuses with a code that begins like one of those."""
    from azure.core.exceptions import HttpResponseError

    try:
        return request(*arguments, **options)
    except HttpResponseError as refusal:
        if (getattr(refusal, "error_code", None) or "").startswith(codes):
            return None
        raise


def _if_match(etag: str) -> dict[str, Any]:
    from azure.core import MatchConditions

    return {"etag": etag, "match_condition": MatchConditions.IfNotModified}


def _without_info(metadata: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in metadata.items() if name.lower() != _LOCK_INFO}


def _holder(properties: Any) -> Holder | None:
    """Its stamp is the blob's properties. Terraform can leave a lease with no info, and the ETag then names it."""
    if properties.lease.status != "locked":
        return None
    text = next((value for name, value in properties.metadata.items() if name.lower() == _LOCK_INFO), "")
    try:
        holder = load_holder(base64.b64decode(text), properties)
    except ValueError:
        holder = load_holder(b"", properties)
    return holder._replace(lock_id=holder.lock_id or properties.etag.strip('"'))


def _version_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest() if content else ABSENT


def _may_replace(current: bytes, content: bytes, expected: str) -> bool:
    return expected == ANY_VERSION or current == content or expected == _version_of(current)
