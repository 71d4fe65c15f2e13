import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.limits import LimitError
from hclk8s.hcl.plain import from_plain
from hclk8s.hcl.values import UNKNOWN, Unknown, sensitive
from hclk8s.mapping.functions import KUBERNETES_FUNCTIONS
from hclk8s.mapping.yaml_documents import read_documents, read_objects, write_document

ODDITIES = """\
apiVersion: example.test/v1
kind: Oddities
metadata: {name: odd}
spec:
  words: [y, Y, n, yes, No, ON, off, oN, tRUE, True, ~, null, NULL, nULL, =, <<]
  integers: [0644, 0o17, 0x1F, -0x1f, 0b11, 08, 1_000, _1, +1, -0, 00, 0x, 9223372036854775807]
  floats: [09.5, 1e3, 1e-3, 1.0, 1., .5, -.5, 1_0.5, ._5, 1e400, 123e4567, 1.2.3, 0x1p3, 1e21]
  times: [12:30:45, 1:30, 2001-01-01, 2001-12-14t21:59:43.10-05:00]
  tags: [!!str 1, !!int "3", !!float 3, !!binary aGk=, !foo 3, !!timestamp 2001-01-01, ! 12, !!bool "yes"]
  keys: {1: a, 1.50: b, true: c, n: d, 0x10: e, 2001-01-01: f, 3.14159265358979: h}
  twice: {a: 1, a: 2}
  base: &base {a: 1, b: 2}
  merged_last: {a: 5, <<: *base}
  merged_first: {<<: *base, a: 5}
  merged_list: {<<: [{a: 9}, *base]}
  quoted_merge: {"<<": *base}
  anchored_again: &base 7
  alias:\t*base
"""
TWO = "apiVersion: v1\nkind: A\nmetadata: {name: é}\ntext: |\n  one\n  ---\n---\napiVersion: v1\nkind: B\n"


def call(name, argument):
    return KUBERNETES_FUNCTIONS[f"provider::kubernetes::{name}"].call([argument])


def test_scalars_keys_and_merges_mean_what_they_do_to_kubectl(kubectl):
    expected = json.loads(kubectl("label", "--local", "-f", "-", "a=b", "-o", "json", stdin=ODDITIES))["spec"]
    assert json.dumps(read_objects(ODDITIES)[0]["spec"], sort_keys=True) == json.dumps(expected, sort_keys=True)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TWO,
        TWO.replace("\n", "\r\n"),
        TWO.rstrip(),
        "---\n# nothing\n---\n" + TWO + "---\n...\n",
        TWO.replace("\n---\n", "\n--- # next\n\ufeff"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(saved):
    assert read_objects(saved) == read_objects(TWO)
    assert [document.text for document in read_documents(saved)] == TWO.rstrip().split("\n---\n")


def test_json_may_be_a_stream_with_tabs_and_surrogate_pairs():
    text = '{\n\t"apiVersion": "v1", "kind": "A", "s": "\\ud83d\\ude00", "n": 1.0}{"apiVersion": "v1", "kind": "B"}'
    assert json.dumps(read_objects(text)) == json.dumps(
        [{"apiVersion": "v1", "kind": "A", "s": "😀", "n": 1}, {"apiVersion": "v1", "kind": "B"}]
    )


def test_lists_are_unpacked():
    text = "{apiVersion: v1, kind: List, items: [{apiVersion: apps/v1, kind: DeploymentList, items: [{spec: 1}]}]}"
    assert read_objects(text) == [{"apiVersion": "apps/v1", "kind": "Deployment", "spec": 1}]
    assert read_objects("{apiVersion: a/v1, kind: AllowList, spec: {}}")[0]["kind"] == "AllowList"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: b\npassword: hunter2: x", "line 2: mapping values"),
        ("password: *hunter2", "needs quotes"),
        ("password: !!int hunter2", "its tag"),
        ('password: "hunter2\\q"', "unknown escape"),
        ("password: hunter2\x00", "control character"),
        ("data:\n\tpassword: hunter2", "not tabs"),
        ("password:\xa0hunter2\nkind: A", "no-break space"),
        ("password: {{ hunter2 }}", "template"),
        ("hunter2: .inf", "infinity"),
        ("hunter2", "not a Kubernetes object"),
        ("kind: hunter2", 'no "apiVersion"'),
        ('{"a": "hunter2\\ud83d"}', "Unicode"),
    ],
)
def test_an_error_names_the_cause_and_quotes_nothing(text, cause):
    with pytest.raises(DiagnosticError) as caught:
        read_objects(text, "app.yaml")
    assert cause in str(caught.value)
    assert "app.yaml" in str(caught.value)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40)),
        "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(300)),
        "[" * 300 + "]" * 300,
        '{"a":' * 300 + "1" + "}" * 300,
        '{"a":' * 50_000,
    ],
    ids=["wide aliases", "deep aliases", "deep", "deep JSON", "deeper JSON"],
)
def test_input_past_the_limits_is_refused(text):
    with pytest.raises(LimitError):
        read_documents(text)


TEXTS = st.text() | st.text(" \n\t:#-=<.0189exy'\"") | st.sampled_from(["<<", "no", "1:30", "a\n\n", ".nan"])
SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.just(0.25) | TEXTS
DATA = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(DATA, st.booleans())
def test_what_is_written_reads_back(data, ascii_only):
    assert read_documents(write_document({"a": data}, ascii_only=ascii_only))[0].data == {"a": data}


def test_manifest_encode_writes_what_the_provider_does():
    values = [1.5, "1", "y", "a\nb\n", None, {}, "", "=", "2001-01-01", "1:30", "é", "a: b", "a \nb", [1, [2]]]
    manifest = {"kind": "X", "apiVersion": "v1", "metadata": {"b": 1, "a10": 2, "a2": 3, "B": 1, "_": 2}, "z": values}
    expected = (
        "apiVersion: v1\nkind: X\nmetadata:\n  _: 2\n  B: 1\n  a2: 3\n  a10: 2\n  b: 1\nz:\n"
        '- 1.5\n- "1"\n- "y"\n- |\n  a\n  b\n- null\n- {}\n- ""\n- =\n- "2001-01-01"\n- "1:30"\n- é\n'
        "- 'a: b'\n- \"a \\nb\"\n- - 1\n  - - 2\n"
    )
    value = from_plain(manifest)
    assert call("manifest_encode", value) == expected
    assert call("manifest_encode", [value, value]) == f"---\n{expected}---\n{expected}"
    assert call("manifest_decode", sensitive(expected)) == sensitive(value)
    assert call("manifest_decode_multi", f"# none\n---\n{expected}---\n{expected}") == [value, value]
    assert isinstance(call("manifest_decode", UNKNOWN), Unknown)


@pytest.mark.parametrize(
    ("name", "argument", "cause"),
    [
        ("manifest_decode", "", "no manifest"),
        ("manifest_decode", "{apiVersion: v1, kind: A, metadata: {}}\n---\n" * 2, "manifest_decode_multi"),
        ("manifest_decode_multi", "{apiVersion: v1, kind: A}", "metadata"),
        ("manifest_decode_multi", "a: [", "invalid YAML"),
        ("manifest_encode", {"a": 1}, "apiVersion"),
    ],
)
def test_the_functions_refuse_what_the_provider_does(name, argument, cause):
    with pytest.raises(DiagnosticError, match=cause):
        call(name, argument)
