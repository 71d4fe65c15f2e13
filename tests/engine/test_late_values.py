"""An unknown value alone never deletes: apply does the least that the known values need."""

import json

import pytest

from tests.engine.test_destroying import CLAIM, DELETES_CLAIMS, NAMESPACE, PROTECTED, UNBOUND, uid, yaml_map
from tests.faults.samples import apply_saved, claim, errors, job, recorded, save
from tests.support.blocks import config_map

#: Its output is unknown at plan whenever its input changes, which `next_round` sees to.
LATE = 'resource "terraform_data" "late" {{ input = {{ round = "1", value = {} }} }}\n'
VALUE = "${terraform_data.late.output.value}"


def late(value):
    return LATE.format(value if value.startswith("[") else f'"{value}"')


def next_round(folder):
    return folder.edit('round = "', 'round = "1')


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        ("statefulset", "web", DELETES_CLAIMS.replace('name = "web"\n namespace', f'name = "{VALUE}"\n namespace')),
        ("pvc", "web", claim(VALUE, extra=f"{UNBOUND}\n{PROTECTED}")),
        ("configmap", "NS", config_map().replace("NS", VALUE)),
        ("configmap", "1", config_map(data=f'{{ a = "{VALUE}" }}', extra="immutable = true")),
        ("configmap", "1", yaml_map(value=VALUE, extra="force_new = true")),
        ("configmap", "1", config_map(extra="lifecycle { replace_triggered_by = [terraform_data.late.output.value] }")),
        ("job", "web:1", job(VALUE, "wait_for_completion = false").replace('name = "migrate"', 'name = "web"')),
    ],
    ids=["name", "protected", "namespace", "immutable", "body", "trigger", "job"],
)
def test_a_late_value_that_stays_the_same_keeps_the_object(kind, value, text, folder, live):
    folder.write(late(value) + text).settle()
    before = uid(live(kind))
    assert next_round(folder).settle().counts[1:] == (0, 1, 0, 0)
    assert uid(live(kind)) == before


def test_a_late_name_that_differs_replaces_as_the_plan_said(folder, live):
    folder.write(late("web") + config_map(name=VALUE)).apply()
    [change, _] = folder.edit('value = "web"', 'value = "other"').plan().changes
    assert (change.action, change.is_certain) == ("replace", False)
    folder.settle()
    assert (live("configmap"), bool(live("configmap", "other"))) == (None, True)


def test_a_late_immutable_field_that_differs_replaces(folder, live):
    folder.write(late("1") + config_map(data=f'{{ a = "{VALUE}" }}', extra="immutable = true")).apply()
    assert folder.edit('value = "1"', 'value = "2"').settle().counts.destroyed == 1
    assert live("configmap")["data"] == {"a": "2"}


def test_a_late_name_with_another_edit_is_an_update(folder, live):
    folder.write(late("web") + config_map(name=VALUE)).apply()
    before = uid(live("configmap"))
    next_round(folder).edit('a = "1"', 'a = "2"').settle()
    assert (uid(live("configmap")), live("configmap")["data"]) == (before, {"a": "2"})


def test_apply_stops_before_it_deletes_data_for_a_late_name(folder, live):
    folder.write(late("web") + claim(VALUE, extra=UNBOUND)).apply()
    assert "Apply may refuse" in folder.edit('value = "web"', 'value = "typo"').warnings()
    assert f"-replace={CLAIM}" in errors(folder.attempt())
    assert (live("pvc")["metadata"].get("deletionTimestamp"), live("pvc", "typo")) == (None, None)


def test_apply_checks_the_new_object_before_it_deletes_the_old(folder, live):
    folder.write(late("web") + config_map(name=VALUE)).apply()
    assert "rejects" in errors(folder.edit('value = "web"', 'value = "Not A Name"').attempt())
    assert live("configmap")


def test_a_late_body_plans_an_update_and_may_not_name_another_object(folder, live):
    folder.write(late("web") + yaml_map(VALUE, extra="")).apply()
    assert folder.edit('value = "web"', 'value = "other"').actions()["kubectl_manifest.web"] == "update"
    assert "more than was approved" in errors(folder.attempt())
    assert (bool(live("configmap")), live("configmap", "other")) == (True, None)
    assert folder.actions() == {"kubectl_manifest.web": "replace"}


