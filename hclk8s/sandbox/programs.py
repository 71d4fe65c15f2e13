"""Pinned programs from conda-forge, installed into the user's cache on first use."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

from hclk8s.base.files import replace_file
from hclk8s.sandbox.locking import locked
from hclk8s.sandbox.toolsets import Progress, Toolset, no_progress


def install(toolset: Toolset, progress: Progress = no_progress) -> Path:
    """The toolset's prefix, installed first if it is absent, unfinished or damaged."""
    prefix = toolset.prefix
    if _is_whole(prefix):
        return prefix
    with locked(prefix.parent):
        if not _is_whole(prefix):
            from hclk8s.sandbox.download import download

            shutil.rmtree(prefix, ignore_errors=True)
            download(toolset, prefix, progress)
            sizes = {str(path.relative_to(prefix)): path.stat().st_size for path in prefix.rglob("*") if path.is_file()}
            replace_file(prefix / _RECEIPT, json.dumps(sizes).encode())
    return prefix


_RECEIPT = "installed.json"


def _is_whole(prefix: Path) -> bool:
    try:
        sizes = dict(json.loads((prefix / _RECEIPT).read_bytes()))
        return bool(sizes) and all((prefix / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError, TypeError):
        return False
