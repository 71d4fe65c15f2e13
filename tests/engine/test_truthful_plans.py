"""Configuration, last applied and live: each row of the planning table, on the real API server."""

import base64
import json

import pytest

from hclk8s.engine.model.changes import Action
from hclk8s.engine.model.options import Mode
from tests.support.blocks import config_map, deployment, manifest, metadata

WEB = "kubernetes_deployment_v1.web"
AUTOSCALER = f"""
resource "kubernetes_horizontal_pod_autoscaler" "web" {{
  {metadata()}
  spec {{
    max_replicas = 10
    min_replicas = 8
    scale_target_ref {{
      kind = "Deployment"
      name = "web"
      api_version = "apps/v1"
    }}
  }}
}}
"""


def container(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]


def test_drift_names_its_manager_and_is_put_right_in_place(folder, live, by_hand):
    folder.write(AUTOSCALER).settle()
    uid = live("hpa")["metadata"]["uid"]
    by_hand("patch", "hpa", "web", "-p", '{"spec": {"maxReplicas": 20}}')
    [change] = folder.plan().changes
    assert change.action is Action.UPDATE
    assert [(each.path, each.manager) for each in change.drift] == [(("spec", 0, "max_replicas"), "kubectl-patch")]
    assert change.drift[0].time
    folder.settle()
    assert (live("hpa")["spec"]["maxReplicas"], live("hpa")["metadata"]["uid"]) == (10, uid)


def test_a_deleted_object_is_made_again(folder, live, by_hand):
    folder.write(config_map()).apply()
    by_hand("delete", "configmap", "web")
    assert folder.actions() == {"kubernetes_config_map_v1.web": "create"}
    folder.settle()
    assert live("configmap")["data"] == {"a": "1"}


def test_a_plan_writes_nothing(folder, proxy):
    folder.write(config_map() + deployment()).use(proxy.kubeconfig).plan()
    assert not (folder.path / "state").exists()
    assert "PATCH" in {each.method for each in proxy.requests}
    assert not proxy.writes


def test_an_unchanged_object_costs_no_dry_run(folder, proxy):
    folder.write(config_map() + deployment() + AUTOSCALER).apply()
    assert folder.use(proxy.kubeconfig).plan().is_empty
    assert {each.method for each in proxy.requests} == {"GET"}


def test_respelt_quantities_settle(folder):
    hard = 'spec = { hard = { "limits.cpu" = "3000m", "limits.memory" = "2.5Gi", pods = 5 } }'
    folder.write(manifest("web", "v1", "ResourceQuota", hard)).settle()
    assert folder.edit("3000m", "3").actions() == {}


def test_a_key_dropped_from_string_data_goes(folder, live):
    folder.write(manifest("web", "v1", "Secret", 'stringData = { a = "one", b = "two" }')).settle()
    folder.edit(', b = "two"', "").settle()
    assert live("secret")["data"] == {"a": "b25l"}


@pytest.mark.parametrize(
    "block",
    [
        config_map(data='{ a = "hunter2-first" }', type_name="kubernetes_secret_v1"),
        manifest("web", "v1", "Secret", 'stringData = { a = "hunter2-first" }'),
    ],
    ids=["typed", "manifest"],
)
def test_a_secrets_value_is_in_neither_state_nor_plan_and_still_changes(folder, live, block):
    folder.write(block).settle()
    plan = folder.edit("first", "second").plan()
    assert [each.action for each in plan.changes] == [Action.UPDATE]
    folder.settle()
    assert base64.b64decode(live("secret")["data"]["a"]) == b"hunter2-second"
    shown = folder.state_text + repr(plan.changes) + repr(folder.plan(mode=Mode.DESTROY).changes)
    assert "hunter2" not in shown
    assert base64.b64encode(b"hunter").decode() not in shown


def test_a_sensitive_value_in_a_workload_is_withheld_and_compared_live(folder, live, by_hand):
    folder.write(deployment(container='env {\n name = "KEY"\n value = sensitive("hunter2")\n }')).settle()
    by_hand("set", "env", "deployment/web", "KEY=hunter3")
    [change] = folder.plan().changes
    assert [each.manager for each in change.drift] == ["kubectl-set"]
    assert "hunter" not in repr((change, change.prior_attributes, change.attributes)) + folder.state_text
    [change] = folder.plan(mode=Mode.DESTROY, describe=True).changes
    assert "hunter" not in repr((change, change.prior_attributes))
    folder.settle()
    assert container(live("deployment"))["env"] == [{"name": "KEY", "value": "hunter2"}]


def test_a_refusal_does_not_quote_a_sensitive_value(folder):
    message = folder.write(deployment(pod='hostname = sensitive("Hunter 2")')).refusal()
    assert "hostname" in message
    assert "Hunter" not in message


