import json
from pathlib import Path

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.providers.kubernetes.stored import records
from hclk8s.state.format.current import dump_entries, dump_state, load_entries, load_state
from hclk8s.state.model import Intend, Put, Remove, State
from tests.state.samples import record, varied_state

REFERENCE = Path(__file__).parents[2] / "state"
SAMPLE = (REFERENCE / "samples" / "version-1.json").read_bytes()


def test_the_frozen_version_1_sample_opens_whole():
    assert load_state(SAMPLE, "sample") == varied_state()


def test_a_state_is_written_as_the_sample_of_its_version():
    assert dump_state(varied_state()) == SAMPLE


def test_every_setting_is_in_the_sample_and_the_reference():
    keys = {key for name, key in vars(records).items() if name.isupper() and isinstance(key, str)}
    assert keys == {key for each in varied_state().records.values() for key in each.settings}
    assert [key for key in keys if f"| `{key}` |" not in (REFERENCE / "README.md").read_text()] == []


@pytest.mark.parametrize(
    "content",
    [b"\xef\xbb\xbf" + SAMPLE, SAMPLE.replace(b"\n", b"\r\n"), SAMPLE.rstrip(), SAMPLE.decode().encode("utf-16")],
    ids=["byte order mark", "CRLF", "no last newline", "PowerShell redirection"],
)
def test_a_state_opens_however_it_was_saved(content):
    assert load_state(content, "sample") == varied_state()


def test_wide_numbers_and_odd_text_survive():
    state, odd = State(), record("odd", attributes={"number": 10**30 + 1, "text": "\u2028\n\0\ud800"})
    state.play(Put(odd))
    assert load_state(dump_state(state), "state") == state
    assert load_entries(dump_entries([Put(odd)])) == (Put(odd),)


def test_a_batch_is_one_line():
    entries = (Intend(record("a", sent={"text": "x\ny"})), Put(record("a")), Remove("key"))
    line = dump_entries(entries)
    assert line.count(b"\n") == 1
    assert [(type(each), each) for each in load_entries(line)] == [(type(each), each) for each in entries]


def changed(*path, to):
    document = holder = json.loads(SAMPLE)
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
        (changed("version", to=2), "format version 2"),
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


def typed_paths(node, path=()):
    """All but what is inside the fields that the format leaves free."""
    for step, child in node.items() if isinstance(node, dict) else enumerate(node):
        if step not in ("attributes", "value"):
            yield (*path, step)
            if isinstance(child, dict | list) and step not in ("sent", "returned", "settings", "helm_release.cache"):
                yield from typed_paths(child, (*path, step))


def test_a_wrong_type_anywhere_is_damage():
    paths = list(typed_paths(json.loads(SAMPLE)))
    assert len(paths) > 100
    for path in paths:
        with pytest.raises(DiagnosticError, match="damaged"):
            load_state(changed(*path, to=0.5), "state")
