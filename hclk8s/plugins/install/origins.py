"""The places that a provider's package can come from: a registry, a mirror on the network, or a folder."""

import json
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from hclk8s.config.cli_settings import CliSettings
from hclk8s.config.fetching.web import NotFound, get, speaking_to, without_secrets
from hclk8s.hcl.diagnostics import error
from hclk8s.plugins.install.signatures import signer_of
from hclk8s.plugins.sources import OPENTOFU_REGISTRY, ProviderSource


class Package(NamedTuple):
    #: A URL, an archive, or a folder with the unpacked files.
    location: str | Path
    #: The package must have one of these hashes, if there are any.
    expected: frozenset[str] = frozenset()
    #: The hashes of the packages for every platform, if the provider's author has vouched for them.
    vouched: frozenset[str] = frozenset()
    #: How far its origin could be verified, for the user.
    trust: str = "unauthenticated"


class Origin(ABC):
    @abstractmethod
    def versions(self, source: ProviderSource) -> list[str]: ...

    @abstractmethod
    def package(self, source: ProviderSource, version: str, platform: str) -> Package | None:
        """None if the version has no package for the platform."""


class Registry(Origin):
    def __init__(self, settings: CliSettings) -> None:
        self._settings = settings

    def __str__(self) -> str:
        return "the registry"

    def versions(self, source: ProviderSource) -> list[str]:
        with speaking_to(source.host, "provider registry"):
            listed = _document(f"{self._url(source)}/versions", self._settings.token(source.host))["versions"]
            return [each["version"] for each in listed if _speaks_our_protocols(each.get("protocols"))]

    def package(self, source: ProviderSource, version: str, platform: str) -> Package:
        with speaking_to(source.host, "provider registry"):
            url = f"{self._url(source)}/{quote(version)}/download/{platform.replace('_', '/')}"
            facts = _document(url, self._settings.token(source.host))
            listing = get(urljoin(url, facts["shasums_url"])).content
            sums = {
                name.lstrip("*"): digest.lower()
                for digest, name in map(str.split, filter(str.strip, listing.decode().splitlines()))
            }
            if sums.get(facts["filename"]) != facts["shasum"].lower():
                raise error(f"Wrong checksum for {source}", "The registry's checksum is not in the author's list.")
            keys = [each["ascii_armor"] for each in (facts.get("signing_keys") or {}).get("gpg_public_keys") or ()]
            if keys:
                signature = get(urljoin(url, facts["shasums_signature_url"])).content
                trust = f"signed, key ID {signer_of(listing, signature, keys, str(source))}"
            elif source.host == OPENTOFU_REGISTRY:
                trust = "not signed, as the registry has no key for it"
            else:
                raise error(f"{source} is not signed", f"{source.host} gives no key to check its checksums with.")
            expected = frozenset({f"zh:{facts['shasum'].lower()}"})
            vouched = frozenset(f"zh:{digest}" for digest in sums.values())
            return Package(urljoin(url, facts["download_url"]), expected, vouched, trust)

    def _url(self, source: ProviderSource) -> str:
        return f"{self._settings.service_url(source.host, 'providers.v1')}/{source.namespace}/{source.type}"


class NetworkMirror(Origin):
    def __init__(self, url: str, settings: CliSettings) -> None:
        self._url, self._token = url.rstrip("/"), settings.token(urlsplit(url).netloc.lower())

    def __str__(self) -> str:
        return without_secrets(self._url)

    def versions(self, source: ProviderSource) -> list[str]:
        with speaking_to(str(self), "provider mirror"):
            try:
                return list(_document(f"{self._url}/{source}/index.json", self._token)["versions"])
            except NotFound:
                return []

    def package(self, source: ProviderSource, version: str, platform: str) -> Package | None:
        with speaking_to(str(self), "provider mirror"):
            url = f"{self._url}/{source}/{quote(version)}.json"
            if (archive := _document(url, self._token)["archives"].get(platform)) is None:
                return None
            hashes = frozenset(archive.get("hashes") or ())
            return Package(
                urljoin(url, archive["url"]), hashes, trust="verified checksum" if hashes else "unauthenticated"
            )


class FolderMirror(Origin):
    """It may hold unpacked packages, archives, or both."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __str__(self) -> str:
        return str(self._path)

    def versions(self, source: ProviderSource) -> list[str]:
        names = [each.name for each in (self._path / str(source)).glob("*")]
        archive = re.compile(rf"terraform-provider-{source.type}_([^_]+)_.*\.zip")
        return [found[1] if (found := archive.fullmatch(name)) else name for name in names]

    def package(self, source: ProviderSource, version: str, platform: str) -> Package | None:
        home = self._path / str(source)
        choices = (home / version / platform, home / f"terraform-provider-{source.type}_{version}_{platform}.zip")
        return next((Package(path) for path in choices if path.exists()), None)


def _speaks_our_protocols(protocols: list[str] | None) -> bool:
    return not protocols or any(each.partition(".")[0] in ("5", "6") for each in protocols)


def _document(url: str, token: str) -> Any:
    return json.loads(get(url, token).content)
