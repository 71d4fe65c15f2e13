"""A provider is one class and one row in a table. CONTRIBUTING.md points here as its example."""

import pytest

from hclk8s.base.structs import replace
from hclk8s.config.schema import AttributeSchema, BlockSchema
from hclk8s.engine.gate.facts import NO_TIES, without_data
from hclk8s.engine.model.changes import Action, Change
from hclk8s.engine.model.options import Mode
from hclk8s.engine.provider import Result
from hclk8s.hcl.types import STRING
from hclk8s.operations.runs.native import NATIVE_PROVIDERS
from hclk8s.providers.base import ProviderBase
from hclk8s.state.model import Put
from hclk8s.state.records import PluginRecord
from tests.support.folders import Folder

SHELF = {}
SCHEMA = BlockSchema({"text": AttributeSchema(STRING, required=True)})


class NoteProvider(ProviderBase):
    """Keeps each note in a dictionary, under its address."""

    async def plan(self, request):
        before, after = SHELF.get(request.block.address), request.block.decode(SCHEMA)
        return replace(
            request.new_change(Change),
            action=Action.NONE if before == after else Action.UPDATE if before else Action.CREATE,
            record=request.claim_own(PluginRecord),
            before=before,
            after=after,
            attributes=after,
            arguments=after,
        )

    async def contents(self, record, change):
        return without_data(record)

    async def ties(self, deletions, draft):
        return [NO_TIES for _ in deletions]

    async def apply(self, block, change):
        SHELF[change.address] = note = block.decode(SCHEMA)
        record = PluginRecord(change.address, change.provider, source="example.test/shelf/note", attributes=note)
        self.run.journal.note(Put(record))
        return Result(note)

    async def delete(self, clearance, change):
        del SHELF[clearance.record.address]
        return Result()


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.setitem(NATIVE_PROVIDERS, "note", NoteProvider)
    SHELF.clear()
    return Folder(tmp_path, "", "").write(
        'resource "note_text" "a" { text = "one" }\nresource "note_text" "b" { text = "${note_text.a.text}!" }\n'
    )


def test_it_creates_updates_repairs_and_deletes(notes):
    notes.settle()
    assert list(SHELF.values()) == [{"text": "one"}, {"text": "one!"}]
    assert notes.edit('"one"', '"two"').actions() == {"note_text.a": "update", "note_text.b": "update"}
    notes.settle()
    SHELF.popitem()
    assert notes.actions() == {"note_text.b": "create"}
    notes.settle()
    notes.destroy()
    assert SHELF == {}


def test_the_gate_guards_it(notes):
    notes.edit('{ text = "one" }', '{\n text = "one"\n lifecycle { prevent_destroy = true }\n}').settle()
    assert "prevent_destroy" in notes.refusal(mode=Mode.DESTROY)


def test_a_provider_must_say_what_a_deletion_loses_and_how_it_is_done():
    assert ProviderBase.__abstractmethods__ == {"plan", "apply", "contents", "ties", "delete"}
