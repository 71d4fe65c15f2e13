"""Deciding to replace an object under its own name. The gate then judges the deletion."""

from hclk8s.base.structs import replace
from hclk8s.cluster.readiness import FAILED, progress
from hclk8s.cluster.refusals import Refusal, field_path
from hclk8s.engine.gate.facts import Stake
from hclk8s.engine.gate.objections import replace_flag
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.hcl.values import is_known
from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.providers.kubernetes.access.reader import built_in_kind
from hclk8s.providers.kubernetes.blocks.carry_over import with_live_replicas
from hclk8s.providers.kubernetes.blocks.kinds import RUNS_ONCE, RUNS_PODS, kind_of
from hclk8s.providers.kubernetes.blocks.stakes import contents_of
from hclk8s.providers.kubernetes.blocks.waits import wait_for
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.fields import lookup, put, same, to_field_paths
from hclk8s.providers.kubernetes.diff.presence import is_present
from hclk8s.providers.kubernetes.plan.context import ClusterPlanning, ObjectDraft, Planned
from hclk8s.providers.kubernetes.plan.creating import forget_generated_name, plan_creation
from hclk8s.providers.kubernetes.plan.known_paths import is_known_at, nearest_present
from hclk8s.providers.kubernetes.plan.matching import exists_already
from hclk8s.providers.kubernetes.plan.presentation import as_found, prior_attributes, showing_update
from hclk8s.providers.kubernetes.plan.preview import Preview, preview_creation
from hclk8s.state.records import ObjectRecord, Status

#: Fields that the server names when it is another, made from them, that the block declares.
_AS_DECLARED: dict[ApiPath, ApiPath] = {("spec", "clusterIPs", 0): ("spec", "clusterIP")}


def reason_to_replace(draft: ObjectDraft, record: ObjectRecord, live: ApiObject) -> Reason | None:
    """Why the object must be replaced whatever its difference, if it must."""
    if draft.declaration.is_patch:
        return draft.forced
    if live["metadata"].get("deletionTimestamp") and not draft.forced:
        return Reason(Why.TERMINATING)
    reason = draft.forced or _fault_of(draft, record, live)
    if reason is None or reason.why is Why.CONTAINER_REPLACED:
        return reason
    # The gate would refuse these two. A refusal that no edit could end would block every plan, so they only warn.
    contents = contents_of(record, live, draft.declaration)
    if contents.keep_on_destroy:
        summary, detail = f"{record.identity} is not replaced", f"It would be, because {reason}, but apply_only is set."
    elif reason.why is Why.TAINTED and contents.stake is not Stake.NOTHING:
        summary = f"{record.identity} is tainted"
        detail = f"Replacing it would delete what it holds, so that takes {replace_flag(record.address)}."
    else:
        return reason
    draft.planning.run.warnings.append(draft.declaration.warning(summary, detail))
    return None


def _fault_of(draft: ObjectDraft, record: ObjectRecord, live: ApiObject) -> Reason | None:
    if record.status is Status.TAINTED:
        return Reason(Why.TAINTED)
    if record.status is Status.PENDING and kind_of(record.identity) in RUNS_ONCE:
        wait = wait_for(draft.declaration, first=True)
        return Reason(Why.FAILED) if wait and progress(live, wait).state is FAILED else None
    return None


async def plan_replacement(draft: ObjectDraft, record: ObjectRecord, live: ApiObject, reason: Reason) -> None:
    forget_generated_name(draft)
    draft.declaration = with_live_replicas(draft.declaration, live)
    draft.change = replace(draft.change, record=record, live=live)
    await plan_creation(draft, replacing=None)
    declaration, schedule = draft.declaration, draft.change.schedule
    if draft.change.identity == record.identity:
        # Only the block's own setting counts here, not one that has spread from what depends on it.
        schedule = schedule._replace(create_before_destroy=declaration.node.resource.lifecycle.create_before_destroy)
    draft.change = change = replace(
        draft.change,
        action=Action.REPLACE,
        cause=reason,
        before=as_found(declaration.type, record, live, declaration.shape, declaration.wanted()),
        prior_attributes=prior_attributes(declaration, record, live),
        restarts_pods=kind_of(record.identity) in RUNS_PODS,
        schedule=schedule,
    )
    if change.identity != record.identity or declaration.is_patch:
        return
    if change.schedule.create_before_destroy and reason.is_certain:
        raise declaration.error(
            f"{record.identity} cannot be created before it is destroyed",
            f"It must be replaced, as {reason}, and two objects cannot have one name. "
            "Give it a new name, use generate_name, or remove create_before_destroy.",
        )
    can_ask = declaration.kind and not draft.reader.awaited
    if can_ask and (unverified := await preview_creation(declaration, draft.reader, replacing=True)):
        draft.planning.unverified_writes.append((change.address, unverified))


