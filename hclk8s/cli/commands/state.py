"""The `state` commands, and `force-unlock`."""

import sys
from pathlib import Path

import click

from hclk8s.cli.invocation.context import Invocation, pass_invocation
from hclk8s.cli.invocation.flags import option, switch, together
from hclk8s.cli.invocation.lazy import LazyGroup
from hclk8s.cli.invocation.options import (
    FILE,
    backup_option,
    copy_options,
    lock_options,
    state_option,
    variable_options,
)
from hclk8s.cli.views.printing import print_exactly, print_json

_reading_options = together(state_option, variable_options)
_editing_options = together(
    switch("-dry-run", help="Only say what would be done."), _reading_options, lock_options, backup_option
)


@click.group(
    cls=LazyGroup,
    places={
        "import-terraform": "import_export:import_terraform",
        "export-terraform": "import_export:export_terraform",
    },
)
def state() -> None:
    """Read and edit the state. None of these changes an object.

    \b
    Example:
      hclk8s state list
      hclk8s state show kubernetes_service_v1.web
    """


@state.command("list")
@click.argument("addresses", nargs=-1)
@option("-id", "object_id", metavar="ID", help="Only those whose ID is this, as in default/web.")
@_reading_options
@pass_invocation
def list_command(invocation: Invocation, addresses: tuple[str, ...], object_id: str | None) -> None:
    """List the instances, or those within some ADDRESSES.

    \b
    Example:
      hclk8s state list
      hclk8s state list module.web
    """
    from hclk8s.operations.states.contents import select

    with invocation.project() as project:
        records = select(project.store.peek(), addresses, with_readings=True)
    wanted = (record for record in records if object_id is None or record.id == object_id)
    if lines := list(dict.fromkeys(str(record.address) for record in wanted)):
        invocation.terminal.out(lines)


@state.command()
@click.argument("address")
@switch("-live", help="Read it from the cluster, with what that has allocated.")
@_reading_options
@pass_invocation
def show(invocation: Invocation, address: str, live: bool) -> None:
    """Show one instance as it was last applied.

    \b
    Example:
      hclk8s state show 'kubernetes_config_map_v1.settings["eu"]'
    """
    from hclk8s.cli.views.values import show_instance
    from hclk8s.operations.states.contents import live_value, record_at
    from hclk8s.operations.states.shown import ShownState

    with invocation.project() as project:
        shown = ShownState(project)
        record = record_at(shown.state, address)
        value = live_value(project, record) if live else shown.value(record)
    invocation.terminal.out(show_instance(record.address, value))


@state.command()
@click.argument("source")
@click.argument("destination")
@_editing_options
@option("-state-out", "other", type=FILE, metavar="FILE", help="Move it to the state in this file.")
@option("-backup-out", type=FILE, metavar="FILE", help="First copy that state to this file.")
@pass_invocation
def mv(
    invocation: Invocation, source: str, destination: str, dry_run: bool, other: Path | None, backup_out: Path | None
) -> None:
    """Give an instance, resource or module another address, or move it to another state.

    \b
    Example:
      hclk8s state mv kubernetes_service_v1.web kubernetes_service_v1.shop
      hclk8s state mv module.web module.shop
      hclk8s state mv -state-out=../data/terraform.tfstate module.db module.db
    """
    from hclk8s.operations.states.copying import copy_state
    from hclk8s.operations.states.edits import move

    with invocation.project() as project:
        store = project.store_in(invocation.path(other)) if other else project.store
        if backup_out and backup_out != Path("-") and not dry_run:
            copy_state(store, invocation.path(backup_out))
        moves = move(project, source, destination, store, dry_run=dry_run)
    lines = [f'{"Would move" if dry_run else "Move"} "{old}" to "{new}"' for old, new in moves.items()]
    invocation.terminal.out(lines if dry_run else [*lines, f"Successfully moved {len(moves)} object(s)."])


@state.command()
@click.argument("addresses", nargs=-1, required=True)
@_editing_options
@pass_invocation
def rm(invocation: Invocation, addresses: tuple[str, ...], dry_run: bool) -> None:
    """Forget instances, and leave their objects in the cluster.

    \b
    Example:
      hclk8s state rm kubernetes_namespace_v1.shop
    """
    from hclk8s.operations.states.edits import forget

    with invocation.project() as project:
        gone = forget(project, addresses, dry_run=dry_run)
    lines = [f"{'Would remove' if dry_run else 'Removed'} {address}" for address in gone]
    invocation.terminal.out(lines if dry_run else [*lines, f"Successfully removed {len(gone)} resource instance(s)."])


