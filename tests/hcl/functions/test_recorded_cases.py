"""Expressions against OpenTofu's answers, which scripts/record_function_cases.py records."""

import json
from pathlib import Path

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.functions.json_text import jsonencode
from hclk8s.hcl.types import type_of, type_to_json
from hclk8s.hcl.values import Unknown, marked_paths, unmark_deep

HERE = Path(__file__).parent

# Where we knowingly differ from OpenTofu, and why.
DIFFERENCES = {
    r'regex("(?P<a>x)|(?P<a>y)", "y")': "RE2 does not tell two groups of one name apart, so we refuse them.",
    r'fileset("conf", "a\\.yaml")': "OpenTofu fails to unescape a pattern that has no wildcard.",
    r"""jsondecode("{\"e\\u0301\":\"e\\u0301\"}")""": "OpenTofu fails on a key that is not in NFC.",
    'templatestring("x$${a}", sensitive({ a = 1 }))': "OpenTofu fails when the variables are sensitive as a whole.",
    "provider::terraform::encode_tfvars({ a = local.string })": "OpenTofu fails on an unknown value.",
    'yamldecode("!!bool 1")': "OpenTofu ignores the tag and gives a number.",
    r'yamldecode("a: |-\n  .inf")': "Our numbers have no infinity, so the text stays as it is.",
    'cidrsubnets("fd00::/8", 33)': "OpenTofu allows 32 new bits at most, though not in cidrsubnet.",
    **dict.fromkeys(
        (
            *("contains([null], null)", 'contains(["a"], null)', 'contains(["a"], tostring(null))'),
            *("issensitive(sensitive(local.string))", "provider::terraform::encode_tfvars(tomap({ a = 1 }))"),
            r'yamldecode("a: &x {b: 1}\nc:\n  <<: [*x]")',
        ),
        "Terraform or a later OpenTofu has an answer. See test_newer_functions.py.",
    ),
    'cidrsubnets("0.0.0.0/0", 1, 2)': "OpenTofu's search for free space wraps around at address zero.",
}


def cases(*paths):
    for path in paths:
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            case = json.loads(line)
            reason = DIFFERENCES.get(case["expr"])
            marks = [pytest.mark.xfail(reason=reason, strict=True)] if reason else []
            yield pytest.param(case, id=f"{path.stem}:{number}", marks=marks)


def unknown_paths(value):
    if isinstance(value, Unknown):
        return [[]]
    entries = sorted(value.items()) if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [[step, *path] for step, each in entries for path in unknown_paths(each)]


def fits(ours, theirs):
    """Whether two types in JSON agree. Our null has no type, so "dynamic" fits any."""
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(fits, ours, theirs))
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(fits(ours[key], theirs[key]) for key in ours)
    return ours in ("dynamic", theirs)


def answer(value_of, expression):
    try:
        value = value_of(expression)
    except DiagnosticError:
        return {"error": True}
    bare, _ = unmark_deep(value)
    unknown = unknown_paths(bare)
    found = {"unknown": unknown} if unknown else {"json": jsonencode(bare), "type": type_to_json(type_of(bare))}
    sensitive = sorted(map(list, marked_paths(value)))
    return found | ({"sensitive": sensitive} if sensitive else {})


@pytest.mark.parametrize("case", list(cases(HERE / "expressions.jsonl")))
def test_expression_has_opentofus_value(case, value_of):
    ours = answer(value_of, case["expr"])
    assert (ours.get("json"), ours.get("error")) == (case.get("json"), case.get("error")), case["expr"]


@pytest.mark.parametrize("case", list(cases(*sorted(HERE.glob("cases/*.jsonl")))))
def test_function_has_opentofus_value_type_and_marks(case, value_of):
    ours = {"expr": case["expr"]} | answer(value_of, case["expr"])
    if "type" in ours and fits(ours["type"], case.get("type", ours["type"])):
        ours["type"] = case.get("type")
    assert {key: each for key, each in ours.items() if each} == case
