"""Commands about the program itself."""

import sys

import click

from hclk8s.base.platforms import this_platform
from hclk8s.cli.invocation.flags import switch
from hclk8s.cli.views.printing import print_json
from hclk8s.version import VERSION


@click.command()
@switch("-json", "as_json", help="Print it as JSON.")
def version(as_json: bool) -> None:
    """Show the version.

    \b
    Example:
      hclk8s version -json
    """
    system = this_platform()
    python = sys.version.partition(" ")[0]
    if as_json:
        print_json({"version": VERSION, "platform": system, "python_version": python}, indent=2)
    else:
        click.echo(f"hclk8s v{VERSION}\non {system}, Python {python}")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete commands and flags.

    \b
    Example:
      eval "$(hclk8s completion bash)"
      hclk8s completion fish | source
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "hclk8s", "_HCLK8S_COMPLETE").source())
