"""What commands share: their common flags, and the project that those flags describe.

A common flag is not passed to its command. It lands in the `Invocation`, which a command gets by `pass_invocation`.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hclk8s.cli.flags import Decorated, option, switch, together
from hclk8s.times import SECOND, nanoseconds_in

if TYPE_CHECKING:
    from hclk8s.cli.views.terminal import Terminal
    from hclk8s.engine.changes import Plan
    from hclk8s.engine.events import Event, Listener
    from hclk8s.engine.options import Settings
    from hclk8s.engine.project import Project
    from hclk8s.hcl.diagnostics import Diagnostic


@dataclass
class Invocation:
    """One run of the program."""

    #: The command line, as `flags.canonical` writes it.
    words: Sequence[str] = ()
    chdir: Path | None = None
    sandbox: bool = False
    kubeconfig: str | None = None
    context: Sequence[str] = ()
    verbose: bool = False
    no_color: bool = False
    compact_warnings: bool = False
    input: bool = True
    state: Path | None = None
    lock: bool = True
    lock_timeout: float = 0
    parallelism: int | None = None
    accept_cluster: bool = False
    #: Takes the place of the terminal for problems, under `-json`.
    reporter: Callable[[Sequence[Diagnostic]], None] | None = None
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
        if self.reporter:
            self.reporter(diagnostics)
        elif diagnostics:
            from hclk8s.cli.views.diagnostics import show_diagnostics

            show_diagnostics(self.terminal, diagnostics, compact=self.compact_warnings)

    @cached_property
    def settings(self) -> Settings:
        from hclk8s.engine.options import DEFAULT_PARALLELISM, Settings

        shared: dict[str, Any] = {
            "parallelism": self.parallelism or DEFAULT_PARALLELISM,
            "lock": self.lock,
            "lock_timeout": self.lock_timeout,
            "log": self.terminal.err if self.verbose else None,
        }
        if self.sandbox:
            from hclk8s.cli.rehearsal import rehearsal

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
        from hclk8s.cli.interrupts import stopping
        from hclk8s.cli.prompts import ask_variable
        from hclk8s.cli.views.progress import progress

        ask = ask_variable if self.input else None
        settings = Settings() if offline else self.settings
        with (
            progress(self.terminal, None) as notices,
            self.listening(listener or notices),
            Project(
                self.folder, settings, variables=self.variables, ask=ask, listener=self._tell, saved=saved
            ) as project,
            stopping(project.stop),
        ):
            yield project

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


def _seconds(text: str) -> float:
    if (nanoseconds := nanoseconds_in(text)) is None:
        raise click.BadParameter(f"{text!r} is not a duration such as 30s or 5m.")
    return nanoseconds / SECOND


def _keep(context: click.Context, parameter: click.Parameter, value: object) -> None:
    if value is not None and parameter.name:
        setattr(context.ensure_object(Invocation), parameter.name, value)


_KEPT: dict[str, Any] = {"expose_value": False, "callback": _keep}
FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


def without_effect(spelling: str, metavar: str = "") -> Callable[[Decorated], Decorated]:
    """One of Terraform's flags that means nothing here, accepted so that pipelines keep working."""
    settings: dict[str, Any] = {"metavar": metavar, "multiple": True} if metavar else {"is_flag": True}
    return option(spelling, expose_value=False, help="Accepted, and has no effect.", **settings)


global_options = together(
    option(
        "-chdir",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        metavar="DIR",
        help="Work in this folder. Other paths are relative to it.",
        **_KEPT,
    ),
    switch("--sandbox", help="Rehearse on the local sandbox, with a state of its own.", **_KEPT),
    option("--kubeconfig", metavar="FILE", help="Connect with this file, whatever the provider blocks say.", **_KEPT),
    option(
        "--context",
        multiple=True,
        metavar="[ALIAS=]NAME",
        help="Connect the default provider, or that alias, through this context.",
        **_KEPT,
    ),
    switch("-v", "--verbose", "verbose", help="Log each request on standard error.", **_KEPT),
    switch("-no-color", help="Print no colour, as with NO_COLOR.", **_KEPT),
    switch("-compact-warnings", help="Show only the summary of each warning.", **_KEPT),
)

variable_options = together(
    option("-var", multiple=True, expose_value=False, metavar="NAME=VALUE", help="Set a variable. The last one wins."),
    option("-var-file", multiple=True, expose_value=False, metavar="FILE", help="Set variables from a file."),
)

input_option = switch("-input", default=True, envvar="TF_INPUT", help="Never ask; fail instead.", **_KEPT)

state_option = option("-state", type=FILE, metavar="FILE", help="Keep the state in this file.", **_KEPT)

lock_options = together(
    switch("-lock", default=True, help="Do not keep other runs out. This is dangerous.", **_KEPT),
    option("-lock-timeout", type=_seconds, metavar="DURATION", help="Wait this long for the lock, as in 30s.", **_KEPT),
)

cluster_options = together(
    option("-parallelism", type=click.IntRange(1, 1000), metavar="N", help="Requests at once (32).", **_KEPT),
    switch("-accept-cluster", help="Confirm that the objects have moved to the cluster now configured.", **_KEPT),
)

selection_options = together(
    option("-target", "targets", multiple=True, metavar="ADDRESS", help="Only this, and what it depends on."),
    option("-exclude", "excludes", multiple=True, metavar="ADDRESS", help="All but this, and what depends on it."),
)

#: All that a command needs to plan and to write state.
run_options = together(variable_options, input_option, state_option, lock_options, cluster_options)


def print_exactly(text: str) -> None:
    """Data for another program: UTF-8 with nothing added. Only a terminal gets its control characters spelt out."""
    if sys.stdout.isatty():
        text = re.sub(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text)
    click.echo(text.encode(errors="surrogateescape"), nl=False)


def print_json(data: object, indent: int | None = None) -> None:
    separators = (",", ": " if indent else ":")
    print_exactly(json.dumps(data, indent=indent, separators=separators, ensure_ascii=False) + "\n")
