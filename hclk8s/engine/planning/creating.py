"""Plans that make an object: for the first time, again, or in place of another."""

import shlex
from dataclasses import replace

from hclk8s.cluster.readiness import FAILED, progress
from hclk8s.cluster.reading import Unreadable
from hclk8s.cluster.refusals import field_path
from hclk8s.engine.changes import Action
from hclk8s.engine.instances.declaring import check
from hclk8s.engine.instances.waits import wait_for
from hclk8s.engine.kinds import HOLDS_DATA, RUNS_ONCE, RUNS_PODS, SECRET, STATEFUL_SET, kind_of
from hclk8s.engine.planning.context import Case
from hclk8s.engine.planning.presentation import as_declared, as_found, show_update
from hclk8s.engine.planning.preview import Preview, preview_creation
from hclk8s.engine.reasons import Reason, Why
from hclk8s.engine.records import (
    IMPORTED,
    is_tentative,
    recognised,
    remembered_object,
)
from hclk8s.mapping.objects import ApiObject, ApiPath, Identity, dig
from hclk8s.state.model import Record, Status

#: Fields that the server names when it is another, made from them, that the block declares.
_AS_DECLARED: dict[ApiPath, ApiPath] = {("spec", "clusterIPs", 0): ("spec", "clusterIP")}


async def plan_creation(case: Case, replacing: Record | None) -> None:
    """The server is asked about it later, together with the others: no reference has to wait for that."""
    if not case.planning.is_passive:
        case.declaration = await check(case.declaration, case.session)
        case.change.after = as_declared(case.declaration)
    case.change.action = Action.CREATE
    case.change.attributes = case.declaration.attributes(None, everything=case.planning.options.describe)
    if replacing:
        await _supersede(case, replacing)


async def plan_recreation(case: Case, record: Record) -> None:
    assert record.identity
    if is_tentative(record):
        # The request may yet arrive, so a generated name stays the same.
        case.change.work.record = record
    else:
        case.change.cause = Reason(Why.GONE)
        _refuse_empty_secret(case, record)
        _forget_generated_name(case)
    await plan_creation(case, replacing=None)


async def _supersede(case: Case, old: Record) -> None:
    """The block described another object before."""
    home = await case.planning.run.sessions.home_of(old) if old.identity else case.session
    live = await home.live_for(old) if old.identity else None
    ours = old if isinstance(live, Unreadable) else live and recognised(old, live)
    if not ours:
        return
    assert old.identity
    if case.declaration.identity_named("") is None or case.declaration.is_name_unknown:
        _refuse_losing_data(case, old.identity, "Its name or namespace is known only after apply")
    shown = live if isinstance(live, dict) else remembered_object(old)
    change, new = case.change, case.declaration.identity
    change.action, change.work.record, change.work.live = Action.REPLACE, ours, shown
    change.work.supersedes, change.restarts_pods = True, kind_of(old.identity) in RUNS_PODS
    change.before = as_found(case.declaration.type, ours, shown, case.declaration.shape, case.declaration.wanted())
    change.prior_attributes = case.attributes_of(ours, shown)
    if new == old.identity:
        change.cause = Reason(Why.OTHER_CLUSTER)
        return
    change.cause = Reason(Why.RENAMED)
    places = {"kind": ("kind",), "namespace": ("metadata", "namespace"), "name": ("metadata", "name")}
    api_object = case.declaration.desired.object
    if case.declaration.name_prefix is not None:
        places["name"] = ("metadata", "generateName")
    change.replace_paths = tuple(
        case.declaration.type.argument_path(path, api_object)
        for part, path in places.items()
        if (dig(api_object, *path) or "") != getattr(old.identity, part)
    )


def reason_to_replace(case: Case, record: Record, live: ApiObject) -> Reason | None:
    assert record.identity
    if case.forced or case.planning.is_passive or case.declaration.is_partial:
        return case.forced
    if record.status is Status.TAINTED and _takes_data_along(record.identity, live):
        flag = shlex.quote(f"-replace={record.address}")
        detail = f"Replacing it would delete what it holds, so that takes {flag}."
        case.planning.run.warnings.append(case.declaration.warning(f"{record.identity} is tainted", detail))
    elif record.status is Status.TAINTED:
        return Reason(Why.TAINTED)
    if live["metadata"].get("deletionTimestamp"):
        return Reason(Why.TERMINATING)
    if record.status is Status.PENDING and kind_of(record.identity) in RUNS_ONCE:
        wait = wait_for(case.declaration, first=True)
        return Reason(Why.FAILED) if wait and progress(live, wait).state is FAILED else None
    return None


