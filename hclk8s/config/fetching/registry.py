"""The module registry protocol, with the tokens and hosts of Terraform's own settings."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, urljoin

from hclk8s.config.bodies import with_blocks
from hclk8s.config.fetching.web import get
from hclk8s.config.sources import DEFAULT_REGISTRY, RegistrySource
from hclk8s.config.static_forms import constant
from hclk8s.config.versions import newest_allowed
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.hcl.limits import MAX_FILE_BYTES
from hclk8s.hcl.parser import parse_file, read_source
from hclk8s.hcl.types import STRING, MapType

_SERVICE = "modules.v1"
_SETTINGS_IN_HOME = (".terraform.d/credentials.tfrc.json", ".terraformrc", ".tofurc")


class Registries:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._base_urls: dict[str, str] = {}

    def find(self, source: RegistrySource, constraint: str) -> tuple[str, str]:
        """The newest version that meets the constraint, and the source to download it from."""
        host = source.host or DEFAULT_REGISTRY
        token = self._token(host)
        with _protocol(host):
            package = f"{self._base_url(host, token).rstrip('/')}/{quote(source.package)}"
            with get(f"{package}/versions", token) as response:
                listed = json.loads(response.read(MAX_FILE_BYTES))["modules"]
            versions = [each["version"] for module in listed[:1] for each in module["versions"]]
            version = newest_allowed(versions, constraint)
            if version is None:
                wanted = f'that meets "{constraint}"' if constraint else "that is a release"
                newest = newest_allowed(versions, "")
                advice = f" The newest is {newest}." if newest else ""
                raise error("No such module version", f"{source.package} has no version {wanted}.{advice}")
            with get(f"{package}/{quote(version)}/download", token) as response:
                location = response.headers["X-Terraform-Get"] or json.loads(response.read(MAX_FILE_BYTES))["location"]
                return version, resolve_location(response.url, location)

    def _base_url(self, host: str, token: str) -> str:
        if host not in self._base_urls:
            url = self._settings["host"].get(host)
            if url is None:
                with get(f"https://{host}/.well-known/terraform.json", token) as response:
                    url = urljoin(response.url, json.loads(response.read(MAX_FILE_BYTES))[_SERVICE])
            self._base_urls[host] = url
        return self._base_urls[host]

    def _token(self, host: str) -> str:
        for name, token in self._environ.items():
            if name.startswith("TF_TOKEN_") and name[9:].replace("__", "-").replace("_", ".").lower() == host:
                return token
        return self._settings["credentials"].get(host, "")

    @cached_property
    def _settings(self) -> dict[str, dict[str, str]]:
        """By host, the token of each `credentials` block and the module service of each `host` block."""
        chosen, home = self._environ.get("TF_CLI_CONFIG_FILE"), self._environ.get("HOME")
        paths = [Path(chosen)] if chosen else [Path(home, name) for name in _SETTINGS_IN_HOME] if home else []
        settings: dict[str, dict[str, str]] = {"credentials": {}, "host": {}}
        for path in filter(Path.is_file, paths):
            try:
                for kind, host, value in _read_settings(path):
                    settings[kind][host.lower()] = value
            except DiagnosticError as failure:
                # Only the place is told: the line may hold a token.
                problem = failure.diagnostics[0]
                raise error("Cannot read Terraform's settings", f"{problem.span or path}: {problem.summary}.") from None
        return settings


def _read_settings(path: Path) -> Iterator[tuple[str, str, str]]:
    body = with_blocks(parse_file(read_source(path, str(path))), {"credentials": 1, "host": 1})
    for block in body.blocks:
        attributes, value = block.body.attributes, None
        if block.type == "credentials" and "token" in attributes:
            value = constant(attributes["token"], STRING)
        elif block.type == "host" and "services" in attributes:
            value = (constant(attributes["services"], MapType(STRING)) or {}).get(_SERVICE)
        if value and block.labels:
            yield block.type, block.labels[0], value


def resolve_location(url: str, location: str) -> str:
    """A download location that a server gave, which may be relative to the URL that it answered."""
    if not location.startswith(("/", "./", "../")):
        return location
    # Joining would fold the `//` before a subfolder into one slash.
    path, question_mark, query = location.partition("?")
    package, separator, subfolder = path[1:].partition("//")
    return urljoin(url, path[0] + package) + separator + subfolder + question_mark + query


@contextmanager
def _protocol(host: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise error("Cannot download the module", f"{host} does not answer as a module registry does.") from None
