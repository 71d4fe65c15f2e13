"""What the user is told when the gate objects to a deletion."""

import shlex
from collections.abc import Callable, Mapping

from hclk8s.config.addresses import InstanceAddress
from hclk8s.engine.gate.facts import Unchecked
from hclk8s.engine.gate.rules import Guard, Objection, Outcome
from hclk8s.engine.model.reasons import Why
from hclk8s.engine.run.context import RunContext
from hclk8s.hcl.diagnostics import Diagnostic, Severity, Span


def explain(objection: Objection, run: RunContext, span: Span | None = None) -> Diagnostic:
    """An error if the deletion is refused, and otherwise a warning. `span` is the argument that caused it."""
    summary, detail = _TEXTS[objection.guard](objection)
    address = objection.loss.record.address
    blocks = [
        block
        for each in (address, *objection.loss.ties.described_by)
        if (block := run.configuration.block(each.resource))
    ]
    if objection.guard is Guard.PREVENT_DESTROY:
        lifecycle = next(block.lifecycle for block in blocks if block.lifecycle.prevent_destroy)
        span = lifecycle.protection.span if lifecycle.protection else lifecycle.span
        if lifecycle.protection:
            detail += " Its expression must be known to be false. One that is null or unknown protects it too."
    elif _is_swept(objection):
        span = None
    span = span or next((block.span for block in blocks), None)
    if objection.outcome is Outcome.DEFER:
        condition = "That depends on what is known only after apply. If this still holds then, apply stops first:"
        summary, detail = f"Apply may refuse to delete {objection.deletion.loss.name}", f"{condition} {detail}"
    severity = Severity.ERROR if objection.outcome is Outcome.REFUSE else Severity.WARNING
    return Diagnostic(summary, detail, span, str(address), severity)


def why_it_stays(objection: Objection) -> str:
    """Why a rollback does not delete what the run has created, as the end of a sentence."""
    loss = objection.loss
    is_in_doubt = objection.guard is Guard.DATA and isinstance(loss.contents.stake, Unchecked)
    words = "may hold data" if is_in_doubt else _STAYS.get(objection.guard, "is not known to be safe to delete")
    return f"{loss.name} would go with it, and {words}" if _is_swept(objection) else f"{loss.name} {words}"


def replace_flag(address: InstanceAddress) -> str:
    return shlex.quote(f"-replace={address}")


def _is_swept(objection: Objection) -> bool:
    return objection.loss is not objection.deletion.loss


def _cause(objection: Objection) -> str:
    """A sentence that says what would delete the object."""
    deletion = objection.deletion
    if _is_swept(objection):
        return f"This plan deletes {deletion.loss.name} ({deletion.address}), and {objection.loss.name} goes with it."
    if deletion.reason is None:
        return "This plan would delete it, and gives no reason."
    return _CAUSES.get(deletion.reason.why, f"It would be replaced, because {deletion.reason}.").format(
        deletion.reason.subject
    )


def _offer(objection: Objection) -> str:
    return f"If that is what you want, run again with {replace_flag(objection.deletion.address)}."


def _still_described(objection: Objection) -> tuple[str, str]:
    blocks = ", ".join(map(str, objection.loss.ties.wanted_by))
    detail = f"{blocks} describes it, or may, and this run leaves that block out. A run that includes it will decide."
    return f"{objection.loss.name} is not deleted", detail


def _keep_on_destroy(objection: Objection) -> tuple[str, str]:
    detail = f"{_cause(objection)} With apply_only it is never deleted. Apply once without that, or delete it yourself."
    return f"{objection.loss.name} cannot be replaced", detail


def _skip_destroy(objection: Objection) -> tuple[str, str]:
    name, setting = objection.loss.name, "It has lifecycle.destroy = false, in its block or in the state"
    if objection.outcome is Outcome.FORGET:
        return (
            f"{name} will be removed from the state",
            f"{setting}, so it is not deleted. To manage it again, import it.",
        )
    if _is_swept(objection):
        summary = f"{name} would be deleted with its {objection.deletion.loss.name}"
        return summary, f"{_cause(objection)} {setting}. Give destroy = false to what holds it too."
    advice = "Give the new one another name, or take that setting away."
    return (
        f"{name} cannot be replaced",
        f"{_cause(objection)} {setting}, and two objects cannot have one name. {advice}",
    )


def _prevent_destroy(objection: Objection) -> tuple[str, str]:
    others = " or ".join(map(str, objection.loss.ties.described_by))
    holder = f"The block that describes it ({others})" if others else "It"
    detail = f"{holder} has lifecycle.prevent_destroy set, and this plan would destroy it."
    return "Instance cannot be destroyed", f"{detail} {_cause(objection)}" if _is_swept(objection) else detail


