"""What Terraform has, or an OpenTofu that is later than the peer."""

import json
from pathlib import Path

import pytest

from tests.hcl.functions.test_recorded_cases import answer, fits

# scripts/record_function_cases.py recorded these, with Terraform 1.15.5 in the place of `tofu`.
RECORDED = [json.loads(line) for line in (Path(__file__).parent / "terraform.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["expr"])
def test_it_has_terraforms_value_type_and_marks(case, value_of):
    ours = {"expr": case["expr"]} | answer(value_of, case["expr"])
    assert fits(ours.get("type"), case.get("type"))
    assert ours | {"type": None} == case | {"type": None}


# From OpenTofu's internal/lang/funcs/assume.go, its changelogs of 1.12 and 1.13, and decode.go of go-cty-yaml 1.2.
@pytest.mark.parametrize(
    "expression",
    [
        'contains(["a", null], null) && !contains(["a"], null)',
        "!issensitive({ a = sensitive(1) } != null) && issensitive(sensitive({}) != null)",
        'yamldecode("<<: [{a: 1, b: 1}, {b: 2}]") == { a = 1, b = 2 }',
        'assumeequal(local.string, "a") == "a" && assumeequal(1, "1") == "1" && !can(assumeequal("a", "b"))',
        "assumenotnull(local.string) != null && !can(assumenotnull(tostring(null)))",
        'startswith(assumenotnull(assumestringprefix(local.string, "arn:")), "arn:")',
        'assumestringprefix("ab", "a") == "ab" && !can(assumestringprefix("b", "a"))',
        "length(assumelistlength(assumenotnull(local.list), 2, 2)) == 2",
        "assumesetlengthmax([1, 1], 1) == toset([1]) && !can(assumemaplengthmin({}, 1))",
        "!can(assumelistlength([1, 2, 3], 1, 2))",
    ],
)
def test_it_is_known_to_hold(expression, value_of):
    assert value_of(expression) is True