def test_a_renamed_block_with_a_late_namespace_takes_its_object_along(folder, live):
    folder.write(late("NS") + claim("web", extra=UNBOUND).replace("NS", VALUE)).apply()
    before = uid(live("pvc"))
    save(next_round(folder).edit('"data" {', '"disk" {'))
    apply_saved(folder)
    assert (uid(live("pvc")), live("pvc")["metadata"].get("deletionTimestamp")) == (before, None)
    assert recorded(folder) == {"terraform_data.late", "kubernetes_persistent_volume_claim_v1.disk"}
    assert folder.plan().is_empty


@pytest.mark.parametrize("names", ['["b", "a"]', '["b", "c"]', '["c", "a"]'])
def test_late_names_can_pass_between_blocks(names, folder, objects_by_name):
    name = "${terraform_data.late.output.value[count.index]}"
    folder.write(late('["a", "b"]') + config_map(name=name, data="{ at = count.index }", extra="count = 2")).apply()
    before = objects_by_name()
    folder.edit('["a", "b"]', names).settle()
    after = objects_by_name()
    assert sorted(after, key=lambda name: after[name]["data"]["at"]) == json.loads(names)
    assert all(uid(after[name]) == uid(before[name]) for name in after.keys() & before.keys())


def test_late_names_that_depend_on_each_other_can_both_change(folder, objects_by_name):
    second = config_map("second", name="${kubernetes_config_map_v1.web.metadata[0].name}-2")
    folder.write(late("a") + config_map(name=VALUE) + second).apply()
    folder.edit('value = "a"', 'value = "b"').settle()
    assert set(objects_by_name()) == {"b", "b-2"}


@pytest.mark.parametrize("home", ["NS-own", "${kubernetes_namespace_v1.own.metadata[0].name}"])
def test_a_namespace_with_a_late_name_keeps_its_contents(home, folder, kubectl):
    holder = late("NS-own") + NAMESPACE.replace("NS-own", VALUE)
    folder.write(holder).apply()
    folder.write(holder + config_map().replace("NS", home)).settle()
    before = uid(kubectl.get("configmap", "web", "-n", f"{folder.namespace}-own"))
    next_round(folder).settle()
    assert uid(kubectl.get("configmap", "web", "-n", f"{folder.namespace}-own")) == before


def test_a_trigger_whose_late_value_stays_the_same_sets_nothing_off(folder, live):
    trigger = f'resource "terraform_data" "release" {{ triggers_replace = "{VALUE}" }}\n'
    folder.write(
        late("1") + trigger + config_map(extra="lifecycle { replace_triggered_by = [terraform_data.release] }")
    )
    folder.apply()
    before = uid(live("configmap"))
    next_round(folder).settle()
    assert uid(live("configmap")) == before
    folder.edit('value = "1"', 'value = "2"').settle()
    assert uid(live("configmap")) != before


def test_a_job_that_has_run_once_is_not_run_again_for_a_late_value(folder, by_hand, live):
    folder.write(late("web:1") + job(VALUE, "run_once = true")).apply()
    by_hand("delete", "job", "migrate")
    next_round(folder).settle()
    assert live("job", "migrate") is None


def test_a_saved_plan_applies_the_known_values_that_it_showed(folder):
    text = 'resource "terraform_data" "x" { input = { a = file("${path.module}/a.txt"), b = timestamp() } }\n'
    save(folder.write("approved", "a.txt").write(text))
    apply_saved(folder.write("unapproved", "a.txt"))
    assert '"approved"' in folder.state_text
    assert "unapproved" not in folder.state_text


@pytest.fixture
def objects_by_name(kubectl, namespace):
    def read():
        found = {each["metadata"]["name"]: each for each in kubectl.get("configmap", "-n", namespace)["items"]}
        return {name: each for name, each in found.items() if name != "kube-root-ca.crt"}

    return read
