"""Loading a folder and the tree of modules that it calls."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from hclk8s.config.calls import check_call
from hclk8s.config.downloads import Wanted, read_downloads, shortfall
from hclk8s.config.early_values import EarlyValues
from hclk8s.config.inputs import GivenValues, Options
from hclk8s.config.model import Configuration, Module, ModuleCall, Snapshot
from hclk8s.config.module_files import configuration_files
from hclk8s.config.module_reader import read_module
from hclk8s.config.moves import check_moves
from hclk8s.config.problems import Problems
from hclk8s.config.sources import LibrarySource, LocalSource, RegistrySource, parse_source
from hclk8s.hcl.diagnostics import DiagnosticError, Source, did_you_mean, error
from hclk8s.hcl.limits import MAX_INSTANCES, MAX_MODULE_DEPTH, LimitError, modules_too_deep, too_many_instances
from hclk8s.hcl.parser import read_source
from hclk8s.hcl.syntax import Expression
from hclk8s.hcl.values import Marked, Value

LIBRARY = Path(__file__).parent.parent / "library"

# Gives the folder, relative to the root, that holds a module which has to be downloaded.
Fetch = Callable[[Wanted], str]


def load_configuration(
    folder: Path,
    snapshot: Snapshot | None = None,
    *,
    options: Options = (),
    environ: Mapping[str, str] | None = None,
    workspace: str = "default",
    fetch: Fetch | None = None,
    entry: ModuleCall | None = None,
) -> Configuration:
    """Read a configuration from its folder or from a snapshot. Raises with every mistake found.

    `options`, `environ` and `workspace` are used only if a module's source or version refers to them. With an
    `entry`, the module that it calls is the root, as in a test, and downloads are kept under its name.
    """
    download = fetch or _already_downloaded(folder)
    loader, place = _Loader(folder, snapshot, download), "."
    if entry:
        try:
            place = loader.locate(entry.name, Module("."), entry, root_values(folder, Module("."), (), {}, workspace))
        except DiagnosticError as failure:
            raise failure.at(entry.span) from None
        loader.fetch = lambda wanted: download(wanted._replace(key=f"{entry.name}.{wanted.key}"))
    problems = loader.problems
    root = loader.module(place)
    with problems:
        if root:
            loader.descend((), root, root_values(folder, root, options, environ or {}, workspace), ())
    problems.raise_errors()
    check_moves(loader.modules, problems)
    problems.raise_errors()
    return Configuration(folder, loader.modules, loader.files, tuple(dict.fromkeys(problems.warnings)))


def root_values(
    folder: Path, root: Module, options: Options, environ: Mapping[str, str], workspace: str
) -> EarlyValues:
    """The root module's variables and locals. Only those that an expression uses need to have a value."""

    @cache
    def values() -> GivenValues:
        return GivenValues(folder, root.variables, options, environ)

    def given(name: str) -> Mapping[str, Value]:
        values().problems.raise_errors()
        return {name: values().settled(root.variables[name])}

    return EarlyValues(folder, root, given, workspace)


def _already_downloaded(root: Path) -> Fetch:
    downloads = cache(lambda: read_downloads(root))

    def find(wanted: Wanted) -> str:
        if reason := shortfall(root, wanted, downloads().get(wanted.key)):
            raise error("Module not installed", f'The module "{wanted.key}" {reason}. Run "hclk8s init".')
        return downloads()[wanted.key].folder

    return find