def test_moving_to_the_versioned_type_keeps_the_object(folder, live):
    folder.write(config_map(type_name="kubernetes_config_map")).apply()
    uid = live("configmap")["metadata"]["uid"]
    folder.write(config_map() + "moved {\n from = kubernetes_config_map.web\n to = kubernetes_config_map_v1.web\n}")
    assert folder.actions() == {}
    folder.settle()
    assert live("configmap")["metadata"]["uid"] == uid


def test_a_block_renamed_with_no_moved_keeps_its_object(folder, live):
    folder.write(config_map("old", "web")).apply()
    uid = live("configmap")["metadata"]["uid"]
    [change] = folder.write(config_map("new", "web")).plan().changes
    assert (change.action, str(change.moved_from)) == (Action.NONE, "kubernetes_config_map_v1.old")
    folder.settle()
    assert live("configmap")["metadata"]["uid"] == uid


def test_shifting_a_count_deletes_only_the_object_that_left(folder, live):
    names = 'locals { names = ["a", "b", "c"] }\n'
    folder.write(names + config_map(name="${local.names[count.index]}", extra="count = length(local.names)")).apply()
    uid = live("configmap", "c")["metadata"]["uid"]
    applied = folder.edit('"a", ', "").settle()
    assert applied.counts[1:4] == (0, 0, 1)
    assert (live("configmap", "a"), live("configmap", "c")["metadata"]["uid"]) == (None, uid)


def test_two_blocks_for_one_object_are_an_error(folder):
    message = folder.write(config_map() + manifest("web", "v1", "ConfigMap", "")).refusal()
    assert "Two blocks describe one object" in message


def test_a_deleted_resources_block_takes_the_limits_along(folder, live):
    folder.write(deployment(container='resources { limits = { cpu = "1" } }')).settle()
    folder.write(deployment()).settle()
    assert container(live("deployment"))["resources"] == {}


def test_a_restart_and_an_operators_annotation_survive_an_update(folder, live, by_hand):
    folder.write(deployment()).apply()
    by_hand("rollout", "restart", "deployment/web")
    by_hand("annotate", "deployment/web", "example.test/seen=yes", "--field-manager=operator")
    by_hand("label", "deployment/web", "by=hand")
    assert folder.plan().is_empty
    folder.edit("web:1", "web:2").settle()
    after = live("deployment")
    assert after["metadata"]["annotations"]["example.test/seen"] == "yes"
    assert after["metadata"]["labels"] == {"by": "hand"}
    assert "kubectl.kubernetes.io/restartedAt" in after["spec"]["template"]["metadata"]["annotations"]


def test_a_field_added_by_hand_goes_and_a_controllers_stays(folder, live, by_hand):
    folder.write(deployment()).apply()
    by_hand("set", "env", "deployment/web", "INJECTED=1", "--field-manager=injector")
    assert folder.plan().is_empty
    by_hand("set", "env", "deployment/web", "DEBUG=1")
    probe = {"containers": [{"name": "app", "livenessProbe": {"exec": {"command": ["true"]}}}]}
    by_hand("patch", "deployment/web", "-p", json.dumps({"spec": {"template": {"spec": probe}}}))
    [change] = folder.plan().changes
    assert {each.manager for each in change.drift} == {"kubectl-set", "kubectl-patch"}
    assert change.restarts_pods
    folder.settle()
    assert container(live("deployment"))["env"] == [{"name": "INJECTED", "value": "1"}]
    assert "livenessProbe" not in container(live("deployment"))


@pytest.mark.parametrize("first", ["", "replicas = 2"], ids=["never declared", "dropped"])
def test_omitted_replicas_keep_their_live_value(folder, live, by_hand, first):
    folder.write(deployment(spec=first)).apply()
    if not first:
        by_hand("scale", "deployment/web", "--replicas=2")
    assert folder.write(deployment()).actions() == {}
    folder.write(deployment("web:2")).settle()
    assert live("deployment")["spec"]["replicas"] == 2


def test_replicas_under_an_autoscaler_get_a_warning(folder, by_hand):
    assert "fight" in folder.write(deployment(spec="replicas = 2") + AUTOSCALER).warnings()
    folder.write(deployment(spec="replicas = 2")).apply()
    assert "fight" not in folder.warnings()
    by_hand("autoscale", "deployment/web", "--min=2", "--max=5")
    assert "fight" in folder.warnings()


def test_switching_to_recreate_is_an_update(folder, live):
    folder.write(deployment()).apply()
    assert folder.write(deployment(spec='strategy { type = "Recreate" }')).actions() == {WEB: "update"}
    folder.settle()
    assert live("deployment")["spec"]["strategy"] == {"type": "Recreate"}


