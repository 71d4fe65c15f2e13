"""Running one test file, and cleaning up after it."""

import time
from threading import Event

from hclk8s.base.times import current_time
from hclk8s.config.inputs import Options
from hclk8s.config.loader import load_configuration
from hclk8s.config.test_files import Run, TestFile
from hclk8s.engine.model.changes import Plan
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.engine.model.outputs import output_values
from hclk8s.engine.model.reasons import Why
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Severity, error, warning
from hclk8s.hcl.values import Value
from hclk8s.operations.project import Project
from hclk8s.operations.testing.judging import check_assertions, root_outputs, unexpected
from hclk8s.operations.testing.results import FileResult, RunResult, Verdict
from hclk8s.operations.testing.run_project import RunProject, assertion_references
from hclk8s.operations.testing.scratch import Scratch
from hclk8s.operations.testing.setting_up import fitted, with_mock_values
from hclk8s.operations.testing.variables import RunVariables


class FileRunner:
    def __init__(self, base: Project, options: Options, file: TestFile, scratch: Scratch) -> None:
        self._base, self._options, self._file, self._scratch = base, options, file, scratch
        #: By run, its outputs.
        self._outputs: dict[str, Value] = {}
        #: By state key, the project of the last run that applied to it, which is the one to clean it up.
        self._applied: dict[str, RunProject] = {}

    def run(self, *, is_verbose: bool) -> FileResult:
        result = FileResult(self._file.path)
        try:
            for run in self._file.runs:
                outcome = RunResult(run.name, Verdict.SKIP, started=current_time())
                if not (self._base.stop.is_set() or result.verdict is Verdict.ERROR):
                    began, outcome.verdict = time.monotonic(), Verdict.PASS
                    try:
                        self._run(run, outcome, is_verbose)
                    except DiagnosticError as failure:
                        outcome.verdict, outcome.diagnostics = Verdict.ERROR, list(failure.diagnostics)
                    outcome.seconds = time.monotonic() - began
                result.runs.append(outcome)
        finally:
            self.clean_up(result)
        return result

    def _project(self, run: Run, *, is_lenient: bool = False) -> tuple[RunProject, RunVariables]:
        base = self._base
        environ, workspace = base.settings.environ, base.workspace
        written = (
            load_configuration(base.folder, environ=environ, workspace=workspace, entry=run.module)
            if run.module
            else base.configuration
        )
        variables = RunVariables(written, self._file, run, self._options, environ, self._outputs, workspace)
        file, run = with_mock_values(self._file, run, variables, is_lenient=is_lenient)
        configuration, inputs = fitted(written, file, run, variables), variables.inputs(is_lenient=is_lenient)
        return RunProject(
            base, configuration, file, run, inputs, self._scratch.store(run.state_key), base.stop
        ), variables

    def _run(self, run: Run, result: RunResult, is_verbose: bool) -> None:
        project, variables = self._project(run)
        mode = Mode.REFRESH_ONLY if run.is_refresh_only else Mode.NORMAL
        options = PlanOptions(mode, run.targets, replace=run.replace, refresh=run.refreshes, describe=is_verbose)
        try:
            plan = project.plan(options)
        except DiagnosticError as failure:
            if run.applies or project.walk is None:
                raise _before_apply(failure, run) from None
            diagnostics = [*failure.diagnostics, *project.walk.evaluation.warnings]
        else:
            project.refuse_partial_overrides()
            diagnostics = self._apply(project, run, plan) if run.applies else plan.warnings
            if is_verbose:
                result.plan, result.state = (
                    (None, project.store.read()) if run.applies else ((plan, project.configuration), None)
                )
        assert project.walk
        result.diagnostics = unexpected(run, dict.fromkeys([*diagnostics, *project.walk.evaluation.undecided_checks]))
        if any(each.severity is Severity.ERROR for each in result.diagnostics):
            raise DiagnosticError(*result.diagnostics)
        scope, outputs = project.walk.evaluation.root_scope(), root_outputs(project.walk)
        known = scope.variables["var"] | variables.of_test_only(assertion_references(run))
        self._outputs[run.name] = outputs
        check_assertions(run, scope.child({"var": known, "output": outputs, "run": self._outputs}), result)

    def _apply(self, project: RunProject, run: Run, plan: Plan) -> list[Diagnostic]:
        project.refuse_swapped_mocks(plan)
        self._applied[run.state_key] = project
        self._scratch.note_applying(run.state_key, run.name)
        assert project.walk
        # What the plan could not read, the apply does not try again.
        blocks = {node.span for node in project.walk.graph.resources.values()}
        unread = [each for each in project.walk.evaluation.undecided_checks if each.span in blocks]
        applied = project.apply(plan)
        # A check counts as it stands after the apply.
        return [
            *(each for each in plan.warnings if not each.is_false_condition),
            *unread,
            *applied.warnings,
            *project.walk.evaluation.warnings,
            *applied.errors,
        ]

    def clean_up(self, result: FileResult) -> None:
        """Destroy each state, the last to be applied first. One that fails does not hold back the others."""
        for key, name in reversed(self._scratch.applied.items()):
            try:
                project = self._applied.get(key) or self._recalled(name, key)
                project.stop = Event()  # An interrupt has stopped the runs, and must not stop this.
                if not project.store.read().is_empty:
                    plan = project.plan(PlanOptions(Mode.DESTROY))
                    result.diagnostics += [*project.apply(plan).errors, *_kept_by(plan)]
            except DiagnosticError as failure:
                result.diagnostics += failure.diagnostics
        result.left = self._scratch.instances()

    def _recalled(self, name: str, key: str) -> RunProject:
        """The project of a run that another process made. Its providers may need the outputs of the other states."""
        for other in self._file.runs:
            if other.state_key in self._scratch.applied:
                self._outputs[other.name] = output_values(self._scratch.store(other.state_key).read().outputs)
        if run := next(
            (each for each in reversed(self._file.runs) if (each.name, each.state_key) == (name, key)), None
        ):
            return self._project(run, is_lenient=True)[0]
        detail = f'{self._file.path} no longer has the run "{name}", which says how to reach its objects. Put it back.'
        raise error("Cannot clean up", detail)


def _kept_by(plan: Plan) -> list[Diagnostic]:
    """No state holds these any more, so nothing else would name them."""
    detail = "It has lifecycle.destroy = false. Unless it was mocked, delete it by hand."
    kept = (each.address for each in plan.changes if each.why is Why.SKIP_DESTROY)
    return [warning(f"The clean-up has not destroyed {address}", detail) for address in kept]


def _before_apply(failure: DiagnosticError, run: Run) -> DiagnosticError:
    if not (run.applies and run.expected_failures and any(each.is_false_condition for each in failure.diagnostics)):
        return failure
    detail = "The plan failed, so nothing was applied. To expect that failure, use command = plan."
    return DiagnosticError(*failure.diagnostics, warning("The failure came before the apply", detail, run.span))
