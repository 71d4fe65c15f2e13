"""Seeded searches for a crash or a broken round trip."""

import json
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from hclk8s.hcl.diagnostics import DiagnosticError, Source
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.formatter import format_source
from hclk8s.hcl.json_parser import parse_json_body
from hclk8s.hcl.native.grammar import parse_body
from hclk8s.hcl.numbers import format_number, normalise, parse_number
from hclk8s.hcl.plain import dump_value, load_value
from hclk8s.hcl.references import references
from hclk8s.hcl.types import NUMBER, STRING, ListType
from hclk8s.hcl.values import UNKNOWN, ListValue, MapValue, Unknown, equal, make_set, nfc, sensitive
from hclk8s.hcl.writer import NewAttribute, write_blocks

HERE = Path(__file__).parent
EXPRESSIONS = [
    json.loads(line)["expr"]
    for path in sorted(HERE.glob("cases/*.jsonl"))
    for line in path.read_text(encoding="utf-8").splitlines()
]
FILES = [path.read_bytes().decode() for path in sorted(HERE.glob("formatting/*.in"))]
JSON_FILE = '{"a": [1.5e3, null, {"${b}": "x\\n${c[0]}\\u00e9"}], "d": {"//": true}, "d": "%{ if e }f%{ endif }"}'
FRAGMENTS = [
    *'{}[]()"\\$%~.,:?*=-!#\n\r\t 0é\0',
    "${",
    "%{",
    "<<E\n",
    "\nE\n",
    "/*",
    "...",
    "=>",
    "for ",
    " if ",
    "null",
]

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
numbers = st.integers() | st.fractions().map(normalise)
texts = (st.text() | st.lists(st.sampled_from([*'$%{} \t\n\n\n\\"a\u0301', "EOT"])).map("".join)).map(nfc)
data = st.recursive(
    st.none() | st.booleans() | numbers | texts | texts.map(lambda text: text + "\n"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


@st.composite
def mutated(draw, originals, fragments=FRAGMENTS, most_deleted=3):
    text = draw(st.sampled_from(originals))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        end = start + draw(st.integers(0, most_deleted))
        text = text[:start] + draw(st.sampled_from(["", *fragments])) + text[end:]
    return text


def assert_located(problem, text):
    assert problem.diagnostics
    assert all(0 <= each.span.start <= each.span.end <= len(text) for each in problem.diagnostics)


@settings(seeded, max_examples=1500)
@given(text=mutated(EXPRESSIONS))
def test_a_mutated_expression_gives_a_value_or_a_diagnostic(text, value_of):
    local = {"any": UNKNOWN, "string": Unknown(STRING), "number": sensitive(1), "list": Unknown(ListType(STRING))}
    try:
        value = value_of(text, local=local)
    except DiagnosticError as problem:
        assert_located(problem, text)
    else:
        assert equal(load_value(dump_value(value)), value)


@seeded
@given(text=mutated(FILES) | mutated([JSON_FILE]))
def test_a_mutated_file_gives_a_tree_or_a_diagnostic(text):
    for parse in (parse_body, parse_json_body):
        try:
            body = parse(Source("main", text))
        except DiagnosticError as problem:
            assert_located(problem, text)
        else:
            found = [each for attribute in body.attributes.values() for each in references(attribute.expression)]
            assert all(each.span.source.text == text and each.span.text for each in found)


@seeded
@given(text=mutated(FILES, [" ", "\t", "\n", "/* c */", " # c\n"], most_deleted=0))
def test_formatting_twice_changes_nothing_more(text):
    once = ""
    with suppress(DiagnosticError):
        once = format_source(Source("main.tf", text))
    assert format_source(Source("main.tf", once)) == once


@seeded
@given(value=data)
def test_what_is_written_is_formatted_and_reads_back(value):
    source = Source("main.tf", write_blocks([NewAttribute("a", value)]))
    assert equal(evaluate(parse_body(source).attributes["a"].expression, Scope({}, {})), value)
    assert format_source(source) == source.text


@seeded
@given(number=st.fractions(), scale=st.integers(-300, 300))
def test_a_printed_number_reads_back(number, scale):
    number = normalise(number * Fraction(10) ** scale)
    assert parse_number(format_number(number)) == number


@settings(seeded, max_examples=100)
@given(value=data, members=st.lists(numbers, max_size=3))
def test_a_stored_value_loses_nothing(value, members):
    whole = [value, sensitive(value), make_set(members, NUMBER), ListValue([], STRING), MapValue({}, NUMBER), UNKNOWN]
    loaded = load_value(json.loads(json.dumps(dump_value(whole))))
    assert loaded == whole
    assert equal(loaded, whole)
