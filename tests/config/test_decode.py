import json

import pytest

from hclk8s.config.bodies import body_references
from hclk8s.config.decode import ArgumentError, UnknownArgumentError, decode
from hclk8s.config.schema import AttributeSchema, BlockSchema, NestedSchema
from hclk8s.hcl.diagnostics import DiagnosticError, Source
from hclk8s.hcl.evaluator import Scope
from hclk8s.hcl.parser import parse_file
from hclk8s.hcl.types import ANY, NUMBER, STRING
from hclk8s.hcl.values import UNKNOWN, sensitive

PORT = BlockSchema({"number": AttributeSchema(NUMBER, required=True), "name": AttributeSchema(STRING)})
SCHEMA = BlockSchema(
    {"data": AttributeSchema(ANY), "uid": AttributeSchema(STRING, optional=False, computed=True)},
    {"spec": NestedSchema(BlockSchema({}, {"port": NestedSchema(PORT)}), min_items=1, max_items=1)},
)
SCOPE = Scope({"later": UNKNOWN, "secret": sensitive([1]), "ports": {"b": 2, "a": 1}}, {})


def body(text, name="main.tf"):
    return parse_file(Source(name, text))


def dynamic(collection, content):
    return body(f'spec {{\n dynamic "port" {{\n for_each = {collection}\n content {{\n{content}\n}}\n}}\n}}\n')


def test_arguments_are_sparse_and_converted():
    text = 'data = null\nspec {\n port {\n number = "80"\n name = null\n}\n}\n'
    assert decode(body(text), SCHEMA, SCOPE) == {"spec": [{"port": [{"number": 80}]}]}


@pytest.mark.parametrize(
    ("collection", "spec"),
    [
        ("ports", {"port": [{"number": 1}, {"number": 2}]}),
        ("[]", {}),
        ("later", {"port": UNKNOWN}),
        ("secret", {"port": [{"number": sensitive(1)}]}),
    ],
)
def test_a_dynamic_block(collection, spec):
    assert decode(dynamic(collection, "number = port.value"), SCHEMA, SCOPE) == {"spec": [spec]}


def test_content_is_checked_even_if_its_count_is_unknown():
    with pytest.raises(UnknownArgumentError, match='Did you mean "name"'):
        decode(dynamic("later", "number = 1\nnmae = 1"), SCHEMA, SCOPE)


def test_json_has_blocks_and_dynamic_blocks():
    repeated = {"port": {"for_each": "${ports}", "iterator": "p", "content": {"number": "${p.value}"}}}
    parsed = body(json.dumps({"spec": {"port": [{"number": 9}], "dynamic": repeated}}), "main.tf.json")
    assert decode(parsed, SCHEMA, SCOPE) == {"spec": [{"port": [{"number": 9}, {"number": 1}, {"number": 2}]}]}
    assert [each.root for each in body_references(parsed)] == ["ports"]


def test_every_mistake_is_reported_once_at_its_line():
    text = 'uid = "x"\nspec {\n port {\n}\n port {\n number = "x"\n}\n}\nspec {}\ndata {}\n'
    with pytest.raises(DiagnosticError) as raised:
        decode(body(text), SCHEMA, SCOPE)
    assert [(each.span.line, each.summary) for each in raised.value.diagnostics] == [
        (1, "Value for a read-only attribute"),
        (3, "Missing required argument"),
        (6, "Incorrect attribute value type"),
        (9, "Too many spec blocks"),
        (10, "Unsupported block type"),
    ]


def test_a_required_block_is_missed():
    with pytest.raises(DiagnosticError, match="Insufficient spec blocks"):
        decode(body(""), SCHEMA, SCOPE)


@pytest.mark.parametrize(
    ("path", "line"),
    [(("spec", 0, "port", 1, "number"), 4), (("spec", 0, "port", 0, "name"), 2), (("data", "a", "z"), 8)],
)
def test_a_path_is_located(path, line):
    parsed = body("spec {\n port {}\n port {\n number = 1\n}\n}\ndata = {\n a = {}\n}\n")
    assert ArgumentError((path, "Bad", "")).located(parsed).diagnostics[0].span.line == line


def test_a_nested_read_only_attribute_may_be_unknown_since_it_may_be_null():
    schema = BlockSchema(SCHEMA.attributes, {"inner": NestedSchema(BlockSchema(SCHEMA.attributes))})
    assert decode(body("inner { uid = later }"), schema, SCOPE) == {"inner": [{}]}
    for text in ("uid = later", 'inner { uid = "x" }'):
        with pytest.raises(DiagnosticError, match="read-only"):
            decode(body(text), schema, SCOPE)
