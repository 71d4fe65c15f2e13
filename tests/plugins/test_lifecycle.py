"""Core's duties towards a plugin."""

import gzip
import sys

import pytest

from hclk8s.engine.model.changes import Counts
from hclk8s.engine.model.events import Finished
from hclk8s.engine.model.options import Mode
from tests.support.commands import run


def thing(label="a", body="", name=None):
    return f'resource "fake_thing" "{label}" {{\n name = "{name or label}"\n {body}\n}}\n'


def errors(applied):
    return "\n".join(map(str, applied.errors))


def test_an_object_is_created_updated_repaired_replaced_and_deleted(fake):
    fake.write(thing(body='size = "1"')).settle()
    assert fake.edit('"1"', '"2"').actions() == {"fake_thing.a": "update"}
    fake.settle()
    path = fake.path / "things" / "a"
    path.write_text(path.read_text().replace('"2"', '"3"'))
    assert fake.plan(refresh=False).is_empty
    assert [each.path for each in fake.plan().changes[0].drift] == [("size",)]
    fake.settle()
    path.unlink()
    assert fake.plan().changes[0].reason == "it was deleted outside hclk8s"
    fake.settle()
    assert fake.edit('name = "a"', 'name = "b"').plan().changes[0].replace_paths == (("name",),)
    fake.settle()
    assert list(fake.things) == ["b"]
    fake.write("locals {}").settle()
    assert (fake.things, fake.records) == ({}, {})


def test_a_deletion_passes_the_gate(fake):
    fake.write(thing(body="lifecycle { prevent_destroy = true }")).apply()
    assert "prevent_destroy" in fake.refusal(mode=Mode.DESTROY)
    assert "prevent_destroy" in fake.edit('name = "a"', 'name = "b"').refusal()
    fake.write("removed {\n from = fake_thing.a\n lifecycle { destroy = false }\n}").settle()
    assert (list(fake.things), fake.records) == (["a"], {})


def test_dependents_are_deleted_first_and_created_last(fake):
    fake.write(thing() + thing("b", name="in-${fake_thing.a.id}")).apply()
    fake.events.clear()
    fake.edit('name = "a"', 'name = "c"').settle()
    steps = [f"{each.operation} {each.address.name}" for each in fake.events if isinstance(each, Finished)]
    assert steps == ["delete b", "delete a", "create a", "create b"]


@pytest.mark.parametrize("ignored", ["[size]", "all"])
def test_ignored_changes_are_used_only_by_a_creation(fake, ignored):
    fake.write(thing(body=f'size = "1"\n lifecycle {{ ignore_changes = {ignored} }}')).apply()
    assert fake.edit('"1"', '"2"').plan().is_empty
    fake.apply(replace=("fake_thing.a",))
    assert fake.things["a"]["thing"]["size"] == "2"


def test_a_deposed_object_stays_in_state_until_it_is_deleted(fake):
    first = "lifecycle { create_before_destroy = true }"
    fake.write(thing(body=f'fault = "cling"\n {first}')).apply()
    assert "refused" in errors(fake.write(thing(body=f'fault = "refuse"\n {first}', name="b")).attempt())
    assert [(each.id, each.deposed) for each in fake.records.values()] == [("id-a", "")]
    assert "still in use" in errors(fake.write(thing(body=first, name="b")).attempt())
    assert {(each.id, bool(each.deposed)) for each in fake.records.values()} == {("id-a", True), ("id-b", False)}
    path = fake.path / "things" / "a"
    path.write_text(path.read_text().replace('"cling"', "null"))
    fake.settle()
    assert list(fake.things) == ["b"]


def test_a_half_made_object_is_tainted(fake, offline_cli):
    assert "half made" in errors(fake.write(thing(body='fault = "half"')).attempt())
    assert fake.write(thing()).actions() == {"fake_thing.a": "replace"}
    assert "successfully untainted" in offline_cli(fake.path, "untaint", "fake_thing.a").checked().out
    assert fake.actions() == {"fake_thing.a": "update"}
    assert "not tainted" in offline_cli(fake.path, "untaint", "fake_thing.a").err
    assert offline_cli(fake.path, "taint", "fake_thing.b").code == 1
    offline_cli(fake.path, "taint", "-allow-missing", "fake_thing.b").checked()
    offline_cli(fake.path, "taint", "fake_thing.a").checked()
    assert fake.plan().changes[0].reason == "it is tainted"


def test_a_move_across_types_asks_the_plugin(fake):
    fake.write(thing()).apply()
    fake.write(
        thing().replace("fake_thing", "fake_item") + "moved {\n from = fake_thing.a\n to = fake_item.a\n}"
    ).settle()
    assert (list(fake.records), fake.calls.count("MoveResourceState"), fake.calls.count("ApplyResourceChange")) == (
        ["fake_item.a"],
        1,
        1,
    )


def test_state_of_a_newer_plugin_is_refused(fake):
    fake.write(thing()).apply()
    state = fake.path / "state" / "default.json"
    state.write_text(state.read_text().replace('"schema_version":1', '"schema_version":2'))
    assert "written by a newer plugin" in fake.refusal()


