"""When an object is replaced, in which order things go, and what is never deleted."""

import json

from hclk8s.engine.model.events import Finished, Operation, Started
from hclk8s.engine.model.options import Mode
from tests.support.blocks import config_map, deployment, manifest, metadata, widget, widget_definition
from tests.support.clusters import eventually

CLAIM = f"""
resource "kubernetes_persistent_volume_claim_v1" "web" {{
  wait_until_bound = false
  {metadata()}
  spec {{
    access_modes = ["ReadWriteOnce"]
    resources {{ requests = {{ storage = "1Gi" }} }}
  }}
}}
"""
TEMPLATE = """
    service_name = "web"
    volume_claim_template {
      metadata { name = "data" }
      spec {
        access_modes = ["ReadWriteOnce"]
        resources { requests = { storage = "1Gi" } }
      }
    }
"""
OWN_NAMESPACE = 'resource "kubernetes_namespace_v1" "own" {\n metadata { name = "NS-own" }\n}\n'
IN_OWN = config_map().replace("NS", "NS-own")


def finished(folder):
    done = [(each.operation, each.address.name) for each in folder.events if isinstance(each, Finished)]
    folder.events.clear()
    return done


def test_a_new_name_replaces_the_object(folder, live):
    folder.write(config_map()).apply()
    [change] = folder.write(config_map(name="other")).plan().changes
    assert (change.action, change.replace_paths) == ("replace", (("metadata", 0, "name"),))
    folder.settle()
    assert (live("configmap"), live("configmap", "other")["data"]) == (None, {"a": "1"})


def test_an_immutable_field_replaces_and_is_named(folder, live):
    folder.write(config_map(extra="immutable = true")).apply()
    [change] = folder.edit('"1"', '"2"').plan().changes
    assert (change.action, change.replace_paths) == ("replace", (("data",),))
    folder.settle()
    assert live("configmap")["data"] == {"a": "2"}


def test_nothing_is_replaced_by_an_object_that_the_server_would_refuse(folder):
    folder.write(config_map(extra="immutable = true")).apply()
    assert "rejects" in folder.edit("{ a =", '{ "not a key" =').refusal()


def test_a_shrunk_claim_template_replaces_the_stateful_set(folder, live):
    folder.write(deployment(spec=TEMPLATE).replace("deployment", "stateful_set")).settle()
    assert folder.edit("1Gi", "500Mi").actions() == {"kubernetes_stateful_set_v1.web": "replace"}
    assert "stay as they are" in folder.warnings()
    folder.settle()
    [template] = live("statefulset")["spec"]["volumeClaimTemplates"]
    assert template["spec"]["resources"]["requests"]["storage"] == "500Mi"


def test_a_claim_is_replaced_only_when_asked(folder, live):
    address = "kubernetes_persistent_volume_claim_v1.web"
    folder.write(CLAIM).settle()
    assert f"-replace={address}" in folder.edit("ReadWriteOnce", "ReadWriteMany").refusal()
    folder.apply(replace=(address,))
    assert live("pvc")["spec"]["accessModes"] == ["ReadWriteMany"]


def test_prevent_destroy_stops_a_replacement_and_a_destroy(folder):
    folder.write(config_map(extra="lifecycle { prevent_destroy = true }")).apply()
    assert "prevent_destroy" in folder.refusal(mode=Mode.DESTROY)
    assert "prevent_destroy" in folder.edit('name = "web"', 'name = "other"').refusal()


def test_create_before_destroy_moves_users_over_first(folder, kubectl):
    generated = config_map("settings", extra="immutable = true\nlifecycle { create_before_destroy = true }")
    user = config_map("user", data="{ uses = kubernetes_config_map_v1.settings.metadata[0].name }")
    folder.write(generated.replace('name = "settings"', 'generate_name = "settings-"') + user).settle()
    finished(folder)
    folder.edit('"1"', '"2"').settle()
    assert finished(folder) == [("create", "settings"), ("update", "user"), ("delete", "settings")]
    maps = {each["metadata"]["name"]: each["data"] for each in kubectl.get("cm", "-n", folder.namespace)["items"]}
    assert [maps[name] for name in maps if name.startswith("settings-")] == [maps[maps["user"]["uses"]]] == [{"a": "2"}]


def test_create_before_destroy_needs_a_new_name(folder):
    folder.write(config_map(extra="immutable = true\nlifecycle { create_before_destroy = true }")).apply()
    assert "two objects cannot have one name" in folder.edit('"1"', '"2"').refusal()


def test_a_trigger_replaces_what_names_it(folder, live):
    trigger = 'resource "terraform_data" "release" { input = "one" }\n'
    folder.write(trigger + config_map(extra="lifecycle { replace_triggered_by = [terraform_data.release] }")).settle()
    actions = folder.edit("one", "two").actions()
    assert actions == {"terraform_data.release": "update", "kubernetes_config_map_v1.web": "replace"}
    folder.settle()


def test_a_sensitive_trigger_is_kept_as_a_hash(folder):
    folder.write('resource "null_resource" "key" { triggers = { key = sensitive("hunter2") } }').settle()
    assert "hunter2" not in folder.state_text
    assert folder.edit("hunter2", "hunter3").actions() == {"null_resource.key": "replace"}


