"""Which record, if any, is about the object that a block describes; and importing one where none is."""

import shlex
from dataclasses import replace

from hclk8s.cluster.reading import Unreadable
from hclk8s.engine.instances.declaration import Declaration
from hclk8s.engine.planning.context import Case
from hclk8s.engine.records import (
    IMPORTED,
    PARTIAL,
    is_tentative,
)
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.objects import ApiObject, Identity
from hclk8s.mapping.untyped import MANIFEST_TYPES
from hclk8s.state.model import Record, Status


def import_id(type_name: str, api_version: str, identity: Identity) -> str:
    if type_name not in MANIFEST_TYPES:
        return identity.id
    if type_name == "kubectl_manifest":
        return "//".join(filter(None, (api_version, identity.kind, identity.name, identity.namespace)))
    namespace = f",namespace={identity.namespace}" if identity.namespace else ""
    return f"apiVersion={api_version},kind={identity.kind},name={identity.name}{namespace}"


def _id_for(declaration: Declaration, identity: Identity) -> str:
    return import_id(declaration.address.type, declaration.desired.object["apiVersion"], identity)


def exists_already(
    declaration: Declaration, identity: Identity, *, was_ours: bool = False, other_workspace: str = ""
) -> DiagnosticError:
    command = shlex.join(["hclk8s", "import", str(declaration.address), _id_for(declaration, identity)])
    why = (
        "Someone deleted the object that state knows, and made another of its name."
        if was_ours
        else "It is not in state."
    )
    if other_workspace:
        why = f"Workspace {other_workspace} holds this object. Give it another name here, or remove it from that state."
    return declaration.error(f"{identity} already exists", f"{why} To manage it, import it:\n  {command}")


async def record_for(case: Case, own: Record | None) -> Record | None:
    """The record of the object that the block describes. An object is the same whichever block spells it."""
    prior, identity = case.planning.prior, case.declaration.identity
    namesakes = prior.about(identity) if identity and not case.declaration.is_partial else []
    # A block that this plan leaves out may still describe its object.
    others = (each for each in namesakes if _is_in_plan(case, each))
    for record in (own, *others):
        if (
            record
            and record.identity == identity
            and await case.planning.run.sessions.shares_cluster(record, case.session)
        ):
            prior.claim(record)
            if record is not own:
                case.change.moved_from = prior.moved_from.get(record.address, record.address)
                status = Status.READY if record.status is Status.AWAITING_DELETION else record.status
                return replace(record, address=case.change.address, status=status)
            return record
    return await _imported(case) if own is None else None


def _is_in_plan(case: Case, record: Record) -> bool:
    subject, address = case.planning.run.subject, record.address.resource
    return bool(case.planning.binding) or subject.graph.includes(record.address) or not subject.block(address)


async def _imported(case: Case) -> Record | None:
    declaration, binding = case.declaration, case.planning.binding
    identity = declaration.identity
    if case.import_id:
        _, identity = declaration.type.parse_id(case.import_id)
        if declaration.kind and not declaration.kind.namespaced:
            identity = identity._replace(namespace="")
        named = Record(case.change.address, identity=identity)
        case.declaration = declaration = declaration.continuing(named)
        if declaration.identity not in (None, identity):
            detail = f"The ID names {identity}, but the block describes {declaration.identity}."
            raise declaration.error("The block describes another object", detail + " Apply would replace it.")
        case.declaration = declaration.named(identity)
    elif not (binding and identity and not declaration.is_partial and binding.selects(identity)):
        return None
    live = await case.session.live(declaration.kind, identity) if declaration.kind else None
    if isinstance(live, Unreadable):
        raise declaration.error(f"Cannot import {identity}", live.reason)
    if live is None and case.import_id:
        raise declaration.error(f"Cannot import {identity}", "It does not exist in the cluster.")
    if live is None:
        return None
    case.change.import_id = case.import_id or _id_for(declaration, identity)
    return _foreign_record(case, identity, live)


def _foreign_record(case: Case, identity: Identity, live: ApiObject) -> Record:
    if not case.declaration.is_partial and (workspace := case.planning.workspace_holding(live["metadata"]["uid"])):
        detail = f'Each will undo what the other applies. To move it here, run "hclk8s state rm" on it in {workspace}.'
        case.planning.run.warnings.append(case.declaration.warning(f"Workspace {workspace} holds {identity}", detail))
    settings = {IMPORTED: True, PARTIAL: case.declaration.is_partial}
    return Record(case.change.address, identity=identity, uid=live["metadata"]["uid"], settings=settings)


def rebound(case: Case, record: Record, live: ApiObject) -> Record | None:
    """Another object has the name of the record's. None if that is for the block to claim afresh."""
    assert record.identity
    binding = case.planning.binding
    if case.declaration.claims_existing or is_tentative(record):
        return None
    if case.import_id or (binding and binding.selects(record.identity)):
        case.change.import_id = case.import_id or _id_for(case.declaration, record.identity)
    elif not case.planning.run.subject.settings.accept_cluster:
        if case.planning.is_passive:
            return None
        raise exists_already(case.declaration, record.identity, was_ours=True)
    return _foreign_record(case, record.identity, live)
