"""Files of versions 1 and 2, and their journals."""

import json
from pathlib import Path

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.legacy.migration import load_earlier as load
from tests.legacy.earlier import CLAIM, CONFIG_MAP, files_in, frozen, hostless, write_files
from tests.legacy.samples import varied_state, varied_state_2

SAMPLES = Path(__file__).parents[2] / "state" / "samples"
SAMPLE_1, SAMPLE = ((SAMPLES / f"version-{number}.json").read_bytes() for number in (1, 2))


@pytest.mark.parametrize(("content", "expected"), [(SAMPLE_1, varied_state), (SAMPLE, varied_state_2)], ids=["1", "2"])
def test_a_frozen_sample_opens_whole_and_is_whole_once_migrated(new_stack, content, expected):
    assert load(content, "sample") == expected()
    stack = new_stack("local", blocks=())
    write_files(stack.folder, {"state/default.json": content})
    stack.migrate()
    after, before = stack.store().read(), expected()
    assert (hostless(after), after.intents, after.clusters) == (hostless(before), before.intents, before.clusters)
    assert [each[:2] for each in after.outputs.values()] == [each[:2] for each in before.outputs.values()]
    assert (stack.folder / "state" / "default.json.backup").read_bytes() == content


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + SAMPLE,
        SAMPLE.replace(b"\n", b"\r\n"),
        SAMPLE.rstrip(),
        SAMPLE.decode().encode("utf-16"),
        json.dumps(json.loads(SAMPLE), sort_keys=True).encode(),
    ],
    ids=["byte order mark", "CRLF", "no last newline", "PowerShell redirection", "sorted keys"],
)
def test_a_state_opens_however_it_was_saved(content):
    assert load(content, "sample") == varied_state_2()


def test_a_document_that_only_quotes_the_format_is_not_of_it():
    document = {"version": 4, "terraform_version": "1.11.5", "serial": 1, "lineage": "a", "outputs": json.loads(SAMPLE)}
    assert load(json.dumps(document).encode(), "document") is None


@pytest.fixture
def stack(new_stack):
    return new_stack("local").install()


@pytest.fixture
def journal(stack):
    return stack.folder / "state" / "default.json.journal"


def test_a_torn_last_line_is_dropped(stack, journal):
    journal.write_bytes(journal.read_bytes() + b'[{"remove": "%s"}' % CONFIG_MAP.encode())
    assert {CONFIG_MAP, f"{CLAIM}[0]"} <= stack.migrate().records.keys()


@pytest.mark.parametrize("number", [0, 1, 2])
def test_other_damage_to_the_journal_stops_the_run(stack, journal, number):
    lines = journal.read_bytes().splitlines(keepends=True)
    lines[number] = lines[number][:30] + b"\n"
    journal.write_bytes(b"".join(lines))
    before = files_in(stack.folder)
    with pytest.raises(DiagnosticError, match="damaged"):
        stack.migrate()
    assert files_in(stack.folder) == before


def test_a_journal_that_outlived_its_save_is_not_replayed(stack, journal):
    journal.write_bytes(journal.read_bytes().replace(b'"serial":2', b'"serial":1', 1))
    assert stack.store().read().records[CONFIG_MAP].sent["data"] == {"release": "1"}


def test_a_journal_without_its_state_is_refused(stack):
    (stack.folder / "state" / "default.json").unlink()
    with pytest.raises(DiagnosticError, match="is missing"):
        stack.store().read()


def test_a_first_run_that_was_killed_left_only_a_journal(stack, journal):
    (stack.folder / "state" / "default.json").unlink()
    journal.write_bytes(journal.read_bytes().replace(b'"serial":2', b'"serial":0', 1))
    assert stack.migrate().records.keys() == stack.store().read().records.keys() == {CONFIG_MAP, f"{CLAIM}[0]"}
    assert not journal.exists()


def test_a_file_that_is_past_recognition_is_not_passed_over_for_terraforms(new_stack):
    stack = new_stack("local-block")
    write_files(stack.folder, {"state/default.json": b"\0" * 100})
    with pytest.raises(DiagnosticError, match="damaged"):
        stack.store().read()


@pytest.mark.parametrize("in_journal", [False, True])
def test_a_state_with_a_secrets_text_as_a_key_loses_the_text_and_nothing_else(new_stack, offline_cli, in_journal):
    text = "kind: Secret\nmetadata: {name: db, namespace: shop}\nstringData: {password: hunter2}\n"
    stack, old = new_stack("local"), json.loads(frozen("merge-left")["state/default.json"])
    del old["terraform"]
    old["outputs"], old["records"][0]["address"]["key"] = {}, text
    if in_journal:
        header = {name: old[name] for name in ("format", "version", "lineage", "serial")}
        lines = f"{json.dumps(header)}\n{json.dumps([{'put': old['records'].pop()}])}\n"
        write_files(stack.folder, {"state/default.json.journal": lines.encode()})
    block = b'resource "terraform_data" "kept" {\n for_each = toset([file("all.yaml")])\n input = "as it was"\n}\n'
    write_files(
        stack.folder, {"state/default.json": json.dumps(old).encode(), "all.yaml": text.encode(), "main.tf": block}
    )
    assert "No changes" in offline_cli(stack.folder, "apply", "-auto-approve").checked().out
    assert list(stack.store().read().records) == ['terraform_data.kept["Secret shop/db"]']
    assert not [name for name, content in files_in(stack.folder / "state").items() if b"hunter2" in content]


def changed(*path, to, sample=SAMPLE_1):
    document = holder = json.loads(sample)
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = to
    return json.dumps(document).encode()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'{\n  "format": "hclk8s-state", ', "line 2, column 29"),
        (b'{"format": "hclk8s-state", "a": "\xff"}', "not UTF-8"),
        (changed("version", to=3), "format version 3"),
        (changed("records", 0, "kind", to="bucket", sample=SAMPLE), "records[0].kind: expected one of"),
        (changed("records", 0, "uid", to="a", sample=SAMPLE), "records[0]: unknown field 'uid'"),
        (changed("serial", to=True), "serial: expected a whole number, found true or false"),
        (changed("records", 1, "uid", to=5), "records[1].uid: expected a string"),
        (changed("records", 0, "snet", to={}), "records[0]: unknown field 'snet'"),
        (changed("records", 0, "status", to="gone"), "records[0].status: expected one of"),
        (changed("records", 2, "address", "module", 1, "key", to=1.5), "records[2].address.module[1].key"),
        (changed("records", 1, "status", to="ready"), "records[1]: a second record with that address"),
        (changed("outputs", "ports", "value", to={"lst": []}), "outputs.ports.value: not a stored value"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_told_with_its_place(content, expected):
    with pytest.raises(DiagnosticError) as raised:
        load(content, "the.json")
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
    paths = [each for each in typed_paths(json.loads(sample)) if each != ("format",)]
    assert len(paths) > 100
    for path in paths:
        with pytest.raises(DiagnosticError, match="damaged"):
            load(changed(*path, to=0.5, sample=sample), "state")
