"""The language against OpenTofu's recorded answers. `record.py` describes the files and refreshes them."""

import json
from pathlib import Path

import pytest

from hclk8s.hcl.conversion import convert
from hclk8s.hcl.diagnostics import DiagnosticError, Source
from hclk8s.hcl.evaluator import evaluate_constant
from hclk8s.hcl.expression_parser import parse_expression
from hclk8s.hcl.numbers import parse_number
from hclk8s.hcl.type_constraints import parse_type
from hclk8s.hcl.types import BOOL, NUMBER, STRING, ListType, MapType, ObjectType
from hclk8s.hcl.values import UNKNOWN, Unknown, equal, marked_paths, unmark

UNKNOWNS = {
    "any": UNKNOWN,
    "string": Unknown(STRING),
    "number": Unknown(NUMBER),
    "bool": Unknown(BOOL),
    "list": Unknown(ListType(STRING)),
    "map": Unknown(MapType(STRING)),
    "object": Unknown(ObjectType({"a": NUMBER})),
}
CASES = [
    pytest.param(case, id=f"{path.stem}: {case.get('type', '')} {case['expr']}")
    for path in sorted(Path(__file__).parent.glob("cases/*.jsonl"))
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines())
]


def as_recorded(value):
    value = unmark(value)[0]
    if isinstance(value, dict):
        return {key: as_recorded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [as_recorded(each) for each in value]
    return "(unknown)" if isinstance(value, Unknown) else value


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_opentofu(case, value_of):
    def run():
        wanted = parse_type(parse_expression(Source("main.tf", case.get("type", "any"))), evaluate_constant)
        return convert(value_of(case["expr"] + "\n", local=UNKNOWNS), wanted)

    if case.get("error"):
        with pytest.raises(DiagnosticError):
            run()
        return
    value = run()
    expected = json.loads(case["json"], parse_float=parse_number, parse_int=parse_number)
    assert equal(as_recorded(value), expected), f"{as_recorded(value)} is not {case['json']}"
    assert sorted(map(list, marked_paths(value))) == sorted(case.get("sensitive", []))
