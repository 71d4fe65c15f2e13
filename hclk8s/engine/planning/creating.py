"""Plans that make an object: for the first time, again, or in place of another. The gate judges what they delete."""

import shlex
from dataclasses import replace

from hclk8s.cluster.readiness import FAILED, progress
from hclk8s.cluster.reading import Unreadable
from hclk8s.cluster.refusals import field_path
from hclk8s.engine.changes import Action
from hclk8s.engine.diff.comparison import Comparison
from hclk8s.engine.diff.fields import lookup, put, same
from hclk8s.engine.gate import Stake
from hclk8s.engine.instances.carry_over import with_live_replicas
from hclk8s.engine.instances.declaring import check
from hclk8s.engine.instances.stakes import ignores_absent_data, loss_of
from hclk8s.engine.instances.waits import wait_for
from hclk8s.engine.kinds import JOB, RUNS_ONCE, RUNS_PODS, SECRET, kind_of
from hclk8s.engine.objections import replace_flag
from hclk8s.engine.planning.context import Case
from hclk8s.engine.planning.presentation import as_declared, as_found, show_update, withheld_body
from hclk8s.engine.planning.preview import Preview, preview_creation
from hclk8s.engine.reasons import Reason, Why
from hclk8s.engine.records import is_tentative, recognised, remembered_object
from hclk8s.engine.session import built_in_kind
from hclk8s.hcl.values import Unknown, is_known, marks_within
from hclk8s.mapping.objects import ApiObject, ApiPath, dig
from hclk8s.state.model import Record, Status

#: Fields that the server names when it is another, made from them, that the block declares.
_AS_DECLARED: dict[ApiPath, ApiPath] = {("spec", "clusterIPs", 0): ("spec", "clusterIP")}


async def plan_creation(case: Case, replacing: Record | None) -> None:
    """The server is asked about it later, together with the others: no reference has to wait for that."""
    found = await _old_object(case, replacing) if replacing else None
    if found:
        case.declaration = with_live_replicas(case.declaration, found[1])
    if not case.planning.is_passive:
        case.declaration = await check(case.declaration, case.session)
        case.change.after = as_declared(case.declaration)
    case.change.action = Action.CREATE
    case.change.attributes = case.declaration.attributes(None, everything=case.planning.options.describe)
    if found:
        _supersede(case, *found)
    elif case.change.work.record is None:
        _warn_of_empty_secret(case)


async def plan_recreation(case: Case, record: Record) -> None:
    """The record's object is not in the cluster."""
    assert record.identity
    if is_tentative(record):
        # The request may yet arrive, so a generated name stays the same.
        case.change.work.record = record
    elif _has_run_once(case, record):
        case.change.work.record = record
        case.set_attributes(remembered_object(record))
        return
    else:
        expires = kind_of(record.identity) == JOB and dig(record.sent, "spec", "ttlSecondsAfterFinished") is not None
        case.change.cause = Reason(Why.EXPIRED if expires else Why.GONE)
        _refuse_lost_secret(case, record)
        _forget_generated_name(case)
    await plan_creation(case, replacing=None)


def _has_run_once(case: Case, record: Record) -> bool:
    """Whether `run_once` keeps a Job that has gone from running again. One that never finished does run again."""
    declaration, forced = case.declaration, case.forced
    if not declaration.desired.run_once or record.status is not Status.READY or not record.sent:
        return False
    remembered = remembered_object(record)
    wanted = declaration.wanted(record, remembered)
    if forced or Comparison(wanted, record, remembered).is_edited:
        if not (forced.is_certain if forced else is_known(wanted.object)):
            # Apply may find that nothing has changed, and needs the record for that.
            case.change.work.is_provisional, case.change.work.record = True, record
        return False
    if wanted.sensitive and not case.planning.is_passive:
        detail = f"It has run and gone, and state holds none of them. To run it again: {replace_flag(record.address)}."
        case.planning.run.warnings.append(declaration.warning("A change to its sensitive values is not seen", detail))
    return True


async def _old_object(case: Case, old: Record) -> tuple[Record, ApiObject] | None:
    """The other object that the block described before, if that still exists."""
    if old.identity is None:
        return None
    live = await (await case.planning.run.sessions.home_of(old)).live_for(old)
    if isinstance(live, Unreadable):
        return old, remembered_object(old)
    ours = live and recognised(old, live)
    return (ours, live) if ours and live else None


