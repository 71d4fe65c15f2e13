"""The `sandbox` commands. They import on use, so that `--help` stays quick."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from hclk8s.sandbox.control import Sandbox
    from hclk8s.sandbox.toolsets import Progress

NO_CONTAINER_RUNS = "Its node is simulated: pods are reported ready, but no container runs."


def started_sandbox() -> Sandbox:
    """The user's sandbox, started if need be, with progress on standard error."""
    local = _sandbox()
    with _progress_bar() if sys.stderr.isatty() else _progress_lines() as progress:
        local.up(progress)
    return local


@click.group()
def sandbox() -> None:
    """Run a local cluster to rehearse on.

    It is a real Kubernetes API server with its controllers, on loopback, and needs no Docker or root.
    Its node is simulated: pods are reported ready, but no container runs.

    \b
    Example:
      hclk8s sandbox up
      hclk8s --sandbox apply
      hclk8s sandbox down
    """


@sandbox.command()
def up() -> None:
    """Start the sandbox, or whatever part of it has stopped.

    The first use downloads about 110 MB from conda-forge into your cache.

    \b
    Example:
      hclk8s sandbox up
    """
    click.echo(f"The sandbox is running at {started_sandbox().server}.\n{NO_CONTAINER_RUNS}\n")
    click.echo('  Rehearse on it:  hclk8s --sandbox apply\n  Use kubectl:     eval "$(hclk8s sandbox env)"')
    click.echo("  Remove it:       hclk8s sandbox down")


@sandbox.command()
def down() -> None:
    """Stop the sandbox and remove its objects and state.

    The downloaded programs are kept for next time.

    \b
    Example:
      hclk8s sandbox down
    """
    removed = _sandbox().down()
    click.echo("The sandbox is stopped, and its objects and state are removed." if removed else "There is no sandbox.")


@sandbox.command()
def status() -> None:
    """Say whether the sandbox is running.

    Exits 0 if all of it is, and 1 if not.

    \b
    Example:
      hclk8s sandbox status
    """
    from hclk8s.sandbox.components import Component

    local = _sandbox()
    found = local.status()
    whole = found.ready and len(found.processes) == len(Component)
    if whole:
        click.echo(f"The sandbox is running at {found.server}.\n{NO_CONTAINER_RUNS}")
    elif found.exists:
        how = "only partly running" if found.processes else "stopped"
        click.echo(f'The sandbox is {how}. "hclk8s sandbox up" starts it again with its data.')
    else:
        click.echo('There is no sandbox. "hclk8s sandbox up" starts one.')
    if found.exists:
        rows = [
            (str(name), f"pid {found.processes[name]}" if name in found.processes else "stopped") for name in Component
        ]
        rows += [("kubeconfig", str(local.kubeconfig)), ("logs and state", str(local.folder))]
        rows += [(f"{failure} image", image) for image, failure in found.failing_images.items()]
        click.echo("".join(f"\n  {name:<25}{value}" for name, value in rows))
    if not whole:
        raise click.exceptions.Exit(1)


@sandbox.command()
def env() -> None:
    """Print shell lines that point other tools at the sandbox.

    They set KUBECONFIG for kubectl and KUBE_CONFIG_PATH for Terraform's provider, and add a kubectl to
    the end of PATH. For hclk8s itself use --sandbox, which also keeps the state apart.

    \b
    Example:
      eval "$(hclk8s sandbox env)"
      kubectl get pods --all-namespaces
    """
    from hclk8s.hcl.diagnostics import error
    from hclk8s.sandbox.toolsets import CONTROL_PLANE

    local = _sandbox()
    if not local.status().ready:
        raise error("The sandbox is not running", 'Start it with "hclk8s sandbox up".')
    for name in ("KUBECONFIG", "KUBE_CONFIG_PATH"):
        click.echo(f"export {name}={shlex.quote(str(local.kubeconfig))}")
    click.echo(f'export PATH="$PATH":{shlex.quote(str(CONTROL_PLANE.prefix / "bin"))}')


@sandbox.command("fail-image")
@click.argument("image")
@click.option("--crash", "-crash", is_flag=True, help="Let it be pulled, and crash when it starts.")
@click.option("--undo", "-undo", is_flag=True, help="Let it start again, in waiting pods too.")
def fail_image(image: str, crash: bool, undo: bool) -> None:
    """Make an image fail, to rehearse a bad rollout.

    From now on, containers whose image is exactly IMAGE cannot pull it. Those that run already go on.

    \b
    Example:
      hclk8s sandbox fail-image nginx:1.29
      hclk8s sandbox fail-image --crash shop/api:2
      hclk8s sandbox fail-image --undo nginx:1.29
    """
    from hclk8s.sandbox.images import Failure

    if crash and undo:
        raise click.UsageError("Give --crash or --undo, not both.")
    failure = None if undo else Failure.CRASHING if crash else Failure.UNPULLABLE
    _sandbox().fail_image(image, failure)
    click.echo(f"The image {image} is now {failure}." if failure else f"The image {image} now starts.")


def _sandbox() -> Sandbox:
    from hclk8s.sandbox.control import Sandbox

    return Sandbox()


@contextmanager
def _progress_lines() -> Iterator[Progress]:
    said = set()

    def report(activity: str, done: int, total: int) -> None:
        if activity not in said:
            said.add(activity)
            click.echo(f"{activity}...", err=True)

    yield report


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    columns = (progress.TextColumn("{task.description}"), progress.BarColumn(), progress.TaskProgressColumn())
    display = progress.Progress(*columns, progress.TimeElapsedColumn(), console=Console(stderr=True), transient=True)
    tasks: dict[str, progress.TaskID] = {}

    def report(activity: str, done: int, total: int) -> None:
        if activity not in tasks:
            for earlier in tasks.values():
                display.update(earlier, visible=False)
            tasks[activity] = display.add_task(activity, total=None)
        display.update(tasks[activity], completed=done, total=total or None)

    with display:
        yield report
