"""Plans that make an object: for the first time, again, or in place of one with another name."""

import shlex

from hclk8s.base.structs import replace
from hclk8s.cluster.reading import Unreadable
from hclk8s.engine.gate.facts import Stake
from hclk8s.engine.gate.objections import replace_flag
from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.reasons import Reason, Why
from hclk8s.hcl.values import UNKNOWN, Unknown, is_known, marks_within
from hclk8s.mapping.objects import ApiObject, dig
from hclk8s.providers.kubernetes.blocks.carry_over import with_live_replicas
from hclk8s.providers.kubernetes.blocks.changes import ObjectChange
from hclk8s.providers.kubernetes.blocks.declaring import check
from hclk8s.providers.kubernetes.blocks.kinds import JOB, RUNS_PODS, SECRET, kind_of
from hclk8s.providers.kubernetes.blocks.stakes import contents_of, ignores_absent_data
from hclk8s.providers.kubernetes.diff.comparison import Comparison
from hclk8s.providers.kubernetes.diff.records import recognised, remembered_object
from hclk8s.providers.kubernetes.plan.context import ObjectDraft
from hclk8s.providers.kubernetes.plan.known_paths import is_known_at
from hclk8s.providers.kubernetes.plan.presentation import as_declared, as_found, prior_attributes, withheld_body
from hclk8s.state.records import ObjectRecord, Status


async def plan_creation(draft: ObjectDraft, replacing: ObjectRecord | None) -> None:
    """The server is asked about it later, together with the others: no reference has to wait for that."""
    found = await old_object(draft, replacing) if replacing else None
    if found:
        draft.declaration = with_live_replicas(draft.declaration, found[1])
    draft.declaration = await check(draft.declaration, draft.reader)
    after = as_declared(draft.declaration)
    draft.change = replace(draft.change, action=Action.CREATE, after=after, attributes=draft.attributes(None))
    if found:
        draft.change = _superseding(draft, *found)
    elif draft.change.record is None:
        _warn_of_empty_secret(draft)


async def plan_recreation(draft: ObjectDraft, record: ObjectRecord) -> None:
    """The record's object is not in the cluster."""
    if record.is_tentative:
        # The request may yet arrive, so a generated name stays the same.
        draft.change = replace(draft.change, record=record)
    elif has_run_once(draft, record):
        draft.leave_as(record, remembered_object(record))
        return
    else:
        draft.change = replace(draft.change, cause=reason_it_is_gone(record))
        _refuse_lost_secret(draft, record)
        forget_generated_name(draft)
    await plan_creation(draft, replacing=None)


def reason_it_is_gone(record: ObjectRecord) -> Reason:
    expires = kind_of(record.identity) == JOB and dig(record.sent, "spec", "ttlSecondsAfterFinished") is not None
    return Reason(Why.EXPIRED if expires else Why.GONE)


def has_run_once(draft: ObjectDraft, record: ObjectRecord) -> bool:
    """Whether `run_once` keeps a Job that has gone from running again. One that never finished does run again."""
    declaration, forced = draft.declaration, draft.forced
    if not declaration.desired.run_once or record.status is not Status.READY or not record.sent:
        return False
    remembered = remembered_object(record)
    wanted = declaration.wanted(record, remembered)
    if forced or Comparison(wanted, record, remembered).is_edited:
        if not (forced.is_certain if forced else is_known(wanted.object)):
            # Apply may find that nothing has changed, and needs the record for that.
            draft.change = replace(draft.change.as_provisional(), record=record)
        return False
    if wanted.sensitive:
        detail = f"It has run and gone, and state holds none of them. To run it again: {replace_flag(record.address)}."
        draft.planning.run.warnings.append(declaration.warning("A change to its sensitive values is not seen", detail))
    return True


async def old_object(draft: ObjectDraft, old: ObjectRecord) -> tuple[ObjectRecord, ApiObject] | None:
    """The other object that the block described before, if that still exists."""
    live = await (await draft.planning.clusters.home_of(old)).live_for(old)
    if isinstance(live, Unreadable):
        return old, remembered_object(old)
    ours = live and recognised(old, live)
    return (ours, live) if ours and live else None


def _superseding(draft: ObjectDraft, old: ObjectRecord, live: ApiObject) -> ObjectChange:
    """Turn the creation into a replacement of the other object that the block described before."""
    declaration, api_object = draft.declaration, draft.declaration.desired.object
    before = as_found(declaration.type, old, live, declaration.shape, declaration.wanted())
    change = replace(
        draft.change, record=old, live=live, before=before, prior_attributes=prior_attributes(declaration, old, live)
    )
    if isinstance(api_object["kind"], Unknown) and not draft.forced:
        # With nothing known of the body, it is taken to be about the same object. Apply stops if it is not.
        draft.planning.prior.claim(old)
        if marks_within(declaration.arguments):
            # The body does not say yet which of its fields are sensitive.
            before = {name: withheld_body(body) for name, body in before.items()}
        after = dict.fromkeys(change.after, UNKNOWN)
        return replace(change.as_provisional(), action=Action.UPDATE, identity=old.identity, before=before, after=after)
    change = replace(change, action=Action.REPLACE, supersedes=True, restarts_pods=kind_of(old.identity) in RUNS_PODS)
    if declaration.identity == old.identity:
        return replace(change, cause=Reason(Why.OTHER_CLUSTER))
    places = {"kind": ("kind",), "namespace": ("metadata", "namespace"), "name": ("metadata", "name")}
    if declaration.name_prefix is not None:
        places["name"] = ("metadata", "generateName")
    moved = [path for part, path in places.items() if (dig(api_object, *path) or "") != getattr(old.identity, part)]
    is_certain = not moved or any(is_known_at(api_object, path) for path in moved)
    return replace(
        change,
        replace_paths=tuple(declaration.type.argument_path(path, api_object) for path in moved),
        cause_span=declaration.span_at(moved[0]) if moved else None,
        cause=Reason(Why.RENAMED) if is_certain else draft.forced or Reason(Why.RENAMED, is_certain=False),
    )


def forget_generated_name(draft: ObjectDraft) -> None:
    declaration = draft.declaration
    draft.declaration = replace(declaration, desired=declaration.type.encode(declaration.arguments))
    draft.change = replace(draft.change, identity=draft.declaration.identity)


def _refuse_lost_secret(draft: ObjectDraft, record: ObjectRecord) -> None:
    if contents_of(record, None, draft.declaration).stake is Stake.ONLY_COPY:
        command = shlex.join(["hclk8s", "state", "rm", str(record.address)])
        raise draft.declaration.error(
            f"{record.identity} would be made again with no data",
            "Its block ignores its data, so hclk8s never had the values. Restore the Secret and import it, "
            f"or declare its data. If an empty Secret is what you want, first run:\n  {command}",
        )


def _warn_of_empty_secret(draft: ObjectDraft) -> None:
    declaration, identity = draft.declaration, draft.declaration.identity
    if declaration.is_patch or identity is None or kind_of(identity) != SECRET:
        return
    if ignores_absent_data(declaration, ObjectRecord(declaration.address, identity=identity)):
        detail = "Its block gives no data and ignores changes to it, so something else must fill it in."
        draft.planning.run.warnings.append(declaration.warning(f"{identity} will be created with no data", detail))
