"""What to do about one block that describes an object, or some fields of one."""

from dataclasses import replace

from hclk8s.cluster.readiness import DONE, progress
from hclk8s.cluster.reading import Unreadable
from hclk8s.cluster.refusals import Refusal
from hclk8s.engine.changes import Action
from hclk8s.engine.diff.adoption import adopted
from hclk8s.engine.diff.comparison import Comparison
from hclk8s.engine.diff.differences import essence
from hclk8s.engine.diff.fields import same
from hclk8s.engine.instances.declaring import check
from hclk8s.engine.instances.waits import wait_for
from hclk8s.engine.kinds import SERVICE, kind_of
from hclk8s.engine.planning.context import Case, Planned
from hclk8s.engine.planning.creating import (
    plan_creation,
    plan_recreation,
    plan_replacement,
    plan_replacement_for,
    reason_to_replace,
    would_only_be_refused,
)
from hclk8s.engine.planning.matching import rebound, record_for
from hclk8s.engine.planning.presentation import as_found, left_in_place, show_update
from hclk8s.engine.planning.preview import Doubt, Preview, guessed, preview_update
from hclk8s.engine.reasons import Reason, Why
from hclk8s.engine.records import (
    FORMER_KEYS,
    IMPORTED,
    is_tentative,
    is_unadopted,
    recognised,
    remembered_object,
    settings_for,
)
from hclk8s.hcl.values import UNKNOWN, is_known
from hclk8s.mapping.objects import ApiObject
from hclk8s.mapping.trees import leaves, with_value
from hclk8s.state.model import Record, Status

#: A dry run makes these up, and the real write will get others.
_ALLOCATED = frozenset({"nodePort", "healthCheckNodePort", "clusterIP", "clusterIPs"})


async def plan_object(case: Case) -> Planned:
    own = case.planning.prior.at(case.change.address)
    case.declaration = case.declaration.continuing(own)
    record = await record_for(case, own)
    case.change.identity = case.declaration.identity
    if record is None:
        await plan_creation(case, replacing=own)
    else:
        await _reconcile(case, record)
    return case.planned


async def _reconcile(case: Case, record: Record) -> None:
    assert record.identity
    kind, options = case.declaration.kind, case.planning.options
    live = await (case.session.live(kind, record.identity) if kind else case.session.live_for(record))
    if isinstance(live, Unreadable):
        await _unseen(case, record, live)
    elif live is None and not options.refresh and not is_tentative(record):
        await _unseen(case, record, None)
    elif live is None:
        await plan_recreation(case, record)
    elif ours := recognised(record, live) or rebound(case, record, live):
        await _compare(case, ours, live)
    else:
        await plan_creation(case, replacing=None)


async def _unseen(case: Case, record: Record, unreadable: Unreadable | None) -> None:
    """All that is known of the object is what state remembers, so only a change to the block is planned."""
    remembered = remembered_object(record)
    comparison = Comparison(case.declaration.wanted(record, remembered), record, remembered)
    case.change.unchecked = unreadable is not None
    case.change.work.record = record
    if reason := reason_to_replace(case, record, remembered):
        await plan_replacement(case, record, remembered, reason)
    elif record.sent and comparison.is_edited and not case.planning.is_passive:
        case.declaration = await check(case.declaration, case.session)
        case.change.work.live = remembered
        _update(case, guessed(comparison, Doubt(Refusal.NO_RIGHTS)))
        case.change.drift = ()
    elif unreadable and await _can_resend_secrets(case, comparison):
        case.change.work.live, case.change.cause = remembered, Reason(Why.UNREADABLE_SECRETS)
        _update(case, guessed(comparison, None))
        case.change.drift = ()
    else:
        case.set_attributes(remembered)


async def _can_resend_secrets(case: Case, comparison: Comparison) -> bool:
    """State holds no sensitive value, so an account that may write and not read can only send them every time."""
    if case.planning.is_passive or not (
        comparison.wanted.sensitive and comparison.record.sent and case.declaration.kind
    ):
        return False
    doubt = (await preview_update(case.declaration, comparison, case.session)).doubt
    return doubt is None or doubt.refusal is not Refusal.NO_RIGHTS