def would_only_be_refused(draft: ObjectDraft, preview: Preview) -> bool:
    """Whether the replacement depends on unknown values, and would lose data. Apply can then only update, or stop."""
    comparison, api_object = preview.comparison, draft.declaration.desired.object
    is_certain = any(is_known_at(api_object, field_path(field)) for field in preview.immutable)
    return (
        not is_certain and contents_of(comparison.record, comparison.live, draft.declaration).stake is not Stake.NOTHING
    )


async def plan_replacement_for(draft: ObjectDraft, preview: Preview) -> None:
    """The update is not possible: the server calls a field immutable, or the block sets `force_new`."""
    declaration, comparison = draft.declaration, preview.comparison
    identity = comparison.record.identity
    fields = (preview.immutable == ("spec",) and _fixed_parts(preview)) or ", ".join(preview.immutable)
    paths = [_AS_DECLARED.get(path, path) for path in map(field_path, preview.immutable)]
    if declaration.is_patch:
        raise declaration.error(f"{identity} cannot be patched", f"The server will not change {fields}.")
    await plan_replacement(draft, comparison.record, comparison.live, _reason_for(draft, comparison, fields, paths))
    # A new object has the block's values in the fields that an update would have left alone.
    after, shape = preview.after, comparison.shape
    declared = draft.declaration.desired.object
    in_renamed_items = to_field_paths(declaration.ignored_api_paths(declared), declared, shape)
    for path in (*comparison.wanted.ignored, *in_renamed_items):
        after = put(after, path, lookup(declared, path, shape), shape)
    draft.change = replace(
        showing_update(draft.change, declaration, comparison, after),
        restarts_pods=kind_of(identity) in RUNS_PODS,
        replace_paths=tuple(declaration.type.argument_path(path, preview.after) for path in paths),
        cause_span=declaration.span_at(paths[0]) if paths else None,
    )


def _fixed_parts(preview: Preview) -> str:
    """For a StatefulSet the server says only "spec", so the fields in it that differ and cannot change are named."""
    live, body = preview.comparison.live, preview.comparison.body
    names = (
        ("podManagementPolicy", "selector", "serviceName", "volumeClaimTemplates")
        if live["kind"] == "StatefulSet"
        else ()
    )
    return ", ".join(
        f"spec.{name}"
        for name in names
        if name in body["spec"]
        and not is_present(
            body["spec"][name], live["spec"].get(name), preview.comparison.shape.child("spec").child(name)
        )
    )


def _reason_for(draft: ObjectDraft, comparison: Comparison, fields: str, paths: list[ApiPath]) -> Reason:
    api_object = draft.declaration.desired.object
    if draft.declaration.desired.replace_on_change:
        return Reason(Why.FORCE_NEW, is_certain=is_known(api_object))
    # Nothing says what deleting a custom resource sets off, nor that drift is worth an object.
    is_wanted = built_in_kind(api_object["apiVersion"], api_object["kind"]) and _is_edited_at(comparison, paths)
    is_certain = any(is_known_at(api_object, path) for path in paths)
    return Reason(Why.IMMUTABLE if is_wanted else Why.UPDATE_REFUSED, fields, is_certain)


def _is_edited_at(comparison: Comparison, paths: list[ApiPath]) -> bool:
    """Whether the configuration has changed at one of the paths. It counts as changed where state cannot tell."""
    record = comparison.record
    if not record.returned or not is_known(comparison.wanted.object) or not comparison.secrets_match:
        return True
    sides = record.sent, comparison.recorded(comparison.live).sent
    return comparison.is_edited and any(
        not same(*(dig(each, *nearest_present(path, *sides)) for each in sides)) for path in paths
    )


async def refuse_invalid_successor(planned: Planned, planning: ClusterPlanning) -> None:
    """At apply, the old object must not go if the server would not take the new one."""
    change, declaration, reader = planned
    answers = [each for _, each in planning.unverified_writes]
    if change.is_new and declaration.kind and not declaration.is_patch:
        if declaration.identity and isinstance(await reader.live(declaration.kind, declaration.identity), dict):
            raise exists_already(declaration, declaration.identity)
        answers += filter(None, [await preview_creation(declaration, reader, replacing=True)])
    for each in answers:
        if each.failure and each.refusal in (Refusal.INVALID, Refusal.OTHER):
            raise each.failure
