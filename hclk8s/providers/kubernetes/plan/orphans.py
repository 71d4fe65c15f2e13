"""Planning the deletion of an object that no block describes any more."""

from hclk8s.base.structs import replace
from hclk8s.cluster.reading import Unreadable
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.hcl.diagnostics import warning
from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.untyped import untyped_resource
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.declaring import find_type
from hclk8s.providers.kubernetes.diff.patch_managers import lost_manager
from hclk8s.providers.kubernetes.diff.records import recognised, remembered_object
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning
from hclk8s.providers.kubernetes.plan.presentation import as_found, found_attributes, live_secrets
from hclk8s.providers.kubernetes.stored.attributes import without_terraforms_body
from hclk8s.providers.kubernetes.stored.recovery import patch_as_terraform_applied
from hclk8s.state.records import ObjectRecord


async def plan_orphan(proposed: Change, record: ObjectRecord, planning: ClusterPlanning) -> ObjectChange | None:
    """None if there is nothing left to delete, so that the record simply goes."""
    change = ObjectChange(
        record.address,
        Action.DELETE,
        record.provider,
        cause=proposed.cause,
        moved_from=proposed.moved_from,
        record=record,
        describe=without_terraforms_body,
        identity=record.identity,
    )
    reader = await planning.clusters.home_of(record)
    applied = patch_as_terraform_applied(record, reader.catalog) if record.is_patch and record.is_unadopted else record
    if applied is None:
        return replace(change, action=Action.FORGET, cause=Reason(Why.UNKNOWN_PATCH))
    live = await reader.live_for(record)
    if live is None:
        return None
    change = replace(change, provider=reader.provider, unchecked=isinstance(live, Unreadable))
    found = live if isinstance(live, dict) else remembered_object(record)
    ours = record if change.unchecked else _if_ours(record, found, planning)
    if ours is None:
        return None
    shape = reader.catalog.shape(found["apiVersion"], found["kind"])
    if applied is not record:
        ours = replace(ours, sent=applied.sent, manager=lost_manager(applied, found, shape))
    # A custom type whose definition has gone can still be shown, as a manifest.
    resource_type = await find_type(reader, ours.address, ours.api_version)
    resource_type = resource_type or untyped_resource("kubernetes_manifest", reader.catalog)
    assert resource_type
    before, prior = as_found(resource_type, ours, found, shape), None
    if planning.run.options.describe:
        prior = found_attributes(resource_type, live_secrets(ours, found, shape), found, shape)
    return replace(
        change, record=replace(ours, provider=reader.provider), live=found, before=before, prior_attributes=prior
    )


def _if_ours(record: ObjectRecord, live: ApiObject, planning: ClusterPlanning) -> ObjectRecord | None:
    if (ours := recognised(record, live)) or record.is_tentative:
        return ours
    if planning.run.settings.accept_cluster:
        return replace(record, uid=live["metadata"]["uid"])
    if not record.is_patch:
        detail = "The object that state knew is gone, and someone has made another of its name."
        planning.run.warnings.append(warning(f"{record.identity} is left alone", detail, None, str(record.address)))
    return None