def _supersede(case: Case, old: Record, live: ApiObject) -> None:
    assert old.identity
    change, declaration, api_object = case.change, case.declaration, case.declaration.desired.object
    change.work.record, change.work.live = old, live
    change.before = as_found(declaration.type, old, live, declaration.shape, declaration.wanted())
    change.prior_attributes = case.attributes_of(old, live)
    if isinstance(api_object["kind"], Unknown) and not case.forced:
        # With nothing known of the body, it is taken to be about the same object. Apply stops if it is not.
        change.action, change.identity, change.work.is_provisional = Action.UPDATE, old.identity, True
        case.planning.prior.claim(old)
        if marks_within(declaration.arguments):
            # The body does not say yet which of its fields are sensitive.
            change.before = {name: withheld_body(body) for name, body in change.before.items()}
        return
    change.action, change.work.supersedes = Action.REPLACE, True
    change.restarts_pods = kind_of(old.identity) in RUNS_PODS
    if declaration.identity == old.identity:
        change.cause = Reason(Why.OTHER_CLUSTER)
        return
    places = {"kind": ("kind",), "namespace": ("metadata", "namespace"), "name": ("metadata", "name")}
    if declaration.name_prefix is not None:
        places["name"] = ("metadata", "generateName")
    moved = [path for part, path in places.items() if (dig(api_object, *path) or "") != getattr(old.identity, part)]
    change.replace_paths = tuple(declaration.type.argument_path(path, api_object) for path in moved)
    change.work.cause_span = declaration.span_at(moved[0]) if moved else None
    is_certain = not moved or any(_is_known_at(api_object, path) for path in moved)
    change.cause = Reason(Why.RENAMED) if is_certain else case.forced or Reason(Why.RENAMED, is_certain=False)


def reason_to_replace(case: Case, record: Record, live: ApiObject) -> Reason | None:
    """Why the object must be replaced whatever its difference, if it must."""
    assert record.identity
    if case.planning.is_passive or case.declaration.is_partial:
        return case.forced
    if live["metadata"].get("deletionTimestamp") and not case.forced:
        return Reason(Why.TERMINATING)
    reason = case.forced or _fault_of(case, record, live)
    if reason is None or reason.why is Why.CONTAINER_REPLACED:
        return reason
    # The gate would refuse these two. A refusal that no edit could end would block every plan, so they only warn.
    loss = loss_of(record, live, case.declaration)
    if loss.keep_on_destroy:
        summary, detail = f"{record.identity} is not replaced", f"It would be, because {reason}, but apply_only is set."
    elif reason.why is Why.TAINTED and loss.stake is not Stake.NOTHING:
        summary = f"{record.identity} is tainted"
        detail = f"Replacing it would delete what it holds, so that takes {replace_flag(record.address)}."
    else:
        return reason
    case.planning.run.warnings.append(case.declaration.warning(summary, detail))
    return None


def _fault_of(case: Case, record: Record, live: ApiObject) -> Reason | None:
    assert record.identity
    if record.status is Status.TAINTED:
        return Reason(Why.TAINTED)
    if record.status is Status.PENDING and kind_of(record.identity) in RUNS_ONCE:
        wait = wait_for(case.declaration, first=True)
        return Reason(Why.FAILED) if wait and progress(live, wait).state is FAILED else None
    return None


async def plan_replacement(case: Case, record: Record, live: ApiObject, reason: Reason) -> None:
    assert record.identity
    _forget_generated_name(case)
    case.declaration = with_live_replicas(case.declaration, live)
    case.change.work.record, case.change.work.live = record, live
    await plan_creation(case, replacing=None)
    change, declaration = case.change, case.declaration
    change.action, change.cause = Action.REPLACE, reason
    change.before = as_found(declaration.type, record, live, declaration.shape, declaration.wanted())
    change.prior_attributes = case.attributes_of(record, live)
    change.restarts_pods = kind_of(record.identity) in RUNS_PODS
    if change.identity == record.identity:
        # Only the block's own setting counts here, not one that has spread from what depends on it.
        change.create_before_destroy = declaration.node.resource.lifecycle.create_before_destroy
    if change.identity != record.identity or declaration.is_partial:
        return
    if change.create_before_destroy and reason.is_certain:
        raise declaration.error(
            f"{record.identity} cannot be created before it is destroyed",
            f"It must be replaced, as {reason}, and two objects cannot have one name. "
            "Give it a new name, use generate_name, or remove create_before_destroy.",
        )
    if declaration.kind and (doubt := await preview_creation(declaration, case.session, replacing=True)):
        case.planning.doubts.append((case.planned, doubt))


