"""`-json` on plan and apply: Terraform's machine-readable UI, one message a line."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from hclk8s.cli.json_views.diagnostics import diagnostic_json
from hclk8s.cli.json_views.plan import action_reason, fields_json, has_drifted, importing_json, is_gone
from hclk8s.cli.json_views.resources import module_address, output_json
from hclk8s.cli.json_views.values import Json, without_empty
from hclk8s.cli.views.activity import Activity, printed_text, remark_text, step_text
from hclk8s.cli.views.summary import outcome
from hclk8s.cli.views.terminal import Terminal
from hclk8s.cli.views.verdict import totals
from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.model.changes import Action, Applied, Change, Counts, Plan
from hclk8s.engine.model.events import Connected, Event, Failed, Finished, Notice, Operation, Printed, Started, Waiting
from hclk8s.engine.model.invocations import Invocation
from hclk8s.hcl.diagnostics import Diagnostic, Severity
from hclk8s.hcl.plain import write_exact
from hclk8s.hcl.values import marks_within
from hclk8s.version import VERSION

_UI_VERSION = "1.2"
_HOOKS: Mapping[type, str] = {
    Started: "apply_start",
    Waiting: "apply_progress",
    Finished: "apply_complete",
    Failed: "apply_errored",
}
#: The actions that the stream names otherwise than we do.
_ACTIONS = {Action.NONE: "noop", Action.WAIT: "noop", Action.FORGET: "remove"}
_REASONS = {
    "replace_because_tainted": "tainted",
    "replace_by_request": "requested",
    "replace_because_cannot_update": "cannot_update",
    "replace_by_triggers": "replace_triggered_by",
}


class JsonStream:
    """Making one writes the first message, which gives the version."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._activity = terminal, Activity()
        self.write("version", f"hclk8s {VERSION}", {"terraform": VERSION, "ui": _UI_VERSION})

    def listen(self, event: Event) -> None:
        """The engine's `Listener`."""
        if isinstance(event, Connected | Notice):
            self._terminal.err(remark_text(event))
            return
        if isinstance(event, Printed):
            line = {"resource": _resource(event.address), "provisioner": "local-exec", "output": event.text}
            self.write("provision_progress", printed_text(event), {"hook": line})
            return
        seconds = self._activity.record(event)
        action = "noop" if event.operation is Operation.WAIT else event.operation.value
        hook: Json = {"resource": _resource(event.address), "action": action}
        if isinstance(event, Finished) and event.id:
            hook |= {"id_key": "id", "id_value": event.id}
        if not isinstance(event, Started):
            hook["elapsed_seconds"] = seconds
        self.write(_HOOKS[type(event)], step_text(event, seconds), {"hook": hook})

    def plan(self, plan: Plan) -> None:
        """Its warnings are the caller's to pass to `diagnostics`."""
        for change in filter(has_drifted, plan.changes):
            action = "delete" if is_gone(change) else "update"
            drift = {"resource": _resource(change.address), "action": action}
            self.write("resource_drift", f"{change.address}: Drift detected ({action})", {"change": drift})
        for change in plan.changes:
            if change.undeclared:
                note = {"resource": _resource(change.address), "fields": fields_json(change.undeclared)}
                self.write(
                    "undeclared_fields", f"{change.address}: Undeclared fields are left in place", {"note": note}
                )
            if change.is_visible:
                planned = _planned(change)
                self.write("planned_change", f"{change.address}: Plan to {planned['action']}", {"change": planned})
        for each in plan.invocations:
            self.write("planned_action_invocation", f"{each}: Plan to invoke", {"invocation": _invocation(each)})
        self._summary(f"Plan: {totals(plan)}", plan.counts, "plan")
        outputs = {
            name: {"sensitive": bool(marks_within(after)), "action": _ACTIONS.get(action, action.value)}
            for name, action, _, after in plan.outputs
        }
        if outputs:
            self.write("outputs", f"Outputs: {len(outputs)}", {"outputs": outputs})

    def applied(self, applied: Applied, destroying: bool) -> None:
        """Its warnings and errors are the caller's to pass to `diagnostics`."""
        for address, is_undone, detail in applied.rollback or ():
            message = f"{address}: {'Rolled back' if is_undone else 'Not rolled back'}: {detail}"
            undoing = {"resource": _resource(address), "undone": is_undone, "detail": detail}
            self.write("rollback", message, {"rollback": undoing}, "info" if is_undone else "warn")
        if applied.errors:
            return  # Readers take a summary to mean success.
        self._summary(outcome(applied, destroying), applied.counts, "destroy" if destroying else "apply")
        outputs = {name: output_json(value) for name, value in sorted(applied.outputs.items())}
        for output in outputs.values():
            if output["sensitive"]:
                del output["value"]
        self.write("outputs", f"Outputs: {len(outputs)}", {"outputs": outputs})

    def diagnostics(self, diagnostics: Iterable[Diagnostic], about: Json | None = None) -> None:
        for each in dict.fromkeys(diagnostics):
            level = "error" if each.severity is Severity.ERROR else "warn"
            message = f"{each.severity.title()}: {each.summary}"
            self.write("diagnostic", message, {**(about or {}), "diagnostic": diagnostic_json(each)}, level)

    def init_output(self, message: str) -> None:
        self.write("init_output", message, {})

    def _summary(self, message: str, counts: Counts, operation: str) -> None:
        names = ("import", "add", "change", "remove", "forget")
        changes = dict(zip(names, counts, strict=True)) | {"operation": operation}
        self.write("change_summary", message, {"changes": changes})

    def write(self, kind: str, message: str, content: Json, level: str = "info") -> None:
        time = datetime.now().astimezone().isoformat(timespec="microseconds")
        head = {"@level": level, "@message": message, "@module": "terraform.ui", "@timestamp": time}
        self._terminal.out(write_exact(head | content | {"type": kind}, separators=(",", ":")))


def _resource(address: InstanceAddress) -> Json:
    return {
        "addr": str(address),
        "module": module_address(address.module),
        "resource": str(address._replace(module=())),
        "implied_provider": address.type.partition("_")[0],
        "resource_type": address.type,
        "resource_name": address.name,
        "resource_key": address.key,
    }


def _invocation(invocation: Invocation) -> Json:
    action = {name.replace("resource", "action"): each for name, each in _resource(invocation.address).items()}
    if (occasion := invocation.occasion) is None:
        return {"action_addr": action, "action_trigger": {}}
    trigger = {
        "triggering_resource": _resource(occasion.address),
        "triggering_event": occasion.event_code,
        "action_trigger_block_index": occasion.block_index,
        "actions_list_index": occasion.list_index,
    }
    return {"action_addr": action, "lifecycle_trigger": trigger}


def _planned(change: Change) -> Json:
    action = _ACTIONS.get(change.action, change.action.value)
    if action == "noop" and (change.moved_from or change.import_id):
        action = "move" if change.moved_from else "import"
    reason = action_reason(change)
    return without_empty(
        {
            "resource": _resource(change.address),
            "previous_resource": change.moved_from and _resource(change.moved_from),
            "action": action,
            "reason": _REASONS.get(reason, reason),
            "importing": importing_json(change),
        }
    )
