"""Only what was approved is done."""

import gzip
import json
import os
import stat
import threading

import pytest

from hclk8s.engine.model.options import Mode
from hclk8s.operations.runs.plan_file import load_plan
from tests.faults.samples import apply_saved, block, errors, generated, is_write, recorded, refusal, save
from tests.support.blocks import config_map, deployment, manifest, widget, widget_definition
from tests.support.proxy import Before

RECREATE = [("delete", "configmap", "web"), ("create", "configmap", "web", "--from-literal=a=1")]
HOLD = ("patch", "configmap", "web", "-p", '{"metadata": {"finalizers": ["example.test/hold"]}}')
EDIT = ("patch", "configmap", "web", "-p", '{"data": {"a": "theirs"}}')


def test_a_saved_plan_applies_once(folder, run, objects):
    folder.write(config_map())
    run("plan", "-out=saved.plan").checked()
    assert stat.S_IMODE((folder.path / "saved.plan").stat().st_mode) == 0o600
    run("apply", "saved.plan").checked()
    assert objects.data() == {"web": {"a": "1"}}
    again = run("apply", "saved.plan")
    assert again.code == 1
    assert "stale" in again.err


def test_a_plan_is_refused_once_the_state_has_moved(folder, proxy):
    save(folder.write(config_map()))
    folder.write(config_map("other")).apply()
    proxy.clear()
    assert "has changed since the plan" in refusal(apply_saved, folder)
    assert not proxy.writes


def test_a_plan_is_refused_once_terraform_has_written_the_state(folder, objects):
    theirs = {"version": 4, "lineage": "theirs", "serial": 1, "resources": []}
    save(folder.write(config_map()).write(json.dumps(theirs), "terraform.tfstate"))
    folder.write(json.dumps(theirs | {"serial": 2}), "terraform.tfstate")
    assert "has changed since the plan" in refusal(apply_saved, folder)
    apply_saved(folder.write(json.dumps(theirs), "terraform.tfstate"))
    assert list(objects.data()) == ["web"]


@pytest.mark.parametrize(
    ("planned", "commands", "words"),
    [
        ("update", [EDIT], "data.a changed, by kubectl-patch"),
        ("update", [("patch", "configmap", "web", "-p", '{"data": {"b": "1"}}')], "data.b changed"),
        ("update", RECREATE[:1], "It was deleted."),
        ("update", RECREATE, "deleted and made again"),
        ("update", [HOLD, ("delete", "configmap", "web", "--wait=false")], "being deleted"),
        ("delete", [EDIT], "data.a changed"),
        ("delete", RECREATE, "deleted and made again"),
        ("create", RECREATE[1:], "Someone else has created it"),
    ],
)
def test_a_plan_is_refused_before_any_write_once_an_object_has_moved(folder, proxy, by_hand, planned, commands, words):
    if planned != "create":
        folder.write(config_map()).apply()
    save(folder.write(config_map("bystander") + ("" if planned == "delete" else config_map(data='{ a = "2" }'))))
    for command in commands:
        by_hand(*command)
    proxy.clear()
    assert words in refusal(apply_saved, folder)
    assert not proxy.writes


@pytest.mark.parametrize(
    ("planned", "commands"), [("update", [EDIT]), ("update", RECREATE), ("delete", RECREATE), ("create", RECREATE[1:])]
)
def test_an_object_that_moves_at_the_last_moment_is_left_as_it_is(folder, proxy, by_hand, objects, planned, commands):
    if planned != "create":
        folder.write(config_map()).apply()
    theirs = []

    def move(_request):
        for command in commands:
            by_hand(*command)
        theirs.append(objects("ConfigMap"))

    proxy.inject(Before(move), when=is_write)
    folder.write("locals {}" if planned == "delete" else config_map(data='{ a = "2" }'))
    assert "has moved since the plan" in errors(folder.attempt())
    assert theirs == [objects("ConfigMap")]


def test_a_status_update_or_anothers_annotation_is_no_move(folder, by_hand, objects):
    folder.write(deployment()).apply()
    save(folder.edit("web:1", "web:2"))
    by_hand("patch", "deployment", "web", "--subresource=status", "-p", '{"status": {"collisionCount": 7}}')
    by_hand("annotate", "deployment", "web", "example.test/note=1")
    by_hand("scale", "deployment", "web", "--replicas=2")
    apply_saved(folder)
    live = objects("Deployment", "apps/v1")["web"]
    assert live["spec"]["template"]["spec"]["containers"][0]["image"] == "web:2"
    assert (live["spec"]["replicas"], live["metadata"]["annotations"]["example.test/note"]) == (2, "1")


def test_anothers_first_annotation_is_no_move_for_our_first(folder, by_hand, objects):
    folder.write(config_map()).apply()
    save(folder.edit('name = "web"', 'name = "web"\nannotations = { ours = "1" }'))
    by_hand("annotate", "configmap", "web", "theirs=1")
    apply_saved(folder)
    assert objects("ConfigMap")["web"]["metadata"]["annotations"] == {"ours": "1", "theirs": "1"}


