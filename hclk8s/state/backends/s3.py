"""The s3 backend, for AWS and the stores that are compatible with it."""

import base64
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from hclk8s.state.backends.service import (
    ABSENT,
    ANY_VERSION,
    Service,
    Stored,
)

_CONFLICTS = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


class S3(Service):
    type = "s3"

    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        super().__init__(arguments, folder, environ)
        self._bucket, self._key = self.required("bucket", "key")
        self.description, self.root = f"s3://{self._bucket}/{self._key}", f"{self._key}.hclk8s/"
        prefix = arguments.get("workspace_key_prefix", "env:")
        self._workspaces = prefix and f"{prefix}/"

    @cached_property
    def _aws(self) -> Any:
        from hclk8s.state.backends.aws import Aws

        return Aws(self.arguments, self.folder)

    @cached_property
    def _client(self) -> Any:
        return self._aws.client("s3")

    @property
    def _customer_key(self) -> dict[str, Any]:
        key = self.arguments.get("sse_customer_key") if self.arguments.get("encrypt") else None
        return {"SSECustomerAlgorithm": "AES256", "SSECustomerKey": base64.b64decode(key)} if key else {}

    @property
    def _settings(self) -> dict[str, Any]:
        given = self.arguments
        settings = {"ACL": given.get("acl"), "Tagging": urlencode(given.get("state_tags", {}))} | self._customer_key
        if given.get("encrypt") and not self._customer_key:
            key = given.get("kms_key_id")
            settings |= {"ServerSideEncryption": "aws:kms" if key else "AES256", "SSEKMSKeyId": key}
        return {name: value for name, value in settings.items() if value}

    def get(self, name: str) -> Stored | None:
        with suppress(self._client.exceptions.NoSuchKey):
            found = self._client.get_object(Bucket=self._bucket, Key=name, **self._customer_key)
            # Ceph refuses a quoted ETag as a condition, and the other stores take both forms.
            return Stored(found["Body"].read(), found["ETag"].strip('"'))
        return None

    def put(self, name: str, content: bytes, expected: str) -> str | None:
        condition = {ABSENT: {"IfNoneMatch": "*"}, ANY_VERSION: {}}.get(expected, {"IfMatch": expected})
        try:
            reply = self._client.put_object(Bucket=self._bucket, Key=name, Body=content, **condition, **self._settings)
        except self._client.exceptions.ClientError as refusal:
            code = refusal.response.get("Error", {}).get("Code")
            if condition and code == "NotImplemented":  # It then counts as a store that ignores conditions.
                return self.put(name, content, ANY_VERSION)
            if condition and code in _CONFLICTS:
                return None
            raise
        return str(reply["ETag"].strip('"'))

    def delete(self, name: str) -> None:
        self._client.delete_object(Bucket=self._bucket, Key=name)

    def names(self, prefix: str) -> list[str]:
        pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix)
        return [each["Key"] for page in pages for each in page.get("Contents", ())]

    def terraform_name(self, workspace: str) -> str:
        return self._key if workspace == "default" else f"{self._workspaces}{workspace}/{self._key}"

    def terraform_workspaces(self) -> list[str]:
        parts = (name.removeprefix(self._workspaces).partition("/") for name in self.names(self._workspaces))
        return [workspace for workspace, _, key in parts if key == self._key]

    def terraform_lock(self, workspace: str) -> bytes | None:
        name = self.terraform_name(workspace)
        if found := self.get(f"{name}.tflock"):
            return found.content
        if table := self.arguments.get("dynamodb_table"):
            key = {"LockID": {"S": f"{self._bucket}/{name}"}}
            if item := self._aws.client("dynamodb").get_item(TableName=table, Key=key, ConsistentRead=True).get("Item"):
                return bytes(item.get("Info", {}).get("S", "").encode())
        return None