class _Loader:
    def __init__(self, root: Path, snapshot: Snapshot | None, fetch: Fetch) -> None:
        self.root = root
        self.snapshot = snapshot
        self.fetch = fetch
        self.problems = Problems()
        self.modules: dict[tuple[str, ...], Module] = {}
        self.files: dict[str, dict[str, str]] = {}
        self.by_folder: dict[str, Module | None] = {}
        self.real_folder = cache(lambda folder: folder if snapshot else (root / folder).resolve())
        self.size = 0

    def module(self, folder: str) -> Module | None:
        """Each folder is read once. One with mistakes gives None, lest what is left out be reported as missing."""
        if folder not in self.by_folder:
            errors = len(self.problems.errors)
            sources = self.sources(folder)
            self.files[folder] = {name: source.text for name, source in sources.items()}
            module = read_module(folder, sources, self.problems)
            self.by_folder[folder] = module if len(self.problems.errors) == errors else None
            if self.by_folder[folder] is None:
                self.read_local_calls(module)
        return self.by_folder[folder]

    def read_local_calls(self, module: Module) -> None:
        """Find the mistakes in what a faulty module calls, where that takes no evaluation."""
        for call in module.calls.values():
            source = getattr(call.source, "value", None)
            if isinstance(source, str) and source.startswith(("./", "../")):
                folder = posixpath.normpath(posixpath.join(module.folder, source))
                if not self.snapshot and folder.count("/") < MAX_MODULE_DEPTH and (self.root / folder).is_dir():
                    with self.problems:
                        self.module(folder)

    def sources(self, folder: str) -> dict[str, Source]:
        shown = folder.replace(LIBRARY.as_posix(), "hclk8s", 1)
        prefix = "" if folder == "." else f"{shown}/"
        if self.snapshot:
            return {name: Source(prefix + name, text) for name, text in sorted(self.snapshot["files"][folder].items())}
        try:
            names = configuration_files(self.root / folder)
        except OSError as failure:
            place = self.root if folder == "." else shown
            raise error("Cannot read the module's folder", f"{place}: {failure.strerror}.") from None
        sources = {}
        for name in names:
            with self.problems:
                sources[name] = read_source(self.root / folder / name, prefix + name)
        return sources

    def descend(self, path: tuple[str, ...], module: Module, values: EarlyValues, callers: tuple[object, ...]) -> None:
        self.modules[path] = module
        callers = (*callers, self.real_folder(module.folder))
        for call in module.calls.values():
            # Calls that fan out at each level make a huge tree of a few small files.
            self.size += 1
            if self.size > MAX_INSTANCES:
                raise too_many_instances(call.span)
            try:
                child = self.called(path, module, call, values, callers)
            except LimitError:
                raise
            except DiagnosticError as failure:
                self.problems.errors += failure.at(call.span).diagnostics
                continue
            if child:
                self.size += len(child.resources) + len(child.variables) + len(child.locals) + len(child.outputs)
                check_call(call, child, self.problems)
                with self.problems:
                    values.check_constants(call, child)
                self.descend((*path, call.name), child, values.child(call, child), callers)

    def called(
        self, path: tuple[str, ...], caller: Module, call: ModuleCall, values: EarlyValues, callers: tuple[object, ...]
    ) -> Module | None:
        if len(path) >= MAX_MODULE_DEPTH:
            raise modules_too_deep(call.span)
        key = ".".join((*path, call.name))
        folder = self.snapshot["modules"][key] if self.snapshot else self.locate(key, caller, call, values)
        if self.real_folder(folder) in callers:
            raise error("Module calls itself", f'The module "{key}" is in {folder}, which leads to this call.')
        child = self.module(folder)
        if child and not self.files[folder]:
            self.problems.warn("Empty module", f"{folder} holds no .tf files.", call.span)
        return child

    def locate(self, key: str, caller: Module, call: ModuleCall, values: EarlyValues) -> str:
        source = parse_source(_early_text(call.source, "source", values))
        constraint = _early_text(call.version, "version", values) if call.version else ""
        if isinstance(source, LibrarySource):
            return _library_folder(source.name)
        if constraint and not isinstance(source, RegistrySource):
            raise error("Invalid version constraint", 'Only a registry\'s module has a version. For git, use "?ref=".')
        if isinstance(source, LocalSource):
            return posixpath.normpath(posixpath.join(caller.folder, source.path))
        return self.fetch(Wanted(key, source, constraint))


def is_built_in(module: Module) -> bool:
    return Path(module.folder).is_relative_to(LIBRARY)


def _library_folder(name: str) -> str:
    if not (LIBRARY / name).is_dir():
        names = sorted(each.parent.name for each in LIBRARY.glob("*/main.tf"))
        advice = did_you_mean(name, names) or f" There are: {', '.join(names)}."
        raise error("Unknown built-in module", f'hclk8s has no module "{name}".{advice}')
    return (LIBRARY / name).as_posix()


def _early_text(expression: Expression, name: str, values: EarlyValues) -> str:
    value = values.evaluate(expression)
    if value is None and name == "version":
        return ""
    if type(value) is int and name == "version":
        return str(value)
    if not isinstance(value, str):
        reason = "cannot be sensitive or ephemeral" if isinstance(value, Marked) else "must be a known string"
        raise error(f"Invalid module {name}", f"A module's {name} {reason}.", expression.span)
    return value
