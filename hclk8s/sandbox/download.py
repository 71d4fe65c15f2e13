"""Fetching a toolset with py-rattler, which needs no conda on the machine."""

import asyncio
import shutil
from pathlib import Path

import rattler
from rattler import exceptions

from hclk8s.hcl.diagnostics import error
from hclk8s.sandbox.toolsets import Progress, Toolset, unsupported_platform

CHANNEL = "conda-forge"


def download(toolset: Toolset, prefix: Path, progress: Progress) -> None:
    # The prefix gets hard links to what is unpacked here, so nothing is lost when this goes.
    scratch = prefix / ".download"
    scratch.mkdir(parents=True)
    try:
        asyncio.run(_download(toolset, prefix, scratch, progress))
    except exceptions.SolverError as problem:
        raise unsupported_platform() from problem
    except (exceptions.GatewayError, exceptions.InstallerError, exceptions.IoError) as problem:
        raise error(f"Cannot download {', '.join(toolset.versions)} from conda-forge", str(problem)) from problem
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


async def _download(toolset: Toolset, prefix: Path, scratch: Path, progress: Progress) -> None:
    activity = f"Downloading {toolset.name} from conda-forge"
    progress(activity, 0, 0)
    solution = await rattler.solve(
        [CHANNEL],
        toolset.specs,
        gateway=rattler.Gateway(cache_dir=scratch / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    records = [record for record in solution if toolset.with_dependencies or record.name.normalized in toolset.versions]
    total = sum(record.size or 0 for record in records)
    # The callbacks that we inherit are meant to do nothing, but mypy takes an empty body for an abstract one.
    counter = _ByteCounter(activity, total, progress)  # type: ignore[abstract]
    await rattler.install(records, prefix, cache_dir=scratch / "packages", show_progress=False, reporter=counter)


class _ByteCounter(rattler.InstallerReporter):
    """Adds up parallel downloads. Each is known by the token that the callback before it returned."""

    def __init__(self, activity: str, total: int, progress: Progress) -> None:
        self._activity = activity
        self._total = total
        self._progress = progress
        self._received: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._received[download_idx] = progress
        self._progress(self._activity, sum(self._received.values()), self._total)
