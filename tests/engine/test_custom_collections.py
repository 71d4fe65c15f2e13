"""Maps and lists in a custom resource that lose all that they hold, which server-side apply alone makes null."""

import json

import pytest

from tests.support.blocks import widget, widget_definition

DEFINITION = widget_definition("""
  size  = { type = "integer" }
  tags  = { type = "array", items = { type = "string" }, "x-kubernetes-list-type" = "set" }
  notes = { type = "object", additionalProperties = { type = "string" } }
  free  = { type = "object", "x-kubernetes-preserve-unknown-fields" = true }
""")
FILLED = 'tags = ["a"], notes = { a = "b" }, free = { a = { b = 1 } }'


@pytest.fixture
def widgets(folder, namespace):
    yield f"widgets.{namespace}.example.test"
    folder.destroy()


def test_collections_added_by_hand_go(folder, live, by_hand, widgets):
    folder.write(DEFINITION + widget()).apply()
    added = {"tags": ["a"], "notes": {"a": "b"}, "free": {"a": {"b": 1}}}
    by_hand("patch", widgets, "web", "--type=merge", "-p", json.dumps({"spec": added}))
    folder.settle()
    assert live(widgets)["spec"] == {"size": 1}


def test_a_controllers_entry_keeps_the_map_that_we_drop(folder, live, by_hand, widgets):
    folder.write(DEFINITION + widget(f"size = 1, {FILLED}")).apply()
    patch = json.dumps({"spec": {"notes": {"theirs": "1"}}})
    by_hand("patch", widgets, "web", "--type=merge", "--field-manager=operator", "-p", patch)
    folder.edit(f", {FILLED}", "").settle()
    assert live(widgets)["spec"] == {"size": 1, "notes": {"theirs": "1"}}


def test_collections_can_be_declared_empty(folder, live, widgets):
    folder.write(DEFINITION + widget(FILLED)).apply()
    folder.edit(FILLED, "tags = [], notes = {}, free = { a = {} }").settle()
    assert live(widgets)["spec"] == {"tags": [], "notes": {}, "free": {"a": {}}}
