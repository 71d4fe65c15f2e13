"""A plan as a pull-request comment. All that a configuration or a cluster had a say in stands inside a code block."""

import re
from collections.abc import Iterable

from hclk8s.cli.views.diagnostics import diagnostic_lines
from hclk8s.cli.views.plan import danger_lines, detail_lines, verdict
from hclk8s.cli.views.styles import GREEN, RED, RESET, YELLOW, rendered
from hclk8s.engine.model.changes import Plan

#: A plan of more lines than this is folded until it is clicked.
_LONGEST_OPEN = 60
_SIGN = re.compile(rf"^( *)[{GREEN}{RED}{YELLOW}]([-+~]){RESET}(?= )")


def plan_markdown(plan: Plan) -> str:
    parts = [f"### {rendered(verdict(plan), colour=False)}"]
    if dangers := danger_lines(plan):
        parts.append(_fenced("text", dangers))
    if details := detail_lines(plan):
        opening = "<details open>" if len(details) <= _LONGEST_OPEN else "<details>"
        parts += [f"{opening}<summary>Details</summary>", _fenced("diff", map(_sign_first, details)), "</details>"]
    if plan.warnings:
        parts += ["#### Warnings", _fenced("text", diagnostic_lines(plan.warnings))]
    return "\n\n".join(parts)


def _sign_first(line: str) -> str:
    """A diff is coloured by its first column, where `!` stands for a change."""
    return _SIGN.sub(lambda found: found[2].replace("~", "!") + found[1], line)


def _fenced(language: str, lines: Iterable[str]) -> str:
    """Only a run of backticks as long as the fence can close it."""
    text = rendered("\n".join(lines), colour=False).rstrip("\n")
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"
