"""`show -json` for a plan. The plan must have been made with `PlanOptions.describe`."""

from collections.abc import Iterator

from hclk8s.cli.json_views.configuration import configuration_json
from hclk8s.cli.json_views.diagnostics import diagnostic_json
from hclk8s.cli.json_views.invocations import invocation_json
from hclk8s.cli.json_views.resources import module_address, naming, resource_json, values_json
from hclk8s.cli.json_views.state import deposed_key, recorded_json, state_document
from hclk8s.cli.json_views.values import Json, masked, sensitive_parts, unknown_parts, without_empty
from hclk8s.cli.views.release_summary import ReleaseSummary, named, summary_of
from hclk8s.cluster.pod_needs import says_will_not_start
from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.model import Configuration, ResourceName
from hclk8s.engine.model.changes import Action, Change, Drift, OutputChange, Plan
from hclk8s.engine.model.options import Mode
from hclk8s.engine.model.reasons import Why
from hclk8s.hcl.diagnostics import Severity
from hclk8s.hcl.values import Value, is_known, marks_within, sensitive
from hclk8s.providers.helm.changes import Chart, ReleaseChange
from hclk8s.version import VERSION

_FORMAT_VERSION = "1.2"
_WITHOUT_RESULT = (Action.DELETE, Action.FORGET)
_LOST_KEYS = {int: "delete_because_count_index", str: "delete_because_each_key"}
_ACTION_REASONS: dict[Why | None, str] = {
    Why.TAINTED: "replace_because_tainted",
    Why.REQUESTED: "replace_by_request",
    Why.TRIGGERED: "replace_by_triggers",
    **dict.fromkeys((Why.IMMUTABLE, Why.RENAMED, Why.NEW_TRIGGER_VALUE), "replace_because_cannot_update"),
    Why.DEPENDENCY_PENDING: "read_because_dependency_pending",
    Why.ARGUMENTS_UNKNOWN: "read_because_config_unknown",
}


def plan_json(plan: Plan, configuration: Configuration) -> Json:
    remaining = [each for each in plan.changes if each.action not in _WITHOUT_RESULT]
    planned = [(each.address, resource_json(each.address, each.shown(each.attributes), each)) for each in remaining]
    outputs = {each.name: each.after for each in plan.outputs if each.after is not None}
    prior = state_document(list(_prior(plan)), {o.name: o.before for o in plan.outputs if o.before is not None})
    proposed = [] if plan.options.mode is Mode.REFRESH_ONLY else plan.changes
    parts = {
        "variables": {name: {"value": masked(value)} for name, value in sorted(plan.inputs.items())},
        "planned_values": values_json(planned, outputs),
        "resource_drift": [_drift(each) for each in plan.changes if has_drifted(each)],
        "resource_changes": [_change(each, configuration) for each in proposed],
        "action_invocations": [invocation_json(each) for each in plan.invocations],
        "output_changes": {each.name: _output_change(each) for each in plan.outputs},
        "will_not_start": [diagnostic_json(each) for each in plan.warnings if says_will_not_start(each)],
        "notes": [diagnostic_json(each) for each in plan.warnings if each.severity is Severity.NOTE],
        "prior_state": "values" in prior and prior,
        "configuration": configuration_json(configuration),
    }
    outcome = {"timestamp": plan.time, "applyable": not plan.is_empty, "errored": False}
    return {"format_version": _FORMAT_VERSION, "terraform_version": VERSION} | without_empty(parts) | outcome


def has_drifted(change: Change) -> bool:
    return bool(change.drift) or is_gone(change)


def is_gone(change: Change) -> bool:
    return change.why in (Why.GONE, Why.VANISHED, Why.EXPIRED)


def action_reason(change: Change) -> str:
    """Terraform's code for why, where it has one."""
    return _ACTION_REASONS.get(change.why, "")


def _reason_to_delete(change: Change, configuration: Configuration) -> str:
    if change.action is not Action.DELETE or change.why is not Why.NO_BLOCK or deposed_key(change.record):
        return ""
    address = change.address
    module = configuration.modules.get(address.resource.module)
    resource = module and module.resources.get(ResourceName(address.mode, address.type, address.name))
    if not resource:
        return "delete_because_no_resource_config"
    expected = int if resource.count else str if resource.for_each else type(None)
    return _LOST_KEYS.get(expected, "") if type(address.key) is expected else "delete_because_wrong_repetition"


def _prior(plan: Plan) -> Iterator[tuple[InstanceAddress, Json]]:
    for change in plan.changes:
        if change.prior_attributes is not None and change.record:
            yield change.address, recorded_json(change.record, change.shown(change.prior_attributes))
    unread = {change.address for change in plan.changes}
    for address, value in plan.values.items():
        if address.mode == "data" and address not in unread:
            yield address, resource_json(address, value)


