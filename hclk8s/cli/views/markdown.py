"""A plan as a pull-request comment. All that a configuration or a cluster had a say in stands inside a code block."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

from hclk8s.base.wording import counted
from hclk8s.cli.views.changes import heading, why_unchecked
from hclk8s.cli.views.diagnostics import diagnostic_lines
from hclk8s.cli.views.folding import Detail
from hclk8s.cli.views.plan import danger_sections, detail_parts
from hclk8s.cli.views.release_summary import summary_of
from hclk8s.cli.views.releases import ENTRIES, RESTARTS, summary_lines
from hclk8s.cli.views.styles import GREEN, RED, RESET, YELLOW, one_line, rendered
from hclk8s.cli.views.verdict import verdict
from hclk8s.engine.model.changes import Plan
from hclk8s.hcl.diagnostics import Diagnostic
from hclk8s.providers.helm.changes import ReleaseChange

#: A plan of more lines than this is folded until it is clicked.
_LONGEST_OPEN = 60
#: GitHub takes 65,536 characters. This leaves room for the headings, the fences and the notes.
_ROOM = 63_000
#: How many entries a summary keeps under each heading, as it is made shorter.
_BREVITIES = (ENTRIES, 10, 3, 1, 0)
_SIGN = re.compile(rf"^( *)[{GREEN}{RED}{YELLOW}]([-+~]){RESET}(?= )")


def plan_markdown(plan: Plan, detail: Detail = Detail.FOLDED) -> str:
    """What is destroyed comes first, then the releases' summaries, the warnings, and the details that have room."""
    servers = sorted({each.server for each in plan.state.clusters.values()})
    place = [one_line(f"Workspace: {plan.workspace}"), *(one_line(f"Cluster: {each}") for each in servers)]
    dangers = [line for section in reversed(danger_sections(plan)) for line in section]
    parts = [f"### {rendered(verdict(plan), colour=False)}", _fenced("text", _cut([*dangers, *place], _ROOM // 3))]
    warnings = _plain(diagnostic_lines(plan.warnings))
    if releases := [each for each in plan.changes if isinstance(each, ReleaseChange) and each.is_visible]:
        room = _ROOM - _size(parts) - min(_size(warnings), _ROOM // 6)
        parts += ["#### Releases", _fenced("text", _summaries(releases, room))]
    if plan.warnings:
        parts += ["#### Warnings", _fenced("text", _cut(warnings, min(_ROOM // 3, _ROOM - _size(parts))))]
    room = _ROOM - _size(parts)
    if details := _fitted(
        detail_parts(plan, detail, with_summaries=False), lambda: detail_parts(plan, Detail.CONCISE), room
    ):
        opening = "<details open>" if len(details) <= _LONGEST_OPEN else "<details>"
        parts += [f"{opening}<summary>Details</summary>", _fenced("diff", details), "</details>"]
    return "\n\n".join(parts)


def failure_markdown(problems: Sequence[Diagnostic]) -> str:
    return f"### The plan failed\n\n{_fenced('text', _cut(diagnostic_lines(problems), _ROOM))}"


def _summaries(releases: Sequence[ReleaseChange], room: int) -> list[str]:
    """The longest is made shorter until all fit, so that no release crowds out another."""

    def forms(change: ReleaseChange) -> list[list[str]]:
        summary = summary_of(change)
        doubt = [f"Not checked, as {one_line(why_unchecked(change, 'it', 'its'))}."] if change.unchecked else []
        bodies = [[*doubt, *summary_lines(summary, most)] for most in _BREVITIES]
        bodies.append(bodies[-1][:1])
        return [_plain([heading(change), *(f"  {line}" for line in body), ""]) for body in bodies]

    remaining = list(map(forms, releases))
    sizes = [_size(each[0]) for each in remaining]
    while sum(sizes) > room and (longer := [index for index, each in enumerate(remaining) if len(each) > 1]):
        longest = max(longer, key=sizes.__getitem__)
        del remaining[longest][0]
        sizes[longest] = _size(remaining[longest][0])
    return _cut((line for each in remaining for line in each[0]), room)


def _fitted(parts: list[list[str]], concise: Callable[[], list[list[str]]], room: int) -> list[str]:
    """The longest changes are cut down to their first line, until the rest fit.

    What a release changes in its pods outlasts its other objects, which are mostly files and schemas.
    """
    parts = [_plain(map(_sign_first, part)) for part in parts]
    excess, shortened = sum(map(_size, parts)) - room, 0
    for part in sorted(parts[1:], key=_dispensability, reverse=True):
        if excess > 0 and len(part) > 2:
            excess -= _size(part[1:-1])
            shortened += 1
            del part[1:-1]
    if excess > 0:
        return [
            "Every difference is left out, to fit a comment.",
            *_cut((_sign_first(line) for part in concise() for line in part), room),
        ]
    note = (
        f"The differences of {counted(shortened, 'change')} are left out, to fit a comment. Run the plan to see them."
    )
    lines = [line for part in parts for line in part]
    return [note, "", *lines] if shortened else lines


def _dispensability(part: list[str]) -> int:
    return _size(part) // 10 if part and part[0].endswith(RESTARTS) else _size(part)


def _cut(lines: Iterable[str], room: int) -> list[str]:
    plain = _plain(lines)
    kept = bisect_right(list(accumulate(_size([line]) for line in plain)), room)
    return (
        plain
        if kept == len(plain)
        else [*plain[:kept], f"... and {counted(len(plain) - kept, 'more line')}, left out to fit a comment."]
    )


def _plain(lines: Iterable[str]) -> list[str]:
    """Without colour. A very long run of backticks is broken, since the fence around it would have to be longer."""
    return [re.sub("`{100}", r"\g<0> ", rendered(line, colour=False)) for line in lines]


def _size(lines: Iterable[str]) -> int:
    return sum(len(line.encode(errors="replace")) + 1 for line in lines)


def _sign_first(line: str) -> str:
    """A diff is coloured by its first column, where `!` stands for a change."""
    return _SIGN.sub(lambda found: found[2].replace("~", "!") + found[1], line)


def _fenced(language: str, lines: Iterable[str]) -> str:
    """Only a run of backticks as long as the fence can close it."""
    text = rendered("\n".join(lines), colour=False).rstrip("\n")
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"
