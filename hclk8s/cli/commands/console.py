"""The console's two ways of taking input: a terminal, and a pipe."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

from hclk8s.cli.invocation.context import Invocation
from hclk8s.cli.views.values import show_value
from hclk8s.hcl.diagnostics import DiagnosticError, Source
from hclk8s.hcl.functions.console import TypeDescription
from hclk8s.hcl.native.scanner import scan
from hclk8s.operations.inspection.console import Console

_HELP = 'Type an expression, such as upper(var.name) or type(local.ports). "exit" or Ctrl-D leaves.'
_DEPTHS = {"LPAR": 1, "LSQB": 1, "LBRACE": 1, "RPAR": -1, "RSQB": -1, "RBRACE": -1}


def converse(invocation: Invocation, console: Console) -> None:
    """A mistake is shown, and the next expression is asked for."""
    with suppress(ImportError):
        import readline  # noqa: F401  (importing it gives `input` editing and history)

    with suppress(KeyboardInterrupt):
        for text in _expressions(input):
            try:
                invocation.terminal.out(_answer(console, text))
            except DiagnosticError as failure:
                invocation.report(failure.diagnostics)
    invocation.terminal.out()


def answer_pipe(invocation: Invocation, console: Console) -> None:
    """As in Terraform, only the last result is printed, and the first mistake ends the run."""

    def read(_prompt: str) -> str:
        if line := sys.stdin.readline():
            return line.removeprefix("\ufeff").rstrip("\r\n")
        raise EOFError

    answers = [_answer(console, text) for text in _expressions(read)]
    invocation.terminal.out(answers[-1:])


def _answer(console: Console, text: str) -> str:
    if text.strip() == "help":
        return _HELP
    value = console.evaluate(text)
    return value if isinstance(value, TypeDescription) else show_value(value)


def _expressions(read: Callable[[str], str]) -> Iterator[str]:
    """One goes on over several lines while a bracket is open."""
    text = ""
    with suppress(EOFError):
        while (line := read("  " if text else "> ")).strip() != "exit":
            text = f"{text}\n{line}" if text else line.strip()
            if text and not _is_open(text):
                yield text
                text = ""
    if text:
        yield text


def _is_open(text: str) -> bool:
    try:
        return sum(_DEPTHS.get(token.type, 0) for token in scan(Source("", text))) > 0
    except DiagnosticError:
        return False
