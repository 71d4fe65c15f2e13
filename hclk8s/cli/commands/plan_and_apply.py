"""The course of a plan or an apply: plan, show, ask, apply, sum up."""

from pathlib import Path

import click

from hclk8s import Mode, Plan, PlanOptions, Project
from hclk8s.base.wording import counted
from hclk8s.cli.commands.reports import Report, report_for
from hclk8s.cli.invocation.context import Invocation
from hclk8s.cli.invocation.prompts import confirm
from hclk8s.config.model import INPUT_SUFFIXES
from hclk8s.engine.model.reasons import Why
from hclk8s.hcl.diagnostics import error
from hclk8s.state.encryption.sealing import Sealing

_PRECIOUS = (*INPUT_SUFFIXES, ".tfstate")
_QUESTIONS = {
    Mode.NORMAL: ("Do you want to perform these actions", "hclk8s will do what is described above."),
    Mode.DESTROY: ("Do you really want to destroy all these resources", "There is no undo."),
    Mode.REFRESH_ONLY: ("Do you want to update the state", "No object will be changed."),
}


def run_plan(invocation: Invocation, options: PlanOptions, form: str, out: Path | None, generated: Path | None) -> bool:
    """Whether the plan is empty."""
    report = report_for(invocation, form)
    if out and out.name.endswith(_PRECIOUS):
        raise click.UsageError(f"-out={out} has the name of a configuration or a state. Try -out=saved.plan.")
    with invocation.project(listener=report.listener) as project:
        if generated:
            from hclk8s.operations.import_export.generating import generate_config

            if addresses := generate_config(project, invocation.path(generated)):
                invocation.terminal.err(f"Wrote {counted(len(addresses), 'block')} to {generated}. Review the file.")
        plan = report.planned(project, options)
        if out:
            project.save_plan(plan, invocation.path(out))
    report.plan(plan)
    if out:
        report.saved(out)
    report.rehearsed(project, plan)
    return plan.is_empty


def run_apply(
    invocation: Invocation,
    options: PlanOptions,
    *,
    approved: bool,
    wait: bool,
    as_json: bool,
    may_forget: bool = False,
    rolls_back: bool = False,
) -> int:
    report = report_for(invocation, "json" if as_json else "text")
    if as_json and not approved:
        raise click.UsageError("-json cannot ask for approval. Give -auto-approve, or a saved plan.")
    with invocation.project(listener=report.listener) as project:
        # Mistakes are found and questions answered before other runs are kept out.
        _ = project.inputs
        with project.locked("destroy" if options.mode is Mode.DESTROY else "apply"):
            plan = report.planned(project, options)
            report.plan(plan)
            if not (approved or plan.is_empty or _is_approved(invocation, plan)):
                invocation.terminal.out("Destroy cancelled." if options.mode is Mode.DESTROY else "Apply cancelled.")
                return 1
            return _apply(invocation, report, project, plan, wait, may_forget, rolls_back)


def run_saved(
    invocation: Invocation, path: Path, mode: Mode, *, wait: bool, as_json: bool, may_forget: bool, rolls_back: bool
) -> int:
    report = report_for(invocation, "json" if as_json else "text")
    plan = saved_plan(invocation, path)
    if mode not in (Mode.NORMAL, plan.options.mode):
        raise error("That is another kind of plan", f'{path} was not made by "hclk8s plan -{mode}".')
    with invocation.project(saved=plan, listener=report.listener) as project:
        return _apply(invocation, report, project, plan, wait, may_forget, rolls_back)


def saved_plan(invocation: Invocation, path: Path) -> Plan:
    from hclk8s.operations.runs.plan_file import load_plan

    if invocation.path(path).is_dir():
        raise error("That is not a saved plan", f"{path} is a folder. To work in it, give -chdir={path}.")

    def sealing() -> Sealing:
        with invocation.project(offline=True) as project:
            return project.plan_sealing()

    return load_plan(invocation.path(path), sealing)


def _is_approved(invocation: Invocation, plan: Plan) -> bool:
    if not invocation.input:
        raise error("There is nobody to approve this", "With -input=false, give -auto-approve or a saved plan.")
    question, explanation = _QUESTIONS[plan.options.mode]
    place = "" if plan.workspace == "default" else f' in workspace "{plan.workspace}"'
    return confirm(f"{question}{place}{' in the sandbox' if invocation.sandbox else ''}?", explanation, "-auto-approve")


def _apply(
    invocation: Invocation, report: Report, project: Project, plan: Plan, wait: bool, may_forget: bool, rolls_back: bool
) -> int:
    with report.progress(plan) as listener, invocation.listening(listener):
        applied = project.apply(plan, wait=wait, rollback_on_failure=rolls_back)
    report.applied(applied, destroying=plan.options.mode is Mode.DESTROY)
    report.rehearsed(project, plan, applied.errors, is_applied=True)
    left = sum(change.why is Why.SKIP_DESTROY for change in plan.changes)
    if left and plan.options.mode is Mode.DESTROY and not (may_forget or applied.errors):
        # As with OpenTofu, a pipeline may take a destroy that succeeds to mean that nothing is left.
        detail = (
            f"lifecycle.destroy = false has kept {counted(left, 'object')}. To exit 0, give -suppress-forget-errors."
        )
        raise error("Destroy was successful but left behind forgotten instances", detail)
    return 1 if applied.errors else 0
