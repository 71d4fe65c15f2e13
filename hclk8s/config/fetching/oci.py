"""Reading a repository in an OCI registry, where OpenTofu keeps modules and mirrors plugins.

A login goes to the registry, or to the token service that the registry names, and only when the registry asks for it.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from requests import Response
from requests.utils import parse_dict_header

from hclk8s.base.http import Client, HttpError, basic_login, bearer_token
from hclk8s.config.cli_settings import CliSettings
from hclk8s.config.fetching.archives import unpack_archive
from hclk8s.config.fetching.oci_logins import Login, login_for
from hclk8s.config.fetching.web import NotFound, module_saver, speaking_to
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error

INDEX, MANIFEST = "application/vnd.oci.image.index.v1+json", "application/vnd.oci.image.manifest.v1+json"
_MODULE = "application/vnd.opentofu.modulepkg"
_SEGMENT = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_ADDRESS = rf"(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d+)?(?:/{_SEGMENT})+"
_TAG, _DIGEST = r"\w[\w.-]{0,127}", r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}"
_MOST_PAGES = 1000


class Repository:
    def __init__(self, address: str, settings: CliSettings) -> None:
        if not re.fullmatch(_ADDRESS, address, re.ASCII):
            raise error("Invalid OCI repository", "Its address is HOST/NAME, in lower case, with no login or tag.")
        self.address, self._settings = address, settings
        host, _, self._name = address.partition("/")
        self._host = "registry-1.docker.io" if host == "docker.io" else host
        self._url = f"https://{self._host}/v2/{self._name}"
        #: The header with which the registry last let us in.
        self.authorization: Mapping[str, str] = {}

    def tags(self) -> Iterator[str]:
        url = f"{self._url}/tags/list"
        for _ in range(_MOST_PAGES):
            page = self._get(url)
            yield from json.loads(page.content)["tags"] or ()
            if "next" not in page.links:
                return
            url = urljoin(url, page.links["next"]["url"])
        raise self.refusal("its list of tags has no end")

    def manifest(self, reference: str, media_type: str, artifact_type: str) -> Any:
        """The manifest of a tag or digest, checked against that digest or else the one that the registry gives."""
        if not re.fullmatch(f"{_TAG}|{_DIGEST}", reference, re.ASCII):
            raise self.refusal(f"{reference!r} is neither a tag nor a digest")
        page = self._get(f"{self._url}/manifests/{reference}")
        if digest := (reference if ":" in reference else page.headers.get("Docker-Content-Digest")):
            algorithm, _, expected = digest.partition(":")
            if hashlib.new(algorithm, page.content).hexdigest() != expected:
                raise error("Wrong checksum", f"The manifest {reference} of {self.address} does not match its digest.")
        manifest = json.loads(page.content)
        if (manifest.get("mediaType"), manifest.get("artifactType")) != (media_type, artifact_type):
            raise self.refusal(f"{reference} is not an artifact of the type {artifact_type}")
        return manifest

    def archive(self, manifest: Any) -> tuple[str, str]:
        """The URL and the digest of the manifest's one zip archive."""
        digests = [each["digest"] for each in manifest["layers"] if each["mediaType"] == "archive/zip"]
        if len(digests) != 1 or not re.fullmatch(_DIGEST, digests[0]):
            raise self.refusal("the artifact does not have exactly one layer of the type archive/zip")
        return f"{self._url}/blobs/{digests[0]}", digests[0]

    def refusal(self, cause: str) -> DiagnosticError:
        return error("Cannot download", f"{self.address}: {cause}.")

    def _get(self, url: str) -> Response:
        if not self._is_own(url):
            raise self.refusal("the registry points to another host")
        accept = {"Accept": f"{INDEX}, {MANIFEST}, application/json"}
        page = self._send("GET", url, self.authorization, 200, 401, 404, headers=accept)
        if page.status_code == 401 and self._is_own(page.url):
            self.authorization = self._answer(page.headers.get("WWW-Authenticate", ""))
            page = self._send("GET", url, self.authorization, 200, 401, 404, headers=accept)
        if page.status_code == 401:
            raise self.refusal("the registry wants a valid login, from oci_credentials or `docker login`")
        if page.status_code == 404:
            raise NotFound(Diagnostic("Cannot download", f"{url}: the registry has no such thing."))
        return page

    def _is_own(self, url: str) -> bool:
        return urlsplit(url.lower())[:2] == ("https", self._host.lower())

    def _answer(self, challenge: str) -> Mapping[str, str]:
        scheme, _, parameters = challenge.partition(" ")
        login = login_for(self.address, self._settings)
        if scheme.lower() == "bearer":
            return bearer_token(login.access_token or self._token(parse_dict_header(parameters), login))
        return basic_login(login.username, login.password) if scheme.lower() == "basic" and login.username else {}

    def _token(self, challenge: Mapping[str, str | None], login: Login) -> str:
        if not (realm := challenge.get("realm") or "").startswith("https://"):
            raise self.refusal("its token service is not at an HTTPS address")
        wanted = {
            "service": challenge.get("service"),
            "scope": challenge.get("scope") or f"repository:{self._name}:pull",
        }
        query = {name: value for name, value in wanted.items() if value}
        if login.refresh_token:
            query |= {"grant_type": "refresh_token", "refresh_token": login.refresh_token, "client_id": "hclk8s"}
            form = {"Content-Type": "application/x-www-form-urlencoded"}
            page = self._send("POST", realm, {}, body=urlencode(query).encode(), headers=form, follow=False)
        else:
            credentials = basic_login(login.username, login.password) if login.username else {}
            page = self._send("GET", f"{realm}{'&' if '?' in realm else '?'}{urlencode(query)}", credentials)
        answer = json.loads(page.content)
        return str(answer.get("access_token") or answer["token"])

    def _send(self, method: str, url: str, credentials: Mapping[str, str], *allowed: int, **options: Any) -> Response:
        retries, seconds = self._settings.registry_patience
        try:
            with closing(Client(credentials, timeout=seconds, retries=retries)) as client:
                return client.send(method, url, *allowed, **options)
        except HttpError as failure:
            raise self.refusal(str(failure)) from None


def download_oci_module(url: str, parameters: list[tuple[str, str]], settings: CliSettings, destination: Path) -> None:
    (name, reference), *others = parameters or [("tag", "latest")]
    if others or not re.fullmatch({"tag": _TAG, "digest": _DIGEST}.get(name, "(?!)"), reference):
        raise error("Invalid module source", 'An OCI source takes one valid "tag" or "digest", and nothing else.')
    repository = Repository(url.removeprefix("oci://"), settings)
    with speaking_to(repository.address, "registry of OCI artifacts"):
        blob, digest = repository.archive(repository.manifest(reference, MANIFEST, _MODULE))
    unpack_archive(module_saver(blob, repository.authorization), "zip", digest, destination)
