from pathlib import Path

import pytest

from hclk8s.hcl.diagnostics import Source
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.expression_parser import parse_expression
from hclk8s.hcl.functions.table import standard_functions
from hclk8s.hcl.types import ANY, BOOL, NUMBER, STRING, ListType
from hclk8s.hcl.values import EPHEMERAL, Unknown, mark

# The names that scripts/record_function_cases.py gives to OpenTofu.
UNKNOWN_TYPES = {"any": ANY, "string": STRING, "number": NUMBER, "bool": BOOL, "list": ListType(STRING)}
VARIABLES = {
    "local": {name: Unknown(each) for name, each in UNKNOWN_TYPES.items()},
    "var": {"ephemeral": mark("brief", {EPHEMERAL})},
}


@pytest.fixture
def value_of():
    def run(text, /, *, folder=Path(__file__).parent / "folder", applying=False, extra=None, **variables):
        functions = standard_functions(folder, applying=applying, plan_time="2030-01-02T03:04:05Z", extra=extra or {})
        return evaluate(parse_expression(Source("case.tf", text)), Scope(VARIABLES | variables, functions))

    return run
