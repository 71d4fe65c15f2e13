"""The commands that move in, from a cluster, YAML or Terraform, and out again."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hclk8s.base.wording import counted
from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import option, switch
from hclk8s.cli.invocation.options import (
    copy_options,
    input_option,
    lock_options,
    run_options,
    state_option,
    variable_options,
    without_effect,
)
from hclk8s.cli.views.printing import print_exactly

if TYPE_CHECKING:
    from hclk8s.operations.import_export.outcome import Outcome

_typed_option = switch("--typed", help="Use hclk8s's own types and arguments, where Terraform needs a manifest.")


@click.command("import")
@click.argument("words", nargs=-1, metavar="NAMESPACE/NAME... | ADDRESS ID")
@option("--kind", "kinds", multiple=True, metavar="KIND", help="Only these kinds, as kubectl names them.")
@option("--selector", "-l", "labels", default="", metavar="LABELS", help="Only objects with these labels. Also -l.")
@option("--provider", default="", metavar="ALIAS", help="Search the cluster of the provider block with this alias.")
@switch("--include-managed", help="Take the objects that Helm, Argo CD or Flux manage, and no release.")
@_typed_option
@switch("--dry-run", help="Print the HCL, and write nothing.")
@option("-config", type=click.Path(path_type=Path), metavar="DIR", help="Must be the working folder.")
@run_options
@copy_options
@without_effect("-ignore-remote-version")
@without_effect("-allow-missing-config")
@pass_invocation
def import_command(
    invocation: Invocation,
    words: tuple[str, ...],
    kinds: tuple[str, ...],
    labels: str,
    provider: str,
    include_managed: bool,
    typed: bool,
    dry_run: bool,
    config: Path | None,
) -> None:
    """Take charge of objects that exist already. Nothing is written to the cluster.

    Blocks that describe the named objects and Helm releases are bound to them, and the others get blocks in a new
    file. An object in no namespace is NAME, and * stands for any text. With ADDRESS and ID, it binds that one block,
    as Terraform does.

    \b
    Example:
      hclk8s import shop/web
      hclk8s import 'shop/*' -l app=web --dry-run
      hclk8s import kubernetes_deployment_v1.web shop/web
    """
    from hclk8s.config.addresses import parse_instance_address
    from hclk8s.operations.import_export.by_address import import_address
    from hclk8s.operations.import_export.by_name import Request, import_objects
    from hclk8s.operations.import_export.selection import Pattern, Selection

    if config and invocation.path(config).resolve() != invocation.folder:
        raise click.UsageError(f"A configuration and its state are in one folder. Give -chdir={config}.")
    if not (words or labels):
        raise click.UsageError("Say what to import: NAMESPACE/NAME, 'NAMESPACE/*', or ADDRESS ID.")
    if words and _is_address(words):
        address = parse_instance_address(words[0])
        if len(words) != 2:
            example = shlex.join(["hclk8s", "import", str(address), "NAMESPACE/NAME"])
            raise click.UsageError(f"Give one ID after the address, as in: {example}")
        if kinds or labels or provider or include_managed or typed:
            raise click.UsageError("The flags that select objects or shape new blocks do not go with an address.")
        with invocation.project() as project:
            outcome = import_address(project, address, words[1], dry_run=dry_run)
    else:
        kinds = tuple(kind.strip() for each in kinds for kind in each.split(","))
        selection = Selection(tuple(map(Pattern.parse, words)), kinds, labels)
        request = Request(selection, provider.removeprefix("kubernetes."), typed, include_managed, dry_run)
        with invocation.project() as project:
            outcome = import_objects(project, request)
    _show_outcome(invocation, outcome, dry_run=dry_run)


def _is_address(words: tuple[str, ...]) -> bool:
    """Our types have an underscore and a dot after it, which few objects' names do."""
    head = words[0].partition("[")[0]
    is_dotted = "." in head and "/" not in head
    return is_dotted and (head.startswith("module.") or ("_" in head.rpartition(".")[0] and ":" not in head))


