"""The module registry protocol, with the tokens and hosts of Terraform's own settings."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote, urljoin

from hclk8s.config.cli_settings import CliSettings
from hclk8s.config.fetching.web import get, speaking_to
from hclk8s.config.sources import DEFAULT_REGISTRY, RegistrySource
from hclk8s.config.versions import newest_module_version
from hclk8s.hcl.diagnostics import error

_SERVICE = "modules.v1"


class Release(NamedTuple):
    version: str
    #: A module source or, if there is a `token`, the URL of an archive.
    location: str
    #: Where the registry serves the archive itself, what to download it with. That may be empty.
    token: str | None = None


class Registries:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.settings = CliSettings(environ)

    def find(self, source: RegistrySource, constraint: str) -> Release:
        """The newest release that meets the constraint."""
        host = source.host or DEFAULT_REGISTRY
        token, patience = self.settings.token(host), self.settings.registry_patience
        with speaking_to(host, "module registry"):
            package = f"{self.settings.service_url(host, _SERVICE)}/{quote(source.package)}"
            listed = json.loads(get(f"{package}/versions", token, patience=patience).content)["modules"]
            versions = [each["version"] for module in listed[:1] for each in module["versions"]]
            version = newest_module_version(versions, constraint)
            if version is None:
                wanted = f'that meets "{constraint}"' if constraint else "that is a release"
                newest = newest_module_version(versions, "")
                advice = f" The newest is {newest}." if newest else ""
                raise error("No such module version", f"{source.package} has no version {wanted}.{advice}")
            page = get(f"{package}/{quote(version)}/download", token, patience=patience)
            answer = json.loads(page.content) if page.content.lstrip().startswith(b"{") else {}
            if (is_private := answer.get("use_registry_credentials")) is not None:
                return Release(version, urljoin(page.url, answer["location"]), token if is_private else "")
            location = answer.get("location") or page.headers["X-Terraform-Get"]
            return Release(version, resolve_location(page.url, location))


def resolve_location(url: str, location: str) -> str:
    """A download location that a server gave, which may be relative to the URL that it answered."""
    if not location.startswith(("/", "./", "../")):
        return location
    # Joining would fold the `//` before a subfolder into one slash.
    path, question_mark, query = location.partition("?")
    package, separator, subfolder = path[1:].partition("//")
    return urljoin(url, path[0] + package) + separator + subfolder + question_mark + query
