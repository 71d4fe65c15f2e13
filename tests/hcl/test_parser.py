import codecs
from contextlib import nullcontext

import pytest
from msgspec.structs import astuple

from hclk8s.hcl.diagnostics import DiagnosticError, Source
from hclk8s.hcl.evaluator import Scope, evaluate, evaluate_constant
from hclk8s.hcl.expression_parser import parse_expression, parse_template
from hclk8s.hcl.json_syntax import as_blocks, as_literal
from hclk8s.hcl.parser import parse_file, read_source
from hclk8s.hcl.references import as_traversal, references
from hclk8s.hcl.type_constraints import parse_type
from hclk8s.hcl.types import STRING, ListType

CLEAN = 'a "b" c {\n  d = "é" # why\n  in { for = [1,\n 2] }\n}\n'


def parse(text, name="main.tf"):
    return parse_file(Source(name, text))


def outline(body):
    values = {name: evaluate(each.expression, Scope({}, {})) for name, each in body.attributes.items()}
    return values, [(each.type, each.labels, outline(each.body)) for each in body.blocks]


@pytest.mark.parametrize(
    "saved",
    [CLEAN, "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.replace("  ", "\t"), CLEAN.rstrip()],
    ids=["clean", "byte order mark", "CRLF", "tabs", "no last newline"],
)
def test_a_file_as_people_save_it(saved, tmp_path):
    (tmp_path / "main.tf").write_bytes(saved.encode())
    body = parse_file(read_source(tmp_path / "main.tf", "main.tf"))
    assert outline(body) == ({}, [("a", ("b", "c"), ({"d": "é"}, [("in", (), ({"for": [1, 2]}, []))]))])
    assert str(body.blocks[0].body.attributes["d"].expression.span) == f"main.tf:2:{6 if chr(9) in saved else 7}"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.encode("utf-16-be"), "UTF-16"),
        (CLEAN.encode("latin-1"), "Line 2 .* Latin-1"),
        (codecs.BOM_UTF8 + CLEAN.encode("latin-1"), "Line 2 .* Latin-1"),
    ],
)
def test_another_encoding_is_named(content, cause, tmp_path):
    (tmp_path / "main.tf").write_bytes(content)
    with pytest.raises(DiagnosticError, match=cause):
        read_source(tmp_path / "main.tf", "main.tf")


@pytest.mark.parametrize(
    ("text", "place", "advice"),
    [
        ("a = 1\na = 2\n", "2:1", "already set on line 1"),
        ("a = 1 b = 2\n", "1:7", "must end its line"),
        ("a = 1,\n", "1:6", "must end its line"),
        ("a = 1 +\n 2\n", "1:8", "put it in parentheses"),
        ("a\n{\n}\n", "1:2", 'Expected "=" to set an argument'),
        ('a "b"\n{\n}\n', "1:6", "on the same line"),
        ('"a" = 1\n', "1:1", "not quoted"),
        ("a { b = 1, c = 2 }\n", "1:10", "holds one argument"),
        ("a {\n b {\n}\n", "1:3", "still open"),
        ("a = [1, 2}\n", "1:10", 'The "[" on line 1'),
        ("a = [1\n 2]\n", "2:2", 'Expected "," or "]"'),
        ("a = { for = 1 }\n", "1:11", "put it in quotes"),
        ("a = 1.2.3\n", "1:5", "in quotes"),
        ("a = b.0.1\n", "1:7", "[0][1]"),
        ('a = "b\n', "1:5", "must end on the line"),
        ('a = "\\d"\n', "1:6", "For a backslash itself"),
        ("a = <<E\n${HOME:-/}\nE\n", "2:7", "meant for a shell"),
        ("a = <<E\nb\n", "1:5", 'No later line holds "E"'),
        ('a = "%{ if b }"\n', "1:6", "endif"),
        ('a "${b}" {}\n', "1:3", "plain text"),
        ("a = 'b'\n", "1:5", "double quotes"),
        ("a =\xa01\n", "1:4", "no-break space"),
        ("a = 1\rb = 2\r", "1:6", "LF or CRLF"),
    ],
)
def test_a_mistake_is_placed_and_explained(text, place, advice):
    with pytest.raises(DiagnosticError) as caught:
        parse(text)
    (problem,) = caught.value.diagnostics
    assert str(problem.span) == f"main.tf:{place}"
    assert advice in problem.detail


