"""The last line of a plan, which is often all that there is to show."""

from hclk8s.base.wording import counted
from hclk8s.cli.views.styles import BOLD, GREEN, YELLOW, styled
from hclk8s.engine.model.changes import Action, Change, Plan
from hclk8s.engine.model.options import Mode

_NO_CHANGES = {
    Mode.NORMAL: "Your infrastructure matches the configuration.",
    Mode.DESTROY: "No objects need to be destroyed.",
    Mode.REFRESH_ONLY: "Your infrastructure still matches the state.",
}


def verdict(plan: Plan) -> str:
    """The last line."""
    unchecked = sum(change.unchecked for change in plan.changes)
    caveat = f" {counted(unchecked, 'object')} could not be checked." if unchecked else ""
    if not plan.is_empty:
        waits = sum(change.action is Action.WAIT for change in plan.changes)
        waiting = f" {counted(waits, 'rollout')} to wait for." if waits else ""
        return f"{styled(BOLD, 'Plan:')} {totals(plan)}{waiting}{caveat}"
    if drifted := only_drifted(plan):
        return f"{styled(BOLD + YELLOW, 'Drift:')} {counted(len(drifted), 'object')} changed outside hclk8s.{caveat}"
    if unchecked:
        return styled(BOLD + YELLOW, "Nothing to change in what could be read.") + caveat
    is_compared = plan.options.refresh or plan.options.mode is Mode.DESTROY
    claim = _NO_CHANGES[plan.options.mode] if is_compared else "The configuration matches the state."
    if plan.options.targets or plan.options.excludes:
        claim = "Only part of the configuration was planned."
    return f"{styled(BOLD + GREEN, 'No changes.')} {claim}"


def totals(plan: Plan) -> str:
    counts = plan.counts
    parts = [f"{counts.imported} to import"] if counts.imported else []
    parts += [f"{counts.added} to add", f"{counts.changed} to change", f"{counts.destroyed} to destroy"]
    parts += [f"{counts.forgotten} to forget"] if counts.forgotten else []
    actions = f" Actions: {len(plan.invocations)} to invoke." if plan.invocations else ""
    return f"{', '.join(parts)}.{actions}"


def only_drifted(plan: Plan) -> list[Change]:
    """Drift that the plan does not put right, as under -refresh-only."""
    return [change for change in plan.changes if change.drift and not change.is_visible]


def is_in_doubt(plan: Plan) -> bool:
    """Whether an empty plan falls short of showing that everything matches."""
    return bool(only_drifted(plan) or any(each.unchecked for each in plan.changes))


def is_all_to_show(plan: Plan) -> bool:
    """Whether the verdict stands alone, with no change or remark before it."""
    has_remarks = is_in_doubt(plan) or any(each.undeclared for each in plan.changes)
    return plan.is_empty and not has_remarks
