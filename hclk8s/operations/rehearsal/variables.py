"""Stand-ins for the variables that have no value."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from hclk8s.config.model import Variable
from hclk8s.engine.graph.conditions import failures, undecided
from hclk8s.hcl.calls import Function
from hclk8s.hcl.conversion import ConversionError, convert
from hclk8s.hcl.evaluator import Scope
from hclk8s.hcl.references import subexpressions
from hclk8s.hcl.syntax import Expression, Literal
from hclk8s.hcl.values import Value
from hclk8s.providers.mock.plausible import Inventor


def stand_in_for(variable: Variable, inventor: Inventor, functions: Mapping[str, Function]) -> Value:
    """A rule that lists the allowed values gives one of them, since the folder is likely to look it up somewhere."""
    made_up = inventor.value(variable.type, (variable.name,))
    literals = (each for rule in variable.validations for each in _literals(rule.condition))
    for candidate in (made_up, *literals):
        with suppress(ConversionError):
            scope = Scope({"var": {variable.name: convert(candidate, variable.type)}}, functions)
            if not (failures(variable.validations, scope, "") or undecided(variable.validations, scope)):
                return candidate
    return made_up


def _literals(expression: Expression) -> Iterator[Value]:
    """Names and numbers. Any other text is likely a pattern."""
    if isinstance(expression, Literal):
        value = expression.value
        if type(value) is int or (
            type(value) is str and value.replace("-", "").replace("_", "").replace(".", "").isalnum()
        ):
            yield value
    for each in subexpressions(expression):
        yield from _literals(each)
