"""The values of a run's variables."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from hclk8s.base.times import current_time
from hclk8s.config.early_values import fixed_names
from hclk8s.config.inputs import GivenValues, Options, automatic_files
from hclk8s.config.model import Configuration, Module, Variable
from hclk8s.config.problems import Problems
from hclk8s.config.test_files import Run, TestFile
from hclk8s.config.variables import settle
from hclk8s.hcl.diagnostics import DiagnosticError, Span, error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.functions.table import standard_functions
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Expression, Traversal
from hclk8s.hcl.types import ANY
from hclk8s.hcl.values import UNKNOWN, Value


class RunVariables:
    """From the weakest: a default, what the command line or a tfvars file gives, the file's value, and the run's.

    A value is worked out only when it is needed, since a file's may refer to a run that is yet to come.
    """

    def __init__(
        self,
        configuration: Configuration,
        file: TestFile,
        run: Run,
        options: Options,
        environ: Mapping[str, str],
        outputs: Mapping[str, Value],
        workspace: str,
    ) -> None:
        self._configuration, self._layers, self._outputs = configuration, (run.variables, file.variables), outputs
        self._span = run.span
        folder, directory = configuration.folder, posixpath.dirname(file.path)
        # A test may use a variable that the module lacks, so anything that a flag, a file or TF_VAR_ names is declared.
        named = {text.partition("=")[0] for flag, text in options if flag == "var"}
        named |= set(re.findall(r"\bvar\.([\w-]+)", run.span.source.text))
        self._declared = {name: _undeclared(name, run.span) for name in named} | {
            **file.declared,
            **configuration.root.variables,
        }
        self._defaults = {name: each for name, each in file.declared.items() if not each.required}
        own = [("var-file", f"{directory}/{name}") for name in automatic_files(folder / directory)] if directory else []
        self._outer = GivenValues(folder, self._declared, [*own, *options], environ)
        self._outer.problems.raise_errors()
        self._names = {"run": dict(outputs), **fixed_names(Module("."), workspace, applying=False, cwd=Path.cwd())}
        self._functions = standard_functions(folder, applying=True, plan_time=current_time())
        self._known: dict[tuple[str, int], Value] = {}
        self._pending: set[tuple[str, int]] = set()

    def inputs(self, *, is_lenient: bool = False) -> dict[str, Value]:
        """The module's variables. With `is_lenient`, one that cannot be worked out is unknown."""
        problems, values = Problems(), dict.fromkeys(self._configuration.root.variables, UNKNOWN)
        for name, variable in self._configuration.root.variables.items():
            with problems:
                given = next((layer[name].span for layer in self._layers if name in layer), None)
                values[name] = settle(variable, {name: self._value(name, 0)}, given)
        if not is_lenient:
            problems.raise_errors()
        return values

    def of_test_only(self, found: Iterable[Traversal]) -> dict[str, Value]:
        """Those among the references that name a variable which the module does not declare."""
        names = {str(each.steps[0]) for each in found if each.root == "var" and each.steps}
        return {name: self._value(name, 0) for name in names - self._configuration.root.variables.keys()}

    def evaluate(self, expression: Expression, layer: int = 0, more: Mapping[str, Value] | None = None) -> Value:
        values = {}
        for reference in references(expression):
            name = str(reference.steps[0]) if reference.steps else ""
            if reference.root == "var":
                try:
                    values[name] = self._value(name, layer)
                except DiagnosticError as failure:
                    raise failure.at(reference.span) from None
            elif reference.root == "run" and name not in self._outputs:
                raise error(
                    "Reference to unavailable run block",
                    f'No run named "{name}" has come before this one.',
                    reference.span,
                )
        return evaluate(expression, Scope({**self._names, "var": values, **(more or {})}, self._functions))

    def _value(self, name: str, first: int) -> Value:
        for layer in range(first, len(self._layers)):
            # Within its own expression, a variable stands for its weaker value.
            if name in self._layers[layer] and (key := (name, layer)) not in self._pending:
                if key not in self._known:
                    self._pending.add(key)
                    try:
                        self._known[key] = self.evaluate(
                            self._layers[layer][name].expression, 1 if layer == 0 else layer
                        )
                    finally:
                        self._pending.remove(key)
                return self._known[key]
        if name not in self._outer.latest and name in self._defaults:
            return settle(self._defaults[name], {})
        return self._outer.settled(self._declared.get(name) or _undeclared(name, self._span))


def _undeclared(name: str, span: Span) -> Variable:
    flags = {"takes_expression": False, "required": True, "sensitive": False, "ephemeral": False, "nullable": True}
    return Variable(name, span, ANY, default=None, description="", deprecated="", validations=(), **flags)
