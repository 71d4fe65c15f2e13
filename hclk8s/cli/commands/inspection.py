"""`console`, `explain` and `graph`: questions about a configuration."""

import sys
from pathlib import Path

import click

from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import option, switch
from hclk8s.cli.invocation.options import FILE, input_option, state_option, variable_options, without_effect
from hclk8s.cli.views.printing import print_exactly


@click.command()
@state_option
@variable_options
@without_effect("-plan")
@pass_invocation
def console(invocation: Invocation) -> None:
    """Try expressions, with the root module's variables, locals and resources.

    The cluster is read once, when an expression first needs a resource that has been applied or a data
    source. From a pipe, only the last result is printed.

    \b
    Example:
      hclk8s console
      echo 'cidrsubnet("10.0.0.0/16", 8, 2)' | hclk8s console
    """
    from hclk8s.cli.commands.console import answer_pipe, converse
    from hclk8s.operations.inspection.console import Console

    invocation.input = False
    with invocation.project() as project:
        (converse if sys.stdin.isatty() else answer_pipe)(invocation, Console(project, invocation.variables))


@click.command()
@click.argument("path", metavar="TYPE[.BLOCK.ARGUMENT]")
@switch("-offline", help="Do not ask the cluster for its descriptions and kinds.")
@variable_options
@pass_invocation
def explain(invocation: Invocation, path: str, offline: bool) -> None:
    """List the arguments of a resource type, with their types and API names.

    TYPE may also be a kind or a short name, as kubectl takes them, and "data." before it asks for the
    data source. Descriptions come from the cluster, if there is one.

    \b
    Example:
      hclk8s explain kubernetes_deployment_v1.spec.strategy
      hclk8s explain hpa.spec
    """
    from hclk8s.cli.views.explanations import explanation_lines
    from hclk8s.operations.inspection.explain import explain_path

    invocation.input = False
    with invocation.project() as project:
        explanation = explain_path(project, path, offline=offline)
    invocation.terminal.out(explanation_lines(explanation))


@click.command()
@option(
    "-type",
    "detail",
    type=click.Choice(["plan", "plan-refresh-only", "plan-destroy", "apply"]),
    metavar="plan",
    help="Show variables, locals, outputs and providers too.",
)
@option("-plan", "saved", type=FILE, metavar="FILE", help="Draw the configuration that this saved plan holds.")
@variable_options
@without_effect("-draw-cycles")
@pass_invocation
def graph(invocation: Invocation, detail: str | None, saved: Path | None) -> None:
    """Print which block depends on which, in Graphviz's DOT language.

    \b
    Example:
      hclk8s graph | dot -Tsvg > graph.svg
    """
    from hclk8s.cli.commands.plan_and_apply import saved_plan

    with invocation.project(offline=True, saved=saved_plan(invocation, saved) if saved else None) as project:
        found = project.graph()
    if detail:
        edges = {str(node): set(map(str, node.dependencies)) for node in found.nodes}
    else:
        edges = {str(name): set(map(str, found.resource_dependencies(node))) for name, node in found.resources.items()}
    lines = ['rankdir = "RL";', 'node [shape = rect, fontname = "sans-serif"];']
    lines += [f"{_quoted(name)} [label={_quoted(name)}];" for name in sorted(edges)]
    lines += [f"{_quoted(name)} -> {_quoted(each)};" for name in sorted(edges) for each in sorted(edges[name] - {name})]
    print_exactly("digraph G {\n" + "".join(f"  {line}\n" for line in lines) + "}\n")


def _quoted(name: str) -> str:
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@option("--provider", default="", metavar="ALIAS", help="Read the cluster of the provider block with this alias.")
@variable_options
@input_option
@pass_invocation
def crds(invocation: Invocation, folder: Path, provider: str) -> None:
    """Save the cluster's CustomResourceDefinitions in FOLDER.

    With them, validate and render check custom resources where there is no cluster.

    \b
    Example:
      hclk8s crds schemas
      hclk8s validate -crds=schemas
    """
    from hclk8s.base.wording import counted
    from hclk8s.operations.inspection.definitions import save_definitions

    with invocation.project() as project:
        count = save_definitions(project, invocation.path(folder), provider.removeprefix("kubernetes."))
    saved = f"Saved {counted(count, 'definition')} in {folder}."
    invocation.terminal.out(saved if count else "The cluster has no definitions, so validate and render need no -crds.")
