"""One run of the program: what its common flags said, and the project that they describe."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import field

from hclk8s.base.redaction import Redactor
from hclk8s.base.structs import Opaque

if TYPE_CHECKING:
    from hclk8s.cli.views.terminal import Terminal
    from hclk8s.engine.model.changes import Plan
    from hclk8s.engine.model.events import Event, Listener
    from hclk8s.engine.model.options import Settings
    from hclk8s.hcl.diagnostics import Diagnostic
    from hclk8s.operations.project import Project


class Invocation(Opaque, dict=True):
    """One run of the program."""

    #: The command line, as `flags.canonical` writes it.
    words: Sequence[str] = ()
    #: The program was started as `hclk8s-tofu`.
    as_tofu: bool = False
    chdir: Path | None = None
    sandbox: bool = False
    kubeconfig: str | None = None
    context: Sequence[str] = ()
    verbose: bool = False
    crds: Sequence[str] = ()
    concise: bool = False
    no_color: bool = False
    compact_warnings: bool = False
    input: bool = True
    state: Path | None = None
    backup: Path | None = None
    state_out: Path | None = None
    lock: bool = True
    lock_timeout: float = 0
    parallelism: int | None = None
    accept_cluster: bool = False
    #: Takes the place of the terminal for problems, under `-json`.
    reporter: Callable[[Sequence[Diagnostic]], None] | None = None
    #: All of the run's projects share it.
    redactor: Redactor = field(default_factory=Redactor)
    _listeners: list[Listener] = field(default_factory=list)

    @cached_property
    def folder(self) -> Path:
        return (self.chdir or Path()).resolve()

    def path(self, given: str | Path) -> Path:
        """A path from the command line. The process stays where it is under `-chdir`, as `path.cwd` does."""
        return self.folder / given if self.chdir else Path(given)

    @cached_property
    def terminal(self) -> Terminal:
        from hclk8s.cli.views.terminal import Terminal

        return Terminal(False if self.no_color else None)

    @property
    def variables(self) -> list[tuple[str, str]]:
        """`-var` and `-var-file` in their order, which click does not keep between two options."""
        flags = self.words[: self.words.index("--")] if "--" in self.words else self.words
        pairs = (word.removeprefix("--").partition("=") for word in flags if word.startswith("--"))
        return [(name, value) for name, _, value in pairs if name in ("var", "var-file")]

    def report(self, diagnostics: Sequence[Diagnostic]) -> None:
        from hclk8s.engine.model.redacting import scrubbed

        diagnostics = scrubbed(diagnostics, self.redactor)
        if self.reporter:
            self.reporter(diagnostics)
        elif diagnostics:
            from hclk8s.cli.views.diagnostics import show_diagnostics

            show_diagnostics(self.terminal, diagnostics, compact=self.compact_warnings)

    @cached_property
    def settings(self) -> Settings:
        from hclk8s.engine.model.options import DEFAULT_PARALLELISM, Settings

        shared: dict[str, Any] = {
            "parallelism": self.parallelism or DEFAULT_PARALLELISM,
            "lock": self.lock,
            "lock_timeout": self.lock_timeout,
            "log": self.terminal.err if self.verbose else None,
            "plugin_log": self.terminal.err if _wants_plugin_logs() else None,
        }
        if self.sandbox:
            from hclk8s.cli.invocation.rehearsal import rehearsal

            kubeconfig, folder = rehearsal(self.folder)
            return Settings(kubeconfig=str(kubeconfig), rehearsal_folder=folder, **shared)
        return Settings(
            state_path=self.path(self.state) if self.state else None,
            kubeconfig=str(self.path(os.path.expanduser(self.kubeconfig)).absolute()) if self.kubeconfig else None,
            contexts=dict(map(_aliased_context, self.context)),
            accept_cluster=self.accept_cluster,
            **shared,
        )

    @contextmanager
    def project(
        self, *, saved: Plan | None = None, listener: Listener | None = None, offline: bool = False
    ) -> Iterator[Project]:
        """The folder's project. While it is open, Ctrl-C asks it to stop, and its notices go to standard error.

        One that is `offline` is for the configuration alone, so no sandbox is started for it.
        """
        from hclk8s import Project, Settings
        from hclk8s.cli.invocation.interrupts import stopping
        from hclk8s.cli.invocation.prompts import ask_variable
        from hclk8s.cli.views.progress import progress

        ask = ask_variable if self.input else None
        settings = Settings() if offline else self.settings
        with (
            progress(self.terminal, None) as notices,
            self.listening(listener or notices),
            Project(
                self.folder,
                settings,
                variables=self.variables,
                ask=ask,
                listener=self._tell,
                saved=saved,
                redactor=self.redactor,
            ) as project,
            stopping(project.stop),
        ):
            if self.crds:
                from hclk8s.operations.inspection.definitions import read_definitions

                project.connections.saved_definitions = read_definitions(list(map(self.path, self.crds)))
            self._copy_state(project, self.backup)
            yield project
            self._copy_state(project, self.state_out)

    def _copy_state(self, project: Project, path: Path | None) -> None:
        if path and path != Path("-"):
            from hclk8s.operations.states.copying import copy_state

            copy_state(project.store, self.path(path))

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        """For a while, send the open project's events to this listener instead."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.pop()

    def _tell(self, event: Event) -> None:
        if self._listeners:
            self._listeners[-1](event)


pass_invocation = click.make_pass_decorator(Invocation, ensure=True)


def _aliased_context(text: str) -> tuple[str, str]:
    """Only a name can be an alias, so `arn:aws:eks:...` is a context even if it holds `=`."""
    found = re.fullmatch(r"([^\W\d][\w-]*(?:\[.*?\])?|)=(.+)", text)
    alias, context = found.groups() if found else ("", text)
    if not context or context.endswith("="):
        raise click.UsageError("--context needs the name of a context.")
    return alias, context


def _wants_plugin_logs() -> bool:
    return (os.environ.get("TF_LOG_PROVIDER") or os.environ.get("TF_LOG") or "off").lower() != "off"
