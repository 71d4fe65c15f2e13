"""`init` and `providers lock`: installing a folder's plugins, and keeping its lock file."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from hclk8s.base.platforms import this_platform
from hclk8s.config.cli_settings import CliSettings
from hclk8s.config.model import Configuration
from hclk8s.config.problems import Problems
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, did_you_mean, error, warning
from hclk8s.operations.project import Project
from hclk8s.operations.runs.requirements import Requirement, required_plugins
from hclk8s.plugins.install.installer import Installer
from hclk8s.plugins.install.lock_file import LOCK_FILE, Locked, write_lock_file
from hclk8s.plugins.install.methods import Method, configured_methods
from hclk8s.plugins.install.origins import FolderMirror, NetworkMirror, Registry
from hclk8s.plugins.installed import providers_folder
from hclk8s.plugins.sources import ProviderSource
from hclk8s.state.model import State


class InstallOptions(NamedTuple):
    upgrade: bool = False
    #: If there are any, plugins are taken from these folders alone.
    plugin_folders: Sequence[Path] = ()
    is_lock_readonly: bool = False
    #: Without the backend, what only state needs is not installed.
    reads_state: bool = True
    #: The modules that test files run in place of the root.
    helpers: Sequence[Configuration] = ()


def install_plugins(project: Project, options: InstallOptions, report: Callable[[str], None]) -> list[Diagnostic]:
    """Return the warnings."""
    state = project.store.peek() if options.reads_state else State()
    wanted = _wanted(project, state)
    for helper in options.helpers:
        for source, needed in _wanted(project, State(), helper).items():
            wanted.setdefault(source, Requirement()).constraints += needed.constraints
    if not wanted:
        return []
    if options.upgrade and options.is_lock_readonly:
        raise error("Conflicting flags", "-upgrade changes the lock file, and -lockfile=readonly forbids that.")
    methods = [Method(FolderMirror(each)) for each in options.plugin_folders]
    installer, locked, problems = _installer(project, methods, report), dict(project.plugins.locked), Problems()
    for source, requirement in wanted.items():
        if options.is_lock_readonly and source not in locked:
            problems.add(
                "The lock file is read-only",
                f"It has no entry for {source}. Run init without -lockfile=readonly.",
                None,
            )
            continue
        try:
            with _writing():
                locked[source] = installer.install(
                    source, requirement.version, locked.get(source), upgrade=options.upgrade
                )
        except DiagnosticError as failure:
            problems.errors += failure.diagnostics
    if locked != project.plugins.locked and options.is_lock_readonly:
        problems.warn(
            "The lock file is not updated", "It lacks hashes or constraints that init would have added.", None
        )
    elif locked != project.plugins.locked:
        with _writing():
            write_lock_file(project.folder, locked)
        report(f"Wrote {LOCK_FILE}.")
    problems.raise_errors()
    overridden = [f"{source} is taken from {path}" for source, path in project.plugins.overridden.items()]
    return [
        *problems.warnings,
        *(warning("Development overrides are in effect", f"{each}, unchecked.") for each in overridden),
    ]


def lock_plugins(
    project: Project,
    names: Sequence[str],
    platforms: Sequence[str],
    mirror: Path | str | None,
    report: Callable[[str], None],
) -> bool:
    """Add the hashes for these platforms to the lock file, from the registry or a mirror. Return whether it changed."""
    settings, wanted = CliSettings(project.settings.environ), _wanted(project, project.store.peek())
    origin = (
        FolderMirror(mirror)
        if isinstance(mirror, Path)
        else NetworkMirror(mirror, settings)
        if mirror
        else Registry(settings)
    )
    installer, locked = _installer(project, [Method(origin)], report), dict(project.plugins.locked)
    for platform in platforms:
        if not re.fullmatch(r"[a-z0-9]+_[a-z0-9]+", platform):
            raise error("Invalid platform", f"{platform!r} is not like linux_amd64.")
    for source in map(project.plugins.resolved, names) if names else wanted:
        if source not in wanted:
            raise error(
                "No such provider", f"The folder needs no plugin {source}.{did_you_mean(str(source), map(str, wanted))}"
            )
        version = installer.chosen_version(source, wanted[source].version, locked.get(source))
        hashes = locked[source].hashes if source in locked else frozenset()
        for platform in platforms or [this_platform()]:
            package, name = installer.package(source, version, platform), f"{source} v{version}"
            with _writing(), installer.unpacked(package, name, frozenset(), Path(tempfile.gettempdir())) as (_, found):
                hashes |= found
            report(f"- Obtained the checksums of {name} for {platform} ({package.trust})")
        locked[source] = Locked(version, wanted[source].version, hashes)
    if is_changed := locked != project.plugins.locked:
        with _writing():
            write_lock_file(project.folder, locked)
    return is_changed


def _wanted(project: Project, state: State, helper: Configuration | None = None) -> dict[ProviderSource, Requirement]:
    required = required_plugins(helper or project.configuration, state.records.values(), project.plugins.resolved)
    return {
        source: each for source, each in required.items() if source.as_usually_written not in project.plugins.overridden
    }


def _installer(project: Project, methods: Sequence[Method], report: Callable[[str], None]) -> Installer:
    environ = project.settings.environ
    settings = CliSettings(environ)
    chosen = methods or configured_methods(project.folder, settings)
    return Installer(providers_folder(project.folder, environ), chosen, settings.plugin_cache, report)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise error("Cannot install the plugins", f"{failure.filename}: {failure.strerror}.") from None
