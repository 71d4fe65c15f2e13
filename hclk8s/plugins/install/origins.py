"""The places that a provider's package can come from: a registry, a mirror on the network, or a folder."""

import glob
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin

from hclk8s.config.cli_settings import CliSettings
from hclk8s.config.fetching.web import NotFound, get, speaking_to, without_secrets
from hclk8s.hcl.diagnostics import error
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
    #: The headers with which its URL is fetched, and how often that is tried again.
    login: Mapping[str, str] = MappingProxyType({})
    retries: int = 0


class Origin(ABC):
    @abstractmethod
    def versions(self, source: ProviderSource) -> list[str]: ...

    @abstractmethod
    def package(self, source: ProviderSource, version: str, platform: str) -> Package | None:
        """None if the version has no package for the platform."""


class Registry(Origin):
    def __init__(self, settings: CliSettings, retries: int | None = None) -> None:
        self._settings, self._retries = settings, settings.download_retries if retries is None else retries

    def __str__(self) -> str:
        return "the registry"

    def versions(self, source: ProviderSource) -> list[str]:
        with speaking_to(source.host, "provider registry"):
            found = _document(f"{self._url(source)}/versions", source.host, self._settings)
            listed = (found["versions"] or ()) if found is not None else ()
            return [each["version"] for each in listed if _speaks_our_protocols(each.get("protocols"))]

    def package(self, source: ProviderSource, version: str, platform: str) -> Package | None:
        with speaking_to(source.host, "provider registry"):
            url = f"{self._url(source)}/{quote(version)}/download/{platform.replace('_', '/')}"
            if (facts := _document(url, source.host, self._settings)) is None:
                return None
            listing = self._file(urljoin(url, facts["shasums_url"]))
            sums = {
                name.lstrip("*"): digest.lower()
                for digest, name in map(str.split, filter(str.strip, listing.decode().splitlines()))
            }
            if sums.get(facts["filename"]) != facts["shasum"].lower():
                raise error(f"Wrong checksum for {source}", "The registry's checksum is not in the author's list.")
            keys = [each["ascii_armor"] for each in (facts.get("signing_keys") or {}).get("gpg_public_keys") or ()]
            if keys:
                trust = self._signed(source, listing, self._file(urljoin(url, facts["shasums_signature_url"])), keys)
            elif source.host == OPENTOFU_REGISTRY and not self._enforces("VALIDATION"):
                trust = "not signed, as the registry has no key for it"
            else:
                raise error(f"{source} is not signed", f"{source.host} gives no key to check its checksums with.")
            expected = frozenset({f"zh:{facts['shasum'].lower()}"})
            vouched = frozenset(f"zh:{digest}" for digest in sums.values())
            return Package(urljoin(url, facts["download_url"]), expected, vouched, trust, retries=self._retries)

    def _signed(self, source: ProviderSource, listing: bytes, signature: bytes, keys: list[str]) -> str:
        from hclk8s.plugins.install.signatures import signer_of

        key_id, has_expired = signer_of(listing, signature, keys, str(source))
        if has_expired and self._enforces("EXPIRATION"):
            detail = f"The key {key_id} or its signature has expired, and OPENTOFU_ENFORCE_GPG_EXPIRATION is set."
            raise error(f"The signature of {source} is not valid", detail)
        return f"signed, key ID {key_id}{', which has expired' if has_expired else ''}"

    def _enforces(self, check: str) -> bool:
        return self._settings.environ.get(f"OPENTOFU_ENFORCE_GPG_{check}") == "true"

    def _file(self, url: str) -> bytes:
        return get(url, patience=self._settings.registry_patience).content

    def _url(self, source: ProviderSource) -> str:
        return f"{self._settings.service_url(source.host, 'providers.v1')}/{source.namespace}/{source.type}"


class NetworkMirror(Origin):
    def __init__(
        self, url: str, settings: CliSettings, retries: int | None = None, *, is_trusted: bool = False
    ) -> None:
        """The hashes that a trusted mirror lists for other platforms go into the lock file too."""
        self._url, self._settings, self._is_trusted = url.rstrip("/"), settings, is_trusted
        self._retries = settings.download_retries if retries is None else retries
        # A mirror's packages are not signed, so only TLS vouches for them, unless they never leave this machine.
        if not (found := re.match(r"https://([^/?#]+)|http://((?:127\.0\.0\.1|localhost)(?::\d+)?)(?:/|$)", url)):
            raise error("Invalid network mirror", f"{self} is not an HTTPS address.")
        self._host = found[1] or found[2]

    def __str__(self) -> str:
        return without_secrets(self._url)

    def versions(self, source: ProviderSource) -> list[str]:
        with speaking_to(str(self), "provider mirror"):
            found = _document(f"{self._url}/{source}/index.json", self._host, self._settings)
            return list(found["versions"]) if found is not None else []

    def package(self, source: ProviderSource, version: str, platform: str) -> Package | None:
        with speaking_to(str(self), "provider mirror"):
            url = f"{self._url}/{source}/{quote(version)}.json"
            archives = _document(url, self._host, self._settings)["archives"]
            if (archive := archives.get(platform)) is None:
                return None
            expected = frozenset(archive.get("hashes") or ())
            listed = frozenset(one for each in archives.values() for one in each.get("hashes") or ())
            trust = "verified checksum" if expected else "unauthenticated"
            vouched = listed if self._is_trusted else frozenset()
            return Package(urljoin(url, archive["url"]), expected, vouched, trust, retries=self._retries)


class FolderMirror(Origin):
    """It may hold unpacked packages, archives, or both."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __str__(self) -> str:
        return str(self._path)

    def versions(self, source: ProviderSource) -> list[str]:
        return [version for version, _ in self._packages(source)]

    def package(self, source: ProviderSource, version: str, platform: str) -> Package | None:
        path = self._packages(source).get((version, platform))
        return Package(path) if path else None

    def _packages(self, source: ProviderSource) -> dict[tuple[str, str], Path]:
        """By version and platform. Upstream reads the names in any case, such as `DataDog/datadog`."""
        homes = [self._path]
        for part in source:
            homes = [each for home in homes for each in _within(home) if each.name.lower() == part]
        entries, archive = (
            [each for home in homes for each in _within(home)],
            rf"terraform-provider-{source.type}_([^_]+)_(.+)\.zip",
        )
        packed = {(found[1], found[2]): each for each in entries if (found := re.fullmatch(archive, each.name, re.I))}
        return packed | {(each.name, one.name): one for each in entries for one in each.glob("*_*") if one.is_dir()}


def _within(folder: Path) -> list[Path]:
    """A folder that is missing or cannot be read has nothing."""
    return [folder / name for name in sorted(glob.glob("*", root_dir=folder))]


def _speaks_our_protocols(protocols: list[str] | None) -> bool:
    return not protocols or any(each.partition(".")[0] in ("5", "6") for each in protocols)


def _document(url: str, host: str, settings: CliSettings) -> Any:
    """None if the server has no such thing, so that the next origin may be asked."""
    try:
        return json.loads(get(url, settings.token(host), patience=settings.registry_patience).content)
    except NotFound:
        return None
