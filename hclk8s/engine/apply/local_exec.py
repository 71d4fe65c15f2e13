"""Running `local-exec` provisioners."""

import asyncio
import shlex
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.decode import Arguments
from hclk8s.config.model import Provisioner
from hclk8s.config.provisioners import provisioner_arguments
from hclk8s.engine.model.events import Printed
from hclk8s.engine.model.stored_arguments import NOT_STORED
from hclk8s.engine.run.context import RunContext
from hclk8s.engine.run.walk import Stopped
from hclk8s.hcl.diagnostics import DiagnosticError, Severity, error
from hclk8s.hcl.evaluator import Scope
from hclk8s.hcl.plain import to_plain
from hclk8s.hcl.values import is_known, marks_within

_SHELL = ("/bin/sh", "-c")
_LINES_IN_ERROR = 10


async def provision(
    run: RunContext, provisioners: Sequence[Provisioner], address: InstanceAddress, scope: Scope
) -> None:
    """Run them in order. The first that fails raises, unless it has `on_failure = continue`."""
    if run.settings.rehearsal_folder:
        run.listener(Printed(address, "Skipped in a rehearsal."))
        return
    for provisioner in provisioners:
        arguments = provisioner_arguments(provisioner, scope)
        if not is_known(arguments) or NOT_STORED in marks_within(arguments):
            detail = "It uses a value that is unknown, or a sensitive one that state does not hold."
            raise error("The provisioner cannot be run", detail, provisioner.span)
        try:
            await _run(run, arguments, address)
        except DiagnosticError as failure:
            problems = failure.at(provisioner.span, str(address))
            if not provisioner.continues_on_failure or failure is run.journal.failure:
                raise problems from None
            run.warnings += (replace(each, severity=Severity.WARNING) for each in problems.diagnostics)


async def _run(run: RunContext, marked: Arguments, address: InstanceAddress) -> None:
    arguments, is_secret, loop = to_plain(marked), bool(marks_within(marked)), asyncio.get_running_loop()
    command = [*(arguments.get("interpreter") or _SHELL), arguments["command"]]
    printed: deque[str] = deque(maxlen=_LINES_IN_ERROR)

    def show(line: str) -> None:
        if not is_secret:
            printed.append(line)
            loop.call_soon_threadsafe(run.listener, Printed(address, line))

    if is_secret:
        run.listener(Printed(address, "The command and its output are hidden, since it has sensitive arguments."))
    elif not arguments.get("quiet"):
        run.listener(Printed(address, f"Executing: {shlex.join(map(str, command))}"))
    await run.journal.promise()
    await run.workers.run(run.journal.confirm)
    variables = {name: value for name, value in arguments.get("environment", {}).items() if value is not None}
    try:
        process = subprocess.Popen(
            command,
            cwd=run.configuration.folder / arguments.get("working_dir", ""),
            env={**run.settings.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except (OSError, ValueError, TypeError) as failure:
        cause = failure.strerror if isinstance(failure, OSError) else "An argument is null, or holds a null byte"
        raise error("The provisioner cannot be started", f"{cause}. Check interpreter and working_dir.") from None
    reading = threading.Thread(target=_show_output, args=(process, show), daemon=True)
    reading.start()
    code = await _exit_code(run, process)
    # A program that it left running in the background may keep the output open.
    await asyncio.to_thread(reading.join, 1)
    if code:
        output = "".join(f"\n  {line}" for line in list(printed))
        raise error(
            "The provisioner has failed",
            f"It exited with code {code}." + (f" Its last lines:{output}" if output else ""),
        )


def _show_output(process: subprocess.Popen[str], show: Callable[[str], None]) -> None:
    assert process.stdout
    with process.stdout, suppress(RuntimeError):  # The run may have ended, and its event loop with it.
        for line in process.stdout:
            show(line.rstrip("\r\n"))


async def _exit_code(run: RunContext, process: subprocess.Popen[str]) -> int:
    ended: Future[int] = Future()
    ended.set_running_or_notify_cancel()
    threading.Thread(target=lambda: ended.set_result(process.wait()), daemon=True).start()
    try:
        return await run.workers.outcome(ended)
    except Stopped:
        process.terminate()
        raise
