"""Choosing a version of a provider, fetching its package, checking it, and putting it where runs look for it."""

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from hclk8s.base.platforms import this_platform
from hclk8s.config.fetching.web import save
from hclk8s.config.versions import meets, newest_allowed
from hclk8s.hcl.diagnostics import error
from hclk8s.plugins.install.hashes import archive_hash, folder_hash
from hclk8s.plugins.install.lock_file import LOCK_FILE, Locked
from hclk8s.plugins.install.methods import Method, offers
from hclk8s.plugins.install.origins import Package
from hclk8s.plugins.installed import package_place, unsuited_lock
from hclk8s.plugins.sources import ProviderSource

_MEGABYTE = 1 << 20
#: Progress is reported each time a download has grown by this much.
_REPORTED_BYTES = 50 * _MEGABYTE


class Installer(Struct, frozen=True):
    #: The folder's `.terraform/providers`.
    home: Path
    methods: Sequence[Method]
    cache: Path | None
    report: Callable[[str], None]
    #: Whether a cached package is taken although the lock file has no hash to check it by.
    trusts_cache: bool = False

    def has(self, source: ProviderSource, locked: Locked) -> bool:
        """Whether what the lock file asks for is in the folder or the cache, so that nothing need be fetched."""
        place = package_place(source, locked.version)
        return any(_is_among(each / place, locked.hashes) for each in (self.home, self.cache) if each)

    def install(self, source: ProviderSource, constraints: str, locked: Locked | None, *, upgrade: bool) -> Locked:
        """Return what the lock file should now say."""
        version = self.chosen_version(source, constraints, None if upgrade else locked)
        known = locked.hashes if locked and locked.version == version else frozenset()
        place = package_place(source, version)
        cached = self.cache / place if self.cache else None
        if cached and self.trusts_cache and not known and any(cached.glob(f"terraform-provider-{source.type}*")):
            known = frozenset({folder_hash(cached)})
        if _is_among(self.home / place, known):
            self.report(f"- Using previously installed {source} v{version}")
        elif cached and _is_among(cached, known):
            self.report(f"- Using {source} v{version} from the plugin cache")
            _put(self.home / place, cached, as_link=True)
        else:
            self.report(f"- Installing {source} v{version}...")
            package = self.package(source, version, this_platform())
            with self.unpacked(package, f"{source} v{version}", known, (cached or self.home / place).parent) as (
                files,
                hashes,
            ):
                is_mirrored = files == package.location
                _put(self.home / place if is_mirrored else cached or self.home / place, files, as_link=is_mirrored)
            if cached and not is_mirrored:
                _put(self.home / place, cached, as_link=True)
            known |= hashes
            self.report(f"- Installed {source} v{version} ({package.trust})")
        return Locked(version, constraints, known)

    def chosen_version(self, source: ProviderSource, constraints: str, locked: Locked | None) -> str:
        if locked:
            if not meets(locked.version, constraints):
                raise unsuited_lock(source, locked, constraints)
            return locked.version
        versions = [version for _, offered in offers(self.methods, source) for version in offered]
        if version := newest_allowed(versions, constraints):
            return version
        places = ", ".join(str(each.origin) for each in self.methods if each.covers(source)) or "no allowed place"
        newest = newest_allowed(versions, "")
        detail = f'No version meets "{constraints}". The newest is {newest}.' if newest else "It has no release there."
        raise error(f"Cannot find {source}", f"It was looked for in {places}. {detail}")

    def package(self, source: ProviderSource, version: str, platform: str) -> Package:
        for origin, offered in offers(self.methods, source):
            if version in offered and (package := origin.package(source, version, platform)):
                return package
        raise error(f"Cannot find {source}", f"Version {version} has no package for {platform}.")

    @contextmanager
    def unpacked(
        self, package: Package, name: str, known: frozenset[str], beside: Path
    ) -> Iterator[tuple[Path, frozenset[str]]]:
        """The package's verified files, and the hashes for the lock file. `known` are those that it has already."""
        beside.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=beside, prefix=".download-") as scratch:
            files = package.location if isinstance(package.location, Path) else self._download(package, Path(scratch))
            actual = set()
            if not files.is_dir():
                actual.add(archive_hash(files))
                files = _unzipped(files, Path(scratch, "files"), name)
            actual.add(digest := folder_hash(files))
            if package.expected and actual.isdisjoint(package.expected):
                raise error(
                    f"Wrong checksum for {name}", "The download is not what its origin lists. It was not installed."
                )
            # A lock file made on another platform has other hashes, but its archive hashes cover all platforms.
            if known and actual.isdisjoint(known):
                advice = 'If the lock file was made on another platform, run "hclk8s providers lock".'
                raise error(
                    f"{name} does not match the lock file",
                    f"It has none of the hashes in {LOCK_FILE}, and was not installed. {advice}",
                )
            if not any(files.glob("terraform-provider-*")):
                raise error(f"Cannot install {name}", "Its package holds no plugin.")
            yield files, package.vouched | (package.expected & actual) | {digest}

    def _download(self, package: Package, folder: Path) -> Path:
        with (folder / "package.zip").open("wb") as file:
            save(str(package.location), file, self._report_progress, package.login, package.retries)
        return folder / "package.zip"

    def _report_progress(self, size: int, total: int) -> None:
        if size % _REPORTED_BYTES == 0:
            of_total = f" of {total // _MEGABYTE}" if total else ""
            self.report(f"  {size // _MEGABYTE}{of_total} MB")


def _is_among(folder: Path, hashes: frozenset[str]) -> bool:
    return folder.is_dir() and folder_hash(folder) in hashes


def _unzipped(archive: Path, folder: Path, name: str) -> Path:
    """`zipfile` keeps every entry inside the folder, and makes no links."""
    try:
        with zipfile.ZipFile(archive) as entries:
            for entry in entries.infolist():
                is_program = entry.external_attr >> 16 & 0o100 or entry.filename.startswith("terraform-provider-")
                os.chmod(entries.extract(entry, folder), 0o755 if is_program or entry.is_dir() else 0o644)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise error(f"Cannot unpack {name}", "The download is not a whole zip archive.") from None
    return folder


def _put(place: Path, files: Path, *, as_link: bool) -> None:
    if place.exists() and place.resolve() == files.resolve():
        return
    if place.is_symlink():
        place.unlink()
    shutil.rmtree(place, ignore_errors=True)
    place.parent.mkdir(parents=True, exist_ok=True)
    if as_link:
        place.symlink_to(files)
    else:
        files.rename(place)
