"""The module registry protocol, with the tokens and hosts of Terraform's own settings."""

from __future__ import annotations

import json
from collections.abc import Mapping
from urllib.parse import quote, urljoin

from hclk8s.config.cli_settings import CliSettings
from hclk8s.config.fetching.web import get, speaking_to
from hclk8s.config.sources import DEFAULT_REGISTRY, RegistrySource
from hclk8s.config.versions import newest_module_version
from hclk8s.hcl.diagnostics import error

_SERVICE = "modules.v1"


class Registries:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._settings = CliSettings(environ)

    def find(self, source: RegistrySource, constraint: str) -> tuple[str, str]:
        """The newest version that meets the constraint, and the source to download it from."""
        host = source.host or DEFAULT_REGISTRY
        token = self._settings.token(host)
        with speaking_to(host, "module registry"):
            package = f"{self._settings.service_url(host, _SERVICE)}/{quote(source.package)}"
            listed = json.loads(get(f"{package}/versions", token).content)["modules"]
            versions = [each["version"] for module in listed[:1] for each in module["versions"]]
            version = newest_module_version(versions, constraint)
            if version is None:
                wanted = f'that meets "{constraint}"' if constraint else "that is a release"
                newest = newest_module_version(versions, "")
                advice = f" The newest is {newest}." if newest else ""
                raise error("No such module version", f"{source.package} has no version {wanted}.{advice}")
            page = get(f"{package}/{quote(version)}/download", token)
            location = page.headers.get("X-Terraform-Get") or json.loads(page.content)["location"]
            return version, resolve_location(page.url, location)


def resolve_location(url: str, location: str) -> str:
    """A download location that a server gave, which may be relative to the URL that it answered."""
    if not location.startswith(("/", "./", "../")):
        return location
    # Joining would fold the `//` before a subfolder into one slash.
    path, question_mark, query = location.partition("?")
    package, separator, subfolder = path[1:].partition("//")
    return urljoin(url, path[0] + package) + separator + subfolder + question_mark + query
