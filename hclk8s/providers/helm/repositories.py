"""What Helm's own folders tell of a chart, and its record of a release does not: the repository, and the archive."""

import hashlib
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from hclk8s.mapping.objects import dig

#: Under the home folder.
_USUAL = (
    {"CONFIG": "Library/Preferences", "CACHE": "Library/Caches"}
    if sys.platform == "darwin"
    else {"CONFIG": ".config", "CACHE": ".cache"}
)
#: An index repeats these from each chart, and they tell two charts of one name and version apart.
_TELLING = ("version", "appVersion", "description", "home")


def repository_of(chart: Mapping[str, Any], environ: Mapping[str, str]) -> str:
    """The URL, given the chart's metadata. It is empty unless just one repository fits, and has no password in it."""
    listing = environ.get("HELM_REPOSITORY_CONFIG") or _helm_folder("CONFIG", environ) / "repositories.yaml"
    indexes = repository_cache(environ)
    urls = {
        str(dig(each, "url") or "").rstrip("/")
        for each in dig(_read(Path(listing)), "repositories") or ()
        if _lists(indexes / f"{dig(each, 'name')}-index.yaml", chart)
    }
    return url if len(urls) == 1 and "@" not in urlsplit(url := urls.pop()).netloc else ""


def repository_cache(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HELM_REPOSITORY_CACHE") or _helm_folder("CACHE", environ) / "repository")


def download_digest(cache: Path, reference: str, name: str, version: str) -> str:
    """Of the archive that Helm has just downloaded, or empty. Helm names the file after the end of its URL."""
    names = (urlsplit(reference).path.rpartition("/")[2], f"{name}-{version}.tgz")
    archive = next((cache / each for each in names if (cache / each).is_file()), None)
    return hashlib.sha256(archive.read_bytes()).hexdigest() if archive else ""


def _helm_folder(purpose: str, environ: Mapping[str, str]) -> Path:
    base = environ.get(f"XDG_{purpose}_HOME") or Path(environ.get("HOME") or Path.home()) / _USUAL[purpose]
    return Path(environ.get(f"HELM_{purpose}_HOME") or Path(base) / "helm")


def _lists(index: Path, chart: Mapping[str, Any]) -> bool:
    entries = dig(_read(index, must_mention=chart["name"]), "entries", chart["name"]) or ()
    return any(all((dig(each, key) or "") == chart.get(key, "") for key in _TELLING) for each in entries)


def _read(path: Path, must_mention: str = "") -> Any:
    """Every scalar stays text. None if it is missing or damaged. An index can be too large to parse in vain."""
    with suppress(OSError, yaml.YAMLError):
        if must_mention.encode() in (content := path.read_bytes()):
            return yaml.load(content, yaml.CBaseLoader)
    return None
