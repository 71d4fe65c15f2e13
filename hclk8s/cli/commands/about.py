"""Commands about the program itself."""

import sys

import click

from hclk8s.base.platforms import this_platform
from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import switch
from hclk8s.cli.views.printing import print_json
from hclk8s.version import OPENTOFU_VERSION, VERSION


@click.command()
@switch("-json", "as_json", help="Print it as JSON.")
@pass_invocation
def version(invocation: Invocation, as_json: bool) -> None:
    """Show the version.

    \b
    Example:
      hclk8s version -json
    """
    system = this_platform()
    python = sys.version.partition(" ")[0]
    about = {"version": VERSION, "platform": system, "python_version": python}
    if as_json:
        theirs = {"terraform_version": OPENTOFU_VERSION, "provider_selections": {}, "terraform_outdated": False}
        print_json(about | theirs if invocation.as_tofu else about, indent=2)
    elif invocation.as_tofu:
        # Wrappers read the first two words.
        click.echo(f"OpenTofu v{OPENTOFU_VERSION} compatible. This is hclk8s v{VERSION}, not OpenTofu.\non {system}")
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


@click.group()
def metadata() -> None:
    """Describe the language, for editors and other programs.

    \b
    Example:
      hclk8s metadata functions -json
    """


@metadata.command()
@switch("-json", "as_json", help="Required.")
def functions(as_json: bool) -> None:
    """Print the signature of each function.

    \b
    Example:
      hclk8s metadata functions -json
    """
    from hclk8s.cli.json_views.functions import functions_json

    if not as_json:
        raise click.UsageError("This command needs -json.")
    print_json(functions_json())
