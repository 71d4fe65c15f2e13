"""One instance's part of a plan: what happens to it and why, then its difference."""

from collections.abc import Iterator, Sequence

from hclk8s.cli.views.difference import Difference
from hclk8s.cli.views.folding import Detail, FoldedLines
from hclk8s.cli.views.listing import ADDED, CHANGED, REMOVED, SAME, STEP, Listing, key_text
from hclk8s.cli.views.release_summary import summary_of
from hclk8s.cli.views.releases import ENTRIES, object_parts, summary_lines, versions
from hclk8s.cli.views.styles import BOLD, CYAN, DIM, GREEN, RED, RESET, YELLOW, one_line, styled
from hclk8s.config.addresses import InstanceAddress, format_key
from hclk8s.engine.model.changes import Action, Change, Drift
from hclk8s.hcl.values import ValuePath
from hclk8s.providers.builtin.types import BUILTIN_TYPES
from hclk8s.providers.helm.changes import ReleaseChange

_PLUS, _MINUS = styled(GREEN, "+"), styled(RED, "-")
_FATES = {
    Action.CREATE: "will be created",
    Action.UPDATE: "will be updated in-place",
    Action.REPLACE: f"must be {RED}replaced",
    Action.DELETE: f"will be {RED}destroyed",
    Action.READ: "will be read during apply",
    Action.FORGET: "will be removed from state, but not destroyed",
    Action.WAIT: "has not finished rolling out, and will be waited for",
}
_SIGNS = {
    Action.CREATE: f"  {ADDED}",
    Action.UPDATE: f"  {CHANGED}",
    Action.REPLACE: f"{_MINUS}/{_PLUS} ",
    Action.DELETE: f"  {REMOVED}",
    Action.READ: f" {styled(CYAN, '<=')} ",
}
_INDENT = "  " + STEP


def concise_line(change: Change) -> str:
    name, reason = change.object_name, change.reason
    remarks = [f"because {reason}"] if reason else []
    if change.drift:
        remarks.append("it has drifted")
    if isinstance(change, ReleaseChange) and (chart := versions(summary_of(change))):
        remarks.append(f"chart {chart}")
    line = f"{change.address}{name and f' ({one_line(name)})'} {_fate(change)}{RESET}"
    return f"{_SIGNS.get(change.action, STEP)}{', '.join([line, *map(one_line, remarks)])}"


def change_parts(change: Change, detail: Detail, *, with_summary: bool = True) -> list[list[str]]:
    """The block, and then each object of a release. Every part ends in an empty line."""
    if not isinstance(change, ReleaseChange):
        return [[*change_lines(change, detail), ""]]
    summary = summary_lines(summary_of(change), None if detail is Detail.WHOLE else ENTRIES) if with_summary else []
    return [[*change_lines(change, detail, summary), ""], *object_parts(change, _INDENT, detail)]


def heading(change: Change) -> str:
    return f"{BOLD}# {change.address} {_fate(change)}{RESET}"


def change_lines(change: Change, detail: Detail = Detail.FOLDED, summary: Sequence[str] = ()) -> list[str]:
    body: list[str] = FoldedLines() if detail is Detail.FOLDED else []
    unmarked = _body(change, body)
    notes = [*_notes(change), *(f"{path_text(path)} forces replacement" for path in unmarked)]
    lines = [f"  {heading(change)}", *(f"  # ({one_line(note)})" for note in notes)]
    lines += (f"  #   {line}" for line in summary)
    if change.action in _SIGNS or body:
        creates_first = change.action is Action.REPLACE and change.schedule.create_before_destroy
        sign = f"{_PLUS}/{_MINUS} " if creates_first else _SIGNS.get(change.action, STEP)
        opening = f"{sign}{block_header(change.address)} {{"
        # A difference folds the name away.
        known_as = change.object_id if change.action is Action.UPDATE else ""
        remark = f" {styled(DIM, f'# {one_line(known_as)}')}" if known_as else ""
        lines += [opening + remark, *body, f"{STEP}}}"] if body else [opening + "}" + remark]
    return lines


def why_unchecked(change: Change, pronoun: str, possessive: str) -> str:
    if isinstance(change, ReleaseChange) and change.obstacle:
        return change.obstacle
    return (
        f"{possessive} provider is configured only during apply"
        if change.awaits_provider
        else f"this account may not read {pronoun}"
    )


def has_blocks(address: InstanceAddress) -> bool:
    """A trigger holds whatever value it is given, so a list of objects there is not nested blocks."""
    return address.type not in BUILTIN_TYPES


def block_header(address: InstanceAddress) -> str:
    return f'{"resource" if address.mode == "managed" else address.mode} "{address.type}" "{address.name}"'


def _fate(change: Change) -> str:
    if change.action is not Action.NONE:
        return _FATES[change.action]
    return (
        "will be imported" if change.import_id else "has moved" if change.moved_from else "has changed outside hclk8s"
    )


def _notes(change: Change) -> Iterator[str]:
    if change.moved_from:
        yield f"moved from {change.moved_from}"
    if change.import_id:
        yield f'imported from "{change.import_id}"'
    if change.reason:
        yield change.reason if change.action is Action.WAIT else f"because {change.reason}"
    if not change.is_certain:
        yield "only if the values that are known after apply call for it"
    if change.action is Action.REPLACE and change.schedule.create_before_destroy:
        yield "the new one is created first"
    if change.unchecked:
        yield f"not checked: {why_unchecked(change, 'it', 'its')}"
    yield from (f"{styled(YELLOW, 'drift:')} {drift_text(each)}" for each in change.drift)


def _body(change: Change, lines: list[str]) -> list[ValuePath]:
    """Gives the paths that force a replacement and have no line to say so."""
    before, after = (each if isinstance(each, dict) else {} for each in (change.before, change.after))
    in_block = has_blocks(change.address)
    if change.action in (Action.UPDATE, Action.REPLACE):
        difference = Difference(lines, change.replace_paths)
        difference.entries(before, after, _INDENT, (), in_block=in_block)
        return difference.unmarked
    if change.action is Action.DELETE:
        Listing(lines, REMOVED).entries(before, _INDENT, in_block=in_block)
    elif change.action in (Action.CREATE, Action.READ):
        Listing(lines, ADDED).entries(after, _INDENT, in_block=in_block)
    elif change.import_id:
        Listing(lines, SAME).entries(after, _INDENT, in_block=in_block)
    return []


def path_text(path: ValuePath) -> str:
    """As `ignore_changes` takes it."""
    steps = (f".{step}" if isinstance(step, str) and key_text(step) == step else format_key(step) for step in path)
    return "".join(steps).removeprefix(".")


def field_text(path: ValuePath) -> str:
    """In a release, a path begins with the name of an object."""
    first, *rest = path or ("",)
    return f"{first}: {path_text(tuple(rest))}" if " " in str(first) and rest else path_text(path)


def drift_text(drift: Drift) -> str:
    who = f"by {drift.manager}" if drift.manager else "outside hclk8s"
    first, *rest = drift.path or ("",)
    # A path that is no more than the name of a release's object says that the object was deleted.
    what = f"{first} was deleted" if " " in str(first) and not rest else f"{field_text(drift.path)} was changed"
    return f"{what} {who}{f' at {drift.time}' if drift.time else ''}"
