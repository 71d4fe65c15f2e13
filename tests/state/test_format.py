import json
from dataclasses import fields
from pathlib import Path

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.format.current import dump_entries, dump_state, load_entries, load_state
from hclk8s.state.model import Intend, Put, Remove, State
from hclk8s.state.records import BuiltinRecord, ObjectRecord, PluginRecord, RequestRecord
from tests.state.samples import record, varied_state, varied_state_2

REFERENCE = Path(__file__).parents[2] / "state"
SAMPLE_1, SAMPLE = ((REFERENCE / "samples" / f"version-{number}.json").read_bytes() for number in (1, 2))


def test_the_frozen_version_1_sample_opens_whole():
    state = load_state(SAMPLE_1, "sample")
    assert (state, state.is_outdated) == (varied_state(), True)


def test_the_frozen_version_2_sample_opens_whole():
    state = load_state(SAMPLE, "sample")
    assert (state, state.is_outdated) == (varied_state_2(), False)


def test_a_state_is_written_as_the_sample_of_its_version():
    assert dump_state(varied_state_2()) == SAMPLE


def test_every_field_is_in_the_sample_and_the_reference():
    names = {each.name for stored in varied_state_2().records.values() for each in fields(stored)}
    assert {type(each) for each in varied_state_2().records.values()} == {
        ObjectRecord,
        RequestRecord,
        BuiltinRecord,
        PluginRecord,
    }
    assert names | {"kind"} == {name for each in json.loads(SAMPLE)["records"] for name in each}
    assert [name for name in names if f"`{name}`" not in (REFERENCE / "README.md").read_text()] == []


@pytest.mark.parametrize(
    "content",
    [b"\xef\xbb\xbf" + SAMPLE, SAMPLE.replace(b"\n", b"\r\n"), SAMPLE.rstrip(), SAMPLE.decode().encode("utf-16")],
    ids=["byte order mark", "CRLF", "no last newline", "PowerShell redirection"],
)
def test_a_state_opens_however_it_was_saved(content):
    assert load_state(content, "sample") == varied_state_2()


def test_wide_numbers_and_odd_text_survive():
    state, odd = State(), record("odd", sent={"number": 10**30 + 1, "text": "\u2028\n\0\ud800"})
    state.play(Put(odd))
    assert load_state(dump_state(state), "state") == state
    assert load_entries(dump_entries([Put(odd)])) == (Put(odd),)


def test_a_batch_is_one_line():
    entries = (Intend(record("a", sent={"text": "x\ny"})), Put(record("a")), Remove("key"))
    line = dump_entries(entries)
    assert line.count(b"\n") == 1
    assert [(type(each), each) for each in load_entries(line)] == [(type(each), each) for each in entries]


def changed(*path, to, sample=SAMPLE_1):
    document = holder = json.loads(sample)
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = to
    return json.dumps(document).encode()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "it is empty"),
        (b'{\n  "format": ', "line 2, column 13"),
        (b"[]", "expected an object, found a list"),
        (b'{"a": "\xff"}', "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (changed("version", to=3), "format version 3"),
        (changed("records", 0, "kind", to="bucket", sample=SAMPLE), "records[0].kind: expected one of"),
        (changed("records", 0, "uid", to="a", sample=SAMPLE), "records[0]: unknown field 'uid'"),
        (changed("serial", to=True), "serial: expected a whole number, found true or false"),
        (changed("records", 1, "uid", to=5), "records[1].uid: expected a string"),
        (changed("records", 0, "snet", to={}), "records[0]: unknown field 'snet'"),
        (changed("records", 0, "status", to="gone"), "records[0].status: expected one of"),
        (changed("records", 2, "address", "module", 1, "key", to=1.5), "records[2].address.module[1].key"),
        (changed("records", 1, "status", to="ready"), "records[1]: a second record for kubernetes_config_map_v1.old"),
        (changed("outputs", "ports", "value", to={"lst": []}), "outputs.ports.value: not a stored value"),
        (b'{"version": 4, "terraform_version": "1.11.5"}', "state import-terraform"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_told_with_its_place(content, expected):
    with pytest.raises(DiagnosticError) as raised:
        load_state(content, "the.json")
    assert expected in str(raised.value)
    assert "the.json" in str(raised.value)


FREE = (
    "sent",
    "returned",
    "settings",
    "helm_release.cache",
    "request",
    "answer",
    "spec",
    "resource_identity",
    "input",
    "triggers_replace",
)


def typed_paths(node, path=()):
    """All but what is inside the fields that the format leaves free."""
    for step, child in node.items() if isinstance(node, dict) else enumerate(node):
        if step not in ("attributes", "value", "delete_timeout"):
            yield (*path, step)
            if isinstance(child, dict | list) and step not in FREE:
                yield from typed_paths(child, (*path, step))


@pytest.mark.parametrize("sample", [SAMPLE_1, SAMPLE], ids=["version 1", "version 2"])
def test_a_wrong_type_anywhere_is_damage(sample):
    paths = list(typed_paths(json.loads(sample)))
    assert len(paths) > 100
    for path in paths:
        with pytest.raises(DiagnosticError, match="damaged"):
            load_state(changed(*path, to=0.5, sample=sample), "state")
