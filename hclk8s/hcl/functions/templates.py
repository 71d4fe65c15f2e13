"""Rendering a template from a file or a string."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache

from hclk8s.hcl.calls import CallError, Marks, Needs, Parameter
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Source, did_you_mean, error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.expression_parser import parse_template
from hclk8s.hcl.functions.family import Family, Run
from hclk8s.hcl.functions.filesystem import file
from hclk8s.hcl.limits import LimitError
from hclk8s.hcl.parser import parse_template_file
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import IDENTIFIER, Expression, Traversal
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import Unknown, Value, mark, marks_within, unmark

FAMILY = Family()

_MAX_TEMPLATE_DEPTH = 50
_NAME = re.compile(IDENTIFIER)
_TEXT = Parameter(type=STRING, needs=Needs.NOTHING, lifts=Marks.NONE)
# The variables keep their marks, so that an error inside the template does not quote a sensitive one.
_VARIABLES = Parameter(needs=Needs.NOTHING, lifts=Marks.NONE)

_Parser = Callable[[Source], Expression]

_depth: ContextVar[int] = ContextVar("template_depth", default=0)


@FAMILY.define(_TEXT, _VARIABLES)
def templatefile(run: Run, path: Value, vars_: Value) -> Value:
    name, secrecy = unmark(path)
    source = None if isinstance(name, Unknown) else Source(name, file(run, name))
    result = _render(run, source, parse_template if secrecy else parse_template_file, secrecy, vars_)
    # Unlike in `templatestring`, even a variable that the template does not use marks the result.
    return mark(result, marks_within(vars_))


@FAMILY.define(_TEXT, _VARIABLES)
def templatestring(run: Run, data: Value, vars_: Value) -> Value:
    text, secrecy = unmark(data)
    source = None if isinstance(text, Unknown) else Source("<templatestring>", text)
    return _render(run, source, parse_template, secrecy, vars_)


def _render(run: Run, source: Source | None, parse: _Parser, secrecy: frozenset[str], given: Value) -> Value:
    """`secrecy` is the marks of the template's path or text."""
    variables, outer = unmark(given)
    marks = secrecy | outer
    if source is None or isinstance(variables, Unknown):
        return mark(Unknown(), marks)
    if not isinstance(variables, dict):
        raise CallError("the variables must be a map or an object", 1)
    for name in variables:
        if not _NAME.fullmatch(name):
            raise CallError("a template variable's name must be an identifier", 1, quoting=f'"{name}"')
    scope = Scope({name: mark(each, outer) for name, each in variables.items()}, run.functions)
    try:
        return mark(_evaluate(source, parse, scope, suggest=not outer), marks)
    except DiagnosticError as failure:
        if not secrecy:
            raise
        raise _without_source(failure) from None


def _without_source(failure: DiagnosticError) -> DiagnosticError:
    """The failure with its place but none of its text, for a source that is sensitive."""
    first = failure.diagnostics[0]
    place = f" on line {first.span.line}, column {first.span.column}" if first.span else ""
    hidden = Diagnostic(first.summary, f"The problem is{place or ' somewhere'} in a text that is sensitive.")
    return LimitError(hidden) if isinstance(failure, LimitError) else DiagnosticError(hidden)


@lru_cache(maxsize=64)
def _parse(source: Source, parse: _Parser) -> tuple[Expression, list[Traversal]]:
    template = parse(Source(source.name, source.text.removeprefix("\ufeff")))
    return template, references(template)


def _evaluate(source: Source, parse: _Parser, scope: Scope, *, suggest: bool) -> Value:
    template, used = _parse(source, parse)
    for each in used:
        if each.root not in scope.variables:
            hint = did_you_mean(each.root, scope.variables) if suggest else ""
            detail = f'The variables given to the template have no "{each.root}".{hint}'
            raise error("Unknown template variable", detail, each.span)
    if _depth.get() == _MAX_TEMPLATE_DEPTH:
        detail = f"The limit is {_MAX_TEMPLATE_DEPTH} levels of templates. Does a template include itself?"
        raise LimitError(Diagnostic("Templates nested too deeply", detail))
    token = _depth.set(_depth.get() + 1)
    try:
        return evaluate(template, scope)
    finally:
        _depth.reset(token)
