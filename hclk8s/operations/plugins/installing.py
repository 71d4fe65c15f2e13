"""`init` and `providers lock`: installing a folder's plugins, and keeping its lock file."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from hclk8s.base.platforms import this_platform
from hclk8s.base.structs import replace
from hclk8s.config.cli_settings import CliSettings
from hclk8s.config.model import Configuration
from hclk8s.config.problems import Problems
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, did_you_mean, error, warning
from hclk8s.operations.project import Project
from hclk8s.operations.runs.native import native_provider
from hclk8s.operations.runs.requirements import required_plugins
from hclk8s.plugins.install.hosts import Choice, choose_hosts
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
    settings, problems = CliSettings(project.settings.environ), Problems()
    if settings.named_file and not os.path.exists(settings.named_file):
        problems.warn("The file of CLI settings is missing", f"{settings.named_file} does not exist.", None)
    written = _wanted(project, project.store.peek() if options.reads_state else State(), options.helpers)
    if not written:
        return problems.warnings
    if options.upgrade and options.is_lock_readonly:
        raise error("Conflicting flags", "-upgrade changes the lock file, and -lockfile=readonly forbids that.")
    methods, before = [Method(FolderMirror(each)) for each in options.plugin_folders], project.plugins.locked
    installer = _installer(project, settings, methods or configured_methods(project.folder, settings), report)
    with _writing():
        choices = choose_hosts(
            written, before, installer, keeps_installed=not options.upgrade, is_lock_readonly=options.is_lock_readonly
        )
    locked = dict(before)
    for choice in choices:
        source = choice.source
        if options.is_lock_readonly and source not in before:
            problems.add(
                "The lock file is read-only",
                f"It has no entry for {source}. Run init without -lockfile=readonly.",
                None,
            )
            continue
        try:
            with _writing():
                locked[source] = replace(installer, methods=choice.methods).install(
                    source, choice.constraints, choice.locked, upgrade=options.upgrade
                )
        except DiagnosticError as failure:
            problems.errors += failure.diagnostics
    if not options.is_lock_readonly:
        locked = _without_replaced(locked, choices, problems)
    if not options.is_lock_readonly and options.reads_state and not problems.errors:
        needed = {each.source.as_usually_written for each in choices} | project.plugins.overridden.keys()
        locked = {
            source: each
            for source, each in locked.items()
            if source.as_usually_written in needed or _is_built_in(source)
        }
    if locked != before and options.is_lock_readonly:
        problems.warn(
            "The lock file is not updated", "It lacks hashes or constraints that init would have added.", None
        )
    elif locked != before:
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
) -> tuple[bool, list[Diagnostic]]:
    """Add the hashes for these platforms to the lock file, from the registry or a mirror.

    Return whether it changed, and the warnings.
    """
    settings, written = CliSettings(project.settings.environ), _wanted(project, project.store.peek())
    origin = (
        FolderMirror(mirror)
        if isinstance(mirror, Path)
        else NetworkMirror(mirror, settings)
        if mirror
        else Registry(settings)
    )
    installer, locked = _installer(project, settings, [Method(origin)], report), dict(project.plugins.locked)
    for platform in platforms:
        if not re.fullmatch(r"[a-z0-9]+_[a-z0-9]+", platform):
            raise error("Invalid platform", f"{platform!r} is not like linux_amd64.")
    needed = {each.as_usually_written for each in written}
    named = {ProviderSource.parse(each).as_usually_written for each in names} or needed
    for source in sorted(named - needed):
        advice = did_you_mean(str(source), map(str, needed))
        raise error("No such provider", f"The folder needs no plugin {source}.{advice}")
    chosen = {source: each for source, each in written.items() if source.as_usually_written in named}
    choices, problems = choose_hosts(chosen, locked, installer, keeps_installed=False), Problems()
    for source, constraints, entry, _ in choices:
        version = installer.chosen_version(source, constraints, entry)
        hashes = entry.hashes if entry else frozenset()
        for platform in platforms or [this_platform()]:
            package, name = installer.package(source, version, platform), f"{source} v{version}"
            with _writing(), installer.unpacked(package, name, frozenset(), Path(tempfile.gettempdir())) as (_, found):
                hashes |= found
            report(f"- Obtained the checksums of {name} for {platform} ({package.trust})")
        locked[source] = Locked(version, constraints, hashes)
    locked = _without_replaced(locked, choices, problems)
    if is_changed := locked != project.plugins.locked:
        with _writing():
            write_lock_file(project.folder, locked)
    return is_changed, problems.warnings


def _wanted(project: Project, state: State, helpers: Sequence[Configuration] = ()) -> dict[ProviderSource, list[str]]:
    """The constraints of each plugin, by its source as it is written."""
    wanted: dict[ProviderSource, list[str]] = {}
    for configuration in (project.configuration, *helpers):
        for source, needed in required_plugins(configuration, (), ProviderSource.parse).items():
            wanted.setdefault(source, []).extend(needed.constraints)
    # A state always spells out a host, which was only the choice of the tool that wrote it.
    configured = {each.as_usually_written for each in wanted}
    for written in sorted({each.provider_source for each in state.records.values()} - {""}):
        if (source := ProviderSource.parse(written).as_usually_written) not in configured:
            wanted[source] = []
    overridden = project.plugins.overridden
    return {source: each for source, each in wanted.items() if source.as_usually_written not in overridden}


def _without_replaced(
    locked: Mapping[ProviderSource, Locked], choices: Sequence[Choice], problems: Problems
) -> dict[ProviderSource, Locked]:
    """Leave out each entry whose provider is now locked under the other public registry."""
    chosen = {each.source for each in choices}
    successors = {each.as_usually_written: each for each in chosen if each in locked}
    replaced = {old: new for old in locked if old not in chosen and (new := successors.get(old.as_usually_written))}
    if replaced:
        lines = "".join(f"  {old} is now {new} v{locked[new].version}\n" for old, new in sorted(replaced.items()))
        advice = 'The hashes are new, since the registries have their own builds. Terraform will need another "init".'
        problems.warn("Entries of the lock file are rewritten", lines + advice, None)
    return {source: each for source, each in locked.items() if source not in replaced}


def _is_built_in(source: ProviderSource) -> bool:
    """Its entry in the lock file is another tool's, and so is left alone."""
    return source.type == "null" or bool(native_provider(source.type))


def _installer(
    project: Project, settings: CliSettings, methods: Sequence[Method], report: Callable[[str], None]
) -> Installer:
    home, cache = providers_folder(project.folder, settings.environ), settings.plugin_cache
    return Installer(home, methods, cache and (project.folder / cache).absolute(), report, settings.trusts_plugin_cache)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise error("Cannot install the plugins", f"{failure.filename}: {failure.strerror}.") from None