def test_an_ignored_image_keeps_its_live_value(folder, live, by_hand):
    ignored = "spec[0].template[0].spec[0].container[0].image, spec[0].template[0].spec[0].container[3].image"
    folder.write(deployment(extra=f"wait_for_rollout = false\nlifecycle {{ ignore_changes = [{ignored}] }}")).apply()
    assert folder.edit("web:1", "web:2").actions() == {}
    folder.edit('name  = "app"', 'name  = "app"\nargs = ["x"]').settle()
    assert container(live("deployment"))["image"] == "web:1"
    with folder.edit('["x"]', '["y"]').project() as project:
        plan = project.plan()
        by_hand("set", "image", "deployment/web", "app=web:9")
        assert not project.apply(plan).errors
    assert (container(live("deployment"))["image"], container(live("deployment"))["args"]) == ("web:9", ["y"])


def test_an_invalid_object_is_an_error_at_its_line(folder):
    message = folder.write(deployment(container="port { container_port = 70000 }")).refusal()
    line = (folder.path / "main.tf").read_text().splitlines()[int(message.split(":")[1]) - 1]
    assert "70000" in line


def test_an_invalid_value_is_found_beside_an_unknown_one(folder):
    env = 'env {\n name = "UID"\n value = kubernetes_config_map_v1.web.metadata[0].uid\n }\n'
    assert len(folder.write(config_map() + deployment(container=env)).actions()) == 2
    assert "image_pull" not in folder.warnings()
    message = folder.write(config_map() + deployment(container=env + "port { container_port = 70000 }")).refusal()
    assert "containerPort" in message


def test_an_object_that_is_not_in_state_is_never_adopted(folder, by_hand):
    by_hand("create", "configmap", "web")
    assert f"hclk8s import kubernetes_config_map_v1.web {folder.namespace}/web" in folder.write(config_map()).refusal()


def test_an_object_made_again_by_someone_else_is_neither_adopted_nor_deleted(folder, live, by_hand):
    folder.write(config_map()).apply()
    by_hand("delete", "configmap", "web")
    by_hand("create", "configmap", "web")
    assert "hclk8s import" in folder.refusal()
    assert folder.destroy().counts.destroyed == 0
    assert live("configmap")


def test_a_missing_namespace_fails_the_apply_unless_the_plan_makes_it(folder):
    block = config_map().replace("NS", "NS-new")
    assert "namespace does not exist yet" in folder.write(block).warnings()
    assert "not found" in str(folder.attempt().errors[0])
    folder.write(block + 'resource "kubernetes_namespace_v1" "new" {\n metadata { name = "NS-new" }\n}')
    assert "has not checked 1 object" in folder.warnings()
    assert folder.settle().counts.added == 2


def test_an_account_with_one_kind_in_one_namespace_plans_and_applies(folder, live, account):
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "create", "patch", "delete"]}]
    folder.use(account(rules, folder.namespace)).write(config_map()).settle()
    folder.edit('"1"', '"2"').settle()
    assert live("configmap")["data"] == {"a": "2"}
    assert folder.destroy().counts.destroyed == 1


def test_an_account_that_only_reads_plans_changes(folder, account):
    limits = 'resources { limits = { cpu = "3000m" } }'
    folder.write(deployment(container=limits) + config_map("key", type_name="kubernetes_secret_v1")).apply()
    plan = folder.use(account("view", folder.namespace)).plan()
    assert [str(each.address) for each in plan.changes if each.unchecked] == ["kubernetes_secret_v1.key"]
    assert folder.actions() == {}
    folder.edit("web:1", "web:2").write(config_map("new"), "new.tf")
    assert folder.actions() == {WEB: "update", "kubernetes_config_map_v1.new": "create"}
    assert "has not checked 2 objects" in folder.warnings()
    [change] = [each for each in folder.plan().changes if each.action is Action.UPDATE]
    assert repr(change.before).replace("web:1", "web:2") == repr(change.after)


def test_without_refresh_drift_is_left_out(folder, by_hand):
    folder.write(config_map()).apply()
    by_hand("patch", "configmap", "web", "-p", '{"data": {"a": "9"}}')
    assert folder.actions(refresh=False) == {}
    assert folder.edit('"1"', '"2"').actions(refresh=False) == {"kubernetes_config_map_v1.web": "update"}


def test_refresh_only_forgets_what_is_gone_and_writes_nothing(folder, live, by_hand):
    folder.write(config_map() + config_map("gone")).apply()
    by_hand("patch", "configmap", "web", "-p", '{"data": {"a": "9"}}')
    by_hand("delete", "configmap", "gone")
    assert [each.manager for change in folder.plan(mode=Mode.REFRESH_ONLY).changes for each in change.drift] == [
        "kubectl-patch"
    ]
    folder.apply(mode=Mode.REFRESH_ONLY)
    assert (live("configmap")["data"], live("configmap", "gone")) == ({"a": "9"}, None)
    with folder.project() as project:
        assert list(project.state().records) == ["kubernetes_config_map_v1.web"]
    assert len(folder.actions()) == 2