def _show_outcome(invocation: Invocation, outcome: Outcome, *, dry_run: bool) -> None:
    terminal = invocation.terminal
    say, verb = (terminal.err, "Would import") if dry_run else (terminal.out, "Imported")
    if dry_run:
        print_exactly(outcome.text)
    invocation.report(outcome.warnings)
    say(f"{verb} {identity or 'the ID'} as {address}" for address, identity in outcome.imported)
    say(outcome.omissions())
    if outcome.variables:
        say(f'Set these variables. "helm get values" prints the secret ones: {", ".join(outcome.variables)}')
    summary = f"{verb} {counted(len(outcome.imported), 'object')}." if outcome.imported else "Nothing to import."
    if outcome.managed:
        summary += f" Already managed: {counted(len(outcome.managed), 'object')}."
    if outcome.files and not dry_run:
        summary += f" The new blocks are in {', '.join(name for name in outcome.files if '/' not in name)}."
    say(summary + (' Check with "hclk8s plan".' if outcome.imported and not dry_run else ""))


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@option("--namespace", "-n", default="", metavar="NAME", help="For objects that name none. Also -n.")
@_typed_option
@pass_invocation
def convert(invocation: Invocation, files: tuple[str, ...], typed: bool, namespace: str) -> None:
    """Print HCL for YAML or JSON manifests. It needs no cluster.

    A FILE may be a folder, or - for standard input. Secrets' values become sensitive variables, and are not printed.

    \b
    Example:
      hclk8s convert manifests/ > main.tf
      helm template shop ./chart | hclk8s convert - > shop.tf
    """
    from hclk8s.operations.import_export.from_yaml import converted

    places = [sys.stdin.buffer if name == "-" else invocation.path(name) for name in files]
    generated, hooks = converted(places, typed=typed, namespace=namespace)
    print_exactly(generated.text)
    if hooks:
        invocation.terminal.err(["Helm's hooks and tests are left out:", *(f"  {each}" for each in hooks)])
    if generated.variables:
        invocation.terminal.err(f"Secrets' values are left out. Set these variables: {', '.join(generated.variables)}")


@click.command("import-terraform")
@click.argument("file")
@variable_options
@input_option
@state_option
@lock_options
@pass_invocation
def import_terraform(invocation: Invocation, file: str) -> None:
    """Copy in a state that Terraform keeps in a backend that hclk8s cannot write.

    FILE, or - for standard input, is the output of "terraform state pull". From then on there are two states, so
    stop applying with Terraform.

    \b
    Example:
      terraform state pull | hclk8s state import-terraform -
    """
    from hclk8s.hcl.diagnostics import error
    from hclk8s.state.places.transfer import import_state

    name = "standard input" if file == "-" else file
    try:
        content = sys.stdin.buffer.read() if file == "-" else invocation.path(file).read_bytes()
    except OSError as failure:
        raise error("Cannot read Terraform's state", f"{name}: {failure.strerror}.") from None
    if not content.strip():
        raise error("Cannot read Terraform's state", f'{name} is empty. Did "terraform state pull" fail?')
    with invocation.project() as project, project.locked("state import-terraform"):
        imported = import_state(project.store, content, name)
    invocation.terminal.out(f'Took over {counted(len(imported.records), "instance")}. Check with "hclk8s plan".')


@click.command("export-terraform")
@option(
    "--format",
    "form",
    type=click.Choice(["imports", "state"]),
    help="A state holds every secret, and needs the cluster.",
)
@variable_options
@state_option
@pass_invocation
def export_terraform(invocation: Invocation, form: str | None) -> None:
    """Print import blocks, or a state, that hand everything to Terraform or OpenTofu.

    A folder with a backend block needs neither, since both tools share its state. What their provider cannot import
    or express is named on standard error.

    \b
    Example:
      hclk8s state export-terraform > imports.tf
      hclk8s state export-terraform --format=state > exported.tfstate
    """
    from hclk8s.operations.import_export.to_terraform import import_blocks
    from hclk8s.operations.import_export.to_terraform_state import terraform_state

    with invocation.project() as project:
        text, warnings = terraform_state(project) if form == "state" else import_blocks(project)
    print_exactly(text)
    invocation.report(warnings)
    if not (text or warnings):
        invocation.terminal.err("The state holds no objects.")
