"""Noticing edits to a local chart, which the plugin does not see unless the chart's version changes."""

import base64
import codecs
import hashlib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.values import Value
from hclk8s.mapping.yaml_documents import read_documents


def local_chart(folder: Path, release: Value) -> Path | None:
    """The chart's folder or archive, if it is on this machine."""
    repository, chart = release["repository"] or "", release["chart"]
    if not isinstance(repository, str) or not isinstance(chart, str) or "://" in repository + chart:
        return None
    path = folder / repository / chart
    return path if (path / "Chart.yaml").is_file() or path.is_file() else None


def chart_files(chart: Path) -> dict[str, bytes]:
    """By relative path, the files that Helm would load."""
    try:
        if chart.is_file():
            return {chart.name: chart.read_bytes()}
        paths = {path.relative_to(chart).as_posix(): path for path in sorted(chart.rglob("*")) if path.is_file()}
        rules = paths[".helmignore"].read_text("utf-8-sig", "replace").splitlines() if ".helmignore" in paths else []
        patterns = [".git", *(rule.strip().strip("/") for rule in rules if rule.strip() and rule[0] not in "#!")]
        return {name: path.read_bytes() for name, path in paths.items() if not _is_ignored(name, patterns)}
    except OSError as failure:
        raise error("Cannot read the chart", f"{failure.filename}: {failure.strerror}.") from None


def _is_ignored(name: str, patterns: list[str]) -> bool:
    parts = name.split("/")
    starts = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
    return any(fnmatchcase(each, pattern) for pattern in patterns for each in (starts if "/" in pattern else parts))


def digest_of(files: Mapping[str, bytes]) -> str:
    listing = [(name, hashlib.sha256(content).hexdigest()) for name, content in files.items()]
    return hashlib.sha256(repr(listing).encode()).hexdigest()


def is_installed_from(files: Mapping[str, bytes], recorded: Mapping[str, Any]) -> bool:
    """For a release that someone else installed. Helm's record has the templates and defaults, but no subchart."""
    if "Chart.yaml" not in files:
        return True
    theirs = {each["name"]: base64.b64decode(each.get("data") or "") for each in recorded.get("templates") or ()}
    ours = {
        name: content.removeprefix(codecs.BOM_UTF8)
        for name, content in files.items()
        if name.startswith("templates/") and "/." not in name
    }
    documents = read_documents(files.get("values.yaml", b"").decode("utf-8-sig", "replace"), "values.yaml")
    # Helm merges the defaults of subcharts into those that it records.
    has_subcharts = any(name.startswith("charts/") for name in files)
    return theirs == ours and (
        has_subcharts or (documents[0].data if documents else {}) == (recorded.get("values") or {})
    )
