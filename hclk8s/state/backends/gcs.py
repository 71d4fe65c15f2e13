"""The gcs backend."""

import base64
import json
import posixpath
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from hclk8s.state.backends.objects import ObjectPlace, ObjectService
from hclk8s.state.backends.place import ANY_VERSION, Place, Stored
from hclk8s.state.backends.record_lock import RecordLock
from hclk8s.state.backends.service import CONNECT_SECONDS, READ_SECONDS
from hclk8s.state.locking.holder import Holder, LockInfo, load_holder

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_UNIVERSE = "googleapis.com"
_RETRY_SECONDS = 8


class Gcs(ObjectService):
    type = "gcs"

    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        super().__init__(arguments, folder, environ)
        (self._bucket_name,) = self.required("bucket")
        prefix = arguments.get("prefix", "").strip("/")
        self._prefix = prefix and f"{prefix}/"
        self.description = f"gs://{self._bucket_name}/{prefix}"
        self._bucket_exists = False

    def place(self, workspace: str) -> Place:
        state, lock = (posixpath.normpath(f"{self._prefix}{workspace}.{ending}") for ending in ("tfstate", "tflock"))
        history, bucket = f"{self._prefix}.hclk8s/{workspace}/history/", f"gs://{self._bucket_name}"
        return ObjectPlace(self, state, _ObjectLock(self, lock, f"{bucket}/{lock}"), history, f"{bucket}/{state}")

    def workspaces(self) -> list[str]:
        names = (name.removeprefix(self._prefix) for name in self.names(self._prefix, "/"))
        return [name.removesuffix(".tfstate") for name in names if name.endswith(".tfstate")]

    def _credentials(self) -> Any:
        import google.auth
        from google.auth import impersonated_credentials
        from google.oauth2.credentials import Credentials

        given = self.arguments
        credentials: Any
        if given.get("access_token"):
            credentials = Credentials(given["access_token"], universe_domain=given.get("universe_domain") or _UNIVERSE)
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
    def bucket(self) -> Any:
        from google.cloud.storage import Client

        endpoint = self.arguments.get("storage_custom_endpoint", "").rstrip("/").removesuffix("/storage/v1")
        options = {"api_endpoint": endpoint or None, "universe_domain": self.arguments.get("universe_domain") or None}
        client = Client(None, self._credentials(), client_options=options)
        # For its traces, the SDK would look the bucket up beside each request, which takes a right of its own.
        client._bucket_metadata_cache = None
        return client.bucket(self._bucket_name)

    @cached_property
    def patience(self) -> dict[str, Any]:
        from google.cloud.storage.retry import DEFAULT_RETRY

        # Writes that follow each other closely are refused for a moment, so a long pause would be wasted.
        retry = DEFAULT_RETRY.with_timeout(_RETRY_SECONDS).with_delay(initial=0.5, maximum=2)
        return {"timeout": (CONNECT_SECONDS, READ_SECONDS), "retry": retry}

    def _blob(self, name: str) -> Any:
        given = self.arguments
        key = base64.b64decode(self.path_or_text("encryption_key")) if given.get("encryption_key") else None
        return self.bucket.blob(name, encryption_key=key, kms_key_name=given.get("kms_encryption_key"))

    def get(self, name: str) -> Stored | None:
        from google.api_core.exceptions import Forbidden, NotFound

        blob = self._blob(name)
        with suppress(NotFound):
            return Stored(blob.download_as_bytes(**self.patience), str(blob.generation))
        if not self._bucket_exists:
            with suppress(Forbidden):
                self.names(name)  # A missing bucket also answers 404. Listing it raises.
            self._bucket_exists = True
        return None

    def put(self, name: str, content: bytes, expected: str) -> str | None:
        generation = None if expected == ANY_VERSION else int(expected or 0)
        return self.upload(self._blob(name), content, if_generation_match=generation)

    def upload(self, blob: Any, content: bytes, **condition: int | None) -> str | None:
        """The new generation, or None if the condition does not hold."""
        from google.api_core.exceptions import PreconditionFailed

        with suppress(PreconditionFailed):
            blob.upload_from_string(content, "application/json", **condition, **self.patience)
            self._bucket_exists = True
            return str(blob.generation)
        return None

    def delete(self, name: str) -> None:
        from google.api_core.exceptions import NotFound

        with suppress(NotFound):
            self.bucket.delete_blob(name, **self.patience)

    def names(self, prefix: str, delimiter: str | None = None) -> list[str]:
        return [each.name for each in self.bucket.list_blobs(prefix=prefix, delimiter=delimiter, **self.patience)]

    def is_denied(self, failure: Exception) -> bool:
        from google.api_core.exceptions import Forbidden

        return isinstance(failure, Forbidden)


class _ObjectLock(RecordLock):
    """Its ID is the object's generation, and its stamp is that and the metadata's. It has no encryption key."""

    def __init__(self, service: Gcs, name: str, path: str) -> None:
        self._service, self._name, self._path = service, name, path
        self._may_update = True

    def holder(self) -> Holder | None:
        from google.api_core.exceptions import NotFound

        while blob := self._service.bucket.get_blob(self._name, **self._service.patience):
            stamp = blob.generation, blob.metageneration
            with suppress(NotFound):  # That generation has just gone.
                same = self._service.bucket.blob(self._name, generation=blob.generation)
                return _holder(same.download_as_bytes(**self._service.patience), *stamp)
        return None

    def _take(self, ours: LockInfo, over: Holder | None) -> Holder | None:
        blob, content = self._service.bucket.blob(self._name), ours.dump(self._path)
        generation, metageneration = over.stamp if over else (0, None)
        if self._service.upload(blob, content, if_generation_match=generation, if_metageneration_match=metageneration):
            return _holder(content, blob.generation, blob.metageneration)
        return None

    def _write(self, ours: LockInfo, over: Holder | None) -> Holder | None:
        """Changing the metadata keeps the ID that others were shown. It takes a right that Terraform does not need."""
        from google.api_core.exceptions import Forbidden, NotFound, PreconditionFailed

        if over and self._may_update:
            blob = self._service.bucket.blob(self._name)
            blob.metadata = {"hclk8s": ours.info}
            try:
                blob.patch(if_generation_match=over.stamp[0], **self._service.patience)
                return _holder(ours.dump(self._path), blob.generation, blob.metageneration)
            except (NotFound, PreconditionFailed):
                return None
            except Forbidden:
                self._may_update = False
        return self._take(ours, over)

    def _remove(self, holder: Holder) -> bool:
        from google.api_core.exceptions import NotFound, PreconditionFailed

        try:
            with suppress(NotFound):
                generation = holder.stamp[0]
                self._service.bucket.delete_blob(self._name, if_generation_match=generation, **self._service.patience)
        except PreconditionFailed:
            return False
        return True


def _holder(content: bytes, generation: int, metageneration: int) -> Holder:
    info = load_holder(content).info
    return Holder(info, str(generation), f"{generation}.{metageneration}", (generation, metageneration))
