"""The plugins that a folder has installed. Each is checked against the lock file before it can be run."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path

from hclk8s.base.platforms import this_platform
from hclk8s.config.cli_settings import CliSettings
from hclk8s.config.versions import meets
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.plugins.install.hashes import folder_hash
from hclk8s.plugins.install.lock_file import LOCK_FILE, Locked, read_lock_file
from hclk8s.plugins.plugin import Plugin
from hclk8s.plugins.process import Launch
from hclk8s.plugins.sources import ProviderSource

#: Starting takes many system calls, and beside a busy thread each would wait for the interpreter. Only hashing a
#: package takes longer than this, and that goes on in the background.
_HEAD_START_SECONDS = 0.05


def providers_folder(folder: Path, environ: Mapping[str, str]) -> Path:
    return folder / (environ.get("TF_DATA_DIR") or ".terraform") / "providers"


def package_place(source: ProviderSource, version: str) -> Path:
    """Where a package is, within `.terraform/providers` or the plugin cache."""
    return Path(*source, version, this_platform())


def development_builds(folder: Path, settings: CliSettings) -> dict[ProviderSource, Path]:
    """The folders that `dev_overrides` names. Their plugins have no version, and no entry in the lock file."""
    return {
        ProviderSource.parse(name).as_usually_written: folder / overrides.required(name)
        for block in settings.blocks("provider_installation")[:1]
        for _, overrides in block.sections("dev_overrides")
        for name, _ in overrides.entries
    }


class InstalledPlugins:
    """Nothing is read until a plugin is asked for. Any thread may ask."""

    def __init__(self, launch: Launch, constraints_of: Callable[[ProviderSource], str]) -> None:
        self._launch, self._constraints_of = launch, constraints_of
        self._found: dict[ProviderSource, Plugin | None] = {}
        self._locks: dict[ProviderSource, threading.Lock] = {}
        self._closing, self._is_closed = threading.Lock(), False

    @cached_property
    def locked(self) -> dict[ProviderSource, Locked]:
        return read_lock_file(self._launch.folder)

    @cached_property
    def overridden(self) -> dict[ProviderSource, Path]:
        return development_builds(self._launch.folder, CliSettings(self._launch.environ))

    def resolved(self, written: str) -> ProviderSource:
        """A state written with one of the two big registries also works with the other's build."""
        source = ProviderSource.parse(written).among(self.locked)
        twin = source.as_usually_written.among(self.locked)
        return twin if source not in self.locked and twin in self.locked else source

    def find(self, written: str) -> Plugin | None:
        """None if it is not installed. Raises if what is installed is not what the lock file says."""
        source = self.resolved(written)
        with self._locks.setdefault(source, threading.Lock()):
            if source not in self._found:
                self._found[source] = self._verified(source)
            return self._found[source]

    def _folder(self, source: ProviderSource) -> Path:
        home = providers_folder(self._launch.folder, self._launch.environ)
        return home / package_place(source, self.locked[source].version)

    def start_spares(self, written_sources: Iterable[str]) -> None:
        """Start a process of each plugin ahead of need. Whatever goes wrong is met again by a run that needs it."""
        threads = [threading.Thread(target=self._start_spare, args=(each,), daemon=True) for each in written_sources]
        deadline = time.monotonic() + _HEAD_START_SECONDS
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        if any(list(self._found.values())):
            # For the same reason, a worker would take up to a second over these imports, and this thread 50 ms.
            for name in ("channel", "schemas"):
                import_module(f"hclk8s.plugins.protocol.{name}")

    def _start_spare(self, written: str) -> None:
        with suppress(DiagnosticError, OSError):
            plugin = self.find(written)
            with self._closing:
                if plugin and not self._is_closed:
                    plugin.start_spare()

    def close(self) -> None:
        with self._closing:
            self._is_closed = True
        for plugin in filter(None, list(self._found.values())):
            plugin.close()

    def _verified(self, source: ProviderSource) -> Plugin | None:
        if folder := self.overridden.get(source.as_usually_written):
            return Plugin(source, "", _executable(folder, source), "", self._launch)
        if (locked := self.locked.get(source)) is None:
            return None
        if not meets(locked.version, constraints := self._constraints_of(source)):
            raise unsuited_lock(source, locked, constraints)
        if not (folder := self._folder(source)).is_dir():
            return None
        try:
            digest = folder_hash(folder)
        except OSError as failure:
            raise error(f"Cannot read the plugin {source}", f"{failure.filename}: {failure.strerror}.") from None
        if digest not in locked.hashes:
            detail = f'What is in {folder} has none of the hashes in {LOCK_FILE}, so it is not run. Run "hclk8s init".'
            raise error(f"The plugin {source} does not match the lock file", detail)
        return Plugin(source, locked.version, _executable(folder, source), digest, self._launch)


def unsuited_lock(source: ProviderSource, locked: Locked, constraints: str) -> DiagnosticError:
    detail = (
        f'It has version {locked.version}, and the configuration wants "{constraints}". Run "hclk8s init -upgrade".'
    )
    return error(f"The lock file does not suit {source}", detail)


def _executable(folder: Path, source: ProviderSource) -> Path:
    if found := sorted(each for each in folder.glob(f"terraform-provider-{source.type}*") if each.is_file()):
        return found[0].absolute()
    raise error(f"The plugin {source} cannot be started", f"{folder} has no terraform-provider-{source.type}.")
