import pytest

from hclk8s.hcl.diagnostics import Source
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.expression_parser import parse_expression
from hclk8s.hcl.functions.table import standard_functions


@pytest.fixture(scope="session")
def value_of(tmp_path_factory):
    """Evaluates the text of an expression, with the standard functions and the given variables."""
    functions = standard_functions(tmp_path_factory.mktemp("files"), applying=False, plan_time="2030-01-01T00:00:00Z")

    def value_of(text, **variables):
        return evaluate(parse_expression(Source("main.tf", text)), Scope(variables, functions))

    return value_of
