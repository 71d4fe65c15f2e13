"""The forms in which a plan and an apply are reported: text, Markdown, and a stream of JSON."""

import shlex
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import click

from hclk8s import Applied, Plan, PlanOptions
from hclk8s.cli.invocation.context import Invocation
from hclk8s.cli.views.folding import Detail
from hclk8s.cli.views.verdict import is_all_to_show, is_in_doubt, verdict
from hclk8s.engine.model.events import Listener
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.operations.project import Project


class Report:
    """As text."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation, self._terminal = invocation, invocation.terminal
        self._detail = Detail.CONCISE if invocation.concise else Detail.WHOLE if invocation.verbose else Detail.FOLDED
        #: For events outside an apply. None leaves them to standard error.
        self.listener: Listener | None = None

    def plan(self, plan: Plan) -> None:
        # Atlantis finds a plan's drift and its outcome by these sentences.
        if self._invocation.as_tofu and any(change.drift for change in plan.changes):
            self._terminal.out(["", "Note: Objects have changed outside of Terraform"])
        if is_all_to_show(plan):
            self._terminal.out(["", verdict(plan)])
        else:
            from hclk8s.cli.views.plan import show_plan

            show_plan(self._terminal, plan, self._detail)
        if self._invocation.as_tofu and plan.is_empty and not is_in_doubt(plan):
            self._terminal.out("No changes. Your infrastructure matches the configuration.")
        self._invocation.report(plan.warnings)

    def failed(self, problems: Sequence[Diagnostic]) -> None:
        """The plan has failed. Its errors are shown on standard error in any case."""

    def saved(self, path: Path) -> None:
        invocation = self._invocation
        chdir = [f"-chdir={invocation.chdir}"] if invocation.chdir else []
        state = [f"-state={invocation.state}"] if invocation.state else []
        operands = ["--", str(path)] if str(path).startswith("-") else [str(path)]
        sandbox = ["--sandbox"] if invocation.sandbox else []
        command = shlex.join(["hclk8s", *chdir, *sandbox, "apply", *state, *operands])
        self._terminal.out(["", f"Saved the plan to {path}. To perform exactly these actions:", f"  {command}"])

    def progress(self, plan: Plan) -> AbstractContextManager[Listener]:
        from hclk8s.cli.views.progress import progress

        return progress(self._terminal, plan)

    def applied(self, applied: Applied, *, destroying: bool) -> None:
        from hclk8s.cli.views.summary import show_applied

        self._invocation.report([*applied.warnings, *applied.errors])
        show_applied(self._terminal, applied, destroying)

    def planned(self, project: Project, options: PlanOptions) -> Plan:
        """Make the plan. A rehearsal that cannot still ends with its verdict."""
        try:
            return project.plan(options)
        except DiagnosticError as failure:
            self.failed(failure.diagnostics)
            if not project.rehearsal:
                raise
            self._invocation.report(failure.diagnostics)
            self.rehearsed(project, None, failure.diagnostics)
            raise click.exceptions.Exit(1) from None

    def rehearsed(
        self, project: Project, plan: Plan | None, errors: Sequence[Diagnostic] = (), *, is_applied: bool = False
    ) -> None:
        if rehearsal := project.rehearsal:
            from hclk8s.cli.views.rehearsal import Outcome, rehearsal_lines

            outcome, is_whole = Outcome(plan, errors, is_applied), self._invocation.verbose
            lines = rehearsal_lines(
                outcome, rehearsal.mocked, rehearsal.pretences, project.configuration, is_whole=is_whole
            )
            write = self._terminal.out if type(self) is Report else self._terminal.err
            write(list(map(project.redactor.scrub, lines)))


class _Markdown(Report):
    """Standard output is the comment and nothing else."""

    def plan(self, plan: Plan) -> None:
        from hclk8s.cli.views.markdown import plan_markdown

        self._terminal.out(plan_markdown(plan, self._detail).removesuffix("\n"))

    def failed(self, problems: Sequence[Diagnostic]) -> None:
        from hclk8s.cli.views.markdown import failure_markdown

        self._terminal.out(failure_markdown(problems))

    def saved(self, path: Path) -> None:
        self._terminal.err(f"Saved the plan to {path}.")


class _Json(Report):
    """From here on, nothing is asked and problems join the stream."""

    def __init__(self, invocation: Invocation) -> None:
        from hclk8s.cli.json_views.stream import JsonStream

        super().__init__(invocation)
        self._stream = JsonStream(self._terminal)
        self.listener = self._stream.listen
        invocation.input, invocation.reporter = False, self._stream.diagnostics

    def plan(self, plan: Plan) -> None:
        self._stream.diagnostics(plan.warnings)
        self._stream.plan(plan)

    def saved(self, path: Path) -> None:
        """The stream has no message for this."""

    def progress(self, plan: Plan) -> AbstractContextManager[Listener]:
        return nullcontext(self._stream.listen)

    def applied(self, applied: Applied, *, destroying: bool) -> None:
        self._stream.diagnostics([*applied.warnings, *applied.errors])
        self._stream.applied(applied, destroying)


def report_for(invocation: Invocation, form: str) -> Report:
    return {"text": Report, "markdown": _Markdown, "json": _Json}[form](invocation)
