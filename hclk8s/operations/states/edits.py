"""`state mv`, `state rm` and `taint`: changes to the state that touch no object."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext

from hclk8s.base.structs import replace
from hclk8s.config.addresses import InstanceAddress, Target, parse_target
from hclk8s.hcl.diagnostics import DiagnosticError, error
from hclk8s.operations.project import Project
from hclk8s.operations.states.contents import record_at, select
from hclk8s.state.model import State
from hclk8s.state.records import Record, Status
from hclk8s.state.store import Store


def forget(project: Project, addresses: Sequence[str], *, dry_run: bool = False) -> list[InstanceAddress]:
    with _editing(project, "state rm", dry_run) as state:
        gone = select(state, addresses, with_readings=True)
        _remove(state, gone)
    return list(dict.fromkeys(record.address for record in gone))


def _remove(state: State, records: Sequence[Record]) -> None:
    for table in (state.records, state.intents, state.readings):
        for record in records:
            table.pop(record.key, None)


def move(
    project: Project, source: str, destination: str, store: Store, *, dry_run: bool = False
) -> dict[InstanceAddress, InstanceAddress]:
    """Return each instance that moved, with its new address. `store` is where they go: the project's, or another."""
    old, new = parse_target(source), parse_target(destination)
    with _editing(project, "state mv", dry_run) as state:
        moving = select(state, [source], with_readings=True)
        moves = {record.address: _moved(record.address, old, new) for record in moving}
        if len(set(moves.values())) < len(moves):
            raise _refused(f"{old} has several instances, and {new} is only one.")
        if store is project.store:
            if unmoved := [each for was, each in moves.items() if each == was]:
                raise _refused(f"The state already has {unmoved[0]}.")
            _move_between(state, state, moves)
            return moves
        # The other state is written first, so that a failure leaves the instances in both, and not in neither.
        settings = project.settings
        with nullcontext() if dry_run else store.lock("state mv", settings.lock_timeout, exclusive=settings.lock):
            other = store.read()
            _move_between(state, other, moves)
            providers = {each.provider for each in moving}
            other.clusters = {name: each for name, each in state.clusters.items() if name in providers} | other.clusters
            if not dry_run:
                store.save(other)
    return moves


def _move_between(source: State, destination: State, moves: Mapping[InstanceAddress, InstanceAddress]) -> None:
    """The two may be the same state."""
    tables = [
        {key: each for key, each in table.items() if each.address in moves}
        for table in (source.records, source.intents, source.readings)
    ]
    _remove(source, [each for table in tables for each in table.values()])
    staying = {record.address for record in select(destination, with_readings=True)}
    if taken := [each for each in moves.values() if each in staying]:
        raise _refused(f"The state already has {taken[0]}.")
    successors = _successors(moves, staying)
    there = (destination.records, destination.intents, destination.readings)
    destination.records, destination.intents, destination.readings = (
        _readdressed(table, {}, successors) | _readdressed(arriving, moves, successors)
        for table, arriving in zip(there, tables, strict=True)
    )
    for was, now in moves.items():
        if (written := source.written_addresses.get(was)) and was.key == now.key:
            destination.written_addresses[now] = now._replace(key=written.key)


@contextmanager
def _editing(project: Project, operation: str, dry_run: bool) -> Iterator[State]:
    if dry_run:
        yield project.state().copy()
        return
    with project.locked(operation):
        state = project.state().copy()
        yield state
        project.store.save(state)


def _moved(address: InstanceAddress, old: Target, new: Target) -> InstanceAddress:
    """Where neither side names a key, instances keep theirs."""
    if (old.mode is None) != (new.mode is None):
        raise _refused("A module can move only to a module, and a resource only to a resource.")
    if new.mode is None:
        depth, last = len(old.module), new.module[-1]
        if old.module[-1].key is None and last.key is None:
            last = last._replace(key=address.module[depth - 1].key)
        return address._replace(module=(*new.module[:-1], last, *address.module[depth:]))
    if new.mode != old.mode or _unversioned(new.type) != _unversioned(old.type):
        raise _refused(f"{old} and {new} are of different types. A moved block can change the type.")
    key = address.key if old.key is None and new.key is None else new.key
    return InstanceAddress(new.module, new.mode, new.type, new.name, key)


def _unversioned(type_name: str) -> str:
    return re.sub(r"_v\d+((alpha|beta)\d+)?(?=_|$)", "", type_name)


def _successors(moves: Mapping[InstanceAddress, InstanceAddress], staying: set[InstanceAddress]) -> dict[str, set[str]]:
    """What a dependency on each moved resource becomes, so that destroying keeps its order."""
    successors: dict[str, set[str]] = {}
    for old, new in moves.items():
        successors.setdefault(str(old.resource), set()).add(str(new.resource))
    for name in successors.keys() & {str(address.resource) for address in staying}:
        successors[name].add(name)
    return successors


def _readdressed(
    records: Mapping[str, Record], moves: Mapping[InstanceAddress, InstanceAddress], successors: Mapping[str, set[str]]
) -> dict[str, Record]:
    result = {}
    for record in records.values():
        address = moves.get(record.address, record.address)
        dependencies = {each for name in record.dependencies for each in successors.get(name, (name,))}
        moved = replace(record, address=address, dependencies=tuple(sorted(dependencies - {str(address.resource)})))
        result[moved.key] = moved
    return result


def _refused(detail: str) -> DiagnosticError:
    return error("Cannot move that", detail)


def set_tainted(project: Project, address: str, *, tainted: bool) -> InstanceAddress:
    """`taint` and `untaint`."""
    with _editing(project, "taint" if tainted else "untaint", dry_run=False) as state:
        record = record_at(state, address)
        if record.address.mode != "managed":
            raise error("Invalid address", f"{record.address} is only read, so it cannot be replaced.")
        if record.deposed or record.is_tentative:
            raise error("No current object", f"State has no finished object at {record.address}. Apply first.")
        if not tainted and record.status is not Status.TAINTED:
            raise error("The instance is not tainted", f"{record.address} needs no untainting.")
        state.records[record.key] = replace(record, status=Status.TAINTED if tainted else Status.READY)
    return record.address