def _actions(change: Change) -> list[str]:
    if change.action is Action.REPLACE:
        return ["create", "delete"] if change.schedule.create_before_destroy else ["delete", "create"]
    return [(Action.NONE if change.action is Action.WAIT else change.action).value]


def _heading(change: Change) -> Json:
    place = {
        "previous_address": change.moved_from and str(change.moved_from),
        "module_address": module_address(change.address.module),
        "deposed": deposed_key(change.record),
    }
    return naming(change.address, change.provider_source) | without_empty(place)


def _difference(actions: list[str], before: Value, after: Value) -> Json:
    return {
        "actions": actions,
        "before": masked(before, keep_keys=True),
        "after": masked(after, keep_keys=True),
        "after_unknown": {} if is_known(after) else unknown_parts(after),
        "before_sensitive": sensitive_parts(before),
        "after_sensitive": sensitive_parts(after),
    }


def _change(change: Change, configuration: Configuration) -> Json:
    after = None if change.action in _WITHOUT_RESULT else change.attributes
    details = {
        "replace_paths": [list(path) for path in change.replace_paths],
        "importing": importing_json(change),
    }
    remarks = {
        "action_reason": action_reason(change) or _reason_to_delete(change, configuration),
        "restarts_pods": change.restarts_pods,
        "stuck_pods": [
            {"namespace": each.namespace, "name": each.name, "uid": each.uid, "revision": each.revision}
            for each in change.stuck_pods
        ],
        "unchecked": change.unchecked,
        "undeclared_fields": fields_json(change.undeclared),
        "release": isinstance(change, ReleaseChange) and _release(change),
    }
    difference = _difference(
        _actions(change), change.shown(change.prior_attributes), change.shown(after)
    ) | without_empty(details)
    return _heading(change) | {"change": difference} | without_empty(remarks)


def importing_json(change: Change) -> Json:
    if not change.import_id:
        return {}
    return {"id": change.import_id} if change.import_identity is None else {"identity": masked(change.import_identity)}


def _release(change: ReleaseChange) -> Json:
    objects = [
        named(each.identity, each.after)._asdict()
        | {"change": _difference([each.action.value], each.before, each.after)}
        | without_empty({"restarts_pods": each.restarts_pods, "drift": fields_json(each.drift)})
        for each in change.objects
    ]
    hooks = [
        {"event": each.event, **named(each.identity, each.manifest)._asdict()}
        | {
            "manifest": masked(each.manifest, keep_keys=True),
            "manifest_unknown": unknown_parts(each.manifest),
            "manifest_sensitive": sensitive_parts(each.manifest),
        }
        for each in change.hooks
    ]
    remarks = {
        "not_checked_because": change.obstacle,
        "provisional_because": change.provisional_because,
        "chart_before": change.chart_before and _chart(change.chart_before),
        "chart_after": change.chart_after and _chart(change.chart_after),
        "new_revision": change.runs_helm,
        "summary": _summary(summary_of(change)),
    }
    return without_empty({"objects": objects, "hooks": hooks} | remarks)


def _chart(chart: Chart) -> Json:
    return {"name": chart.name, "version": chart.version, "app_version": chart.app_version}


def _summary(summary: ReleaseSummary) -> Json:
    """What a policy could not simply read off the objects."""
    images = [
        {"before": before or None, "after": after or None, "objects": [each._asdict() for each in users]}
        for before, after, users in summary.images
    ]
    rights = [
        {"role": role._asdict(), "verbs": list(verbs), "resources": list(resources)}
        for role, (verbs, resources) in summary.rights
    ]
    relabelled = [each._asdict() for each in summary.relabelled]
    grants = [{"binding": name._asdict(), "role": role, "subjects": list(who)} for name, role, who in summary.grants]
    return without_empty(
        {"images": images, "rights_gained": rights, "roles_granted": grants, "only_version_labels": relabelled}
    )


def fields_json(fields: tuple[Drift, ...]) -> list[Json]:
    return [without_empty({"path": list(path), "manager": who, "time": when}) for path, who, when in fields]


def _drift(change: Change) -> Json:
    """State keeps only declared fields, so there is no whole earlier object: what is declared stands in for it."""
    if is_gone(change):
        return _heading(change) | {"change": _difference(["delete"], change.shown(change.attributes), None)}
    difference = _difference(["update"], change.shown(change.attributes), change.shown(change.prior_attributes))
    return _heading(change) | {"change": difference, "fields": fields_json(change.drift)}


def _output_change(output: OutputChange) -> Json:
    is_sensitive = bool(marks_within(output.before) | marks_within(output.after))
    unknown = not is_known(output.after) and unknown_parts(output.after)
    sides = {"before": output.before, "after": output.after}
    return {
        "actions": [output.action.value],
        **{
            side: masked(sensitive(value) if is_sensitive else value)
            for side, value in sides.items()
            if side == "before" or unknown is not True
        },
        "after_unknown": unknown,
        "before_sensitive": is_sensitive,
        "after_sensitive": is_sensitive,
    }
