"""Noticing edits to a local chart, which the plugin does not see unless the chart's version changes."""

import base64
import codecs
import hashlib
import io
import re
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from hclk8s.hcl.diagnostics import error
from hclk8s.hcl.values import Value
from hclk8s.mapping.yaml_documents import read_documents

#: In a record's notes, the digest of the local chart that was installed.
CHART_NOTE = "chart"
_RENDERED = frozenset(
    {"Chart.yaml", "requirements.yaml", "values.yaml", "values.schema.json", "templates", "crds", "charts"}
)
_READS_FILES = re.compile(rb"\.Files|\btpl\s")
_OURS = re.compile(r"state/|\.terraform|Chart\.lock$|.*\.tfstate|.*\.tf$")


def local_chart(folder: Path, release: Value) -> Path | None:
    """The chart's folder or archive, if it is on this machine."""
    repository, chart = release["repository"] or "", release["chart"]
    if not isinstance(repository, str) or not isinstance(chart, str) or "://" in repository + chart:
        return None
    path = folder / repository / chart
    return path if (path / "Chart.yaml").is_file() or path.is_file() else None


def chart_files(chart: Path) -> dict[str, bytes]:
    """By relative path, the files that Helm renders from. A packed subchart counts by what it holds."""
    try:
        if chart.is_file():
            return dict(_unpacked(chart.name, chart.read_bytes()))
        ignoring = chart / ".helmignore"
        rules = ignoring.read_text("utf-8-sig", "replace").splitlines() if ignoring.is_file() else []
        patterns = [".git", *(rule.strip().rstrip("/") for rule in rules if rule.strip() and rule[0] not in "#!")]
        paths = {name: path for name, path in _walk(chart, "") if not _is_ignored(name, patterns)}
        files = _read(paths, (name for name in paths if name.partition("/")[0] in _RENDERED))
        files |= _read(paths, _readable_by_templates(paths.keys() - files.keys(), b"\n".join(files.values()), chart))
        return dict(sorted(files.items()))
    except OSError as failure:
        raise error("Cannot read the chart", f"{failure.filename}: {failure.strerror}.") from None


def _readable_by_templates(names: Iterable[str], code: bytes, chart: Path) -> Iterable[str]:
    """With `tpl`, a value may read a file too. A chart that shares its folder has plans, logs and state beside it."""
    names = [each for each in names if not _OURS.match(each)]
    if not any(chart.glob("*.tf")):
        return names if _READS_FILES.search(code) else ()
    if b".Files" not in code:
        return ()
    return (each for each in names if "/" in each or _is_named(each, code))


def _is_named(name: str, code: bytes) -> bool:
    suffix = Path(name).suffix
    return name.encode() in code or bool(suffix and f"*{suffix}".encode() in code)


def _walk(folder: Path, prefix: str, above: tuple[Path, ...] = ()) -> Iterator[tuple[str, Path]]:
    """Helm follows symbolic links."""
    for path in folder.iterdir():
        if path.is_file():
            yield prefix + path.name, path
        elif path.is_dir() and path.name not in (".git", ".terraform") and path.resolve() not in above:
            yield from _walk(path, f"{prefix}{path.name}/", (*above, folder.resolve()))


def _read(paths: Mapping[str, Path], names: Iterable[str]) -> dict[str, bytes]:
    return dict(each for name in names for each in _unpacked(name, paths[name].read_bytes()))


def _unpacked(name: str, content: bytes) -> Iterator[tuple[str, bytes]]:
    """An archive holds the time at which it was packed."""
    if not (name.endswith(".tgz") and tarfile.is_tarfile(io.BytesIO(content))):
        yield name, content
        return
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        for member in archive:
            if (stream := archive.extractfile(member)) and not member.name.endswith("/Chart.lock"):
                yield from _unpacked(f"{name}/{member.name}", stream.read())


def _is_ignored(name: str, patterns: list[str]) -> bool:
    parts = name.split("/")
    starts = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
    return any(
        fnmatchcase(each, pattern.removeprefix("/"))
        for pattern in patterns
        for each in (starts if "/" in pattern else parts)
    )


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
