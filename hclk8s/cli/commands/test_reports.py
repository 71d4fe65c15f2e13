"""The forms in which `test` reports: text, and a stream of JSON."""

import shlex
from collections.abc import Sequence

from hclk8s.base.wording import counted
from hclk8s.cli.invocation.context import Invocation
from hclk8s.cli.json_views.plan import plan_json
from hclk8s.cli.json_views.state import state_json
from hclk8s.cli.json_views.stream import JsonStream
from hclk8s.cli.json_views.values import Json
from hclk8s.cli.views.plan import show_plan
from hclk8s.cli.views.test_results import summary, verdict_counts, verdict_word, with_values
from hclk8s.cli.views.values import show_instance, show_outputs
from hclk8s.config.test_files import TestFile
from hclk8s.engine.model.outputs import output_values
from hclk8s.engine.model.redacting import concealed_where, scrubbed
from hclk8s.hcl.diagnostics import Diagnostic, Severity
from hclk8s.hcl.values import Value
from hclk8s.operations.states.contents import select, stored_value
from hclk8s.operations.testing.results import FileResult, Verdict
from hclk8s.state.records import Record


class TextReport:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation, self._terminal = invocation, invocation.terminal

    def begin(self, files: Sequence[TestFile]) -> None:
        """Text has no list of what is to come."""

    def file(self, result: FileResult) -> None:
        self._terminal.out(f"{result.path}... {verdict_word(result.verdict)}")
        for run in result.runs:
            self._terminal.out(f'  run "{run.name}"... {verdict_word(run.verdict)}')
            if run.plan:
                show_plan(self._terminal, run.plan[0])
            if run.state:
                self._terminal.out([show_instance(each.address, self._value(each)) for each in select(run.state)])
                show_outputs(self._terminal, output_values(run.state.outputs))
            self._invocation.report(with_values(run))
        self.clean_up(result)

    def _value(self, record: Record, *, complete: bool = False) -> Value:
        return concealed_where(stored_value(record, complete=complete), self._invocation.redactor.reveals)

    def clean_up(self, result: FileResult) -> None:
        left = [self.left_behind(result.path, result.left, Severity.ERROR)] if result.left else []
        self._invocation.report([*result.diagnostics, *left])

    def left_behind(self, path: str, instances: Sequence[str], severity: Severity) -> Diagnostic:
        lines = "".join(f"\n  {each}" for each in instances)
        return Diagnostic(
            f"A test in {path} has left objects behind",
            f"These remain:{lines}\nTo remove them:\n  {clean_up_command(self._invocation)}",
            severity=severity,
        )

    def end(self, results: Sequence[FileResult], *, is_success: bool) -> None:
        self._terminal.out(["", summary(results, is_success=is_success)])


def clean_up_command(invocation: Invocation) -> str:
    return shlex.join(
        [
            "hclk8s",
            *([f"-chdir={invocation.chdir}"] if invocation.chdir else []),
            *(["--sandbox"] if invocation.sandbox else []),
            "test",
            "-cleanup",
        ]
    )


class JsonReport(TextReport):
    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        self._stream = JsonStream(self._terminal)
        invocation.reporter = self._stream.diagnostics

    def _write(self, kind: str, message: str, payload: object, about: Json | None = None) -> None:
        self._stream.write(kind, message, {**(about or {}), kind: payload})

    def begin(self, files: Sequence[TestFile]) -> None:
        message = (
            f"Found {counted(len(files), 'file')} and {counted(sum(len(each.runs) for each in files), 'run block')}"
        )
        self._write("test_abstract", message, {each.path: [run.name for run in each.runs] for each in files})

    def file(self, result: FileResult) -> None:
        path = result.path
        self._write(
            "test_file", f"{path}... {result.verdict}", {"path": path, "status": result.verdict}, {"@testfile": path}
        )
        for run in result.runs:
            about = {"@testfile": path, "@testrun": run.name}
            self._write(
                "test_run",
                f'  "{run.name}"... {run.verdict}',
                {"path": path, "run": run.name, "status": run.verdict},
                about,
            )
            if run.plan:
                self._write("test_plan", "The run's plan", plan_json(*run.plan), about)
            if run.state:
                instances = [(each, self._value(each, complete=True)) for each in select(run.state)]
                self._write(
                    "test_state", "The run's state", state_json(instances, output_values(run.state.outputs)), about
                )
            self._stream.diagnostics(scrubbed(with_values(run), self._invocation.redactor), about)
        self.clean_up(result)

    def clean_up(self, result: FileResult) -> None:
        if result.left:
            failed = [{"instance": each.partition(" (")[0]} for each in result.left]
            self._write(
                "test_cleanup", "The clean-up has failed", {"failed_resources": failed}, {"@testfile": result.path}
            )
        super().clean_up(result)

    def end(self, results: Sequence[FileResult], *, is_success: bool) -> None:
        counts = verdict_counts(results)
        names = {"passed": Verdict.PASS, "failed": Verdict.FAIL, "errored": Verdict.ERROR, "skipped": Verdict.SKIP}
        is_error = any(each.verdict is Verdict.ERROR for each in results)
        status = Verdict.PASS if is_success else Verdict.ERROR if is_error else Verdict.FAIL
        self._write(
            "test_summary",
            summary(results, is_success=is_success),
            {"status": status} | {name: counts[each] for name, each in names.items()},
        )
