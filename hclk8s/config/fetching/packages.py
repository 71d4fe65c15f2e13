"""Fetching a module's package in the way that its source calls for."""

from __future__ import annotations

import posixpath
import shutil
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from hclk8s.config.cli_settings import CliSettings
from hclk8s.config.fetching.archives import FORMATS, unpack_archive
from hclk8s.config.fetching.buckets import BUCKETS, download_from_bucket
from hclk8s.config.fetching.git import clone, clone_mercurial
from hclk8s.config.fetching.registry import Registries, resolve_location
from hclk8s.config.fetching.web import get, module_saver, netrc_login, without_secrets
from hclk8s.config.sources import RegistrySource, RemoteSource, parse_source
from hclk8s.hcl.diagnostics import error

_MOST_POINTERS = 10
_CLONERS = {"git": clone, "hg": clone_mercurial}


class Package(NamedTuple):
    source: RemoteSource
    #: These two are a registry's, as in `Release`.
    version: str = ""
    token: str | None = None


def find_package(source: RegistrySource | RemoteSource, registries: Registries, constraint: str) -> Package:
    if isinstance(source, RemoteSource):
        return Package(source)
    version, location, token = registries.find(source, constraint)
    remote = _remote(location) if token is None else RemoteSource("", location, "", "")
    return Package(remote._replace(subfolder=posixpath.join(remote.subfolder, source.subfolder)), version, token)


def download_package(package: Package, settings: CliSettings, destination: Path) -> str:
    """Fetch the whole of it. Return the folder in it that the server pointed to, if it did."""
    if package.token is None:
        return _download(package.source, settings, destination, _MOST_POINTERS)
    from hclk8s.base.http import bearer_token

    unpack_archive(module_saver(package.source.url, bearer_token(package.token)), None, "", destination)
    return ""


def _download(source: RemoteSource, settings: CliSettings, destination: Path, pointers: int) -> str:
    getter, parameters = _getter_of(source), dict(parse_qsl(source.query))
    name = source.url.partition("#")[0]
    archive = parameters.get("archive") or next((each for each in FORMATS if name.endswith(f".{each}")), "")
    archive, checksum = "" if archive in ("false", "0") else archive, parameters.get("checksum", "")
    if checksum and not archive:
        raise error("Invalid module source", "Only an archive can have a checksum.")
    # The rest of the query stays as it is written, since it may be signed.
    query = [each for each in source.query.split("&") if each and not each.startswith(("archive=", "checksum="))]
    if getter in _CLONERS:
        _CLONERS[getter](source.url, parameters, destination)
    elif getter in BUCKETS:
        download_from_bucket(getter, source.url, parameters, archive, destination)
    elif getter == "oci":
        from hclk8s.config.fetching.oci import download_oci_module

        download_oci_module(source.url, parse_qsl(source.query, keep_blank_values=True), settings, destination)
    elif getter == "file":
        _copy(Path(unquote(urlsplit(source.url).path)), archive, checksum, destination)
    elif getter not in ("http", "https"):
        known = "git, hg, http, https, s3, gcs, oci and file"
        raise error("Unsupported module source", f'There is no way to download by "{getter}". There are {known}.')
    elif archive:
        url = f"{source.url}?{'&'.join(query)}" if query else source.url
        unpack_archive(module_saver(url, netrc_login(url)), archive, checksum, destination)
    else:
        target = _pointed_to(f"{source.url}?{'&'.join([*query, 'terraform-get=1'])}")
        if not pointers:
            raise error("Cannot download the module", "Its servers point to each other without end.")
        return posixpath.join(_download(target, settings, destination, pointers - 1), target.subfolder)
    return ""


def _getter_of(source: RemoteSource) -> str:
    return source.getter or source.url.partition("://")[0].lower()


def _copy(path: Path, archive: str, checksum: str, destination: Path) -> None:
    if not archive:
        shutil.copytree(path, destination, symlinks=True, ignore=shutil.ignore_patterns(".terraform"))
        return
    with path.open("rb") as original:
        unpack_archive(lambda file: shutil.copyfileobj(original, file), archive, checksum, destination)


def _remote(location: str) -> RemoteSource:
    """The source that a server gave. It may not have us read this machine's files."""
    source = parse_source(location)
    if not isinstance(source, RemoteSource) or _getter_of(source) == "file":
        raise error("Cannot download the module", "Its server gave a location that is not a URL.")
    return source


def _pointed_to(url: str) -> RemoteSource:
    page = get(url, use_netrc=True)
    if not (location := page.headers.get("X-Terraform-Get") or _pointer_in(page.content)):
        detail = f'{without_secrets(url)} names no archive. Add "?archive=zip", or "git::" before a repository.'
        raise error("Cannot download the module", detail)
    return _remote(resolve_location(page.url, location))


def _pointer_in(page: bytes) -> str:
    """The content of the page's `<meta name="terraform-get">`."""
    found = []

    class Parser(HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
            if tag == "meta" and ("name", "terraform-get") in attrs:
                found.append(dict(attrs).get("content") or "")

    Parser().feed(page.decode(errors="replace"))
    return next(iter(found), "")
