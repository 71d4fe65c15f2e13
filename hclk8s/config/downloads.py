"""The record of downloaded modules, in the file and format that `terraform init` uses."""

from __future__ import annotations

import json
import os
import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from hclk8s.base.files import replace_file
from hclk8s.config.sources import RegistrySource, RemoteSource, parse_source, same_source
from hclk8s.config.versions import newest_module_version
from hclk8s.hcl.diagnostics import error


class Download(NamedTuple):
    source: str
    version: str
    folder: str


class Wanted(NamedTuple):
    """A module call that needs a download. `key` is the names of the calls that lead to it, joined by dots."""

    key: str
    source: RegistrySource | RemoteSource
    constraint: str


def modules_folder() -> str:
    """Where downloads go, relative to the root module."""
    return posixpath.join(os.environ.get("TF_DATA_DIR") or ".terraform", "modules")


def read_downloads(root: Path) -> dict[str, Download]:
    name = f"{modules_folder()}/modules.json"
    try:
        entries = json.loads((root / name).read_bytes())["Modules"] or []
        return {e["Key"]: Download(str(e["Source"]), str(e.get("Version", "")), str(e["Dir"])) for e in entries}
    except FileNotFoundError:
        return {}
    except OSError as failure:
        raise error("Cannot read the list of modules", f"{name}: {failure.strerror}.") from None
    except (ValueError, LookupError, TypeError):
        raise error("Damaged list of modules", f'Delete {name} and run "hclk8s init".') from None


def write_downloads(root: Path, downloads: Mapping[str, Download]) -> None:
    entries = [
        {"Key": key, "Source": source, **({"Version": version} if version else {}), "Dir": folder}
        for key, (source, version, folder) in sorted(downloads.items())
    ]
    replace_file(root / modules_folder() / "modules.json", json.dumps({"Modules": entries}).encode())


def shortfall(root: Path, wanted: Wanted, download: Download | None) -> str:
    """Why the download will not do for the call; empty if it will."""
    if download is None or not (root / download.folder).is_dir():
        return "has not been downloaded"
    if not same_source(wanted.source, parse_source(download.source)):
        return "was downloaded from another source"
    if wanted.constraint and not newest_module_version([download.version], wanted.constraint):
        return f'was downloaded at version {download.version}, which does not meet "{wanted.constraint}"'
    return ""
