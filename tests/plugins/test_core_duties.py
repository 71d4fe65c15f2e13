"""Identities, `provider_meta`, and the rarer rules of Terraform's node_resource_abstract_instance.go."""

import json

from hclk8s.base.structs import replace
from hclk8s.cli.json_views.plan import importing_json
from tests.plugins.test_lifecycle import thing


def import_block(label, key):
    return f"import {{\n to = {label}\n {key}\n}}\n"


def test_an_object_is_imported_by_its_identity_which_is_kept_and_upgraded(fake, monkeypatch):
    found = {"id": "id-a", "name": "a", "size": None, "fault": None, "key_wo": None, "tier": "basic"}
    (fake.path / "things").mkdir()
    (fake.path / "things" / "a").write_text(json.dumps({"thing": found}))
    fake.write(thing() + import_block("fake_thing.a", 'identity = { name = "a", zone = 1 }'))
    assert importing_json(fake.plan().changes[0]) == {"identity": {"name": "a", "zone": 1}}
    assert fake.apply().counts == (1, 0, 0, 0, 0)
    assert fake.records["fake_thing.a"].resource_identity == {"name": "a", "zone": "1"}

    def use_plugin(version):
        monkeypatch.setattr("hclk8s.plugins.plugin.read_cache", lambda *_: None)
        monkeypatch.setattr("hclk8s.plugins.plugin.write_cache", lambda *_: None)
        fake.settings = replace(fake.settings, environ={"FAKE_IDENTITY": version})

    use_plugin("1")
    fake.apply()
    record = fake.records["fake_thing.a"]
    assert (record.resource_identity["zone"], record.identity_version) == ("upgraded", 1)
    use_plugin("0")
    assert "It has identity version 1" in fake.refusal()


def test_a_bad_identity_is_refused(fake):
    said = fake.write(
        "".join(map(thing, "abcde"))
        + 'resource "fake_item" "a" { name = "a" }\nresource "terraform_data" "a" {}\n'
        + import_block("fake_thing.a", 'identity = { name = "a", zome = "x" }')
        + import_block("fake_thing.b", 'identity = { zone = "x" }')
        + import_block("fake_thing.c", 'identity = "c"')
        + import_block("fake_thing.d", 'identity = { name = sensitive("d") }')
        + import_block("fake_thing.e", 'identity = { name = "e" }')
        + import_block("fake_item.a", 'identity = { name = "a" }')
        + import_block("terraform_data.a", 'identity = { id = "a" }')
    ).refusal()
    for expected in (
        'has no "zome". Did you mean "zone"?',
        'needs "name"',
        "must be an object",
        "cannot be sensitive",
        "no object with the identity 'name=e'",
        "A fake_item can be imported only",
        "A terraform_data can be imported only",
    ):
        assert expected in said
    assert "and not both" in fake.write(thing() + import_block("fake_thing.a", 'id = "a"\nidentity = {}')).refusal()


def test_only_its_own_module_sends_provider_meta(fake):
    (fake.path / "m").mkdir()
    fake.write(thing("inner"), "m/main.tf")
    meta = 'terraform {\n provider_meta "fake" { team = "web" }\n}\nmodule "m" { source = "./m" }\n'
    fake.write(meta + thing()).apply()
    sent = (fake.path / "meta").read_text().splitlines()
    assert sent == ["PlanResourceChange web", "PlanResourceChange web", "ApplyResourceChange web"]


def test_a_write_only_argument_forces_a_replacement_and_a_read_only_one_can_be_ignored(fake):
    fake.write(
        thing("a", 'fault = "rekey"') + thing("b", 'fault = "churn"\nlifecycle { ignore_changes = [id] }')
    ).apply()
    assert fake.edit('"rekey"', '"rekey"\nkey_wo = "new"').actions() == {"fake_thing.a": "replace"}


def test_a_deferred_read_does_not_pass_for_a_deletion(fake):
    fake.write(thing(body='fault = "defer"')).apply()
    assert "has put off its answer" in fake.refusal()