def test_destroy_reverses_references_and_a_target_takes_its_dependents(folder):
    second = config_map("second", data="{ a = kubernetes_config_map_v1.first.metadata[0].uid }")
    folder.write(config_map("first") + second + config_map("other")).settle()
    finished(folder)
    folder.destroy(targets=("kubernetes_config_map_v1.first",))
    assert finished(folder) == [(Operation.DELETE, "second"), (Operation.DELETE, "first")]


def test_a_removed_block_forgets_and_leaves_the_object(folder, live):
    folder.write(config_map()).apply()
    folder.write("removed {\n from = kubernetes_config_map_v1.web\n lifecycle { destroy = false }\n}").settle()
    assert live("configmap")


def test_a_definition_and_its_object_take_one_apply_and_one_destroy(folder, live, kubectl):
    folder.write(widget() + widget_definition()).settle()
    assert live(f"widgets.{folder.namespace}.example.test")["spec"] == {"size": 1}
    finished(folder)
    folder.destroy()
    assert finished(folder) == [("delete", "web"), ("delete", "definition")]
    assert kubectl.get("crd", f"widgets.{folder.namespace}.example.test") is None


def test_an_object_is_checked_against_a_definition_that_does_not_exist_yet(folder):
    assert 'Did you mean "size"' in folder.write(widget("sise = 1") + widget_definition()).refusal()


def test_a_field_can_be_added_to_a_definition_and_used_in_one_apply(folder, live):
    folder.write(widget() + widget_definition()).apply()
    both = 'size = { type = "integer" }, colour = { type = "string" }'
    folder.write(widget('size = 1, colour = "red"') + widget_definition(both)).settle()
    assert live(f"widgets.{folder.namespace}.example.test")["spec"] == {"size": 1, "colour": "red"}


def test_a_kind_that_nothing_defines_is_an_error(folder):
    assert "serves no kind" in folder.write(manifest("web", "NS.example.test/v1", "Gadget", "")).refusal()


def test_deleting_a_namespace_warns_of_what_is_not_ours(folder, kubectl):
    folder.write(OWN_NAMESPACE + IN_OWN).apply()
    assert folder.warnings(mode=Mode.DESTROY) == ""
    for name in ("one", "two"):
        kubectl("create", "configmap", name, "-n", f"{folder.namespace}-own")
    assert "It holds 2 ConfigMap" in folder.warnings(mode=Mode.DESTROY)
    assert "would be deleted with its Namespace" in folder.write(IN_OWN).refusal()


def test_deleting_a_definition_warns_of_objects_that_are_not_ours(folder, by_hand):
    folder.write(widget() + widget_definition()).apply()
    theirs = {"apiVersion": f"{folder.namespace}.example.test/v1", "kind": "Widget", "metadata": {"name": "theirs"}}
    eventually(lambda: by_hand("api-resources", f"--api-group={folder.namespace}.example.test", "--no-headers"))
    by_hand("create", "--validate=false", "--filename=-", stdin=json.dumps(theirs))
    assert "It holds 1 Widget" in folder.warnings(mode=Mode.DESTROY)


def test_an_aggregated_role_goes_before_its_parts(folder):
    def role(label, body, labels="{}"):
        named = f'metadata {{\n name = "NS-{label}"\n labels = {labels}\n }}'
        return f'resource "kubernetes_cluster_role_v1" "{label}" {{\n {named}\n {body}\n}}\n'

    rule = 'rule {\n api_groups = [""]\n resources = ["pods"]\n verbs = ["get"]\n }'
    gather = 'aggregation_rule {\n cluster_role_selectors { match_labels = { of = "NS" } }\n }'
    folder.write(role("part", rule, '{ of = "NS" }') + role("whole", gather)).apply()
    folder.events.clear()
    folder.destroy()
    steps = [each.address.name for each in folder.events if isinstance(each, Started | Finished)]
    assert steps == ["whole", "whole", "part", "part"]


def test_replacing_a_namespace_makes_its_contents_again(folder):
    folder.write(OWN_NAMESPACE + IN_OWN).apply()
    assert set(folder.actions(replace=("kubernetes_namespace_v1.own",)).values()) == {"replace"}
    assert folder.apply(replace=("kubernetes_namespace_v1.own",)).counts.added == 2
    assert folder.plan().is_empty


def secret(name="web", extra=""):
    return f'resource "kubernetes_secret_v1" "web" {{\n {metadata(name)}\n data = {{ ours = "given" }}\n {extra}\n}}\n'


def test_a_secret_that_cannot_be_read_is_taken_to_hold_data(folder, account):
    folder.write(secret()).apply()
    folder.use(
        account(
            [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["create", "patch", "delete"]}], folder.namespace
        )
    )
    assert "which cannot be checked: this account may not read it" in folder.write(secret("other")).refusal()


def test_a_secret_that_gains_data_after_the_plan_is_not_replaced(folder, by_hand, live):
    folder.write(secret()).apply()
    with folder.write(secret("other")).project() as project:
        plan = project.plan()
        by_hand("patch", "secret", "web", "--field-manager=an-operator", "-p", '{"stringData": {"theirs": "made"}}')
        assert "would delete what it holds" in str(project.apply(plan).errors[0])
    assert "theirs" in live("secret")["data"]
