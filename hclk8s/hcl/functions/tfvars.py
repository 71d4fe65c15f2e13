"""The functions of Terraform's built-in provider, which read and write the syntax of `.tfvars` files."""

from __future__ import annotations

import re
from itertools import groupby

from hclk8s.hcl.calls import CallError, Parameter
from hclk8s.hcl.conversion import convert
from hclk8s.hcl.diagnostics import DiagnosticError, Source
from hclk8s.hcl.evaluator import evaluate_constant
from hclk8s.hcl.functions.family import Family
from hclk8s.hcl.limits import LimitError, check_string_length
from hclk8s.hcl.syntax import IDENTIFIER
from hclk8s.hcl.types import STRING
from hclk8s.hcl.values import Value
from hclk8s.hcl.writer import quote

FAMILY = Family()

_NAME = re.compile(IDENTIFIER)


@FAMILY.define(STRING, name="provider::terraform::decode_tfvars")
def decode_tfvars(content: str) -> Value:
    from hclk8s.hcl.native.grammar import parse_body  # Not `parse_file`, which would put a secret in the disk cache.

    try:
        body = parse_body(Source("<tfvars>", content))
        values = {name: evaluate_constant(each.expression) for name, each in body.attributes.items()}
    except LimitError:
        raise
    except DiagnosticError as failure:
        raise CallError("the text is not valid as a .tfvars file", 0, quoting=str(failure)) from None
    if body.blocks:
        raise CallError("a .tfvars file cannot hold blocks", 0)
    return values


@FAMILY.define(Parameter(), returns=STRING, name="provider::terraform::encode_tfvars")
def encode_tfvars(values: Value) -> str:
    if not isinstance(values, dict):
        raise CallError("argument must be an object or a map", 0)
    for name in values:
        if not _NAME.fullmatch(name):
            raise CallError("a variable's name must be an identifier", 0, quoting=f'"{name}"')
    return _entries(values, "")


@FAMILY.define(Parameter(), returns=STRING, name="provider::terraform::encode_expr")
def encode_expr(value: Value) -> str:
    return _expression(value, "")


def _expression(value: Value, indent: str) -> str:
    """As Terraform lays a value out, which is not as a person would: lists stay on one line, and no heredocs."""
    if isinstance(value, str):
        text = quote(value)
    elif isinstance(value, dict):
        text = f"{{\n{_entries(value, indent + '  ')}{indent}}}" if value else "{}"
    elif isinstance(value, list):
        text = f"[{', '.join(_expression(each, indent) for each in value)}]"
        text = re.sub(rf"(?m)^{indent}(?=\}}.*\{{$)", indent + "  ", text)  # The line between two objects.
    else:
        text = "null" if value is None else convert(value, STRING)
    check_string_length(len(text))
    return text


def _entries(values: dict[str, Value], indent: str) -> str:
    """One entry a line, with the equals signs of neighbouring one-line entries aligned."""
    entries = [
        (key if _NAME.fullmatch(key) else _expression(key, ""), _expression(values[key], indent))
        for key in sorted(values)
    ]
    lines = []
    for spans_lines, group in groupby(entries, lambda entry: "\n" in entry[1]):
        run = list(group)
        width = 0 if spans_lines else max(len(key) for key, _ in run)
        lines += [f"{indent}{key:{width}} = {text}\n" for key, text in run]
    return "".join(lines)
