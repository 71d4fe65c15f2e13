"""The gcs backend."""

import base64
import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from hclk8s.state.backends.service import (
    ANY_VERSION,
    CONNECT_SECONDS,
    READ_SECONDS,
    Service,
    Stored,
)

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_RETRY_SECONDS = 8


class Gcs(Service):
    type = "gcs"

    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        super().__init__(arguments, folder, environ)
        (self._bucket_name,) = self.required("bucket")
        prefix = arguments.get("prefix", "").strip("/")
        self._prefix = prefix and f"{prefix}/"
        self.description, self.root = f"gs://{self._bucket_name}/{prefix}", f"{self._prefix}.hclk8s/"

    def _credentials(self) -> Any:
        import google.auth
        from google.auth import impersonated_credentials
        from google.oauth2.credentials import Credentials

        given = self.arguments
        credentials: Any
        if given.get("access_token"):
            credentials = Credentials(given["access_token"])
        elif given.get("credentials"):
            key = json.loads(self.path_or_text("credentials"))
            credentials = google.auth.load_credentials_from_dict(key, _SCOPES)[0]
        else:
            credentials = google.auth.default(_SCOPES)[0]
        if account := given.get("impersonate_service_account"):
            delegates = given.get("impersonate_service_account_delegates")
            return impersonated_credentials.Credentials(credentials, account, _SCOPES, delegates)
        return credentials

    @cached_property
    def _bucket(self) -> Any:
        from google.cloud.storage import Client

        endpoint = self.arguments.get("storage_custom_endpoint", "").rstrip("/").removesuffix("/storage/v1")
        options = {"api_endpoint": endpoint} if endpoint else None
        return Client(None, self._credentials(), client_options=options).bucket(self._bucket_name)

    @cached_property
    def _patience(self) -> dict[str, Any]:
        from google.cloud.storage.retry import DEFAULT_RETRY

        return {"timeout": (CONNECT_SECONDS, READ_SECONDS), "retry": DEFAULT_RETRY.with_timeout(_RETRY_SECONDS)}

    def _blob(self, name: str) -> Any:
        given = self.arguments
        key = base64.b64decode(self.path_or_text("encryption_key")) if given.get("encryption_key") else None
        return self._bucket.blob(name, encryption_key=key, kms_key_name=given.get("kms_encryption_key"))

    def get(self, name: str) -> Stored | None:
        return self._download(self._blob(name))

    def _download(self, blob: Any) -> Stored | None:
        from google.api_core.exceptions import NotFound

        with suppress(NotFound):
            return Stored(blob.download_as_bytes(**self._patience), str(blob.generation))
        _ = self._bucket_exists
        return None

    @cached_property
    def _bucket_exists(self) -> bool:
        """A missing bucket also answers 404. Listing it raises."""
        self.names(f"{self.root}.")
        return True

    def put(self, name: str, content: bytes, expected: str) -> str | None:
        from google.api_core.exceptions import PreconditionFailed

        blob, generation = self._blob(name), None if expected == ANY_VERSION else int(expected or 0)
        with suppress(PreconditionFailed):
            blob.upload_from_string(
                content, "application/octet-stream", if_generation_match=generation, **self._patience
            )
            return str(blob.generation)
        return None

    def delete(self, name: str) -> None:
        from google.api_core.exceptions import NotFound

        with suppress(NotFound):
            self._bucket.delete_blob(name, **self._patience)

    def names(self, prefix: str, delimiter: str | None = None) -> list[str]:
        return [each.name for each in self._bucket.list_blobs(prefix=prefix, delimiter=delimiter, **self._patience)]

    def terraform_name(self, workspace: str) -> str:
        return f"{self._prefix}{workspace}.tfstate"

    def terraform_workspaces(self) -> list[str]:
        names = (name.removeprefix(self._prefix) for name in self.names(self._prefix, "/"))
        return [name.removesuffix(".tfstate") for name in names if name.endswith(".tfstate")]

    def terraform_lock(self, workspace: str) -> bytes | None:
        found = self._download(self._bucket.blob(f"{self._prefix}{workspace}.tflock"))  # It has no customer's key.
        return found.content if found else None