def test_an_ephemeral_value_reaches_a_write_only_argument_and_nothing_that_is_kept(fake, offline_cli):
    fake.write(
        'ephemeral "fake_token" "t" {}\n'
        + thing(body='key_wo = ephemeral.fake_token.t.token\n provisioner "local-exec" { command = "sleep 0.3" }')
    )
    offline_cli(fake.path, "plan", "-out=saved").checked()
    offline_cli(fake.path, "apply", "saved").checked()
    assert fake.things["a"]["key"] == "open-sesame"
    assert "sesame" not in fake.state_text + gzip.decompress((fake.path / "saved").read_bytes()).decode()
    assert fake.calls.count("OpenEphemeralResource") == fake.calls.count("CloseEphemeralResource") == 2
    assert "RenewEphemeralResource" in fake.calls
    assert "size is not write-only" in fake.edit("key_wo", "size").refusal()


def test_a_change_of_marks_alone_calls_no_plugin(fake):
    fake.write(thing(body='size = "large"')).apply()
    assert fake.edit('"large"', 'sensitive("large")').actions() == {"fake_thing.a": "update"}
    fake.settle()
    assert (fake.calls.count("ApplyResourceChange"), fake.records["fake_thing.a"].sensitive_paths) == (1, (("size",),))


def test_a_plugins_error_quotes_no_secret(fake):
    said = errors(fake.write(thing(body='size = sensitive("hunter2")\n fault = "refuse"')).attempt())
    assert "The size (sensitive value) is refused" in said
    assert (fake.warnings(), fake.records) == ("", {})


def test_a_plan_must_keep_to_the_configuration_and_to_itself(fake):
    assert "departs from the configuration: size" in fake.write(thing(body='fault = "invent"')).refusal()
    assert "not the one that was approved: tier" in errors(fake.write(thing(body='fault = "waver"')).attempt())
    assert fake.things == {}


def test_a_provider_may_be_configured_from_a_new_resource(fake):
    fake.write('resource "random_pet" "region" {}\nprovider "fake" { region = random_pet.region.id }\n' + thing())
    assert fake.plan().changes[0].unchecked
    fake.settle()
    assert fake.things["a"]["region"] == fake.records["random_pet.region"].id
    fake.destroy()
    assert fake.things == {}


def test_an_object_is_imported_and_gets_a_block(fake, offline_cli):
    fake.write('import {\n to = random_integer.a\n id = "5,1,9"\n}\n')
    offline_cli(fake.path, "plan", "-generate-config-out=made.tf").checked()
    assert (fake.path / "made.tf").read_text() == 'resource "random_integer" "a" {\n  max = 9\n  min = 1\n}\n'
    assert fake.settle().counts == Counts(imported=1)
    fake.write('resource "random_uuid" "b" {}')
    offline_cli(fake.path, "import", "random_uuid.b", uuid := "aabbccdd-eeff-0011-2233-445566778899").checked()
    assert (fake.plan().is_empty, fake.records["random_uuid.b"].id) == (True, uuid)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'resource "random_pet" "a" { lenght = 2 }',
            'main.tf:1:29: random_pet.a: Unsupported argument: An argument named "lenght" is '
            'not expected here. Did you mean "length"?',
        ),
        ('resource "random_pat" "a" {}', 'Did you mean "random_pet"?'),
        ('resource "random_password" "a" { length = 0 }', "main.tf:1:34: random_password.a: Invalid Attribute Value"),
        ('resource "random_pet" "a" {}\noutput "a" { value = random_pet.a.di }', "Unsupported attribute"),
        ('provider "fake" { regoin = "a" }\n' + thing(), 'Did you mean "region"?'),
        ('data "aws_vpc" "unused" {}', "data.aws_vpc.unused is not checked: Its plugin is not installed"),
    ],
)
def test_validate_checks_hosted_blocks_or_says_that_it_could_not(fake, text, expected):
    with fake.write(text).project() as project:
        assert expected in "\n".join(map(str, project.validate()))


def test_a_native_folder_loads_nothing_of_the_plugins(plain):
    plain.write('resource "terraform_data" "a" {}\nresource "null_resource" "b" {}')
    imported = (
        run([sys.executable, "-X", "importtime", "-m", "hclk8s", "apply", "-auto-approve"], folder=plain.path)
        .checked()
        .err
    )
    assert [name for name in ("grpc", " msgpack", "protobuf", "hosted.provider") if name in imported] == []


def aliased(alias, body):
    provider = f'provider "random" {{ alias = "{alias}" }}\n'
    return provider + f'resource "random_id" "a" {{\n provider = random.{alias}\n {body}\n}}'


@pytest.mark.parametrize("order", ["", "lifecycle { create_before_destroy = true }"])
def test_a_block_deletes_its_objects_through_its_renamed_provider(fake, order):
    fake.write(aliased("first", "count = 2\n byte_length = 1")).apply()
    assert fake.write(aliased("second", f"count = 1\n byte_length = 2\n {order}")).settle().counts.destroyed == 2
    assert "Provider configuration not present" in fake.write('provider "random" { alias = "third" }').refusal()
    assert fake.write(aliased("third", "count = 1\n byte_length = 2")).destroy().counts.destroyed == 1
