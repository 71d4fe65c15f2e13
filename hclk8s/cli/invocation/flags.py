"""Terraform's way of writing flags, turned into the one way that click reads.

A flag has one dash or two, and `=` or a space before its value; a boolean may say `=false`. The global flags may
stand anywhere, and `TF_CLI_ARGS` adds more.
"""

import shlex
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import click

Decorated = TypeVar("Decorated", bound=Callable[..., Any])

_BOOLEANS = {
    **dict.fromkeys(("true", "True", "TRUE", "t", "T", "1"), True),
    **dict.fromkeys(("false", "False", "FALSE", "f", "F", "0"), False),
}


class _Option(click.Option):
    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        """Only the spelling that was declared, though both work."""
        if self.hidden:
            return None
        value = "" if self.is_flag else f"={self.make_metavar(ctx)}"
        return self.opts[0] + value, self.help or ""


def option(spelling: str, *names: str, **settings: Any) -> Callable[[Decorated], Decorated]:
    """A flag, spelt as its help shows it. The other number of dashes is added, for shell completion."""
    other = spelling[1:] if spelling.startswith("--") else "-" + spelling
    return click.option(spelling, other, *names, cls=_Option, **settings)


def switch(spelling: str, *names: str, default: bool = False, **settings: Any) -> Callable[[Decorated], Decorated]:
    """A boolean flag. One that is on by default is shown as `-name=false`."""
    if default:
        return option(spelling, *names, type=click.BOOL, default=True, metavar="false", **settings)
    return option(spelling, *names, is_flag=True, **settings)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Decorated], Decorated]:
    def decorate(command: Decorated) -> Decorated:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def canonical(root: click.Group, arguments: Iterable[str], environ: Mapping[str, str]) -> list[str]:
    """The same command line, with each flag as `--name` or `--name=value` straight after the command that has it."""
    pending = deque(arguments)
    levels = [_Level(click.Context(root, info_name=root.name, **root.context_settings))]
    operands: list[str] = []
    while pending:
        word, level = pending.popleft(), levels[-1]
        if word == "--":
            operands += pending
            break
        if word.startswith("-") and word != "-":
            _read_flag(word, pending, levels)
        elif isinstance(level.context.command, click.Group):
            levels.append(level.below(level.context.command, word))
            if not isinstance(levels[-1].context.command, click.Group):
                pending.extendleft(reversed(_from_environment([each.name for each in levels[1:]], environ)))
        else:
            operands.append(word)
    words = [word for level in levels for word in (level.name, *level.flags)][1:]
    return [*words, "--", *operands] if operands else words


class _Level:
    """One command of the line, and the flags that were found for it."""

    def __init__(self, context: click.Context) -> None:
        self.context, self.name = context, context.info_name or ""
        self.flags: list[str] = []
        options = (each for each in context.command.get_params(context) if isinstance(each, click.Option))
        self.options = {spelling.lstrip("-"): each for each in options for spelling in each.opts}

    def below(self, group: click.Group, name: str) -> "_Level":
        command = group.get_command(self.context, name)
        if command is None:
            advice = _nearest(name, group.list_commands(self.context))
            raise click.UsageError(f'There is no command "{name}".{advice}', self.context)
        return _Level(click.Context(command, self.context, name))


def _read_flag(word: str, pending: deque[str], levels: list[_Level]) -> None:
    name, equals, value = word.removeprefix("-").removeprefix("-").partition("=")
    context = levels[-1].context
    level = next((each for each in (levels[-1], levels[0]) if name in each.options), None)
    if level is None:
        advice = _nearest(f"-{name}", [f"-{each}" for each in (*levels[-1].options, *levels[0].options)])
        raise click.UsageError(f'"{context.command_path}" has no flag -{name}.{advice}', context)
    found = level.options[name]
    spelling = max(found.opts, key=len)
    if found.is_flag or found.type is click.BOOL:
        takes_next = pending and pending[0] in ("true", "false") and not (found.is_flag and _has_operands(context))
        value = value if equals else pending.popleft() if takes_next else "true"
        if value not in _BOOLEANS:
            raise click.UsageError(f"-{name} is true or false, not {value!r}.", context)
    elif not equals:
        if not pending:
            raise click.UsageError(f"-{name} needs a value.", context)
        value = pending.popleft()
    if found.is_flag:
        level.flags = [each for each in level.flags if each != spelling] + [spelling] * _BOOLEANS[value]
    else:
        level.flags += [f"{spelling}={value}"] if len(spelling) > 2 else [spelling, value]


def _has_operands(context: click.Context) -> bool:
    return any(isinstance(each, click.Argument) for each in context.command.params)


def _from_environment(command: list[str], environ: Mapping[str, str]) -> list[str]:
    """They go before the flags that were typed, which therefore win."""
    words = []
    for name in ("TF_CLI_ARGS", "_".join(["TF_CLI_ARGS", *command]).replace("-", "_")):
        try:
            words += shlex.split(environ.get(name, ""))
        except ValueError as failure:
            raise click.UsageError(f"{name} cannot be split into words: {str(failure).lower()}.") from None
    return words


def _nearest(name: str, choices: Iterable[str]) -> str:
    from hclk8s.hcl.diagnostics import did_you_mean

    return did_you_mean(name, choices)
