"""What a module's `source` means: a folder, a built-in module, a registry's module, or a download."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from hclk8s.hcl.diagnostics import error

DEFAULT_REGISTRY = "registry.opentofu.org"
# Terraform and OpenTofu record the same hostless source, each under its own registry.
_DEFAULT_REGISTRIES = (DEFAULT_REGISTRY, "registry.terraform.io")
_FORGES = ("github.com", "bitbucket.org")
_REGISTRY_MODULE = r"(?:([\w.-]+(?::\d+)?)/)?(\w[\w-]*/\w[\w-]*/[0-9a-z]+)"
_LOCAL_ARCHIVE = r"/[^?]*\.(?:zip|tar\.(?:gz|bz2|tbz2|xz)|tgz|txz)(?://.*|\?.*)?"
# Such a password would pass for a port and a path, and be printed as one.
_UNESCAPED_PASSWORD = r"[\w+.-]+://[^/?#@:\[]*:(?!\d*[/?#])[^/?#@]*[/?#].*@"


class LocalSource(NamedTuple):
    path: str


class LibrarySource(NamedTuple):
    name: str


class RegistrySource(NamedTuple):
    """`host` is empty if the source names none, and `package` is NAMESPACE/NAME/SYSTEM."""

    host: str
    package: str
    subfolder: str

    def __str__(self) -> str:
        return f"{self.host or DEFAULT_REGISTRY}/{self.package}{'//' if self.subfolder else ''}{self.subfolder}"


class RemoteSource(NamedTuple):
    """`getter` is what stands before `::`, and is empty for a plain URL."""

    getter: str
    url: str
    subfolder: str
    query: str

    def __str__(self) -> str:
        """The form in which Terraform records it."""
        getter, subfolder = self.getter and f"{self.getter}::", self.subfolder and f"//{self.subfolder}"
        return f"{getter}{self.url}{subfolder}{'?' if self.query else ''}{self.query}"


ModuleSource = LocalSource | LibrarySource | RegistrySource | RemoteSource


def parse_source(text: str) -> ModuleSource:
    """No message quotes the source, as a URL may hold a password."""
    if re.fullmatch(_LOCAL_ARCHIVE, text):
        text = f"file://{text}"
    if text in (".", "..") or text.startswith(("./", "../", ".\\", "..\\", "/")):
        return LocalSource(text.replace("\\", "/"))
    if found := re.fullmatch(r"hclk8s/([\w-]+)", text):
        return LibrarySource(found[1])
    getter, rest = forced.groups() if (forced := re.fullmatch(r"([A-Za-z0-9]+)::(.+)", text)) else ("", text)
    if re.match(_UNESCAPED_PASSWORD, rest):
        raise error("Invalid module source", 'In a password, write "/" as %2F, "?" as %3F and "#" as %23.')
    rest, _, query = rest.partition("?")
    url, subfolder = _split_subfolder(rest)
    if not getter and "://" not in url and (stored := _in_object_store(url)):
        return RemoteSource(*stored, subfolder, query)
    registry = None if getter or query else re.fullmatch(_REGISTRY_MODULE, url)
    if registry and registry[1] not in _FORGES:
        return RegistrySource((registry[1] or "").lower(), registry[2], subfolder)
    if url.partition("/")[0] in _FORGES and url.count("/") >= 2:
        host, owner, repository, *inner = url.split("/")
        url = f"https://{host}/{owner}/{repository.removesuffix('.git')}.git"
        return RemoteSource("git", url, _clean_subfolder("/".join([*inner, subfolder])), query)
    if (scp := re.fullmatch(r"(\w[\w.-]*)@(\w[\w.-]*):/?(.+)", url)) and (scp[1] == "git" or getter == "git"):
        return RemoteSource("git", f"ssh://{scp[1]}@{scp[2]}/{scp[3]}", subfolder, query)
    if getter and url.startswith("/"):
        url = f"file://{url}"
    if not re.match(r"[A-Za-z][\w+.-]*://", url) and not getter:
        detail = 'It is not a registry address, a git address or a URL. A local path must start with "./" or "../".'
        raise error("Invalid module source", detail)
    return RemoteSource(getter or ("git" if url.startswith("git://") else ""), url, subfolder, query)


def _in_object_store(url: str) -> tuple[str, str] | None:
    """The getter and the full URL for a shorthand such as BUCKET.s3.amazonaws.com/KEY."""
    if found := re.fullmatch(r"(?:([^/]+)\.)?(s3(?:-[\w-]+)?)\.amazonaws\.com/(.+)", url):
        return "s3", f"https://{found[2]}.amazonaws.com/{found[1] + '/' if found[1] else ''}{found[3]}"
    if found := re.fullmatch(r"([^/]+)\.s3\.([\w-]+)\.amazonaws\.com/(.+)", url):
        return "s3", f"https://s3.{found[2]}.amazonaws.com/{found[1]}/{found[3]}"
    return ("gcs", f"https://{url}") if re.match(r"[^/]+\.googleapis\.com/", url) else None


def _split_subfolder(text: str) -> tuple[str, str]:
    scheme, separator, rest = text.partition("://") if "://" in text else ("", "", text)
    package, _, subfolder = rest.partition("//")
    return scheme + separator + package, _clean_subfolder(subfolder)


def _clean_subfolder(text: str) -> str:
    subfolder = posixpath.normpath(text.strip("/"))
    if subfolder.partition("/")[0] == "..":
        raise error("Invalid module source", 'The folder after "//" leads out of the package.')
    return "" if subfolder == "." else subfolder


def same_source(wanted: RegistrySource | RemoteSource, recorded: ModuleSource) -> bool:
    if isinstance(wanted, RegistrySource) and isinstance(recorded, RegistrySource):
        hosts = (wanted.host,) if wanted.host else ("", *_DEFAULT_REGISTRIES)
        same_package = recorded.package.lower() == wanted.package.lower()
        return recorded.host in hosts and same_package and recorded.subfolder == wanted.subfolder
    if isinstance(wanted, RemoteSource) and isinstance(recorded, RemoteSource):
        return wanted[:3] == recorded[:3] and _parameters(wanted) == _parameters(recorded)
    return False


def _parameters(source: RemoteSource) -> list[tuple[str, str]]:
    """Terraform sorts and escapes the query of some sources."""
    from urllib.parse import parse_qsl

    return sorted(parse_qsl(source.query))
