"""Which record, if any, is about the object that a block describes; and importing one where none is."""

import shlex

from hclk8s.base.structs import replace
from hclk8s.cluster.reading import Unreadable
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.pretences import Pretence, Pretended
from hclk8s.engine.run.context import Phase
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.objects import ApiObject, Identity, dig
from hclk8s.mapping.untyped import MANIFEST_TYPES
from hclk8s.providers.kubernetes.blocks.declaration import Declaration
from hclk8s.providers.kubernetes.diff.records import object_records
from hclk8s.providers.kubernetes.plan.context import ObjectDraft
from hclk8s.providers.stand_ins.marks import is_stand_in
from hclk8s.state.records import ObjectRecord, PluginRecord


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


async def record_for(draft: ObjectDraft) -> ObjectRecord | None:
    """The record of the object that the block describes. An object is the same whichever block spells it."""
    prior, own = draft.planning.prior, draft.own_record
    identity = draft.declaration.identity
    namesakes = object_records(prior.about(identity)) if identity and not draft.declaration.is_patch else []
    # A block that this plan leaves out may still describe its object.
    others = (each for each in namesakes if _is_in_plan(draft, each))
    for record in (own, *others):
        if (
            record
            and record.identity == identity
            and await draft.planning.clusters.shares_cluster(record, draft.reader)
        ):
            prior.claim(record)
            if record is not own:
                draft.change = replace(draft.change, moved_from=prior.moved_from.get(record.address, record.address))
                return replace(record, address=draft.change.address, deposed="")
            return record
    return await _imported(draft) if own is None else None


def _is_in_plan(draft: ObjectDraft, record: ObjectRecord) -> bool:
    run = draft.planning.run
    return (
        bool(draft.planning.importing)
        or run.graph.includes(record.address)
        or not run.configuration.block(record.address.resource)
    )


async def _imported(draft: ObjectDraft) -> ObjectRecord | None:
    declaration, importing = draft.declaration, draft.planning.importing
    identity = declaration.identity
    if draft.import_id:
        _, identity = declaration.type.parse_id(draft.import_id)
        if declaration.kind and not declaration.kind.namespaced:
            identity = identity._replace(namespace="")
        named = ObjectRecord(draft.change.address, identity=identity)
        draft.declaration = declaration = declaration.continuing(named)
        if declaration.identity not in (None, identity):
            detail = f"The ID names {identity}, but the block describes {declaration.identity}."
            raise declaration.error("The block describes another object", detail + " Apply would replace it.")
        draft.declaration, draft.change = declaration.named(identity), replace(draft.change, identity=identity)
    elif (
        identity is None
        or declaration.is_patch
        or not (importing(identity) if importing else await _takes_existing(draft, identity))
    ):
        return None
    live = await draft.reader.live(declaration.kind, identity) if declaration.kind else None
    if isinstance(live, Unreadable):
        raise declaration.error(f"Cannot import {identity}", live.reason)
    if (pretences := draft.planning.run.pretences) is not None and (live is None or is_stand_in(live)):
        if draft.import_id:  # The block's own object stands in for the one that it would import.
            pretences.add(Pretence(Pretended.EXPECTED, str(identity), f"for the import of {draft.change.address}"))
            draft.change = replace(draft.change, import_identity=None)
        return None
    if live is None and draft.import_id:
        raise declaration.error(f"Cannot import {identity}", "It does not exist in the cluster.")
    if live is None:
        return None
    draft.change = replace(draft.change, import_id=draft.import_id or _id_for(declaration, identity))
    return _foreign_record(draft, identity, live)


async def _takes_existing(draft: ObjectDraft, identity: Identity) -> bool:
    """As in its provider, a kubectl_manifest updates an object that is there. The plan shows that as an import."""
    declaration, planning = draft.declaration, draft.planning
    # A test would destroy the object afterwards.
    is_allowed = planning.run.options.mode is Mode.NORMAL and not planning.run.is_disposable
    if (
        declaration.address.type != "kubectl_manifest"
        or not (is_allowed and declaration.kind)
        or planning.prior.about(identity)
    ):
        return False
    live = await draft.reader.live(declaration.kind, identity)
    if not isinstance(live, dict) or not (planning.run.phase is Phase.PLAN or _is_from_awaited_release(draft, live)):
        return False
    return planning.workspaces_holding(live["metadata"]["uid"]) == ()


def _is_from_awaited_release(draft: ObjectDraft, live: ApiObject) -> bool:
    """Apply takes over nothing that the plan did not show, but for what a release that the block waits for has made."""
    owner = [dig(live, "metadata", "annotations", f"meta.helm.sh/release-{each}") for each in ("namespace", "name")]
    return any(
        isinstance(each, PluginRecord)
        and str(each.address.resource) in draft.change.schedule.dependencies
        and [each.attributes.get("namespace"), each.attributes.get("name")] == owner
        for each in draft.planning.run.state.records.values()
        if each.address.type == "helm_release"
    )


def _foreign_record(draft: ObjectDraft, identity: Identity, live: ApiObject) -> ObjectRecord:
    if not draft.declaration.is_patch and (workspace := draft.planning.workspace_known_to_hold(live)):
        detail = f'Each will undo what the other applies. To move it here, run "hclk8s state rm" on it in {workspace}.'
        draft.planning.run.warnings.append(draft.declaration.warning(f"Workspace {workspace} holds {identity}", detail))
    return ObjectRecord(
        draft.change.address,
        identity=identity,
        uid=live["metadata"]["uid"],
        imported=True,
        is_patch=draft.declaration.is_patch,
    )


def rebound(draft: ObjectDraft, record: ObjectRecord, live: ApiObject) -> ObjectRecord | None:
    """Another object has the name of the record's. Return a record for it, if the run was told to accept it."""
    importing = draft.planning.importing
    if draft.declaration.claims_existing or record.is_tentative:
        return None
    if draft.import_id or (importing and importing(record.identity)):
        draft.change = replace(draft.change, import_id=draft.import_id or _id_for(draft.declaration, record.identity))
    elif not draft.planning.run.settings.accept_cluster:
        return None
    return _foreign_record(draft, record.identity, live)
