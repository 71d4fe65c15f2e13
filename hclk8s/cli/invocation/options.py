"""The flags that several commands have.

Most are not passed to their command. They land in the `Invocation`, which a command gets by `pass_invocation`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hclk8s.base.times import SECOND, nanoseconds_in
from hclk8s.cli.invocation.context import Invocation
from hclk8s.cli.invocation.flags import Decorated, option, switch, together


def _seconds(text: str) -> float:
    if (nanoseconds := nanoseconds_in(text)) is None:
        raise click.BadParameter(f"{text!r} is not a duration such as 30s or 5m.")
    return nanoseconds / SECOND


def _keep(context: click.Context, parameter: click.Parameter, value: object) -> None:
    if value is not None and parameter.name:
        setattr(context.ensure_object(Invocation), parameter.name, value)


_KEPT: dict[str, Any] = {"expose_value": False, "callback": _keep}
FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


def without_effect(spelling: str, metavar: str = "") -> Callable[[Decorated], Decorated]:
    """One of Terraform's flags that means nothing here, accepted so that pipelines keep working."""
    settings: dict[str, Any] = {"metavar": metavar, "multiple": True} if metavar else {"is_flag": True}
    return option(spelling, expose_value=False, help="Accepted, and has no effect.", **settings)


global_options = together(
    option(
        "-chdir",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        metavar="DIR",
        help="Work in this folder. Other paths are relative to it.",
        **_KEPT,
    ),
    switch("--sandbox", help="Rehearse on the local sandbox, with a state of its own.", **_KEPT),
    option("--kubeconfig", metavar="FILE", help="Connect with this file, whatever the provider blocks say.", **_KEPT),
    option(
        "--context",
        multiple=True,
        metavar="[ALIAS=]NAME",
        help="Connect the default provider, or that alias, through this context.",
        **_KEPT,
    ),
    switch("-v", "--verbose", "verbose", help="Unfold long values in a plan, and log each request.", **_KEPT),
    switch("-no-color", help="Print no colour, as with NO_COLOR.", **_KEPT),
    switch("-compact-warnings", help="Show only the summary of each warning.", **_KEPT),
)

variable_options = together(
    option("-var", multiple=True, expose_value=False, metavar="NAME=VALUE", help="Set a variable. The last one wins."),
    option("-var-file", multiple=True, expose_value=False, metavar="FILE", help="Set variables from a file."),
)

crds_option = option(
    "-crds", multiple=True, metavar="FILE|DIR", help="Check custom resources by these definitions.", **_KEPT
)
concise_option = switch("-concise", help="Show one line for each change.", **_KEPT)
input_option = switch("-input", default=True, envvar="TF_INPUT", help="Never ask; fail instead.", **_KEPT)

state_option = option("-state", type=FILE, metavar="FILE", help="Keep the state in this file.", **_KEPT)

backup_option = option("-backup", type=FILE, metavar="FILE", help="First copy the state to this file.", **_KEPT)
copy_options = together(
    backup_option,
    option("-state-out", type=FILE, metavar="FILE", help="Afterwards copy the state to this file.", **_KEPT),
)
lock_options = together(
    switch("-lock", default=True, help="Do not keep other runs out. This is dangerous.", **_KEPT),
    option("-lock-timeout", type=_seconds, metavar="DURATION", help="Wait this long for the lock, as in 30s.", **_KEPT),
)

cluster_options = together(
    option("-parallelism", type=click.IntRange(1, 1000), metavar="N", help="Requests at once (32).", **_KEPT),
    switch("-accept-cluster", help="Confirm that the objects have moved to the cluster now configured.", **_KEPT),
)

selection_options = together(
    option("-target", "targets", multiple=True, metavar="ADDRESS", help="Only this, and what it depends on."),
    option("-exclude", "excludes", multiple=True, metavar="ADDRESS", help="All but this, and what depends on it."),
)

#: All that a command needs to plan and to write state.
run_options = together(variable_options, input_option, state_option, lock_options, cluster_options)
