"""What the user is told when a command ends in an exception. Never a traceback."""

import os
import traceback
from collections.abc import Sequence
from pathlib import Path

import click

from hclk8s.cli.invocation.context import Invocation
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError


def report_failure(invocation: Invocation, failure: BaseException) -> None:
    if os.environ.get("HCLK8S_TRACEBACK"):
        click.echo(invocation.redactor.scrub("".join(traceback.format_exception(failure))), nl=False, err=True)
    if isinstance(failure, click.exceptions.NoArgsIsHelpError):
        click.echo(failure.format_message(), err=True)
    elif not isinstance(failure, BrokenPipeError):
        invocation.report(_diagnostics(failure))


def _diagnostics(failure: BaseException) -> Sequence[Diagnostic]:
    match failure:
        case DiagnosticError():
            return failure.diagnostics
        case BaseExceptionGroup():
            return [each for member in failure.exceptions for each in _diagnostics(member)]
        case click.UsageError():
            command = failure.ctx.command_path if failure.ctx else "hclk8s"
            return [Diagnostic("Invalid command line", f'{failure.format_message()}\nSee "{command} --help".')]
        case click.ClickException():
            return [Diagnostic(failure.format_message())]
        case KeyboardInterrupt() | click.Abort():
            return [Diagnostic("Interrupted")]
        case RecursionError():
            return [Diagnostic("Too deeply nested", "An expression, value or chain of modules nests past the limit.")]
        case MemoryError():
            return [Diagnostic("Out of memory")]
        case OSError() if failure.strerror:
            return [Diagnostic(failure.strerror, str(failure.filename or ""))]
    return [_fault(failure)]


def _fault(failure: BaseException) -> Diagnostic:
    """The exception's own message is left out, as it may quote a secret."""
    frames = traceback.extract_tb(failure.__traceback__)
    ours = [frame for frame in frames if Path(frame.filename).is_relative_to(Path(__file__).parents[2])]
    place = "".join(
        f" in {frame.name}, at {Path(frame.filename).name}:{frame.lineno}" for frame in (ours or frames)[-1:]
    )
    return Diagnostic(
        "Internal error",
        f"{type(failure).__name__}{place}. This is a fault in hclk8s. "
        "HCLK8S_TRACEBACK=1 prints the details, which may hold secrets.",
    )
