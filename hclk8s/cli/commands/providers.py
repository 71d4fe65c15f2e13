"""The `providers` commands."""

import click

from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import option, switch
from hclk8s.cli.invocation.options import state_option, variable_options, without_effect
from hclk8s.cli.views.printing import print_json


@click.group(invoke_without_command=True)
@variable_options
@without_effect("-test-directory", "DIR")
@click.pass_context
def providers(context: click.Context) -> None:
    """List the providers that each module and the state need.

    \b
    Example:
      hclk8s providers
      hclk8s providers lock -platform=linux_amd64 -platform=darwin_arm64
    """
    if context.invoked_subcommand is None:
        from hclk8s.operations.plugins.listing import provider_lines

        invocation = context.ensure_object(Invocation)
        with invocation.project() as project:
            invocation.terminal.out(provider_lines(project))


@providers.command()
@switch("-json", "as_json", help="Print JSON, which is the only form.")
@variable_options
@state_option
@pass_invocation
def schema(invocation: Invocation, as_json: bool) -> None:
    """Print the schemas of the folder's providers.

    \b
    Example:
      hclk8s providers schema -json
    """
    from hclk8s.cli.json_views.schemas import schemas_json
    from hclk8s.operations.plugins.listing import provider_schemas

    if not as_json:
        raise click.UsageError("Give -json.")
    with invocation.project() as project:
        print_json(schemas_json(provider_schemas(project)))


@providers.command()
@click.argument("sources", nargs=-1, metavar="[PROVIDER]...")
@option("-platform", "platforms", multiple=True, metavar="OS_ARCH", help="A platform to lock. The default is this one.")
@option("-fs-mirror", metavar="DIR", help="Take the packages from this folder, and not their registry.")
@option("-net-mirror", metavar="URL", help="Take the packages from this mirror, and not their registry.")
@variable_options
@pass_invocation
def lock(
    invocation: Invocation,
    sources: tuple[str, ...],
    platforms: tuple[str, ...],
    fs_mirror: str | None,
    net_mirror: str | None,
) -> None:
    """Add the plugins' hashes for some platforms to the lock file.

    \b
    Example:
      hclk8s providers lock -platform=linux_amd64 -platform=darwin_arm64
    """
    from hclk8s.operations.plugins.installing import lock_plugins

    if fs_mirror and net_mirror:
        raise click.UsageError("Give -fs-mirror or -net-mirror, not both.")
    mirror = invocation.path(fs_mirror).absolute() if fs_mirror else net_mirror
    with invocation.project() as project:
        is_changed, warnings = lock_plugins(project, sources, platforms, mirror, invocation.terminal.out)
    invocation.report(warnings)
    invocation.terminal.out(f"The lock file {'has been updated' if is_changed else 'needed no change'}.")
