"""A plan as a person reads it, with the dangerous things last, where the eye is when the prompt comes."""

from collections.abc import Iterable, Iterator
from itertools import chain

from hclk8s.cli.views.changes import change_parts, concise_line, drift_text, field_text, why_unchecked
from hclk8s.cli.views.difference import Difference
from hclk8s.cli.views.folding import Detail, FoldedLines
from hclk8s.cli.views.invocations import invocation_lines
from hclk8s.cli.views.listing import ADDED, REMOVED, Listing
from hclk8s.cli.views.styles import BOLD, RED, YELLOW, one_line, styled
from hclk8s.cli.views.terminal import Terminal
from hclk8s.cli.views.verdict import only_drifted, verdict
from hclk8s.engine.model.changes import DELETING, Action, Change, Plan
from hclk8s.providers.helm.changes import ReleaseChange

_ORDER = (
    *(Action.READ, Action.NONE, Action.CREATE, Action.WAIT, Action.UPDATE),
    *(Action.FORGET, Action.REPLACE, Action.DELETE),
)
_NAMED_AT_MOST = 4


def show_plan(terminal: Terminal, plan: Plan, detail: Detail = Detail.FOLDED) -> None:
    """The plan's warnings are the caller's to show."""
    terminal.out(["", *chain.from_iterable(detail_parts(plan, detail)), *danger_lines(plan), verdict(plan)])


def detail_parts(plan: Plan, detail: Detail, *, with_summaries: bool = True) -> list[list[str]]:
    """The remarks, each change, and the outputs. Every part but a concise one ends in an empty line."""
    drifts = (f"{change.address}: {drift_text(each)}" for change in only_drifted(plan) for each in change.drift)
    lines = _section("Changed outside hclk8s:", YELLOW, drifts)
    lines += _section("Not declared, and left as other programs set it (-strict removes it):", "", _undeclared(plan))
    visible = [change for change in plan.changes if change.is_visible]
    if visible:
        lines += ["hclk8s will perform the following actions:", ""]
    visible.sort(key=lambda change: _ORDER.index(change.action))
    if detail is Detail.CONCISE:
        parts = [lines, *([concise_line(change)] for change in visible), [""] if visible else []]
    else:
        parts = [lines, *(part for each in visible for part in change_parts(each, detail, with_summary=with_summaries))]
    parts += (invocation_lines(each, is_concise=detail is Detail.CONCISE) for each in plan.invocations)
    if outputs := _output_lines(plan, [] if detail is Detail.WHOLE else FoldedLines()):
        parts.append([styled(BOLD, "Changes to Outputs:"), *outputs, ""])
    return parts


def danger_lines(plan: Plan) -> list[str]:
    return [line for section in danger_sections(plan) for line in section]


def danger_sections(plan: Plan) -> list[list[str]]:
    """From the mildest to the gravest."""

    def named(change: Change) -> str:
        return f"{change.address} ({name})" if (name := change.object_name) else str(change.address)

    unchecked: dict[str, list[str]] = {}
    restarted, replaced, destroyed = list[str](), list[str](), list[str]()
    for change in plan.changes:
        if change.unchecked:
            unchecked.setdefault(why_unchecked(change, "them", "their"), []).append(named(change))
        if change.action in DELETING:
            (replaced if change.action is Action.REPLACE else destroyed).append(named(change))
        if isinstance(change, ReleaseChange):
            restarted += (f"{change.address} ({each.identity})" for each in change.objects if each.restarts_pods)
            dropped = (
                each for each in change.objects if each.action is Action.DELETE and change.action is Action.UPDATE
            )
            destroyed += (f"{each.identity}, by the upgrade of {change.address}" for each in dropped)
        elif change.restarts_pods:
            restarted.append(named(change))
    stuck = (f"{pod}, of {change.address}" for change in plan.changes for pod in change.stuck_pods)
    return [
        *(_section(f"Not checked, as {one_line(why)}:", YELLOW, names) for why, names in unchecked.items()),
        _section("Will restart their pods:", YELLOW, restarted),
        _section("Will be deleted, as they are not ready and hold up their StatefulSet:", YELLOW, stuck),
        _section("Will be replaced:", RED, replaced),
        _section("Will be destroyed:", RED, destroyed),
    ]


def _undeclared(plan: Plan) -> Iterator[str]:
    """One short line for each instance and manager."""
    for change in plan.changes:
        for manager in dict.fromkeys(each.manager for each in change.undeclared):
            fields = [each.path for each in change.undeclared if each.manager == manager]
            if isinstance(change, ReleaseChange) and all(len(path) == 1 for path in fields):
                yield from (f"{change.address}: {path[0]} has been tidied away" for path in fields)
                continue
            paths = list(map(field_text, fields))
            more = f" and {len(paths) - _NAMED_AT_MOST} more" if len(paths) > _NAMED_AT_MOST else ""
            yield f"{change.address}: {', '.join(paths[:_NAMED_AT_MOST])}{more}, by {manager}"


def _section(title: str, colour: str, items: Iterable[str]) -> list[str]:
    lines = [f"  {one_line(item)}" for item in items]
    return [styled(BOLD + colour, title), *lines, ""] if lines else []


def _output_lines(plan: Plan, lines: list[str]) -> list[str]:
    changed = [output for output in plan.outputs if output.action is not Action.NONE]
    width = max((len(output.name) for output in changed), default=0)
    for name, action, before, after in changed:
        head = f"{name.ljust(width)} = "
        if action is Action.CREATE:
            Listing(lines, ADDED).value(head, after, "  ")
        elif action is Action.DELETE:
            Listing(lines, REMOVED).value(head, before, "  ", " -> null")
        else:
            Difference(lines).value(head, before, after, "  ", ())
    return lines
