"""The `library` commands: reading and vendoring the built-in modules."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import switch
from hclk8s.cli.views.printing import print_exactly

if TYPE_CHECKING:
    from hclk8s.config.model import Variable


@click.group()
def library() -> None:
    """List, read and copy the built-in modules.

    A configuration calls one with source = "hclk8s/NAME", and nothing is downloaded.

    \b
    Example:
      hclk8s library list
      hclk8s library show deployment
    """


@library.command("list")
@pass_invocation
def list_command(invocation: Invocation) -> None:
    """List the modules.

    \b
    Example:
      hclk8s library list
    """
    formatter = click.HelpFormatter()
    formatter.write_dl([(name, _purpose(folder)) for name, folder in _modules().items()])
    invocation.terminal.out(formatter.getvalue().splitlines())


@library.command()
@click.argument("name")
@switch("-source", help="Print the module's files instead.")
@pass_invocation
def show(invocation: Invocation, name: str, source: bool) -> None:
    """Show a module's inputs and outputs.

    \b
    Example:
      hclk8s library show cron-job
      hclk8s library show -source cron-job
    """
    from hclk8s.cli.views.explanations import wrapped
    from hclk8s.cli.views.styles import BOLD, styled
    from hclk8s.config.loader import load_configuration

    folder = _folder(name)
    if source:
        print_exactly("\n".join(f"# {path.name}\n{path.read_text('utf-8')}" for path in sorted(folder.glob("*.tf"))))
        return
    module = load_configuration(folder).root
    lines = [styled(BOLD, f'source = "hclk8s/{folder.name}"'), *wrapped(_purpose(folder), "  "), "", "Inputs:"]
    for variable in sorted(module.variables.values(), key=lambda each: (not each.required, each.name)):
        lines += [f"  {styled(BOLD, variable.name)}", *wrapped(variable.description, "      ")]
        lines += [f"      {line}" for line in _declaration(variable)]
    lines += ["", "Outputs:"]
    for output in sorted(module.outputs.values(), key=lambda each: each.name):
        lines += [f"  {styled(BOLD, output.name)}", *wrapped(output.description, "      ")]
    invocation.terminal.out(lines)


@library.command()
@click.argument("name")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@pass_invocation
def copy(invocation: Invocation, name: str, folder: Path) -> None:
    """Copy a module, to change it or to run it with Terraform.

    DIR becomes the module, and must be new or empty.

    \b
    Example:
      hclk8s library copy deployment modules/deployment
    """
    from hclk8s.hcl.diagnostics import error
    from hclk8s.hcl.writer import quote

    original, destination = _folder(name), invocation.path(folder)
    if destination.exists() and any(destination.iterdir()):
        raise error("The folder is not empty", f"Name a new one for the module, such as {folder / original.name}.")
    destination.mkdir(parents=True, exist_ok=True)
    for path in original.glob("*.tf"):
        # Not with their modes: an installed package may be read-only.
        shutil.copyfile(path, destination / path.name)
    is_plain = not folder.is_absolute() and folder.parts[:1] != ("..",)
    source = f"./{folder}" if is_plain else str(folder)
    invocation.terminal.out(f"Copied {original.name}. Call it with source = {quote(source)}.")


def _modules() -> dict[str, Path]:
    """Each is complete in its own folder."""
    from hclk8s.config.loader import LIBRARY

    return {path.parent.name: path.parent for path in sorted(LIBRARY.glob("[!_]*/main.tf"))}


def _folder(name: str) -> Path:
    from hclk8s.hcl.diagnostics import did_you_mean, error

    modules, name = _modules(), name.removeprefix("hclk8s/")
    if name not in modules:
        advice = did_you_mean(name, modules) or ' "hclk8s library list" names them all.'
        raise error("Unknown built-in module", f'hclk8s has no module "{name}".{advice}')
    return modules[name]


def _purpose(folder: Path) -> str:
    """The comment that opens its main.tf."""
    opening = (folder / "main.tf").read_text("utf-8").partition("\n\n")[0]
    return " ".join(line.removeprefix("# ") for line in opening.splitlines())


def _declaration(variable: Variable) -> Iterator[str]:
    from hclk8s.hcl.writer import write_value

    yield from f"type: {_type_source(variable)}".splitlines()
    yield from ("required" if variable.required else f"default: {write_value(variable.default)}").splitlines()


def _type_source(variable: Variable) -> str:
    """As it is written, with the defaults of its optional attributes."""
    from hclk8s.hcl.parser import parse_file

    blocks = parse_file(variable.span.source).blocks
    body = next(block.body for block in blocks if block.type == "variable" and block.labels == (variable.name,))
    text = body.attributes["type"].expression.span.text if "type" in body.attributes else "any"
    return "\n".join(line.removeprefix("  ") for line in text.splitlines() if not line.lstrip().startswith("#"))
