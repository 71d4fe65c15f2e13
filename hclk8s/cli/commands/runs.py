"""The commands that plan and apply."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import option, switch, together
from hclk8s.cli.invocation.options import (
    FILE,
    concise_option,
    copy_options,
    run_options,
    selection_options,
    without_effect,
)

if TYPE_CHECKING:
    from hclk8s import PlanOptions

_refresh_option = switch("-refresh", default=True, help="Leave drift out of the plan.")
_planning_options = together(
    selection_options,
    option("-replace", multiple=True, metavar="ADDRESS", help="Delete this instance and create it again."),
    option("-invoke", default="", metavar="ADDRESS", help="Invoke this action, and change nothing else."),
    option("-allow-data-loss", multiple=True, metavar="ADDRESS", help="Let this release's upgrade delete data."),
    switch("-destroy", help="Delete all that the state holds."),
    switch("-refresh-only", help="Change only the state, to match the cluster."),
    switch("-strict", help="Count every undeclared field as drift, whoever set it."),
    switch("-restart-consumers", help="Restart the workloads that would keep an old Secret or ConfigMap."),
    switch("-upgrade-crds", help="Apply the CRDs in each chart's crds/ before its release."),
    concise_option,
    _refresh_option,
    without_effect("-allow-deferral"),
)
_json_option = switch("-json", "as_json", help="Print one JSON message a line, and never ask.")
_applying_options = together(
    switch("-auto-approve", help="Do not ask before changing anything."),
    switch("-wait", default=True, help="Do not wait for rollouts. They stay pending in the state."),
    switch("-suppress-forget-errors", "may_forget", help="Exit 0 from a destroy that leaves objects behind."),
    _json_option,
    copy_options,
)


@click.command()
@option("-out", type=FILE, metavar="FILE", help="Save the plan for apply. The file holds secrets.")
@switch("-detailed-exitcode", help="Exit 0 with no changes, 1 on an error, and 2 with changes.")
@option("--format", "form", type=click.Choice(["text", "markdown"]), help="Markdown suits a pull request.")
@_json_option
@option("-generate-config-out", type=FILE, metavar="FILE", help="Write the blocks that import blocks lack.")
@_planning_options
@run_options
@pass_invocation
def plan(
    invocation: Invocation,
    /,
    out: Path | None,
    detailed_exitcode: bool,
    form: str | None,
    as_json: bool,
    generate_config_out: Path | None,
    **planning: Any,
) -> int:
    """Show what apply would change.

    A plan writes nothing, to the cluster or the state, and takes no lock.

    \b
    Example:
      hclk8s plan -var image=web:2
      hclk8s plan -out=saved.plan -detailed-exitcode
    """
    from hclk8s.cli.commands.plan_and_apply import run_plan

    if as_json and form:
        raise click.UsageError("Give -json or --format, not both.")
    options = _plan_options(**planning, describe=out is not None)
    is_empty = run_plan(invocation, options, "json" if as_json else form or "text", out, generate_config_out)
    return 2 if detailed_exitcode and not is_empty else 0


@click.command()
@click.argument("plan_file", required=False, type=click.Path(readable=False, path_type=Path))
@switch("-rollback-on-failure", "rolls_back", help="If any step fails, undo what this run has changed.")
@_applying_options
@_planning_options
@run_options
@pass_invocation
def apply(
    invocation: Invocation,
    /,
    plan_file: Path | None,
    rolls_back: bool,
    auto_approve: bool,
    wait: bool,
    may_forget: bool,
    as_json: bool,
    **planning: Any,
) -> int:
    """Create, update and delete objects to match the configuration.

    It shows a plan and asks first. A PLAN_FILE from "plan -out" is applied as it is, unasked.

    \b
    Example:
      hclk8s apply
      hclk8s apply saved.plan
      hclk8s apply -target=module.web -wait=false
    """
    from hclk8s import PlanOptions
    from hclk8s.cli.commands.plan_and_apply import run_apply, run_saved

    options = _plan_options(**planning)
    manner = {"wait": wait, "may_forget": may_forget, "as_json": as_json, "rolls_back": rolls_back}
    if plan_file is None:
        return run_apply(invocation, options, approved=auto_approve, **manner)
    if options != PlanOptions(options.mode):
        raise click.UsageError('A saved plan is applied as it is. Give the flags that shape a plan to "plan".')
    return run_saved(invocation, plan_file, options.mode, **manner)


@click.command()
@_applying_options
@selection_options
@concise_option
@_refresh_option
@run_options
@pass_invocation
def destroy(
    invocation: Invocation, /, auto_approve: bool, wait: bool, may_forget: bool, as_json: bool, **planning: Any
) -> int:
    """Delete all that the state holds.

    It shows a plan and asks first.

    \b
    Example:
      hclk8s destroy
      hclk8s destroy -target=kubernetes_job_v1.migrate
    """
    from hclk8s.cli.commands.plan_and_apply import run_apply

    options = _plan_options(**planning, destroy=True)
    return run_apply(invocation, options, approved=auto_approve, wait=wait, may_forget=may_forget, as_json=as_json)


@click.command()
@_json_option
@copy_options
@selection_options
@run_options
@pass_invocation
def refresh(invocation: Invocation, /, as_json: bool, **planning: Any) -> int:
    """Bring the state and the outputs up to date with the cluster.

    It is "apply -refresh-only -auto-approve", and changes no object.

    \b
    Example:
      hclk8s refresh
    """
    from hclk8s.cli.commands.plan_and_apply import run_apply

    return run_apply(
        invocation, _plan_options(**planning, refresh_only=True), approved=True, wait=True, as_json=as_json
    )


def _plan_options(*, destroy: bool = False, refresh_only: bool = False, **others: Any) -> PlanOptions:
    from hclk8s import Mode, PlanOptions

    if destroy and refresh_only:
        raise click.UsageError("Give -destroy or -refresh-only, not both.")
    mode = Mode.DESTROY if destroy else Mode.REFRESH_ONLY if refresh_only or others.get("invoke") else Mode.NORMAL
    options = PlanOptions(mode, **others)
    if refresh_only and not options.refresh:
        raise click.UsageError("-refresh-only with -refresh=false would do nothing.")
    if options.strict and not options.refresh:
        raise click.UsageError("-strict with -refresh=false would check nothing.")
    if options.replace and mode is not Mode.NORMAL:
        raise click.UsageError(f"-replace cannot be combined with -{mode}.")
    return options
