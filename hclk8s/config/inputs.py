"""The root module's variables, from the environment, files, flags and the user."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hclk8s.base.structs import replace
from hclk8s.config.model import Configuration, Variable
from hclk8s.config.problems import Problems
from hclk8s.config.static_forms import constant
from hclk8s.config.variables import is_secret, settle
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Source, Span, did_you_mean, error
from hclk8s.hcl.evaluator import evaluate_constant
from hclk8s.hcl.expression_parser import parse_expression
from hclk8s.hcl.parser import parse_file, read_source
from hclk8s.hcl.types import ANY
from hclk8s.hcl.values import Value, nfc

# ("var", "NAME=VALUE") and ("var-file", "PATH"), in the order of the command line.
Options = Sequence[tuple[str, str]]

_drained_pipes: dict[tuple[int, int, int], Source] = {}


class Inputs(NamedTuple):
    """`values` has every variable, converted, and marked if it is sensitive or ephemeral."""

    values: dict[str, Value]
    warnings: tuple[Diagnostic, ...] = ()


def collect_inputs(
    configuration: Configuration,
    options: Options = (),
    environ: Mapping[str, str] | None = None,
    ask: Callable[[Variable], str] | None = None,
    stored: Mapping[str, Value] | None = None,
    make_up: Callable[[Variable], Value] | None = None,
) -> Inputs:
    """The last to give a value wins: `TF_VAR_*`, `terraform.tfvars`, `*.auto.tfvars`, then the options.

    `stored` are a remote workspace's values. As in a run there, they beat only the automatic files.
    A required variable that still has none is made up, or else asked for.
    """
    variables = configuration.root.variables
    given = GivenValues(configuration.folder, variables, options, environ or {}, stored)
    problems = given.problems
    problems.raise_errors()
    values = {}
    for name in sorted(variables):
        with problems:
            if make_up and variables[name].required and name not in given.latest:
                given.latest[name] = _Assigned(make_up(variables[name]), variables[name].span)
            if ask and variables[name].required and name not in given.latest and not problems.errors:
                given.latest[name] = _Text(ask(variables[name]), "the prompt")
            values[name] = given.settled(variables[name])
            if variables[name].deprecated and name in given.latest:
                problems.warn(f'The variable "{name}" is deprecated', variables[name].deprecated, variables[name].span)
    problems.raise_errors()
    return Inputs(values, tuple(problems.warnings))


class _Text(NamedTuple):
    """Text is read only if nothing later replaces it."""

    text: str
    origin: str


class _Assigned(NamedTuple):
    value: Value
    span: Span


class GivenValues:
    """The last thing that was given for each declared variable."""

    def __init__(
        self,
        folder: Path,
        variables: Mapping[str, Variable],
        options: Options,
        environ: Mapping[str, str],
        stored: Mapping[str, Value] | None = None,
    ) -> None:
        self.problems = Problems()
        self.latest: dict[str, _Text | _Assigned] = {}
        self._variables = variables
        # A diagnostic quotes its whole line, which may hold a secret whichever variable it is about.
        self._may_quote = not any(map(is_secret, variables.values()))
        for name in variables:
            if (key := f"TF_VAR_{name}") in environ:
                self.latest[name] = _Text(environ[key], key)
        self._read(folder, [("var-file", name) for name in automatic_files(folder)])
        for name, value in (stored or {}).items():
            if f"TF_VAR_{name}" not in environ:
                self.latest[name] = _Assigned(value, variables[name].span)
        self._read(folder, options)

    def _read(self, folder: Path, options: Options) -> None:
        for kind, text in options:
            with self.problems:
                if kind == "var":
                    self._read_flag(text)
                else:
                    self._read_file(folder / text, text)

    def _read_flag(self, text: str) -> None:
        name, equals, value = text.partition("=")
        if not equals:
            raise error("Invalid -var option", "It must be a name, an equals sign and a value: -var='name=value'.")
        if name not in self._variables:
            detail = f"-var sets {name!r}, but the root module has no such variable."
            raise error("Value for undeclared variable", detail + did_you_mean(name, self._variables))
        self.latest[name] = _Text(value, "-var")

    def _read_file(self, path: Path, name: str) -> None:
        is_pipe = path.is_fifo()
        source = _read_pipe(path, name) if is_pipe else read_source(path, name)
        # A pipe is how a file is given that must not lie on a disk decrypted.
        has_secrets = is_pipe or any(is_secret(each) and each.name in source.text for each in self._variables.values())
        found = Problems()
        with found:
            body = parse_file(source, as_json=_looks_like_json(source), has_secrets=has_secrets)
            for block in body.blocks:
                found.add("Unexpected block", 'A variables file holds only lines like name = "value".', block.span)
            for key, attribute in body.attributes.items():
                if key not in self._variables:
                    detail = f'{attribute.span} sets "{key}", but the root module has no such variable.'
                    self.problems.warn("Value for undeclared variable", detail + did_you_mean(key, self._variables))
                    continue
                with found:
                    self.latest[key] = _Assigned(constant(attribute, ANY), attribute.span)
        self.problems.errors += found.errors if self._may_quote else map(_without_source, found.errors)

    def settled(self, variable: Variable) -> Value:
        latest = self.latest.get(variable.name)
        if latest is None:
            return settle(variable, {})
        if isinstance(latest, _Text):
            return settle(variable, {variable.name: _read_text(variable, latest)}, origin=f" from {latest.origin}")
        span = latest.span if self._may_quote else None
        return settle(variable, {variable.name: latest.value}, span, "" if span else f" at {latest.span}")


def _looks_like_json(source: Source) -> bool:
    """Apply OpenTofu's rule for a variables file whose name does not tell its syntax."""
    return not source.name.endswith(".tfvars") and source.text.lstrip().startswith("{")


def _read_pipe(path: Path, name: str) -> Source:
    """Return what the pipe has given. It gives that once, and a backend, a module's source and the plan all ask."""
    if (source := _drained_pipes.get(_stamp(path))) is None:
        source = read_source(path, name)
        _drained_pipes[_stamp(path)] = source
    return source


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_mtime_ns


def automatic_files(folder: Path) -> list[str]:
    if not folder.is_dir():
        return []
    names = sorted(os.listdir(folder))
    fixed = [name for name in ("terraform.tfvars", "terraform.tfvars.json") if name in names]
    automatic = (".auto.tfvars", ".auto.tfvars.json")
    return fixed + [name for name in names if name.endswith(automatic) and not name.startswith(".#")]


def _read_text(variable: Variable, given: _Text) -> Value:
    try:
        given.text.encode()
    except UnicodeEncodeError:
        detail = f"The value of var.{variable.name} from {given.origin} is not UTF-8 text."
        raise error("Invalid value for input variable", detail, variable.span) from None
    if not variable.takes_expression:
        return nfc(given.text)
    try:
        return evaluate_constant(parse_expression(Source(f"<value for var.{variable.name}>", given.text)))
    except DiagnosticError as failure:
        reason = "" if is_secret(variable) else f" ({failure.diagnostics[0].summary})"
        detail = (
            f"The value of var.{variable.name} from {given.origin} is not a literal {variable.type}{reason}. "
            'Write it as in a .tf file, with strings in double quotes: ["a", "b"] or { key = "a" }.'
        )
        raise error("Invalid value for input variable", detail, variable.span) from None


def _without_source(problem: Diagnostic) -> Diagnostic:
    if problem.span is None:
        return problem
    return replace(problem, span=None, detail=f"At {problem.span}. The text is not shown, as it may be sensitive.")