@pytest.mark.parametrize("moment", ["after the plan", "during the write"])
def test_an_ignored_image_that_is_set_after_the_plan_stays(folder, proxy, by_hand, objects, moment):
    paths = ", ".join(f"spec[0].template[0].spec[0].container[{index}].image" for index in (0, 3))
    extra = f"wait_for_rollout = false\nlifecycle {{ ignore_changes = [{paths}] }}"
    folder.write(deployment(spec="min_ready_seconds = 1", extra=extra)).apply()
    save(folder.edit("seconds = 1", "seconds = 2"))

    def set_image(_request=None):
        by_hand("set", "image", "deployment/web", "app=web:theirs")

    set_image() if moment == "after the plan" else proxy.inject(Before(set_image), when=is_write)
    apply_saved(folder)
    spec = objects("Deployment", "apps/v1")["web"]["spec"]
    assert (spec["minReadySeconds"], spec["template"]["spec"]["containers"][0]["image"]) == (2, "web:theirs")


def test_a_saved_plan_carries_unknown_values_and_a_definition_with_its_object(folder, objects, by_hand, namespace):
    made = "kubernetes_config_map_v1.made.metadata[0]"
    folder.write(config_map("old") + block("secret", "secret", 'data = { a = "1" }')).apply()
    blocks = [
        widget_definition(),
        widget(f"size = length({made}.name)"),
        generated("made", '{ a = "1" }'),
        config_map("old", data=f"{{ uid = {made}.uid, time = timestamp() }}"),
        config_map("named", f"for-${{{made}.name}}"),
        block("secret", "secret", f"data = {{ a = sensitive({made}.name) }}"),
        manifest("plain", "v1", "ConfigMap", f"data = {{ name = {made}.name, big = tostring(pow(10, 20)) }}"),
        f'resource "terraform_data" "mark" {{ input = toset([{made}.name, "b"]) }}\n',
        f'data "kubernetes_config_map_v1" "read" {{\n metadata {{\n name = {made}.name\n namespace = "NS"\n }}\n}}\n',
        'output "read" { value = data.kubernetes_config_map_v1.read.data }\n',
    ]
    save(folder.write("".join(blocks)), describe=True)
    apply_saved(folder)
    (name,) = (name for name in objects.data() if name.startswith("made-"))
    assert objects.data()["old"]["uid"] == objects("ConfigMap")[name]["metadata"]["uid"]
    assert (objects.data()["plain"]["name"], f"for-{name}" in objects.data()) == (name, True)
    assert by_hand("get", f"widgets.{namespace}.example.test", "web", "-o=jsonpath={.spec.size}") == str(len(name))
    assert folder.actions() == {"kubernetes_config_map_v1.old": "update"}
    save(folder, mode=Mode.DESTROY)
    apply_saved(folder)
    assert (objects.data(), recorded(folder)) == ({}, set())


def test_files_edited_after_the_plan_change_nothing(folder, objects):
    (folder.path / "child").mkdir()
    folder.write(config_map(data='{ a = file("${path.module}/a.txt") }'), "child/main.tf").write(
        "planned", "child/a.txt"
    )
    save(folder.write('module "child" { source = "./child" }'))
    folder.write("broken {").write(config_map("other"), "child/main.tf").write("edited", "child/a.txt")
    apply_saved(folder)
    assert objects.data() == {"web": {"a": "planned"}}


def test_a_file_that_apply_must_read_again_may_not_have_changed(folder, objects):
    save(folder.write(config_map(data='{ a = file("a.txt"), b = timestamp() }')).write("planned", "a.txt"))
    with pytest.raises(AssertionError, match="has changed since the plan"):
        apply_saved(folder.write("edited", "a.txt"))
    assert not objects.data()


def test_an_ephemeral_variable_is_not_saved_and_is_asked_for_again(folder, objects):
    variables = 'variable "password" { ephemeral = true }\nvariable "revision" {}\n'
    folder.write(variables + block("secret", "web", "data_wo = { a = var.password }\ndata_wo_revision = var.revision"))
    for revision, password, stored in ((1, "second", "c2Vjb25k"), (2, "third", "dGhpcmQ=")):
        save(folder, variables=[("var", "password=hunter2"), ("var", f"revision={revision}")], describe=True)
        text = gzip.decompress((folder.path / "saved.plan").read_bytes())
        assert b"hunter2" not in text
        assert b"aHVudGVyMg" not in text
        assert "password" in refusal(apply_saved, folder)
        apply_saved(folder, variables=[("var", f"password={password}")])
        assert objects("Secret")["web"]["data"] == {"a": stored}


@pytest.mark.parametrize("damage", [lambda saved: saved[:-20], lambda _: b"", lambda _: gzip.compress(b"[]")])
def test_a_damaged_plan_is_named_as_such(folder, damage):
    save(folder.write(config_map()))
    path = folder.path / "saved.plan"
    path.write_bytes(damage(path.read_bytes()))
    assert "not a saved plan" in refusal(load_plan, path)


def test_a_plan_can_be_saved_into_a_pipe(folder):
    path, received = folder.path / "saved.plan", []
    os.mkfifo(path)
    reader = threading.Thread(target=lambda: received.append(path.read_bytes()), daemon=True)
    reader.start()
    save(folder.write(config_map()))
    assert path.is_fifo()
    reader.join()
    assert b"hclk8s-plan" in gzip.decompress(received[0])
