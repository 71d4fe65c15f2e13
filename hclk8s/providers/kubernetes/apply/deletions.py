"""Deleting a live object, or taking a patch back, and waiting until it has gone."""

from functools import partial

from msgspec import Struct

from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.refusals import Refusal, classify
from hclk8s.engine.gate.rules import Clearance
from hclk8s.engine.run.journal import Journal
from hclk8s.hcl.diagnostics import error
from hclk8s.mapping.objects import ApiObject, Kind
from hclk8s.providers.kubernetes.access.reader import ClusterReader
from hclk8s.providers.kubernetes.apply.writes import MovedError, Writer
from hclk8s.providers.kubernetes.blocks.patches import withdrawal
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.records import remembered_object
from hclk8s.state.records import ObjectRecord

#: How long an object may take to go when its type names no time, and its name is needed again.
_REPLACED_SECONDS = 600
#: The same when it is not. Only a finalizer keeps such an object, and until it has gone it stays in state.
_HELD_SECONDS = 60
#: With `wait` off, this type's users have asked for a deletion that is not waited for.
_HAS_SWITCH = "kubectl_manifest"


class Lingering(Struct, frozen=True):
    """An object that the server has agreed to delete, and still has."""

    record: ObjectRecord
    reader: ClusterReader
    kind: Kind
    timeout: float


async def delete(
    clearance: Clearance, reader: ClusterReader, journal: Journal, *, frees_name: bool, leaves_dependents: bool
) -> Lingering | None:
    record = clearance.record
    assert isinstance(record, ObjectRecord)
    kind = await reader.kind_of(record)
    if kind is None:
        return None
    writer = Writer(await reader.cluster(), kind, journal)
    if record.is_patch:
        await reader.workers.run(partial(_withdraw, writer, record, reader))
        return None
    if record.is_tentative:
        raise error(
            f"Cannot tell whether {record.identity} is ours",
            "A run was cut short while it created the object, and this account may not read it.",
        )
    before = await reader.workers.run(partial(_last_look, writer, record)) if journal.keeps_writes else None
    lingers = await reader.workers.run(
        partial(_send, clearance, writer, "Orphan" if leaves_dependents else record.propagation or "Background")
    )
    if before and not before["metadata"].get("deletionTimestamp"):
        writer.keep(record, before, None)
    usual = _REPLACED_SECONDS if frees_name else 0 if record.address.type == _HAS_SWITCH else _HELD_SECONDS
    timeout = record.delete_timeout or usual
    return Lingering(record, reader, kind, timeout) if lingers and timeout else None


def _last_look(writer: Writer, record: ObjectRecord) -> ApiObject | None:
    try:
        return writer.read(record.identity)
    except ApiError:
        return remembered_object(record)


def _send(clearance: Clearance, writer: Writer, propagation: str) -> ApiObject | None:
    """Ask for the deletion. The result is the object, if it lingers."""
    record = clearance.record
    assert isinstance(record, ObjectRecord)
    identity, uid = record.identity, record.uid
    writer.journal.confirm()
    try:
        return writer.cluster.delete(writer.kind, identity.namespace, identity.name, uid=uid, propagation=propagation)
    except ApiError as refusal:
        if classify(refusal) is not Refusal.STALE:
            raise
        live = writer.read(identity)
        if live is None or live["metadata"]["uid"] == uid:
            # The server answers a second deletion of a namespace that is on its way out with a conflict.
            return live
        if refusal.retried:
            return None
        raise MovedError(identity, "It was deleted and made again.") from None


def _withdraw(writer: Writer, record: ObjectRecord, reader: ClusterReader) -> None:
    live = writer.read(record.identity)
    if live and live["metadata"]["uid"] == record.uid and record.sent:
        wanted = withdrawal(record, reader.catalog.shape(writer.kind.api_version, writer.kind.name))
        writer.update(Comparison(wanted, record, live), force=True)
