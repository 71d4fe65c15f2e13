"""The program: its commands, loaded on use, and the one place where a failure becomes a message and an exit code."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import NoReturn

import click

from hclk8s.cli.invocation.context import Invocation
from hclk8s.cli.invocation.flags import canonical
from hclk8s.cli.invocation.lazy import LazyGroup
from hclk8s.cli.invocation.options import global_options
from hclk8s.cli.invocation.parsing_ahead import parsing_ahead
from hclk8s.version import VERSION

#: Under each heading of the help: a command's name, its place in this package, and what it is for.
COMMANDS = {
    "Main commands": {
        "validate": ("checks:validate", "Check the configuration, with no cluster"),
        "plan": ("runs:plan", "Show what apply would change"),
        "apply": ("runs:apply", "Create, update and delete objects"),
        "destroy": ("runs:destroy", "Delete all that the state holds"),
        "import": ("import_export:import_command", "Take charge of objects that exist already"),
    },
    "Other commands": {
        "completion": ("about:completion", "Print a shell's completion script"),
        "console": ("inspection:console", "Try expressions"),
        "convert": ("import_export:convert", "Turn YAML manifests into HCL"),
        "crds": ("inspection:crds", "Save the cluster's definitions, for validate"),
        "explain": ("inspection:explain", "List the arguments of a resource type"),
        "fmt": ("checks:fmt", "Format configuration files"),
        "force-unlock": ("state:force_unlock", "End another run's lock"),
        "get": ("setup:get", "Download modules"),
        "graph": ("inspection:graph", "Print the dependencies for Graphviz"),
        "init": ("setup:init", "Install modules and plugins, and settle the backend"),
        "library": ("library:library", "List, read and copy the built-in modules"),
        "metadata": ("about:metadata", "List the functions, for editors"),
        "output": ("results:output", "Show the root module's outputs"),
        "providers": ("providers:providers", "List the providers, their schemas and hashes"),
        "refresh": ("runs:refresh", "Bring the state up to date with the cluster"),
        "render": ("render:render", "Print the objects as YAML or JSON, with no cluster"),
        "sandbox": ("sandbox:sandbox", "Run a local cluster to rehearse on"),
        "show": ("results:show", "Show the state or a saved plan"),
        "state": ("state:state", "Read and edit the state"),
        "taint": ("state:taint", "Mark an instance to be replaced"),
        "takeover": ("takeover:takeover", "Merge the state of an earlier release with Terraform's"),
        "test": ("testing:test", "Run a module's test files"),
        "untaint": ("state:untaint", "Take that mark away"),
        "version": ("about:version", "Show the version"),
        "workspace": ("workspace:workspace", "Keep several states for one folder"),
    },
}
_PLACES = {name: place for section in COMMANDS.values() for name, (place, _) in section.items()}


class _Commands(LazyGroup):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, section in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(12), purpose) for name, (_, purpose) in section.items()])
        with formatter.section("Flags for every command"):
            formatter.write_dl([row for each in self.get_params(ctx) if (row := each.get_help_record(ctx))])


@click.group("hclk8s", cls=_Commands, places=_PLACES, context_settings={"help_option_names": ["-h", "--help"]})
@global_options
@click.version_option(VERSION, "--version", message="hclk8s v%(version)s")
def program() -> None:
    """Run Terraform configurations for Kubernetes without Terraform.

    A flag takes one dash or two, and its value follows "=" or a space.

    \b
    Example:
      hclk8s plan
      hclk8s -chdir=examples/web-app --sandbox apply
    """


def main_as_tofu() -> NoReturn:
    """The same program, for wrappers that read OpenTofu's version and its wording."""
    main(as_tofu=True)


def main(*, as_tofu: bool = False) -> NoReturn:
    # A run builds many small objects and frees few, so the collector would mostly search in vain.
    # At the usual threshold, a plan of 1,010 objects takes 24% more processor time.
    gc.set_threshold(1_000_000, 50, 100)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    streams = [stream for stream in (sys.stdout, sys.stderr) if isinstance(stream, io.TextIOWrapper)]
    for stream in streams:
        stream.reconfigure(errors="backslashreplace")
    code = run(sys.argv[1:], as_tofu=as_tofu, may_fork=True)
    for stream in streams:
        with suppress(OSError):  # Every write is flushed, so this was met before.
            stream.flush()
    # Everything has been closed. Freeing each object one by one would add 21% to a plan's processor time.
    os._exit(code)


def run(arguments: Sequence[str], *, as_tofu: bool = False, may_fork: bool = False) -> int:
    """The exit code: 0, 1 for any failure, and otherwise only what a command's flags ask for."""
    invocation = Invocation(as_tofu=as_tofu)
    if as_tofu and list(arguments) in (["-v"], ["-version"], ["--version"], ["-version", "-json"]):
        arguments = ["version", *arguments[1:]]
    try:
        with parsing_ahead(arguments) if may_fork else nullcontext():
            invocation.words = canonical(program, arguments, os.environ)
            code = program.main(list(invocation.words), "hclk8s", standalone_mode=False, obj=invocation)
        return code if isinstance(code, int) else 0
    except SystemExit as ending:
        return ending.code if isinstance(ending.code, int) else 1
    except (Exception, KeyboardInterrupt) as failure:
        from hclk8s.cli.invocation.failures import report_failure

        with suppress(OSError):
            report_failure(invocation, failure)
        return 1
