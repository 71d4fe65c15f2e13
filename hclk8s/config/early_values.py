"""Evaluating what is needed before any resource is: a module's source and version, a backend's settings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

from hclk8s.config.model import Module, ModuleCall
from hclk8s.config.variables import settle
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, did_you_mean, error
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Expression, Literal, Traversal
from hclk8s.hcl.values import EPHEMERAL, Value, mark

# Each link of a chain of locals takes a few frames of Python's stack.
_MAX_CHAIN = 100


def fixed_names(module: Module, workspace: str, *, applying: bool, cwd: Path) -> dict[str, Value]:
    """`path`, `terraform` and `tofu`."""
    run = {"workspace": workspace, "applying": mark(applying, (EPHEMERAL,))}
    return {"path": {"module": module.folder, "root": ".", "cwd": cwd.as_posix()}, "terraform": run, "tofu": run}


class _TooLateError(DiagnosticError):
    """A reference to what only a plan can tell."""


class EarlyValues:
    """The variables and locals of one module, worked out on demand. `given` is asked for its callers' values."""

    def __init__(
        self, folder: Path, module: Module, given: Callable[[str], Mapping[str, Value]], workspace: str
    ) -> None:
        self._folder = folder
        self._module = module
        self._given = given
        self._workspace = workspace
        self._known: dict[str, dict[str, Value]] = {"var": {}, "local": {}}
        self._chain: list[tuple[str, str]] = []

    def child(self, call: ModuleCall, module: Module) -> EarlyValues:
        def given(name: str) -> Mapping[str, Value]:
            return {name: self.evaluate(call.arguments[name].expression)} if name in call.arguments else {}

        return EarlyValues(self._folder, module, given, self._workspace)

    def check_constants(self, call: ModuleCall, module: Module) -> None:
        """Raise if the call gives a `const` variable what only a plan can tell. A plan finds any other mistake."""
        for name, argument in call.arguments.items():
            if name in module.variables and module.variables[name].const:
                try:
                    self.evaluate(argument.expression)
                except _TooLateError:
                    raise
                except DiagnosticError:
                    continue

    def evaluate(self, expression: Expression) -> Value:
        if isinstance(expression, Literal):
            return expression.value
        from hclk8s.hcl.functions.table import standard_functions

        names = fixed_names(self._module, self._workspace, applying=False, cwd=Path.cwd())
        for reference in references(expression):
            if reference.root not in names:
                self._resolve(reference)
        functions = standard_functions(self._folder, applying=False, plan_time="")
        return evaluate(expression, Scope(names | self._known, functions))

    def _resolve(self, reference: Traversal) -> None:
        root, name = reference.root, str(reference.steps[0]) if reference.steps else ""
        if root not in self._known:
            detail = "This is needed before anything is planned, so it can use only variables, locals and path."
            raise _TooLateError(Diagnostic("Value not known early enough", detail, reference.span))
        declared = self._module.variables if root == "var" else self._module.locals
        if name not in declared:
            detail = f"{root}.{name} is not declared.{did_you_mean(name, declared)}"
            raise error("Reference to undeclared value", detail, reference.span)
        if root == "var" and self._module.variables[name].const is False:
            detail = f"This is needed before anything is planned, and var.{name} has const = false."
            raise _TooLateError(Diagnostic("Value not known early enough", detail, reference.span))
        if name in self._known[root]:
            return
        if (root, name) in self._chain or len(self._chain) > _MAX_CHAIN:
            detail = f"{root}.{name} depends on itself, or is in a chain of more than {_MAX_CHAIN} locals."
            raise error("Cycle", detail, reference.span)
        self._chain.append((root, name))
        try:
            if root == "var":
                self._known[root][name] = settle(self._module.variables[name], self._given(name))
            else:
                self._known[root][name] = self.evaluate(self._module.locals[name].expression)
        finally:
            self._chain.pop()
