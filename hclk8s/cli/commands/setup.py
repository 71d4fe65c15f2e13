"""`init` and `get`."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import option, switch
from hclk8s.cli.invocation.options import input_option, lock_options, variable_options, without_effect

if TYPE_CHECKING:
    from hclk8s.config.model import Configuration


@click.command()
@switch("-upgrade", help="Take the newest allowed version of every module and plugin.")
@switch("-get", "downloading", default=True, help="Do not download modules.")
@switch("-backend", default=True, help="Leave the backend alone.")
@option("-backend-config", multiple=True, metavar="NAME=VALUE|FILE", help="Add to the backend block's arguments.")
@switch("-migrate-state", help="Copy the state to the backend that is now configured.")
@switch("-force-copy", help="Migrate, even over a state that is there.")
@switch("-reconfigure", help="Use the backend that is now configured, and copy nothing.")
@variable_options
@input_option
@lock_options
@option("-plugin-dir", multiple=True, metavar="DIR", help="Take plugins only from this folder.")
@option("-lockfile", type=click.Choice(["readonly"]), help="Check the lock file, and never write it.")
@option("-from-module", metavar="SOURCE", help="First copy this module into the folder, which must be empty.")
@switch("-json", "as_json", help="Print one JSON message a line, and never ask.")
@option("-test-directory", default="tests", metavar="DIR", help="Where test files are, besides the folder.")
@without_effect("-ignore-remote-version")
@pass_invocation
def init(
    invocation: Invocation,
    upgrade: bool,
    downloading: bool,
    backend: bool,
    backend_config: tuple[str, ...],
    migrate_state: bool,
    force_copy: bool,
    reconfigure: bool,
    plugin_dir: tuple[str, ...],
    lockfile: str | None,
    from_module: str | None,
    as_json: bool,
    test_directory: str,
) -> None:
    """Install modules and plugins, and settle where the state is kept.

    It is needed only for a module or a plugin that must be downloaded, for -backend-config, and when
    the backend changes. The Kubernetes providers are built in.

    \b
    Example:
      hclk8s init
      hclk8s init -backend-config=secret_suffix=shop -migrate-state
    """
    from hclk8s.operations.plugins.installing import InstallOptions, install_plugins
    from hclk8s.state.places.initialising import initialise_backend

    out: Callable[[str], None] = invocation.terminal.out
    if as_json:
        from hclk8s.cli.json_views.stream import JsonStream

        stream = JsonStream(invocation.terminal)
        out, invocation.input, invocation.reporter = stream.init_output, False, stream.diagnostics
    if from_module:
        from hclk8s.config.install import copy_module

        copy_module(from_module, invocation.folder, os.environ)
    helpers = _download(invocation, upgrade, out, test_directory) if downloading else []
    with invocation.project() as project:
        configuration = project.configuration
        if backend:
            initialised = initialise_backend(
                configuration,
                workspace=project.workspace,
                backend_config=backend_config,
                migrate=migrate_state,
                reconfigure=reconfigure,
                force_copy=force_copy,
                lock_timeout=invocation.lock_timeout,
                **project.access,
            )
            for name in initialised.migrated:
                out(f'Copied the state of workspace "{name}".')
            out(f"The state is kept in {initialised.description}.")
        folders = [invocation.path(each).absolute() for each in plugin_dir]
        invocation.report(
            install_plugins(project, InstallOptions(upgrade, folders, bool(lockfile), backend, helpers), out)
        )
    is_empty = not any(configuration.files.values())
    out(f"hclk8s has been successfully initialized{', in a folder with no configuration' if is_empty else ''}!")


@click.command()
@switch("-update", help="Download every module again, at the newest version allowed.")
@variable_options
@pass_invocation
def get(invocation: Invocation, update: bool) -> None:
    """Download the modules that the configuration calls.

    \b
    Example:
      hclk8s get -update
    """
    _download(invocation, update, invocation.terminal.out)


def _download(
    invocation: Invocation, upgrade: bool, out: Callable[[str], None], test_directory: str = "tests"
) -> list[Configuration]:
    """Also for the helper modules that test files run, whose configurations it gives."""
    from hclk8s.config.install import install_modules
    from hclk8s.config.test_files import find_test_files, read_test_file
    from hclk8s.hcl.diagnostics import DiagnosticError, warning
    from hclk8s.state.places.workspaces import current_workspace

    folder, helpers = invocation.folder, []
    install = partial(install_modules, folder, upgrade, out, workspace=current_workspace(folder, os.environ))
    install(options=invocation.variables)
    for path in find_test_files(folder, test_directory):
        try:
            helpers += [install(entry=run.module) for run in read_test_file(folder, path).runs if run.module]
        except DiagnosticError as failure:  # Only `test` needs them.
            invocation.report([warning(f"The modules of {path} are not installed", str(failure))])
    return helpers
