"""The azurerm backend."""

import base64
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from hclk8s.state.backends.service import (
    ABSENT,
    ANY_VERSION,
    Service,
    Stored,
)


class Azure(Service):
    type = "azurerm"

    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        super().__init__(arguments, folder, environ)
        account, container, self._key = self.required("storage_account_name", "container_name", "key")
        self.description, self.root = f"{account}/{container}/{self._key}", f"{self._key}.hclk8s/"

    @cached_property
    def _container(self) -> Any:
        from hclk8s.state.backends.azure_login import AzureLogin

        return AzureLogin(self.arguments, self.folder, self.environ).container()

    def _unless(self, codes: tuple[str, ...], request: Callable[[], Any]) -> Any:
        """The reply, or None if the server refuses with one of those codes."""
        from azure.core.exceptions import HttpResponseError

        try:
            return request()
        except HttpResponseError as refusal:
            if getattr(refusal, "error_code", None) in codes:
                return None
            raise

    def get(self, name: str) -> Stored | None:
        found = self._unless(("BlobNotFound",), lambda: self._container.download_blob(name))
        return None if found is None else Stored(found.readall(), found.properties.etag)

    def put(self, name: str, content: bytes, expected: str) -> str | None:
        from azure.core import MatchConditions

        condition: dict[str, Any] = {"overwrite": expected != ABSENT}
        if expected not in (ABSENT, ANY_VERSION):
            condition |= {"etag": expected, "match_condition": MatchConditions.IfNotModified}
        blob, conflicts = (
            self._container.get_blob_client(name),
            ("BlobAlreadyExists", "ConditionNotMet", "BlobNotFound"),
        )
        reply = self._unless(conflicts, lambda: blob.upload_blob(content, **condition))
        return reply["etag"] if reply else None

    def delete(self, name: str) -> None:
        self._unless(("BlobNotFound",), lambda: self._container.delete_blob(name, delete_snapshots="include"))

    def names(self, prefix: str) -> list[str]:
        return list(self._container.list_blob_names(name_starts_with=prefix))

    def terraform_name(self, workspace: str) -> str:
        return self._key if workspace == "default" else f"{self._key}env:{workspace}"

    def terraform_workspaces(self) -> list[str]:
        prefix = self.terraform_name("")
        return [name.removeprefix(prefix) for name in self.names(prefix) if "/" not in name.removeprefix(prefix)]

    def terraform_lock(self, workspace: str) -> bytes | None:
        blob = self._container.get_blob_client(self.terraform_name(workspace))
        found = self._unless(("BlobNotFound",), blob.get_blob_properties)
        if found is None or found.lease.status != "locked":
            return None
        return base64.b64decode(found.metadata.get("terraformlockid", ""))
