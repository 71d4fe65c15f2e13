"""What a Helm release's change does, as lines of a plan: a summary, and then its objects and hooks."""

from collections import Counter
from collections.abc import Iterator, Sequence

from hclk8s.base.wording import counted
from hclk8s.cli.views.difference import Difference
from hclk8s.cli.views.folding import Detail, FoldedLines
from hclk8s.cli.views.listing import ADDED, Listing
from hclk8s.cli.views.release_summary import HookRun, ImageChange, ReleaseSummary, is_only_relabelled, named
from hclk8s.cli.views.styles import BOLD, RED, RESET, one_line, styled
from hclk8s.engine.model.changes import Action
from hclk8s.hcl.trees import without_paths
from hclk8s.hcl.values import Value, equal
from hclk8s.mapping.objects import Identity, dig
from hclk8s.providers.helm.changes import ObjectDifference, ReleaseChange

_FATES = {
    Action.CREATE: "will be created",
    Action.UPDATE: "will be updated in-place",
    Action.DELETE: f"will be {RED}deleted",
}
RESTARTS = ", and its pods restart"
#: How many entries a summary gives under one heading, unless all are asked for.
ENTRIES = 40
#: More objects than this that are added or changed are counted by kind, since each has its own difference below.
_NAMED_AT_MOST = 8
_LONGEST_ENTRY, _RESOURCES_A_LINE = 500, 6
_LABELS = ("metadata", "labels")


def summary_lines(summary: ReleaseSummary, most: int | None = ENTRIES) -> list[str]:
    """With `most` entries under each heading: all for None, and only their number for 0."""
    lines = list(_opening(summary))
    sections = {
        "Images": (summary.images, [_image(each) for each in summary.images]),
        "Pods that restart": (summary.restarts, list(map(str, summary.restarts))),
        "Objects added": (summary.added, _objects(summary.added, most)),
        "Objects removed": (summary.removed, list(map(str, summary.removed))),
        "Objects changed": (summary.changed, _objects(summary.changed, most)),
        "Rights gained": ((*summary.grants, *summary.rights), list(_rights(summary))),
        "Hooks that will run": (summary.hooks, list(_hooks(summary.hooks, most))),
    }
    for title, (members, entries) in sections.items():
        if entries and most == 0:
            lines.append(f"{title}: {len(members)}")
        elif entries:
            lines += [styled(BOLD, f"{title}:"), *(f"  {_entry(each, most)}" for each in entries[:most])]
            if most and len(entries) > most:
                lines.append(f"  ... and {len(entries) - most} more")
    if count := len(summary.relabelled):
        lines.append(f"{counted(count, 'object')} {'changes' if count == 1 else 'change'} only in version labels.")
    return lines


def versions(summary: ReleaseSummary) -> str:
    """The chart and its application, before and after. It is empty if neither chart is known."""
    old, new = summary.chart_before or summary.chart_after, summary.chart_after or summary.chart_before
    if not (old and new):
        return ""
    chart = f"{old.name} {old.version} -> {new.name} {new.version}"
    if old.name == new.name:
        chart = f"{new.name} {_arrow(old.version, new.version)}"
    application = _arrow(old.app_version, new.app_version)
    return one_line(f"{chart}, app version {application}" if application else chart)


def _opening(summary: ReleaseSummary) -> Iterator[str]:
    if chart := versions(summary):
        yield f"{styled(BOLD, 'Chart:')} {chart}"
    if summary.provisional_because:
        yield f"This preview is provisional, as {one_line(summary.provisional_because)}. Apply makes it again."
    if summary.keeps_revision:
        patches = (
            ", and its objects are patched directly" if summary.changed or summary.added or summary.restarts else ""
        )
        yield f"There is no new revision: Helm does not run{patches}."


def _arrow(old: str, new: str) -> str:
    return new if old == new else f"{old or 'none'} -> {new or 'none'}"


def _entry(text: str, most: int | None) -> str:
    cut = len(text) - _LONGEST_ENTRY
    return one_line(f"{text[:_LONGEST_ENTRY]}... ({cut:,} characters folded)" if most and cut > 0 else text)


def _image(image: ImageChange) -> str:
    before, after, users = image
    what = f"{before} -> {after}" if before and after else f"{after} is new" if after else f"{before} is dropped"
    return f"{what}, in {', '.join(f'{each.kind} {each.name}' for each in users)}"


