"""How `explain` looks."""

import sys
import textwrap
from collections.abc import Iterator

from hclk8s.cli.views.styles import BOLD, DIM, styled
from hclk8s.cli.views.terminal import width_of
from hclk8s.hcl.writer import write_value
from hclk8s.mapping.explain import Argument, Explanation

_WIDEST = 100


def explanation_lines(explanation: Explanation) -> Iterator[str]:
    kind, subject = explanation.kind, explanation.subject
    yield styled(BOLD, ".".join(explanation.path)) + (f"  {kind.name}, {kind.api_version}" if kind else "")
    if len(explanation.path) > 1:
        yield f"  {_facts(subject)}"
    yield from wrapped(explanation.warning, "  ")
    yield from wrapped(subject.description, "  ")
    width = max((len(each.name) for each in explanation.arguments), default=0)
    is_described = any(each.description for each in explanation.arguments)
    for index, argument in enumerate(explanation.arguments):
        if is_described or not index:
            yield ""
        yield f"  {styled(BOLD, argument.name if is_described else argument.name.ljust(width))}  {_facts(argument)}"
        yield from wrapped(argument.description.partition("\n\n")[0], "      ")


def _facts(argument: Argument) -> str:
    facts = [
        argument.type,
        "required" if argument.required else "",
        "" if argument.settable else "read-only",
        "sensitive" if argument.sensitive else "",
        "" if argument.default is None else f"default {write_value(argument.default).strip()}",
        f"one of {' | '.join(argument.choices)}" if argument.choices else "",
        "" if argument.in_provider else "hclk8s only",
    ]
    return ", ".join(filter(None, facts)) + (styled(DIM, f"  (API: {argument.api_name})") if argument.api_name else "")


def wrapped(text: str, indent: str) -> Iterator[str]:
    width = min(width_of(sys.stdout) or _WIDEST, _WIDEST)
    for line in text.splitlines():
        yield from textwrap.wrap(
            line, width, initial_indent=indent, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        )
