"""`output` and `show`: what earlier runs left."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import option, switch
from hclk8s.cli.invocation.options import concise_option, state_option, variable_options
from hclk8s.cli.views.printing import print_exactly, print_json


@click.command()
@click.argument("name", required=False)
@switch("-json", "as_json", help="Print JSON, sensitive values included.")
@switch("-raw", help="Print one string, number or bool as it is, with no newline.")
@switch("-show-sensitive", help="Show sensitive values in the list too.")
@state_option
@variable_options
@pass_invocation
def output(invocation: Invocation, name: str | None, as_json: bool, raw: bool, show_sensitive: bool) -> None:
    """Show the root module's outputs, from the state.

    A sensitive one is hidden in the list, and shown if it is asked for by NAME.

    \b
    Example:
      hclk8s output
      hclk8s output -raw url
    """
    from hclk8s.cli.json_views.outputs import outputs_json
    from hclk8s.cli.views.values import show_outputs, show_value
    from hclk8s.engine.model.outputs import output_values
    from hclk8s.hcl.diagnostics import did_you_mean, error, warning
    from hclk8s.hcl.values import unmark_deep
    from hclk8s.operations.states.shown import ShownState

    if raw and (as_json or name is None):
        raise click.UsageError("-raw takes the name of one output, and no -json.")
    with invocation.project() as project:
        is_data = bool(name or as_json or show_sensitive)
        outputs = output_values(project.store.peek().outputs) if is_data else ShownState(project).outputs()
    plain = {each: unmark_deep(value)[0] for each, value in outputs.items()}
    if name is None:
        if as_json:
            print_json(outputs_json(outputs), indent=2)
        elif outputs:
            show_outputs(invocation.terminal, plain if show_sensitive else outputs)
        else:
            invocation.report(
                [warning("No outputs found", "The state has none. An output is kept once it is applied.")]
            )
    elif name not in outputs:
        advice = did_you_mean(name, outputs) or " A new output is kept once it is applied."
        raise error(f'Output "{name}" not found', f"The state has no such output.{advice}")
    elif as_json:
        print_json(outputs_json({name: outputs[name]})[name]["value"])
    elif raw:
        print_exactly(_raw(name, plain[name]))
    else:
        invocation.terminal.out(show_value(plain[name]))


def _raw(name: str, value: Any) -> str:
    from hclk8s.hcl.conversion import ConversionError, convert
    from hclk8s.hcl.diagnostics import error
    from hclk8s.hcl.types import STRING

    try:
        return str(convert(value, STRING))
    except ConversionError:
        raise error("Unsupported value for raw output", f'"{name}" is no string, number or bool. Use -json.') from None


@click.command()
@click.argument("plan_file", required=False, type=click.Path(readable=False, path_type=Path))
@switch("-json", "as_json", help="Print Terraform's JSON format, with sensitive values masked.")
@option("--format", "form", type=click.Choice(["text", "markdown"]), help="Markdown, for a plan, suits a pull request.")
@concise_option
@state_option
@variable_options
@pass_invocation
def show(invocation: Invocation, plan_file: Path | None, as_json: bool, form: str | None) -> None:
    """Show a saved plan, or else the state. It needs no cluster.

    \b
    Example:
      hclk8s show
      hclk8s show -json saved.plan
    """
    if form == "markdown" and (as_json or plan_file is None):
        raise click.UsageError("--format=markdown takes a saved plan, and no -json.")
    if plan_file is None:
        _show_state(invocation, as_json)
    else:
        _show_plan(invocation, plan_file, "json" if as_json else form or "text")


def _show_plan(invocation: Invocation, path: Path, form: str) -> None:
    from hclk8s import Project, Settings
    from hclk8s.cli.commands.plan_and_apply import saved_plan
    from hclk8s.cli.commands.reports import report_for
    from hclk8s.cli.json_views.plan import plan_json

    plan = saved_plan(invocation, path)
    if form != "json":
        report_for(invocation, form).plan(plan)
        return
    with Project(invocation.folder, Settings(workspace=plan.workspace), saved=plan) as project:
        print_json(plan_json(plan, project.configuration))


def _show_state(invocation: Invocation, as_json: bool) -> None:
    from hclk8s.cli.json_views.state import state_json
    from hclk8s.cli.views.values import show_instance, show_outputs
    from hclk8s.operations.states.contents import select
    from hclk8s.operations.states.shown import ShownState

    with invocation.project() as project:
        shown = ShownState(project)
        instances, outputs = (
            [(each, shown.value(each, complete=as_json)) for each in select(shown.state)],
            shown.outputs(),
        )
    if as_json:
        print_json(state_json(instances, outputs))
        return
    sections = [show_instance(record.address, value) for record, value in instances]
    invocation.terminal.out("\n\n".join([*sections, "Outputs:\n"] if outputs else sections) or "The state is empty.")
    if outputs:
        show_outputs(invocation.terminal, outputs)