async def plan_replacement(case: Case, record: Record, live: ApiObject, reason: Reason) -> None:
    assert record.identity
    _refuse_empty_secret(case, record)
    _forget_generated_name(case)
    await plan_creation(case, replacing=None)
    change, declaration = case.change, case.declaration
    change.action, change.cause = Action.REPLACE, reason
    change.work.record, change.work.live = record, live
    change.before = as_found(declaration.type, record, live, declaration.shape, declaration.wanted())
    change.prior_attributes = case.attributes_of(record, live)
    change.restarts_pods = kind_of(record.identity) in RUNS_PODS
    if change.identity == record.identity:
        # Only the block's own setting counts here, not one that has spread from what depends on it.
        change.create_before_destroy = declaration.node.resource.lifecycle.create_before_destroy
    if change.identity != record.identity or declaration.is_partial:
        return
    if change.create_before_destroy:
        raise declaration.error(
            f"{record.identity} cannot be created before it is destroyed",
            f"It must be replaced, as {reason}, and two objects cannot have one name. "
            "Give it a new name, use generate_name, or remove create_before_destroy.",
        )
    if declaration.kind and (doubt := await preview_creation(declaration, case.session, replacing=True)):
        case.planning.doubts.append((case.planned, doubt))


async def plan_replacement_for(case: Case, preview: Preview) -> None:
    declaration, comparison = case.declaration, preview.comparison
    assert comparison.record.identity
    identity, fields = comparison.record.identity, ", ".join(preview.immutable)
    paths = [_AS_DECLARED.get(path, path) for path in map(field_path, preview.immutable)]
    if declaration.is_partial:
        raise declaration.error(f"{identity} cannot be patched", f"The server will not change {fields}.")
    why = f"The server will not change {fields}" if fields else "force_new is set"
    _refuse_losing_data(case, identity, why, comparison.live, paths[0] if paths else ())
    await plan_replacement(
        case, comparison.record, comparison.live, Reason(Why.IMMUTABLE, fields) if fields else Reason(Why.FORCE_NEW)
    )
    show_update(case.change, declaration, comparison, preview.after)
    case.change.restarts_pods = kind_of(identity) in RUNS_PODS
    case.change.replace_paths = tuple(declaration.type.argument_path(path, preview.after) for path in paths)


def _forget_generated_name(case: Case) -> None:
    declaration = case.declaration
    case.declaration = replace(declaration, desired=declaration.type.encode(declaration.arguments))
    case.change.identity = case.declaration.identity


def _refuse_empty_secret(case: Case, record: Record) -> None:
    assert record.identity
    declaration = case.declaration
    is_imported_secret = kind_of(record.identity) == SECRET and record.settings.get(IMPORTED)
    if not is_imported_secret or declaration.desired.object.get("data") or case.planning.is_passive:
        return
    if ("f:data",) in declaration.wanted(record, remembered_object(record) | {"data": {}}).ignored:
        command = shlex.join(["hclk8s", "state", "rm", str(record.address)])
        raise declaration.error(
            f"{record.identity} would be made again with no data",
            "Its block ignores its data, so hclk8s never had the values. Restore the Secret and import it, "
            f"or declare its data. If an empty Secret is what you want, first run:\n  {command}",
        )


def _refuse_losing_data(
    case: Case, identity: Identity, why: str, live: ApiObject | None = None, path: ApiPath = ()
) -> None:
    if _takes_data_along(identity, live or {}) and not (case.forced or case.planning.is_passive):
        flag = shlex.quote(f"-replace={case.change.address}")
        raise case.declaration.error(
            f"{identity} cannot be changed in place",
            f"{why}, and replacing it would delete what it holds. If that is what you want, run again with {flag}.",
            path,
        )


def _takes_data_along(identity: Identity, live: ApiObject) -> bool:
    if kind_of(identity) == STATEFUL_SET:
        return bool(dig(live, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete")
    return kind_of(identity) in HOLDS_DATA
