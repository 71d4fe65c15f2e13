"""Pointing a problem inside a built-in module at the line of its caller, which is the one that the user can change."""

import re
from collections.abc import Iterable
from itertools import takewhile

from hclk8s.base.structs import replace
from hclk8s.config.loader import is_built_in
from hclk8s.config.model import Configuration
from hclk8s.config.variables import is_secret
from hclk8s.hcl.diagnostics import Diagnostic, Span
from hclk8s.hcl.syntax import Expression, Literal, ObjectExpression, TupleExpression

_WORD = re.compile(r"[A-Za-z0-9_.\-/]+")


def at_callers(problems: Iterable[Diagnostic], configuration: Configuration) -> list[Diagnostic]:
    return list(dict.fromkeys(_at_caller(each, configuration) for each in problems))


def _at_caller(problem: Diagnostic, configuration: Configuration) -> Diagnostic:
    steps = re.sub(r"""\[(\d+|"(\\.|[^"\\])*")\]""", "", problem.address).split(".")
    path = tuple(
        name for _, name in takewhile(lambda pair: pair[0] == "module", zip(steps[::2], steps[1::2], strict=False))
    )
    module = configuration.modules.get(path)
    if not (
        path and module and problem.span and is_built_in(module) and problem.span.source.name.startswith("hclk8s/")
    ):
        return problem
    call, span = configuration.modules[path[:-1]].calls[path[-1]], problem.span
    # The input is the one that has most in common with the module's own line and with the message.
    line = span.source.text[span.start :].partition("\n")[0]
    said = set(_WORD.findall(f"{line} {problem.detail}"))
    said |= {part for word in said for part in re.split(r"[./]", word)}
    said |= {_snake(word) for word in said}
    shown = (
        each
        for name, each in call.arguments.items()
        if not (name in module.variables and is_secret(module.variables[name]))
    )
    best = max(
        (_likeliest(each.name, each.span, each.expression, said) for each in shown),
        key=lambda each: each[0],
        default=(0, call.span),
    )
    return replace(problem, span=best[1] if best[0] else call.span)


def _snake(word: str) -> str:
    return re.sub("[A-Z]", lambda found: "_" + found[0].lower(), word)


def _likeliest(name: object, span: Span, expression: Expression, said: set[str]) -> tuple[int, Span]:
    """How well the part of an argument that fits best does so, and where that part is."""
    # Messages name the object, whatever they are about.
    own = name in said and name not in ("name", "namespace")
    inner: list[tuple[int, Span]] = []
    if isinstance(expression, ObjectExpression):
        inner = [_likeliest(getattr(key, "value", None), value.span, value, said) for key, value in expression.items]
    elif isinstance(expression, TupleExpression):
        inner = [_likeliest(None, each.span, each, said) for each in expression.items]
    elif isinstance(expression, Literal) and name not in ("name", "namespace"):
        return own + 2 * (str(expression.value) in said), span
    score, place = max(inner, key=lambda each: each[0], default=(0, span))
    return own + score, place if score else span
