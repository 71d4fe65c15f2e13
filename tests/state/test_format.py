"""Terraform's document, with our notes in it."""

import json
from pathlib import Path

import pytest
from msgspec.structs import fields

from hclk8s.base.structs import replace
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.hcl.numbers import parse_number
from hclk8s.state.document.reading import read_document
from hclk8s.state.document.writing import DocumentWriter, with_header, write_document
from hclk8s.state.model import Put, Remove, State
from hclk8s.state.records import BuiltinRecord, ObjectRecord, PluginRecord, Record, RequestRecord, Status
from tests.state.samples import record, varied_state

REFERENCE = Path(__file__).parents[2] / "state"
SAMPLE = (REFERENCE / "samples" / "version-3.json").read_bytes()
KUBERNETES = 'provider["registry.terraform.io/hashicorp/kubernetes"]'


def test_the_frozen_sample_opens_whole():
    assert read_document(SAMPLE, "sample") == varied_state()


def test_a_state_is_written_as_the_sample():
    assert write_document(varied_state()) == SAMPLE


def test_every_field_of_our_notes_is_in_the_sample_and_the_reference():
    record_types = (ObjectRecord, RequestRecord, BuiltinRecord, PluginRecord)
    names = {each.name for kind in record_types for each in fields(kind)} - {each.name for each in fields(Record)}
    assert names <= {name for notes in json.loads(SAMPLE)["hclk8s"]["instances"].values() for name in notes}
    assert [name for name in names if f"`{name}`" not in (REFERENCE / "README.md").read_text()] == []


@pytest.mark.parametrize(
    "content",
    [b"\xef\xbb\xbf" + SAMPLE, SAMPLE.replace(b"\n", b"\r\n"), SAMPLE.rstrip(), SAMPLE.decode().encode("utf-16")],
    ids=["byte order mark", "CRLF", "no last newline", "PowerShell redirection"],
)
def test_a_state_opens_however_it_was_saved(content):
    assert read_document(content, "sample") == varied_state()


def test_wide_numbers_and_odd_text_survive():
    odd = {"whole": 10**30 + 1, "fine": parse_number("0.1234567890123456789012345"), "text": "\u2028\n\0\ud800"}
    state = State()
    state.play(Put(record("odd", sent=odd, attributes=odd)))
    assert read_document(write_document(state), "state").records == state.records


def test_a_writer_that_remembers_its_lines_writes_what_a_new_one_does():
    state, writer = varied_state(), DocumentWriter()
    for entry in (Put(record("new")), Put(record("old", status=Status.TAINTED)), Remove(record("next").key)):
        state.play(entry)
        assert with_header(state, writer.body(state)) == write_document(state)


def document(provider=KUBERNETES, **instance):
    resource = {"mode": "managed", "type": "t", "name": "n", "provider": provider}
    instances = [{"schema_version": 0, "attributes": {"id": "a"}, "sensitive_attributes": []} | instance]
    header = {"version": 4, "terraform_version": "9.9.9", "serial": 3, "lineage": "l", "outputs": {}}
    return header | {"resources": [resource | {"instances": instances}]}


def read(data):
    return read_document(json.dumps(data).encode(), "the.json")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("provider.kubernetes.eu", "kubernetes.eu"),
        (
            'module.a.module.provider.provider["registry.terraform.io/alekc/kubectl"]',
            "module.a.module.provider.kubectl",
        ),
        ('provider["registry.opentofu.org/hashicorp/kubernetes"].each["eu"]', 'kubernetes.each["eu"]'),
    ],
)
def test_provider_addresses(written, expected):
    (found,) = read(document(written, deposed="00abcdef")).records.values()
    assert (found.provider, found.deposed) == (expected, "00abcdef")


@pytest.mark.parametrize("host", ["registry.opentofu.org", "registry.terraform.io", "example.test:8443"])
def test_what_we_do_not_understand_is_written_back(host):
    data = document(f'provider["{host}/acme/t"].eu', later={"a": [1]}, skip_destroy=True, private="e30=")
    data["resources"][0]["later"] = "b"
    data["outputs"]["o"] = {"value": [], "type": ["list", "bool"], "deprecated": "Use p."}
    data |= {"check_results": None, "later": [1.5]}
    written = json.loads(write_document(read(data)))
    del written["hclk8s"]
    assert written == data


def test_an_output_that_does_not_fit_its_type_is_read_as_it_stands():
    data = document() | {"outputs": {"o": {"value": "n/a", "type": "number"}}}
    assert read(data).outputs["o"].value == "n/a"


def test_a_taint_by_another_tool_outranks_our_notes():
    state = State(records={record("a").key: record("a", status=Status.PENDING)})
    data = json.loads(write_document(state))
    data["resources"][0]["instances"][0]["status"] = "tainted"
    assert list(read(data).records.values()) == [replace(record("a"), status=Status.TAINTED)]


def changed(*path, to):
    data = holder = json.loads(SAMPLE)
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = to
    return data


OLD = ("hclk8s", "instances", record("old").key)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b" ", "it is empty"),
        (b'{\n  "serial": ', "line 2, column 13"),
        (b'{"a": NaN}', "NaN is no number"),
        (b"[]", "expected an object, found a list"),
        (b'{"a": "\xff"}', "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        ({"name": "shop"}, "version: missing"),
        ({"version": 3}, "has version 3"),
        ({"version": 5}, "Upgrade hclk8s"),
        ({"format_version": "1.0"}, "show -json"),
        ({"version": 3, "backend": {}}, "terraform init"),
        (changed("hclk8s", "version", to=4), "format version 4"),
        (changed("serial", to=True), "serial: expected a whole number, found true or false"),
        (changed(*OLD, "kind", to="bucket"), "kind: expected one of"),
        (changed(*OLD, "uid", to=5), "uid: expected a string"),
        (changed(*OLD, "snet", to={}), "unknown field 'snet'"),
        (changed("outputs", "ports", to={"type": "string"}), "outputs.ports.value: missing"),
        (document(index_key=[]), "resources[0].instances[0].index_key"),
        (document(status="gone"), "status: expected tainted"),
        (document("aws"), "not a provider's address"),
        (document(attributes=None), "attributes: missing"),
        (document() | {"resources": document()["resources"] * 2}, "a second instance"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_told_with_its_place(content, expected):
    with pytest.raises(DiagnosticError) as raised:
        read_document(content, "the.json") if isinstance(content, bytes) else read(content)
    assert expected in str(raised.value)
    assert "the.json" in str(raised.value)


#: The format leaves the insides of these free.
FREE = ("sent", "returned", "request", "answer", "spec", "attributes", "input", "triggers_replace", "outputs")
UNCHECKED = ("value", "type", "delete_timeout", "terraform_version", "skip_destroy", "identifier")


def typed_paths(node, path=()):
    for step, child in node.items() if isinstance(node, dict) else enumerate(node):
        if step not in UNCHECKED:
            yield (*path, step)
            if isinstance(child, dict | list) and step not in FREE:
                yield from typed_paths(child, (*path, step))


def test_a_wrong_type_anywhere_is_damage():
    paths = list(typed_paths(json.loads(SAMPLE)))
    assert len(paths) > 100
    for path in paths:
        with pytest.raises(DiagnosticError, match="damaged"):
            read(changed(*path, to=0.5))