def _rights(summary: ReleaseSummary) -> Iterator[str]:
    """A long list of resources takes several lines, since a fold might hide the one that matters."""
    yield from (f"{binding}: {role} for {', '.join(subjects)}" for binding, role, subjects in summary.grants)
    hooks = {each.identity for each in summary.hooks}
    for role, (verbs, resources) in summary.rights:
        holder = f"{role} (a hook)" if role in hooks else str(role)
        for start in range(0, len(resources), _RESOURCES_A_LINE):
            yield f"{holder}: {', '.join(verbs)} on {', '.join(resources[start : start + _RESOURCES_A_LINE])}"


def _objects(names: Sequence[Identity], most: int | None) -> list[str]:
    return list(map(str, names)) if most is None or len(names) <= min(most, _NAMED_AT_MOST) else _by_kind(names)


def _by_kind(names: Sequence[Identity]) -> list[str]:
    kinds = Counter(each.kind for each in names).most_common()
    return [", ".join(f"{count} {kind}" for kind, count in kinds)] if names else []


def _hooks(hooks: Sequence[HookRun], most: int | None) -> Iterator[str]:
    """Those that run something come first. The rest are mostly their accounts and roles."""
    for event, identity, commands in hooks:
        yield from (f"{event}: {identity} runs {command}" for command in commands)
    for event in dict.fromkeys(each.event for each in hooks):
        others = [each.identity for each in hooks if each.event == event and not each.commands]
        yield from (f"{event}: {each}" for each in _objects(others, most and min(most, 2)))


def object_parts(change: ReleaseChange, indent: str, detail: Detail) -> Iterator[list[str]]:
    """For each object and hook, a heading, its difference and an empty line."""

    def part(heading: str, before: Value, after: Value, *notes: str) -> list[str]:
        lines: list[str] = FoldedLines() if detail is Detail.FOLDED else []
        if before is not None and after is not None and not equal(before, after):
            Difference(lines).entries(before, after, indent, (), in_block=False)
        elif before is None and after is not None:
            Listing(lines, ADDED).entries(_without_names(after), indent, in_block=False)
        return [
            f"{indent}{BOLD}# {one_line(heading)}{RESET}",
            *(f"{indent}# ({one_line(each)})" for each in notes),
            *lines,
            "",
        ]

    first_to_show: dict[tuple[str, ...], Identity] = {}
    for each in change.objects:
        if detail is not Detail.WHOLE and is_only_relabelled(each, change):
            continue
        restarts = RESTARTS if each.restarts_pods else ""
        fate = "will be taken over" if each.is_taken_over else _FATES[each.action]
        heading = f"{named(each.identity, each.after)} {fate}{restarts}"
        labels = _label_changes(each) if detail is not Detail.WHOLE else ()
        if labels and (first := first_to_show.setdefault(labels, each.identity)) != each.identity:
            before, after = (without_paths(side, [_LABELS]) for side in (each.before, each.after))
            yield part(heading, before, after, f"its labels change as those of {first}")
        else:
            yield part(heading, each.before, each.after)
    for identity, manifest in {each.identity: each.manifest for each in change.hooks}.items():
        events = " and ".join(each.event for each in change.hooks if each.identity == identity)
        yield part(f"{named(identity, manifest)} is a hook, run at {events}", None, manifest)


def _label_changes(difference: ObjectDifference) -> tuple[str, ...]:
    """A chart gives most of its objects the same labels, so the same lines would fill its plan."""
    old, new = (dig(side, *_LABELS) for side in (difference.before, difference.after))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return ()
    names = sorted(name for name in old | new if not equal(old.get(name), new.get(name)))
    return tuple(repr((name, old.get(name), new.get(name))) for name in names)


def _without_names(api_object: Value) -> dict[str, Value]:
    """The heading has these."""
    metadata = api_object.get("metadata")
    if isinstance(metadata, dict):
        metadata = {name: each for name, each in metadata.items() if name not in ("name", "namespace")}
    rest = {name: each for name, each in api_object.items() if name not in ("apiVersion", "kind", "metadata")}
    return rest | ({"metadata": metadata} if metadata else {})
