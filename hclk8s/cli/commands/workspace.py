"""The `workspace` commands."""

import os
from pathlib import Path

import click

from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import option, switch
from hclk8s.cli.invocation.options import FILE, lock_options, variable_options


@click.group()
def workspace() -> None:
    """Keep several states for one folder.

    TF_WORKSPACE chooses one for a single run. The configuration sees its name as terraform.workspace.

    \b
    Example:
      hclk8s workspace new staging
      hclk8s workspace select default
    """


@workspace.command("list")
@variable_options
@pass_invocation
def list_command(invocation: Invocation) -> None:
    """List the workspaces, and mark the current one.

    \b
    Example:
      hclk8s workspace list
    """
    from hclk8s.state.places.workspaces import list_workspaces

    with invocation.project() as project:
        names = list_workspaces(project.configuration, **project.access)
        invocation.terminal.out([f"{'*' if name == project.workspace else ' '} {name}" for name in names])


@workspace.command()
@pass_invocation
def show(invocation: Invocation) -> None:
    """Print the current workspace's name.

    \b
    Example:
      hclk8s workspace show
    """
    from hclk8s.hcl.diagnostics import DiagnosticError
    from hclk8s.state.places.workspaces import current_workspace

    try:
        with invocation.project() as project:
            name = project.workspace
    except DiagnosticError:  # It is also asked before init, when the configuration cannot be read yet.
        name = current_workspace(invocation.folder, os.environ)
    invocation.terminal.out(name)


@workspace.command()
@click.argument("name")
@switch("-or-create", help="Create it if it does not exist.")
@variable_options
@pass_invocation
def select(invocation: Invocation, name: str, or_create: bool) -> None:
    """Switch to a workspace.

    \b
    Example:
      hclk8s workspace select -or-create staging
    """
    from hclk8s.state.places.workspaces import select_workspace

    _refuse_rehearsal(invocation, name)
    with invocation.project() as project:
        select_workspace(project.configuration, name, or_create=or_create, **project.access)
    invocation.terminal.out(f'Switched to workspace "{name}".')


@workspace.command()
@click.argument("name")
@option("-state", "first", type=FILE, metavar="FILE", help='Begin with this state, from "state pull".')
@variable_options
@lock_options
@pass_invocation
def new(invocation: Invocation, name: str, first: Path | None) -> None:
    """Create a workspace with an empty state, and switch to it.

    \b
    Example:
      hclk8s workspace new staging
    """
    from hclk8s.state.places.workspaces import new_workspace

    _refuse_rehearsal(invocation, name)
    with invocation.project() as project:
        first = first and invocation.path(first)
        new_workspace(project.configuration, name, first=first, lock_timeout=invocation.lock_timeout, **project.access)
    invocation.terminal.out(f'Created and switched to workspace "{name}"!')


@workspace.command()
@click.argument("name")
@switch("-force", help="Delete it although it tracks objects, which stay in the cluster.")
@variable_options
@lock_options
@pass_invocation
def delete(invocation: Invocation, name: str, force: bool) -> None:
    """Delete a workspace's state, never its objects.

    \b
    Example:
      hclk8s workspace delete staging
    """
    from hclk8s.state.places.workspaces import delete_workspace

    with invocation.project() as project:
        timeout = invocation.lock_timeout
        delete_workspace(project.configuration, name, force=force, lock_timeout=timeout, **project.access)
    invocation.terminal.out(f'Deleted workspace "{name}"!')


def _refuse_rehearsal(invocation: Invocation, name: str) -> None:
    """The selection is the folder's, so the next real run would follow it."""
    if invocation.sandbox:
        raise click.UsageError(f"--sandbox does not switch the folder's workspace. Rehearse with TF_WORKSPACE={name}.")