def _held_by_other(objection: Objection) -> tuple[str, str]:
    holders = " and ".join(map(str, objection.loss.ties.held_by))
    if objection.outcome is Outcome.FORGET:
        return f"{objection.loss.name} is not deleted", f"It belongs to {holders} too, so it only leaves this block."
    advice = "Take it out of one of them first."
    return f"{objection.loss.name} cannot be replaced", f"{_cause(objection)} It belongs to {holders} too. {advice}"


def holding_workspace(objection: Objection) -> str:
    """The first of the other workspaces that have the object, if any is known to."""
    holders = objection.loss.ties.other_workspaces
    return holders[0] if holders and not isinstance(holders, Unchecked) else ""


def _other_workspace(objection: Objection) -> tuple[str, str]:
    holder = holding_workspace(objection)
    advice = f'To let this workspace delete it, first run "hclk8s state rm" on it in workspace {holder}.'
    return f"{objection.loss.name} is not deleted", f"Workspace {holder} holds this object too. {advice}"


def _unchecked(objection: Objection) -> tuple[str, str]:
    ties = objection.loss.ties
    answers = {"Whether another workspace holds it": ties.other_workspaces, "What goes with it": ties.swept}
    gaps = (
        f"{question} cannot be checked: {each.why}."
        for question, each in answers.items()
        if isinstance(each, Unchecked)
    )
    return f"Cannot tell whether it is safe to delete {objection.loss.name}", " ".join([_cause(objection), *gaps])


def _only_copy(objection: Objection) -> tuple[str, str]:
    command = shlex.join(["hclk8s", "state", "rm", str(objection.deletion.address)])
    return (
        f"{objection.loss.name} would be made again with no data",
        f"{_cause(objection)} Its block ignores its data, so hclk8s never had the values. Declare its data. "
        f"If an empty one is what you want, first run:\n  {command}",
    )


def _data(objection: Objection) -> tuple[str, str]:
    risk, stake = "Replacing it would delete what it holds.", objection.loss.contents.stake
    if isinstance(stake, Unchecked):
        risk = f"Replacing it would delete any data that it holds, which cannot be checked: {stake.why}."
    return f"{objection.loss.name} cannot be changed in place", f"{_cause(objection)} {risk} {_offer(objection)}"


def _no_reason(objection: Objection) -> tuple[str, str]:
    detail = f"{_cause(objection)} Only a new object would do, and deleting this one may lose what it stands for."
    return f"{objection.loss.name} cannot be changed in place", f"{detail} {_offer(objection)}"


def _still_managed(objection: Objection) -> tuple[str, str]:
    advice = "It is to stay managed. Remove or target it too, or keep what holds it, with a removed block or -exclude."
    if objection.deletion.reason and objection.deletion.reason.why is Why.REQUESTED:
        advice += f" To have both made again, add {replace_flag(objection.loss.record.address)}."
    summary = f"{objection.loss.name} would be deleted with its {objection.deletion.loss.name}"
    return summary, f"{_cause(objection)} {advice}"


def _not_yet_known(objection: Objection) -> tuple[str, str]:
    return f"{objection.loss.name} is not deleted", "Whether it must go depends on a value that is still unknown."


_STAYS: Mapping[Guard, str] = {
    Guard.STILL_DESCRIBED: "is described by another block",
    Guard.KEEP_ON_DESTROY: "has apply_only",
    Guard.SKIP_DESTROY: "has lifecycle.destroy = false",
    Guard.PREVENT_DESTROY: "has lifecycle.prevent_destroy",
    Guard.HELD_BY_OTHER: "belongs to another block too",
    Guard.OTHER_WORKSPACE: "is in another workspace too",
    Guard.DATA: "holds data",
    Guard.STILL_MANAGED: "is to stay",
}
_CAUSES: Mapping[Why, str] = {
    Why.RENAMED: "Its block now gives another name, namespace or kind.",
    Why.IMMUTABLE: "The server will not change {}.",
    Why.UPDATE_REFUSED: "The server will not change {}.",
    Why.DESTROY: "This plan would destroy it.",
    Why.NO_BLOCK: "The configuration no longer has it.",
}
_TEXTS: Mapping[Guard, Callable[[Objection], tuple[str, str]]] = {
    Guard.STILL_DESCRIBED: _still_described,
    Guard.KEEP_ON_DESTROY: _keep_on_destroy,
    Guard.SKIP_DESTROY: _skip_destroy,
    Guard.PREVENT_DESTROY: _prevent_destroy,
    Guard.HELD_BY_OTHER: _held_by_other,
    Guard.OTHER_WORKSPACE: _other_workspace,
    Guard.UNCHECKED: _unchecked,
    Guard.ONLY_COPY: _only_copy,
    Guard.DATA: _data,
    Guard.NO_REASON: _no_reason,
    Guard.STILL_MANAGED: _still_managed,
    Guard.NOT_YET_KNOWN: _not_yet_known,
}