def test_a_template_file_keeps_backslashes_and_quotes():
    template = parse_template(Source("t", 'a\\n "${x}" $${y}\n%{ for n in [1, 2] ~}\n${n}\n%{ endfor ~}\n'))
    assert evaluate(template, Scope({"x": "b"}, {})) == 'a\\n "b" ${y}\n1\n2\n'


def test_references_are_the_free_variables_with_their_static_steps():
    text = '[for k, v in v.a[0]["b"][i].c : "${k}${v.x}${w[*].y[z]}" if { key = f(u) }]'
    found = references(parse_expression(Source("main.tf", text)))
    assert [(each.root, each.steps) for each in found] == [
        ("v", ("a", 0, "b")),
        ("i", ()),
        ("w", ()),
        ("z", ()),
        ("u", ()),
    ]


def test_json_properties_become_blocks_even_when_repeated():
    body = parse('{"//": 1, "r": {"a": {"x": [{"n": 1}, {"n": 2}], "y": null}},\n"r": [{"b": {"z": {}}}]}', "m.tf.json")
    assert list(body.attributes) == ["r"]
    blocks = as_blocks(body.attributes["r"], labels=2)
    assert [(each.labels, outline(each.body)[0], each.span.line) for each in blocks] == [
        (("a", "x"), {"n": 1}, 1),
        (("a", "x"), {"n": 2}, 1),
        (("b", "z"), {}, 2),
    ]
    with pytest.raises(DiagnosticError, match="set twice"):
        outline(body)


def test_a_json_string_is_a_template_an_expression_or_text():
    body = parse('{"t": "\\u00e9\\n${a.b}", "type": "list(string)", "on": "a.b", "raw": ["${"]}', "m.tf.json")
    template, constraint, reference, raw = (each.expression for each in body.attributes.values())
    assert evaluate(template, Scope({"a": {"b": 1}}, {})) == "é\n1"
    assert references(template)[0].span.text == "a.b"
    assert parse_type(constraint, evaluate_constant) == ListType(STRING)
    assert astuple(as_traversal(reference))[:2] == ("a", ("b",))
    assert evaluate(as_literal(raw), Scope({}, {})) == ["${"]
    with pytest.raises(DiagnosticError, match="still open"):
        evaluate(raw, Scope({}, {}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"a": 1,\n}', "3:1: .* no comma after the last"),
        ('{\n// why\n"a": 1}', "2:1: .* no comments"),
        ('{"a": "\\d"}', "1:7: .* invalid escape"),
        ("{} {}", "1:4: .* end of the file"),
        ("", "1:1: .* Expected a value"),
        ("[1]", "1:2: .* An object"),
    ],
)
def test_a_mistake_in_json_is_placed_and_explained(text, message):
    with pytest.raises(DiagnosticError, match=message):
        parse(text, "m.tf.json")


def test_each_top_level_item_has_its_mistake_reported():
    text = "a {\n  b = 1 +\n}\nfine = 1\nc {\n  d 1\n}\ne = 'x'\n"
    with pytest.raises(DiagnosticError) as raised:
        parse_file(Source("main.tf", text))
    assert [each.span.line for each in raised.value.diagnostics] == [2, 6, 8]


@pytest.mark.parametrize(
    ("text", "is_refused"),
    [
        ("b {\na = [\n1,\n# why\n2, f(1, 2, 3), [],\n]\nc = [1, 2, 3, 4]\n}\n", False),
        ("a = {\nk = 1,\n\nl = [1, 2]\n}\n", False),
        ("a = f([1, 2, 3, 4, 5])", True),
        ("b {\na = {\nk = [1, 2]\nl = { m = 1 }\n}\n}\n", True),
    ],
)
def test_a_literal_is_counted_before_it_is_parsed(text, is_refused, monkeypatch):
    monkeypatch.setattr("hclk8s.hcl.native.literal_size.MAX_ELEMENTS", 4)
    with pytest.raises(DiagnosticError, match="Value too large") if is_refused else nullcontext():
        assert parse_file(Source("main.tf", text))


def test_a_json_file_is_counted_before_it_is_parsed():
    assert parse_file(Source("main.tf.json", '{"a": "%s"}' % ("," * 1_000_001)))
    with pytest.raises(DiagnosticError, match="Value too large"):
        parse_file(Source("main.tf.json", '{"a": [%s1]}' % ("1," * 1_000_000)))
