"""What the user is told when the gate objects to a write that deletes parts of its own instance."""

import shlex

from hclk8s.engine.gate.facts import Unchecked
from hclk8s.engine.gate.rules import Guard, Outcome, PruningObjection
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import Diagnostic, Severity


def is_worth_a_warning(objection: PruningObjection) -> bool:
    """What merely waits for a value goes without saying: the plan shows the change as provisional."""
    data = objection.pruning.data
    return not (isinstance(data, Unchecked) and data.until_apply)


def explain_pruning(objection: PruningObjection, run: RunContext) -> Diagnostic:
    """An error if the write is refused, and otherwise a warning."""
    summary, detail = _text(objection)
    block = run.configuration.block(objection.address.resource)
    span = (block.lifecycle if objection.guard is Guard.PREVENT_DESTROY else block).span if block else None
    if objection.outcome is Outcome.REFUSE:
        return Diagnostic(summary, detail, span, str(objection.address))
    detail = f"Apply looks again. If this still holds then, it stops first: {detail}"
    summary = f"Apply may refuse to change {objection.pruning.name}"
    return Diagnostic(summary, detail, span, str(objection.address), Severity.WARNING)


def _text(objection: PruningObjection) -> tuple[str, str]:
    (name, data, swept, keeping, _), guard = objection.pruning, objection.guard
    if guard in (Guard.STILL_MANAGED, Guard.UNCHECKED):
        if isinstance(swept, Unchecked):
            return (
                f"Cannot tell whether it is safe to change {name}",
                f"What goes with it cannot be checked: {swept.why}.",
            )
        losses = ", ".join(f"{each.name} ({each.record.address})" for each in swept)
        return (
            f"Changing {name} would delete what another block describes",
            f"It would delete {losses}. It is to stay managed. {keeping} Or remove that block too.",
        )
    if isinstance(data, Unchecked):
        summary = f"Changing {name} may delete data"
        detail = f"What it deletes cannot be checked: {data.why}. So it is taken to delete data."
    else:
        summary, detail = f"Changing {name} would delete data", f"It would delete {', '.join(data)}. {keeping}"
    if guard is Guard.PREVENT_DESTROY:
        return summary, f"{detail} Its block has lifecycle.prevent_destroy set, which no flag overrides."
    flag = shlex.quote(f"-allow-data-loss={objection.address}")
    return summary, f"{detail} If losing the data is what you want, run again with {flag}."
