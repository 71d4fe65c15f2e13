"""`test`."""

from __future__ import annotations

import posixpath
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import option, switch
from hclk8s.cli.invocation.options import FILE, cluster_options, variable_options

if TYPE_CHECKING:
    from hclk8s import Project
    from hclk8s.cli.commands.test_reports import TextReport
    from hclk8s.config.test_files import TestFile


@click.command()
@option("-filter", "filters", multiple=True, metavar="FILE", help="Run only this test file.")
@option(
    "-test-directory", "directory", default="tests", metavar="DIR", help="Where test files are, besides the folder."
)
@switch("-verbose", "shows_runs", help="Print each run's plan or state.")
@switch("-json", "as_json", help="Print one JSON message a line.")
@option("-junit-xml", type=FILE, metavar="FILE", help="Also write the results to this file.")
@switch("-cleanup", help="Only remove what earlier tests have left behind.")
@variable_options
@cluster_options
@pass_invocation
def test(
    invocation: Invocation,
    filters: tuple[str, ...],
    directory: str,
    shows_runs: bool,
    as_json: bool,
    junit_xml: Path | None,
    cleanup: bool,
) -> int:
    """Run the module's .tftest.hcl files, and destroy what they make.

    With --sandbox they run against the local control plane. The folder's state is never touched.

    \b
    Example:
      hclk8s --sandbox test
      hclk8s test -filter=tests/web.tftest.hcl -junit-xml=results.xml
    """
    from hclk8s.cli.commands.test_reports import JsonReport, TextReport, clean_up_command
    from hclk8s.cli.invocation.interrupts import stopping
    from hclk8s.cli.views import test_results
    from hclk8s.hcl.diagnostics import Severity
    from hclk8s.operations.testing.running import FileRunner
    from hclk8s.operations.testing.scratch import Home, abandoned_scratches, new_scratch

    report = (JsonReport if as_json else TextReport)(invocation)
    at_once = f"Stopped at once. To list and remove what the test has made: {clean_up_command(invocation)}"
    with invocation.project() as project, stopping(project.stop, at_once, is_patient=True):
        if cleanup:
            return _clean_up(invocation, project, report)
        _ = project.configuration
        files, home, results = _files(invocation, directory, filters), Home(project, invocation.variables), []
        invocation.report(
            [
                report.left_behind(each.file, left, Severity.WARNING)
                for each in abandoned_scratches(home)
                if (left := each.instances())
            ]
        )
        report.begin(files)
        for file in files:
            with new_scratch(home, file.path) as scratch:
                results.append(FileRunner(project, invocation.variables, file, scratch).run(is_verbose=shows_runs))
            report.file(results[-1])
    is_success = not project.stop.is_set() and all(each.verdict == "pass" for each in results)
    report.end(results, is_success=is_success)
    if junit_xml:
        invocation.path(junit_xml).write_bytes(test_results.junit_xml(results, invocation.redactor))
    return 0 if is_success else 1


def _files(invocation: Invocation, directory: str, filters: tuple[str, ...]) -> list[TestFile]:
    """A filter that matches nothing is an error, since a pipeline would otherwise pass with no test run."""
    from hclk8s.config.problems import Problems
    from hclk8s.config.test_files import find_test_files, read_test_file
    from hclk8s.hcl.diagnostics import did_you_mean

    problems, files = Problems(), []
    paths, wanted = find_test_files(invocation.folder, directory), set(map(posixpath.normpath, filters))
    for path in sorted(wanted - set(paths)):
        problems.add("Unknown test file", f"-filter names {path}, which is no test file.{did_you_mean(path, paths)}")
    for path in paths:
        if path in (wanted or paths):
            with problems:
                files.append(read_test_file(invocation.folder, path))
    problems.raise_errors()
    return files


def _clean_up(invocation: Invocation, project: Project, report: TextReport) -> int:
    from hclk8s.config.test_files import read_test_file
    from hclk8s.operations.testing.results import FileResult
    from hclk8s.operations.testing.running import FileRunner
    from hclk8s.operations.testing.scratch import Home, abandoned_scratches

    removed, left = [], []
    for scratch in abandoned_scratches(Home(project, invocation.variables)):
        result, before = FileResult(scratch.file), scratch.instances()
        FileRunner(project, invocation.variables, read_test_file(project.folder, scratch.file), scratch).clean_up(
            result
        )
        report.clean_up(result)
        removed += [each for each in before if each not in result.left]
        left += result.left
    if removed or not left:
        say = invocation.terminal.err if invocation.reporter else invocation.terminal.out
        say([f"Removed {each}" for each in removed] or "No test has left anything behind.")
    return 1 if left else 0
