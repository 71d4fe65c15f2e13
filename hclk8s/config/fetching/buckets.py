"""Modules in S3 and in Google Cloud Storage: an archive, or all the objects under a prefix."""

from __future__ import annotations

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

from hclk8s.config.fetching.archives import check_entries, unpack_archive
from hclk8s.config.fetching.web import check_package_size, without_secrets
from hclk8s.hcl.diagnostics import error

#: The bucket is in the host or the path, and the region follows a dot or a dash.
_AWS_HOST = r"(?:(?P<bucket>.+)\.)?s3(?:[.-](?P<region>[\w-]+))?\.amazonaws\.com(?:\.cn)?"


class _Bucket(ABC):
    #: Of the archive, or the prefix of the objects.
    key: str

    @abstractmethod
    def objects(self, prefix: str) -> Iterator[tuple[str, int]]:
        """Give the key and the size of each."""

    @abstractmethod
    def save(self, key: str, file: IO[bytes]) -> None: ...


class _S3(_Bucket):
    def __init__(self, url: str, parameters: Mapping[str, str]) -> None:
        import boto3
        from botocore.config import Config

        parts = urlsplit(url)
        aws, path = re.fullmatch(_AWS_HOST, parts.netloc), unquote(parts.path)[1:]
        self._name, _, self.key = (f"{aws['bucket']}/{path}" if aws and aws["bucket"] else path).partition("/")
        self._version = parameters.get("version")
        if not self.key:
            raise error("Invalid module source", "An S3 source names a bucket and a key.")
        session = boto3.Session(
            *map(parameters.get, ("aws_access_key_id", "aws_access_key_secret", "aws_access_token")),
            region_name=(aws["region"] if aws else parameters.get("region")) or "us-east-1",
            profile_name=parameters.get("aws_profile"),
        )
        endpoint = None if aws else f"{'http' if parts.scheme == 'http' else 'https'}://{parts.netloc}"
        self._client = session.client("s3", endpoint_url=endpoint, config=Config(s3={"addressing_style": "path"}))

    def objects(self, prefix: str) -> Iterator[tuple[str, int]]:
        for page in self._client.get_paginator("list_objects_v2").paginate(Bucket=self._name, Prefix=prefix):
            yield from ((each["Key"], each["Size"]) for each in page.get("Contents", ()))

    def save(self, key: str, file: IO[bytes]) -> None:
        version = {"VersionId": self._version} if self._version and key == self.key else {}
        answer = self._client.get_object(Bucket=self._name, Key=key, **version)
        check_package_size(answer.get("ContentLength", 0))
        shutil.copyfileobj(answer["Body"], file)


class _Gcs(_Bucket):
    def __init__(self, url: str, parameters: Mapping[str, str]) -> None:
        from google.cloud.storage import Client
        from google.oauth2.credentials import Credentials

        if not (found := re.fullmatch(r"\w+://[\w-]+\.googleapis\.com/storage/v\d+/([^/]+)/([^#]+)(?:#(\d+))?", url)):
            raise error("Invalid module source", "A GCS source is https://www.googleapis.com/storage/v1/BUCKET/PATH.")
        token = os.environ.get("GOOGLE_OAUTH_ACCESS_TOKEN")
        client = Client(None, Credentials(token) if token else None)  # type: ignore[no-untyped-call, unused-ignore]
        # For its traces, the SDK would look the bucket up beside each request, which takes a right of its own.
        client._bucket_metadata_cache = None
        self._bucket, self.key, self._generation = client.bucket(found[1]), unquote(found[2]), found[3]

    def objects(self, prefix: str) -> Iterator[tuple[str, int]]:
        return ((each.name, each.size) for each in self._bucket.list_blobs(prefix=prefix))

    def save(self, key: str, file: IO[bytes]) -> None:
        self._bucket.blob(key, generation=self._generation if key == self.key else None).download_to_file(file)
        check_package_size(file.tell())


BUCKETS: Mapping[str, type[_S3 | _Gcs]] = {"s3": _S3, "gcs": _Gcs}


def download_from_bucket(
    service: str, url: str, parameters: Mapping[str, str], archive: str, destination: Path
) -> None:
    with _explaining_failures(service, url):
        bucket = BUCKETS[service](url, parameters)
        if archive:
            checksum = parameters.get("checksum", "")
            unpack_archive(lambda file: bucket.save(bucket.key, file), archive, checksum, destination)
            return
        prefix = bucket.key.rstrip("/") + "/"
        sizes = {key.removeprefix(prefix): size for key, size in bucket.objects(prefix) if not key.endswith("/")}
        if not sizes:
            raise error("Cannot download the module", f"There is nothing under {without_secrets(url)}.")
        check_entries(sizes.items())
        for name in sizes:
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            with (destination / name).open("wb") as file:
                bucket.save(prefix + name, file)


@contextmanager
def _explaining_failures(service: str, url: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        detail = f"The library for {service} sources is an extra. Install it with:\n  pip install 'hclk8s[{service}]'"
        raise error("Cannot download the module", detail) from None
    except Exception as failure:
        # The SDKs' errors have no common base, and their classes are there only if the extra is.
        if type(failure).__module__.partition(".")[0] not in ("botocore", "boto3", "google", "urllib3"):
            raise
        raise error("Cannot download the module", without_secrets(f"{url}: {failure}")) from None
