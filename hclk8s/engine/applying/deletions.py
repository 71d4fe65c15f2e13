"""Deleting a live object, or taking a patch back, and waiting until it has gone."""

from dataclasses import dataclass
from functools import partial

from hclk8s.engine.applying.writes import Permit, Writer
from hclk8s.engine.diff.comparison import Comparison
from hclk8s.engine.instances.patches import withdrawal
from hclk8s.engine.records import DELETE_TIMEOUT, PROPAGATION, is_partial, is_tentative
from hclk8s.engine.session import Session
from hclk8s.hcl.diagnostics import error
from hclk8s.mapping.objects import Kind
from hclk8s.state.model import Record

#: How long an object may take to go when its type names no time, and its name is needed again.
_REPLACED_SECONDS = 600
#: The same when it is not. Only a finalizer keeps such an object, and until it has gone it stays in state.
_HELD_SECONDS = 60
#: With `wait` off, this type's users have asked for a deletion that is not waited for.
_HAS_SWITCH = "kubectl_manifest"


@dataclass(frozen=True, slots=True)
class Lingering:
    """An object that the server has agreed to delete, and still has."""

    record: Record
    session: Session
    kind: Kind
    timeout: float


async def delete(record: Record, session: Session, permit: Permit, *, frees_name: bool) -> Lingering | None:
    assert record.identity
    kind = await session.kind_of(record)
    if kind is None:
        return None
    writer = Writer(await session.cluster(), kind, permit)
    if is_partial(record):
        await session.workers.run(partial(_withdraw, writer, record, session))
        return None
    if is_tentative(record):
        raise error(
            f"Cannot tell whether {record.identity} is ours",
            "A run was cut short while it created the object, and this account may not read it.",
        )
    propagation = record.settings.get(PROPAGATION, "Background")
    lingers = await session.workers.run(partial(writer.delete, record.identity, record.uid, propagation))
    usual = _REPLACED_SECONDS if frees_name else 0 if record.address.type == _HAS_SWITCH else _HELD_SECONDS
    timeout = record.settings.get(DELETE_TIMEOUT) or usual
    return Lingering(record, session, kind, timeout) if lingers and timeout else None


def _withdraw(writer: Writer, record: Record, session: Session) -> None:
    assert record.identity
    live = writer.read(record.identity)
    if live and live["metadata"]["uid"] == record.uid and record.sent:
        wanted = withdrawal(record, session.catalog.shape(writer.kind.api_version, writer.kind.name))
        writer.update(Comparison(wanted, record, live), force=True)