async def _compare(case: Case, record: Record, live: ApiObject) -> None:
    declaration, change = case.declaration, case.change
    wanted = declaration.wanted(record, live)
    if is_unadopted(record) and (is_known(wanted.object) or not case.planning.is_passive):
        record = adopted(
            record, wanted, declaration.desired, declaration.type, live, record.settings.get(FORMER_KEYS, ())
        )
    if record.inherited.faults:
        faults = declaration.type.provider_faults(declaration.desired, live)
        case.planning.run.warnings += [
            declaration.warning("Left as Terraform made it", text, path) for path, text in faults
        ]
    change.work.record, change.work.live = record, live
    comparison = Comparison(wanted, record, live)
    if case.planning.binding:
        _keep(case, comparison, refreshed=False)
    elif reason := reason_to_replace(case, record, live):
        await plan_replacement(case, record, live, reason)
    elif comparison.is_unchanged:
        _keep(case, comparison, refreshed=True)
    elif not case.planning.options.refresh and not comparison.is_edited and comparison.secrets_match:
        _keep(case, comparison, refreshed=False)
    elif case.planning.is_passive:
        show_update(change, declaration, comparison, guessed(comparison, None).after)
        _keep(case, comparison, refreshed=False)
    else:
        await _preview(case, comparison)


def _keep(case: Case, comparison: Comparison, *, refreshed: bool) -> None:
    record, live, declaration = comparison.record, comparison.live, case.declaration
    if refreshed and (comparison.is_edited or comparison.has_drifted or _differs_in_kind(comparison)):
        record = comparison.recorded(live, record.status)
    if refreshed:
        case.change.undeclared = left_in_place(declaration, comparison)
        if record.sent != record.returned:
            case.planning.run.warnings += declaration.not_in_force(comparison.not_in_force(live))
    if record.status is Status.PENDING and not case.planning.is_passive:
        wait = wait_for(declaration, first=True)
        if wait and (state := progress(live, wait)).state is not DONE:
            case.change.action, case.change.cause = Action.WAIT, Reason(Why.NOT_READY, state.reason)
        else:
            record = replace(record, status=Status.READY)
    if refreshed or (case.change.import_id and record.sent):
        imported = bool(record.settings.get(IMPORTED))
        settings = settings_for(declaration.desired, partial=declaration.is_partial, imported=imported)
        record = record if settings == record.settings else replace(record, settings=settings)
    if case.change.import_id:
        record = replace(record, api_version=live["apiVersion"])
        case.change.before = case.change.after = as_found(declaration.type, record, live, declaration.shape)
    case.change.work.record = record
    case.set_attributes(live, changing=case.change.action is Action.WAIT)


async def _preview(case: Case, comparison: Comparison) -> None:
    case.declaration = await check(case.declaration, case.session)
    if case.declaration.shape is not comparison.shape and not comparison.wanted.whole_lists:
        record, live = comparison.record, comparison.live
        comparison = Comparison(case.declaration.wanted(record, live), record, live)
    if case.declaration.kind is None or comparison.live["apiVersion"] != comparison.wanted.object["apiVersion"]:
        preview = guessed(comparison, Doubt(Refusal.MISSING_KIND, case.declaration.unserved()))
    else:
        preview = await preview_update(case.declaration, comparison, case.session)
    is_same = same(essence(preview.after), essence(comparison.live))
    if preview.immutable and would_only_be_refused(case, preview):
        case.change.work.is_provisional = True
        _update(case, replace(preview, doubt=Doubt(None)))
    elif preview.immutable or (case.declaration.desired.replace_on_change and not is_same):
        await plan_replacement_for(case, preview)
    elif is_same and (preview.doubt is None or preview.doubt.refusal in (Refusal.NO_RIGHTS, Refusal.WEBHOOK_DOWN)):
        _keep(case, comparison, refreshed=True)
    else:
        _update(case, preview)


def _update(case: Case, preview: Preview) -> None:
    change, comparison = case.change, preview.comparison
    change.action, change.work.concessions = Action.UPDATE, comparison.concessions
    change.undeclared = left_in_place(case.declaration, comparison)
    if preview.is_checked:
        change.work.not_in_force = tuple(comparison.not_in_force(preview.after))
        case.planning.run.warnings += case.declaration.not_in_force(change.work.not_in_force)
    show_update(change, case.declaration, comparison, preview.after)
    case.set_attributes(_without_made_up(preview), changing=True)
    change.prior_attributes = case.attributes_of(comparison.record, comparison.live)
    if preview.doubt:
        case.planning.doubts.append((case.planned, preview.doubt))


def _differs_in_kind(comparison: Comparison) -> bool:
    """Whether the record is out of date in something other than field values."""
    record, wanted = comparison.record, comparison.wanted
    return (record.manager, record.sensitive, record.inherited) != (
        wanted.manager,
        wanted.sensitive,
        comparison.inherited,
    )


def _without_made_up(preview: Preview) -> ApiObject:
    after, comparison = preview.after, preview.comparison
    assert comparison.record.identity
    if kind_of(comparison.record.identity) != SERVICE:
        return after
    real = {
        value for tree in (comparison.live, comparison.body) for path, value in leaves(tree) if _ALLOCATED & {*path}
    }
    for path, value in leaves(preview.after):
        if _ALLOCATED & {*path} and value not in real:
            after = with_value(after, path, UNKNOWN)
    return after