def would_only_be_refused(case: Case, preview: Preview) -> bool:
    """Whether the replacement depends on unknown values, and would lose data. Apply can then only update, or stop."""
    comparison, api_object = preview.comparison, case.declaration.desired.object
    is_certain = any(_is_known_at(api_object, field_path(field)) for field in preview.immutable)
    return not is_certain and loss_of(comparison.record, comparison.live, case.declaration).stake is not Stake.NOTHING


async def plan_replacement_for(case: Case, preview: Preview) -> None:
    """The update is not possible: the server calls a field immutable, or the block sets `force_new`."""
    declaration, comparison = case.declaration, preview.comparison
    assert comparison.record.identity
    identity, fields = comparison.record.identity, ", ".join(preview.immutable)
    paths = [_AS_DECLARED.get(path, path) for path in map(field_path, preview.immutable)]
    if declaration.is_partial:
        raise declaration.error(f"{identity} cannot be patched", f"The server will not change {fields}.")
    await plan_replacement(case, comparison.record, comparison.live, _reason_for(case, comparison, fields, paths))
    # A new object has the block's values in the fields that an update would have left alone.
    after, shape = preview.after, comparison.shape
    for path in comparison.wanted.ignored:
        after = put(after, path, lookup(case.declaration.desired.object, path, shape), shape)
    show_update(case.change, declaration, comparison, after)
    case.change.restarts_pods = kind_of(identity) in RUNS_PODS
    case.change.replace_paths = tuple(declaration.type.argument_path(path, preview.after) for path in paths)
    case.change.work.cause_span = declaration.span_at(paths[0]) if paths else None


def _reason_for(case: Case, comparison: Comparison, fields: str, paths: list[ApiPath]) -> Reason:
    api_object = case.declaration.desired.object
    if case.declaration.desired.replace_on_change:
        return Reason(Why.FORCE_NEW, is_certain=is_known(api_object))
    # Nothing says what deleting a custom resource sets off, nor that drift is worth an object.
    is_wanted = built_in_kind(api_object["apiVersion"], api_object["kind"]) and _is_edited_at(comparison, paths)
    is_certain = any(_is_known_at(api_object, path) for path in paths)
    return Reason(Why.IMMUTABLE if is_wanted else Why.UPDATE_REFUSED, fields, is_certain)


def _is_edited_at(comparison: Comparison, paths: list[ApiPath]) -> bool:
    """Whether the configuration has changed at one of the paths. It counts as changed where state cannot tell."""
    record = comparison.record
    if not record.returned or not is_known(comparison.wanted.object) or not comparison.secrets_match:
        return True
    sides = record.sent, comparison.recorded(comparison.live).sent
    return comparison.is_edited and any(
        not same(*(dig(each, *_nearest(path, *sides)) for each in sides)) for path in paths
    )


def _nearest(path: ApiPath, *trees: ApiObject) -> ApiPath:
    """The longest start of a path that one of the trees has. The server also names fields that it made itself."""
    while path and all(dig(tree, *path) is None for tree in trees):
        path = path[:-1]
    return path


def _is_known_at(api_object: ApiObject, path: ApiPath) -> bool:
    return is_known(dig(api_object, *_nearest(path, api_object))) or _is_omitted(api_object, path)


def _is_omitted(api_object: ApiObject, path: ApiPath) -> bool:
    return bool(path) and isinstance(holder := dig(api_object, *path[:-1]), dict) and path[-1] not in holder


def _forget_generated_name(case: Case) -> None:
    declaration = case.declaration
    case.declaration = replace(declaration, desired=declaration.type.encode(declaration.arguments))
    case.change.identity = case.declaration.identity


def _refuse_lost_secret(case: Case, record: Record) -> None:
    if loss_of(record, None, case.declaration).stake is Stake.ONLY_COPY and not case.planning.is_passive:
        command = shlex.join(["hclk8s", "state", "rm", str(record.address)])
        raise case.declaration.error(
            f"{record.identity} would be made again with no data",
            "Its block ignores its data, so hclk8s never had the values. Restore the Secret and import it, "
            f"or declare its data. If an empty Secret is what you want, first run:\n  {command}",
        )


def _warn_of_empty_secret(case: Case) -> None:
    declaration, identity = case.declaration, case.declaration.identity
    if case.planning.is_passive or declaration.is_partial or identity is None or kind_of(identity) != SECRET:
        return
    if ignores_absent_data(declaration, Record(declaration.address, identity=identity)):
        detail = "Its block gives no data and ignores changes to it, so something else must fill it in."
        case.planning.run.warnings.append(declaration.warning(f"{identity} will be created with no data", detail))