@state.command()
@switch("-json", "as_json", help="Print it as JSON.")
@_reading_options
@pass_invocation
def history(invocation: Invocation, as_json: bool) -> None:
    """List the last states that were saved, the newest first.

    \b
    Example:
      hclk8s state history
    """
    with invocation.project() as project:
        entries = project.store.history.entries()
    if as_json:
        print_json([each._asdict() for each in entries], indent=2)
        return
    rows = [("SERIAL", "TIME", "USER", "RESOURCES", "OUTPUTS"), *(tuple(map(str, each)) for each in entries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    invocation.terminal.out(table if entries else "hclk8s has saved no state here yet.")


@state.command()
@option("-serial", type=int, metavar="N", help='Print this earlier state, from "state history".')
@_reading_options
@pass_invocation
def pull(invocation: Invocation, serial: int | None) -> None:
    """Print the state in Terraform's format, from any backend.

    \b
    Example:
      hclk8s state pull > backup.json
    """
    from hclk8s.state.places.transfer import pull_state

    with invocation.project() as project:
        print_exactly(pull_state(project.store, serial).decode())


@state.command()
@click.argument("file", type=click.Path(readable=False, allow_dash=True, path_type=Path))
@switch("-force", help="Push it although it is older, or of another lineage.")
@_reading_options
@lock_options
@pass_invocation
def push(invocation: Invocation, file: Path, force: bool) -> None:
    """Replace the state with a pulled one. "-" is standard input.

    \b
    Example:
      hclk8s state push backup.json
    """
    from hclk8s.state.places.transfer import push_state

    is_piped = file == Path("-")
    content = sys.stdin.buffer.read() if is_piped else invocation.path(file).read_bytes()
    with invocation.project() as project, project.locked("state push"):
        pushed = push_state(project.store, content, "standard input" if is_piped else str(file), force=force)
        invocation.terminal.out(f"The state in {project.store.description} is now at serial {pushed.serial}.")


@click.command("force-unlock")
@click.argument("lock_id")
@switch("-force", help="Do not ask first.")
@_reading_options
@pass_invocation
def force_unlock(invocation: Invocation, lock_id: str, force: bool) -> int:
    """End another run's lock on the state.

    It is for a run of Terraform that has died: a lock of hclk8s lapses by itself. LOCK_ID is in the
    message that named the holder.

    \b
    Example:
      hclk8s force-unlock 5d1c7f3e-8f0a-4c55-9a3b-2f6f0c1d7e42
    """
    from hclk8s.cli.invocation.prompts import confirm

    explanation = "The run that holds the lock may still be at work."
    if not (force or confirm("Do you really want to force-unlock?", explanation, "-force")):
        invocation.terminal.out("force-unlock cancelled.")
        return 1
    with invocation.project() as project:
        project.store.force_unlock(lock_id)
    invocation.terminal.out("The state has been successfully unlocked!")
    return 0


_allow_missing_option = switch("-allow-missing", help="Succeed even if the state has no such instance.")
_tainting_options = together(
    click.argument("address"), _allow_missing_option, _reading_options, lock_options, copy_options
)


@click.command()
@_tainting_options
@pass_invocation
def taint(invocation: Invocation, address: str, allow_missing: bool) -> None:
    """Mark an instance, so that the next apply replaces it.

    \b
    Example:
      hclk8s taint random_password.database
    """
    _set_tainted(invocation, address, allow_missing, tainted=True)


@click.command()
@_tainting_options
@pass_invocation
def untaint(invocation: Invocation, address: str, allow_missing: bool) -> None:
    """Keep an instance that is marked to be replaced.

    \b
    Example:
      hclk8s untaint helm_release.cache
    """
    _set_tainted(invocation, address, allow_missing, tainted=False)


def _set_tainted(invocation: Invocation, address: str, allow_missing: bool, *, tainted: bool) -> None:
    from hclk8s.config.addresses import parse_instance_address
    from hclk8s.operations.states.edits import set_tainted

    with invocation.project() as project:
        if allow_missing and str(parse_instance_address(address)) not in project.state().records:
            invocation.terminal.out(f"The state has nothing at {parse_instance_address(address)}.")
            return
        changed = set_tainted(project, address, tainted=tainted)
    outcome = "marked as tainted" if tainted else "successfully untainted"
    invocation.terminal.out(f"Resource instance {changed} has been {outcome}.")
