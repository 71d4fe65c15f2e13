"""The s3 backend, for AWS and the stores that are compatible with it."""

import base64
import hashlib
import posixpath
import threading
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from hclk8s.state.backends.dynamodb import Digest, ItemLock, Table
from hclk8s.state.backends.objects import ObjectPlace, ObjectService
from hclk8s.state.backends.place import ABSENT, ANY_VERSION, Lock, Place, Stored
from hclk8s.state.backends.s3_locks import FileLock, LockPair, UnnamedLock
from hclk8s.state.backends.service import Refused, side_by_side

_CONFLICTS = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
#: For how long a state that differs from its digest is read again, since a writer may be between the two.
_DIGEST_SECONDS, _DIGEST_PAUSE = 10, 0.5


class S3(ObjectService):
    type = "s3"

    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        super().__init__(arguments, folder, environ)
        self._bucket, self._key = self.required("bucket", "key")
        self.description = f"s3://{self._bucket}/{self._key}"
        prefix = arguments.get("workspace_key_prefix", "env:")
        self._workspaces = prefix and f"{prefix}/"
        self._clients: dict[str, Any] = {}
        self._connecting = threading.Lock()

    def place(self, workspace: str) -> Place:
        name = self._key
        if workspace != "default":
            name = posixpath.normpath(f"{self._workspaces}{workspace}/{self._key}")
        path, history = f"{self._bucket}/{name}", f"{name}.hclk8s/{workspace}/history/"
        table_name = self.arguments.get("dynamodb_table")
        lock_file = FileLock(self, f"{name}.tflock", path, is_only_lock=not table_name)
        lock: Lock
        if table_name:
            table = Table(lambda: self.client("dynamodb"), table_name)
            digest = Digest(table, path)
            item = ItemLock(table, path, digest)
            lock = LockPair(lock_file, item) if self.arguments.get("use_lockfile") else item
            return _DigestedPlace(self, name, lock, history, f"s3://{path}", digest)
        lock = lock_file if self.arguments.get("use_lockfile") else UnnamedLock(self, lock_file)
        return ObjectPlace(self, name, lock, history, f"s3://{path}")

    def workspaces(self) -> list[str]:
        try:
            names = self.names(self._workspaces)
        except Exception as failure:
            if self.is_denied(failure):
                return []
            raise
        parts = (name.removeprefix(self._workspaces).partition("/") for name in names)
        return [workspace for workspace, _, key in parts if workspace and key == self._key]

    @cached_property
    def _aws(self) -> Any:
        from hclk8s.state.backends.aws import Aws

        return Aws(self.arguments, self.folder, self.environ)

    def client(self, service: str = "s3") -> Any:
        with self._connecting:  # Threads may share a client, but not the session that makes it.
            if service not in self._clients:
                self._clients[service] = self._aws.client(service)
            return self._clients[service]

    @property
    def is_aws(self) -> bool:
        return (urlsplit(self.client().meta.endpoint_url).hostname or "").endswith((".amazonaws.com", ".api.aws"))

    @property
    def _customer_key(self) -> dict[str, Any]:
        key = self.arguments.get("sse_customer_key") if self.arguments.get("encrypt") else None
        return {"SSECustomerAlgorithm": "AES256", "SSECustomerKey": base64.b64decode(key)} if key else {}

    def _settings(self, content: bytes, tags: str) -> dict[str, Any]:
        given = self.arguments
        settings = {"ACL": given.get("acl"), "Tagging": urlencode(given.get(tags, {}))} | self._customer_key
        if given.get("encrypt") and not self._customer_key:
            key = given.get("kms_key_id")
            settings |= {"ServerSideEncryption": "aws:kms" if key else "AES256", "SSEKMSKeyId": key}
        if not given.get("skip_s3_checksum"):  # A bucket with Object Lock refuses a write that has none.
            checksum = base64.b64encode(hashlib.sha256(content).digest()).decode()
            settings |= {"ChecksumAlgorithm": "SHA256", "ChecksumSHA256": checksum}
        return {name: value for name, value in settings.items() if value} | {"ContentType": "application/json"}

    def get(self, name: str) -> Stored | None:
        """Without the right to list, S3 denies a missing object too. That stays an error, as it is for Terraform."""
        client = self.client()
        try:
            found = client.get_object(Bucket=self._bucket, Key=name, **self._customer_key)
        except client.exceptions.NoSuchKey:
            return None
        # Ceph refuses a quoted ETag as a condition, and the other stores take both forms.
        return Stored(found["Body"].read(), found["ETag"].strip('"'))

    def put(self, name: str, content: bytes, expected: str, tags: str = "state_tags") -> str | None:
        """`tags` names the argument that has the object's tags."""
        condition = {ABSENT: {"IfNoneMatch": "*"}, ANY_VERSION: {}}.get(expected, {"IfMatch": expected})
        reply = self._guarded("put_object", condition, Key=name, Body=content, **self._settings(content, tags))
        return None if reply is None else str(reply["ETag"].strip('"'))

    def delete(self, name: str) -> None:
        self.client().delete_object(Bucket=self._bucket, Key=name)

    def delete_version(self, name: str, expected: str) -> bool:
        """Return False if the object is not at that version. Some stores do not check."""
        return self._guarded("delete_object", {"IfMatch": expected}, Key=name) is not None

    def _guarded(self, operation: str, condition: Mapping[str, str], **parameters: Any) -> Any:
        """The reply, or None if the condition does not hold."""
        client = self.client()
        try:
            return getattr(client, operation)(Bucket=self._bucket, **condition, **parameters)
        except client.exceptions.ClientError as refusal:
            if condition and _code_of(refusal) == "NotImplemented":  # It then counts as a store that ignores them.
                return self._guarded(operation, {}, **parameters)
            if condition and _code_of(refusal) in _CONFLICTS:
                return None
            raise

    def names(self, prefix: str) -> list[str]:
        pages = self.client().get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix)
        return [each["Key"] for page in pages for each in page.get("Contents", ())]

    def is_denied(self, failure: Exception) -> bool:
        return _code_of(failure) == "AccessDenied"


def _code_of(failure: Exception) -> str:
    reply = getattr(failure, "response", None)
    return str(reply.get("Error", {}).get("Code", "")) if isinstance(reply, dict) else ""


class _DigestedPlace(ObjectPlace):
    """A document whose digest is kept in DynamoDB."""

    def __init__(self, service: S3, name: str, lock: Lock, history: str, description: str, digest: Digest) -> None:
        super().__init__(service, name, lock, history, description)
        self._digest = digest

    def get(self) -> Stored:
        deadline = time.monotonic() + _DIGEST_SECONDS
        while True:
            stored, recorded = side_by_side(super().get, self._digest.read)
            if recorded in ("", actual := _md5_of(stored.content)):
                return stored
            if time.monotonic() > deadline:
                remedy = f"set its Digest to {actual}" if stored.content else "delete that item"
                raise Refused(
                    f"the state does not have the digest that {self._digest} records, so it was changed or removed "
                    f"by something else. If it is as it should be, {remedy}"
                )
            time.sleep(_DIGEST_PAUSE)

    def put(self, content: bytes, expected: str) -> str | None:
        self._digest.before_write()
        if version := super().put(content, expected):
            self._digest.after_write(_md5_of(content))
        return version

    def delete(self) -> None:
        self._digest.before_write()
        super().delete()


def _md5_of(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
