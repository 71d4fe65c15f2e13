"""What to do about one block that describes an object, or some fields of one."""

from hclk8s.base.structs import replace
from hclk8s.mapping.objects import ApiObject
from hclk8s.providers.kubernetes.diff.as_applied import is_as_applied
from hclk8s.providers.kubernetes.diff.records import with_settings
from hclk8s.providers.kubernetes.plan.context import ObjectDraft
from hclk8s.providers.kubernetes.plan.matching import record_for
from hclk8s.providers.kubernetes.plan.stuck_pods import plan_stuck_pods
from hclk8s.state.records import ObjectRecord, Status


async def plan_object(draft: ObjectDraft) -> None:
    record = await record_for(draft)
    live = await draft.live(record) if record else None
    if record and isinstance(live, dict) and _is_settled(draft, record, live):
        draft.declaration.check_ignore_changes()
        record, attributes = with_settings(record, draft.declaration.desired), draft.attributes(live, record)
        draft.change = replace(
            draft.change,
            record=record,
            live=live,
            attributes=attributes,
            prior_attributes=attributes,
            describe=draft.describing(live),
        )
    else:
        from hclk8s.providers.kubernetes.plan.reconciling import reconcile

        await reconcile(draft, record, live)
    await plan_stuck_pods(draft)


def _is_settled(draft: ObjectDraft, record: ObjectRecord, live: ApiObject) -> bool:
    """Most objects of most plans are, and so need no comparison field by field."""
    declaration, metadata = draft.declaration, live["metadata"]
    if draft.forced or draft.change.import_id or declaration.strict or declaration.is_patch:
        return False
    if record.status is not Status.READY or record.uid != metadata.get("uid") or "deletionTimestamp" in metadata:
        return False
    return is_as_applied(declaration.desired, declaration.shape, record, live)
