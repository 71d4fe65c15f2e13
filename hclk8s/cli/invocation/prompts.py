"""Questions to the user. As in Terraform, an answer may also come through a pipe."""

import getpass
import sys

import click

from hclk8s.config.model import Variable
from hclk8s.config.variables import is_secret
from hclk8s.hcl.diagnostics import error

_PROMPT = "  Enter a value: "


def ask_variable(variable: Variable) -> str:
    """On standard error, so that the question is seen while the result is redirected."""
    from hclk8s.cli.views.terminal import Terminal

    description = [f"  {line}" for line in (variable.description or "").splitlines()]
    Terminal(False).err([f"var.{variable.name}", *description, ""])
    answer = _answer(hidden=is_secret(variable), err=True)
    if answer is None:
        detail = f'Set "{variable.name}" with -var, -var-file or TF_VAR_{variable.name}.'
        raise error("No value for required variable", detail, variable.span)
    return answer


def confirm(question: str, explanation: str, otherwise: str) -> bool:
    """`otherwise` is the flag that spares the question."""
    click.echo(f"\n{question}\n  {explanation}\n  Only 'yes' will be accepted to approve.\n")
    answer = _answer(hidden=False, err=False)
    if answer is None:
        raise error("There is nobody to approve this", f"Standard input has ended. To go on unasked, give {otherwise}.")
    return answer.strip() == "yes"


def _answer(*, hidden: bool, err: bool) -> str | None:
    """None at the end of input."""
    if hidden and sys.stdin.isatty():
        try:
            line = getpass.getpass(_PROMPT) + "\n"
        except EOFError:
            line = ""
    else:
        click.echo(_PROMPT, nl=False, err=err)
        line = sys.stdin.readline()
    click.echo(err=err)
    return line.rstrip("\r\n") if line else None
