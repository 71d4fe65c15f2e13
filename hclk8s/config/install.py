"""`init`: downloading the modules that a configuration calls."""

from __future__ import annotations

import glob
import os
import posixpath
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from hclk8s.config.downloads import Download, Wanted, modules_folder, read_downloads, shortfall, write_downloads
from hclk8s.config.fetching.packages import download_package, find_package
from hclk8s.config.fetching.registry import Registries
from hclk8s.config.fetching.web import without_secrets
from hclk8s.config.inputs import Options
from hclk8s.config.loader import load_configuration
from hclk8s.config.model import Configuration, ModuleCall
from hclk8s.config.sources import LibrarySource, LocalSource, RemoteSource, parse_source
from hclk8s.hcl.diagnostics import error


def install_modules(
    folder: Path,
    upgrade: bool = False,
    report: Callable[[str], None] = lambda line: None,
    *,
    options: Options = (),
    environ: Mapping[str, str] | None = None,
    workspace: str = "default",
    entry: ModuleCall | None = None,
) -> Configuration:
    """Download each module that is missing or no longer fits its call, or with `upgrade` all of them."""
    environ = os.environ if environ is None else environ
    installer = _Installer(folder.absolute(), upgrade, report, Registries(environ))
    return load_configuration(
        folder, options=options, environ=environ, workspace=workspace, fetch=installer.fetch, entry=entry
    )


def copy_module(text: str, folder: Path, environ: Mapping[str, str]) -> None:
    """`init -from-module`: make a module the folder's root module."""
    if any(not each.name.startswith(".") for each in folder.iterdir()):
        raise error("The folder is not empty", "-from-module copies a module only into an empty folder.")
    source = LocalSource(text) if (folder / text).is_dir() else parse_source(text)
    with tempfile.TemporaryDirectory(prefix="hclk8s-") as scratch:
        if isinstance(source, LibrarySource):
            raise error("That is a built-in module", f'Copy it with "hclk8s library copy {source.name} .".')
        if isinstance(source, LocalSource):
            module = folder / source.path
        else:
            registries, package = Registries(environ), Path(scratch, "package")
            found = find_package(source, registries, "")
            pointed_to = download_package(found, registries.settings, package)
            module = package / _find_subfolder(package, posixpath.join(pointed_to, found.source.subfolder))
        inside = [folder.name] if folder.is_relative_to(module.resolve()) else []
        ignored = shutil.ignore_patterns(".git", ".terraform", *inside)
        shutil.copytree(module, folder, symlinks=True, ignore=ignored, dirs_exist_ok=True)


class _Installer:
    def __init__(self, root: Path, upgrade: bool, report: Callable[[str], None], registries: Registries) -> None:
        self._root = root
        self._upgrade = upgrade
        self._report = report
        self._registries = registries
        self._downloads = read_downloads(root)
        # Each package that this run has fetched, and the folder inside it that its server pointed to.
        self._fetched: dict[RemoteSource, tuple[Path, str]] = {}

    def fetch(self, wanted: Wanted) -> str:
        if self._upgrade or shortfall(self._root, wanted, self._downloads.get(wanted.key)):
            try:
                self._install(wanted)
            except OSError as failure:
                raise error("Cannot install the module", f"{failure}.") from None
        return self._downloads[wanted.key].folder

    def _install(self, wanted: Wanted) -> None:
        key, source = wanted.key, wanted.source
        found = find_package(source, self._registries, wanted.constraint)
        remote, version = found.source, found.version
        self._report(f"Downloading {without_secrets(str(source))}{version and ' '}{version} for {key}")
        package = posixpath.join(modules_folder(), key)
        final = self._root / package
        final.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=final.parent, prefix=".download-") as scratch:
            draft, whole = Path(scratch, "new"), remote._replace(subfolder="")
            if whole in self._fetched:
                earlier, pointed_to = self._fetched[whole]
                shutil.copytree(earlier, draft, symlinks=True)
            else:
                pointed_to = download_package(found, self._registries.settings, draft)
            subfolder = _find_subfolder(draft, posixpath.join(pointed_to, remote.subfolder))
            # The record goes first, so that a run that is killed leaves none for the wrong files.
            if self._downloads.pop(key, None):
                write_downloads(self._root, self._downloads)
            if os.path.lexists(final):
                final.rename(Path(scratch, "old"))
            draft.rename(final)
        self._fetched[whole] = final, pointed_to
        self._downloads[key] = Download(str(source), version, posixpath.normpath(posixpath.join(package, subfolder)))
        write_downloads(self._root, self._downloads)


def _find_subfolder(package: Path, subfolder: str) -> str:
    """`*` stands for the one folder that an archive of a repository has at its top."""
    subfolder = posixpath.normpath(subfolder)
    candidates = map(Path, glob.glob(subfolder, root_dir=package)) if "*" in subfolder else [Path(subfolder)]
    found = [each for each in candidates if (package / each).is_dir()]
    if len(found) != 1 or not (package / found[0]).resolve().is_relative_to(package.resolve()):
        raise error("Module not found in its package", f"The download has no single folder {subfolder!r}.")
    return found[0].as_posix()
