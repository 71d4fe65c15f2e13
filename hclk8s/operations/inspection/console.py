"""Evaluating expressions in the root module's scope. The cluster is read only for one that needs it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from hclk8s.config.addresses import InstanceAddress
from hclk8s.config.inputs import GivenValues, Options
from hclk8s.config.variables import with_marks
from hclk8s.engine.graph.evaluation import Evaluation
from hclk8s.engine.graph.nodes import ResourceNode
from hclk8s.engine.model.options import Mode, PlanOptions
from hclk8s.engine.model.redacting import concealed_where
from hclk8s.engine.run.context import Phase
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, Source
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.expression_parser import parse_expression
from hclk8s.hcl.functions.console import CONSOLE_FUNCTIONS
from hclk8s.hcl.functions.table import standard_functions
from hclk8s.hcl.references import references
from hclk8s.hcl.syntax import Traversal
from hclk8s.hcl.values import Unknown, Value, is_known
from hclk8s.operations.project import Project


class _View(NamedTuple):
    scope: Scope
    #: Why some of its names are unknown.
    problems: Sequence[Diagnostic]


class Console:
    def __init__(self, project: Project, variables: Options) -> None:
        """A required variable that `variables` and the environment leave out is unknown, as in Terraform."""
        self._project = project
        declared = project.configuration.root.variables
        given = GivenValues(project.folder, declared, variables, project.settings.environ)
        given.problems.raise_errors()
        unset = {name for name, each in declared.items() if each.required and name not in given.latest}
        inputs = {
            name: with_marks(each, Unknown(each.type)) if name in unset else given.settled(each)
            for name, each in declared.items()
        }
        self._run = project.providers(project.graph(), Phase.RENDER, inputs=inputs).run
        self._can_plan = not unset
        self._offline = self._view({})

    def evaluate(self, text: str) -> Value:
        expression = parse_expression(Source("<console-input>", text))
        view = self._offline
        if any(_is_unknown(each, view.scope) for each in references(expression)) and self._has_live_values:
            view = self._live
        with self._project.improvising():
            value = evaluate(expression, view.scope)
        if view.problems and not is_known(value):
            raise DiagnosticError(*view.problems)
        # Whoever types that function asks to see a secret.
        return value if "nonsensitive(" in text else concealed_where(value, self._run.redactor.reveals)

    @cached_property
    def _has_live_values(self) -> bool:
        resources = self._run.graph.resources
        return self._can_plan and bool(
            self._project.store.peek().records or any(each.mode == "data" for each in resources)
        )

    @cached_property
    def _live(self) -> _View:
        return self._view(self._project.plan(PlanOptions(Mode.REFRESH_ONLY, describe=True)).values)

    def _view(self, values: Mapping[InstanceAddress, Value]) -> _View:
        run = self._run
        extra = {**run.functions, **CONSOLE_FUNCTIONS}
        functions = standard_functions(run.configuration.folder, applying=True, plan_time=run.time, extra=extra)
        evaluation = Evaluation(
            run.configuration, run.graph, run.inputs, functions, run.workspace, redactor=run.redactor
        )
        problems: list[Diagnostic] = []
        for node in run.graph.nodes:
            try:
                with self._project.improvising():
                    if isinstance(node, ResourceNode):
                        evaluation.publish(node, values)
                    else:
                        evaluation.visit(node)
            except DiagnosticError as failure:
                problems += failure.diagnostics
        return _View(evaluation.root_scope(), problems)


def _is_unknown(reference: Traversal, scope: Scope) -> bool:
    """A reference that fails is the whole expression's business, since `try` may catch that."""
    try:
        return not is_known(evaluate(reference, scope))
    except DiagnosticError:
        return False
