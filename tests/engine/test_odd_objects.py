"""Objects and values at the edges of what the comparison handles."""

import json

import pytest

from hclk8s.engine.model.options import Mode
from tests.support.blocks import config_map, deployment, manifest, metadata, widget, widget_definition

FREE = 'free = { type = "object", "x-kubernetes-preserve-unknown-fields" = true }'


def service(spec):
    return f'resource "kubernetes_service_v1" "web" {{\n {metadata()}\n spec {{\n {spec}\n }}\n}}\n'


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


def test_true_is_not_one_in_a_schemaless_field(folder, live):
    folder.write(widget_definition(FREE) + widget("free = { on = 1, gone = { deep = [1, 2] } }")).settle()
    folder.edit("on = 1, gone = { deep = [1, 2] }", "on = true").settle()
    assert json.dumps(live(f"widgets.{folder.namespace}.example.test")["spec"]) == '{"free": {"on": true}}'


def test_a_number_too_large_for_the_api_is_an_error(folder):
    assert "too large" in folder.write(widget_definition(FREE) + widget("free = { size = 1e30 }")).refusal()


def test_a_field_dropped_inside_an_atomic_list_goes(folder, live):
    folder.write(deployment(pod='toleration {\n key = "a"\n effect = "NoSchedule"\n }')).settle()
    folder.edit('effect = "NoSchedule"', "").settle()
    assert pod_of(live("deployment"))["tolerations"] == [{"key": "a", "operator": "Equal"}]


def test_reordering_env_is_an_update(folder, live):
    first, second = (f'env {{\n name = "{name}"\n value = "1"\n }}\n' for name in "AB")
    folder.write(deployment(container=first + second)).settle()
    assert folder.write(deployment(container=second + first)).settle().counts.changed == 1
    assert [each["name"] for each in pod_of(live("deployment"))["containers"][0]["env"]] == ["B", "A"]


def test_a_sensitive_name_withholds_its_whole_list_and_items_still_go(folder, live):
    content = "content {\n name = env.key\n value = env.value\n }"
    env = f'dynamic "env" {{\n for_each = sensitive({{ HUNTER = "hunter2", OTHER = "x" }})\n {content}\n }}'
    folder.write(deployment(container=env)).settle()
    assert "hunter" not in folder.state_text.lower()
    assert "hunter" not in repr(folder.edit(', OTHER = "x"', "").plan().changes).lower()
    folder.settle()
    assert [each["name"] for each in pod_of(live("deployment"))["containers"][0]["env"]] == ["HUNTER"]


def test_a_probe_switched_by_hand_is_switched_back(folder, live, by_hand):
    folder.write(deployment(container="liveness_probe {\n http_get { port = 80 }\n }")).settle()
    path = "/spec/template/spec/containers/0/livenessProbe"
    switch = [{"op": "replace", "path": path, "value": {"exec": {"command": ["true"]}}}]
    by_hand("patch", "deployment/web", "--type=json", "-p", json.dumps(switch))
    folder.settle()
    assert "exec" not in pod_of(live("deployment"))["containers"][0]["livenessProbe"]


def test_a_dropped_container_goes_with_what_a_controller_put_in_it(folder, live, by_hand):
    folder.write(deployment(pod='container {\n name = "side"\n image = "side:1"\n }')).settle()
    by_hand("set", "env", "deployment/web", "INJECTED=1", "--field-manager=injector")
    folder.write(deployment()).settle()
    assert [(each["name"], len(each["env"])) for each in pod_of(live("deployment"))["containers"]] == [("app", 1)]


def test_dropping_our_last_annotation_keeps_everyone_elses(folder, live, by_hand):
    folder.write(config_map().replace('name = "web"', 'name = "web"\n annotations = { ours = "1" }')).settle()
    by_hand("annotate", "configmap/web", "theirs=1")
    folder.write(config_map()).settle()
    assert live("configmap")["metadata"]["annotations"] == {"theirs": "1"}


def test_a_key_removed_or_added_by_hand_is_drift(folder, live, by_hand):
    folder.write(config_map(data='{ a = "1", "b.x" = "2" }')).settle()
    by_hand("patch", "configmap/web", "-p", '{"data": {"a": null, "extra": "1"}}')
    [change] = folder.plan().changes
    assert {(each.path, each.manager) for each in change.drift} == {
        (("data", "a"), ""),
        (("data", "extra"), "kubectl-patch"),
    }
    folder.settle()
    assert live("configmap")["data"] == {"a": "1", "b.x": "2"}


def test_a_service_changes_type_in_place_and_references_get_the_real_port(folder, live):
    user = config_map("user", data="{ port = kubernetes_service_v1.web.spec[0].port[0].node_port }")
    folder.write(service('type = "ClusterIP"\n port { port = 80 }') + user).settle()
    address = live("service")["spec"]["clusterIP"]
    folder.edit("ClusterIP", "NodePort").settle()
    assert live("configmap", "user")["data"]["port"] == str(live("service")["spec"]["ports"][0]["nodePort"])
    folder.edit("NodePort", "ClusterIP").settle()
    assert (live("service")["spec"]["clusterIP"], live("configmap", "user")["data"]["port"]) == (address, "0")


def test_a_service_that_becomes_a_load_balancer_is_waited_for(folder, live):
    folder.write(service('type = "ClusterIP"\n port { port = 80 }')).apply()
    address = "kubernetes_service_v1.web.status[0].load_balancer[0].ingress[0].ip"
    applied = folder.edit("ClusterIP", "LoadBalancer").write(f'output "ip" {{ value = {address} }}', "out.tf").settle()
    assert applied.outputs == {"ip": live("service")["status"]["loadBalancer"]["ingress"][0]["ip"]}


def test_an_autoscaler_changes_its_api_version_in_place(folder, live):
    spec = 'max_replicas = 3\n scale_target_ref {\n kind = "Deployment"\n name = "web"\n api_version = "apps/v1"\n }\n'
    cpu = "target_cpu_utilization_percentage = 50"
    target = 'target {\n type = "Utilization"\n average_utilization = 70\n }'
    memory = f'metric {{\n type = "Resource"\n resource {{\n name = "memory"\n {target}\n }}\n }}'
    folder.write(
        f'resource "kubernetes_horizontal_pod_autoscaler" "web" {{\n {metadata()}\n spec {{\n {spec}{cpu}\n }}\n}}'
    ).settle()
    uid = live("hpa")["metadata"]["uid"]
    folder.edit(cpu, memory).settle()
    assert [each["resource"]["name"] for each in live("hpa")["spec"]["metrics"]] == ["memory"]
    folder.edit(memory, cpu).settle()
    assert [each["resource"]["name"] for each in live("hpa")["spec"]["metrics"]] == ["cpu"]
    assert live("hpa")["metadata"]["uid"] == uid


def test_a_metric_added_by_hand_through_another_version_goes(folder, live, by_hand):
    target = '{ apiVersion = "apps/v1", kind = "Deployment", name = "web" }'
    spec = f"spec = {{ maxReplicas = 3, targetCPUUtilizationPercentage = 50, scaleTargetRef = {target} }}"
    folder.write(manifest("web", "autoscaling/v1", "HorizontalPodAutoscaler", spec)).settle()
    memory = {
        "type": "Resource",
        "resource": {"name": "memory", "target": {"type": "Utilization", "averageUtilization": 9}},
    }
    by_hand(
        "patch", "hpa/web", "--type=json", "-p", json.dumps([{"op": "add", "path": "/spec/metrics/-", "value": memory}])
    )
    assert folder.settle().counts.changed == 1
    assert [each["resource"]["name"] for each in live("hpa")["spec"]["metrics"]] == ["cpu"]


@pytest.mark.parametrize("ignored", ["all", "[data, metadata]"])
def test_ignoring_everything_keeps_the_name_and_the_data(folder, live, ignored):
    folder.write(config_map(extra=f"lifecycle {{ ignore_changes = {ignored} }}")).settle()
    assert folder.edit('"1"', '"2"').edit('name = "web"', 'name = "other"').actions() == {}
    assert folder.destroy().counts.destroyed == 1
    assert live("configmap") is None


def test_a_claim_whose_name_is_unknown_is_not_replaced(folder):
    name = 'resource "terraform_data" "name" {\n input = "web"\n triggers_replace = 1\n}\n'
    spec = 'spec = { accessModes = ["ReadWriteOnce"], resources = { requests = { storage = "1Gi" } } }'
    folder.write(
        name + manifest("web", "v1", "PersistentVolumeClaim", spec, name="${terraform_data.name.output}")
    ).settle()
    assert "-replace=" in folder.edit("triggers_replace = 1", "triggers_replace = 2").warnings()
    assert folder.settle().counts.destroyed == 1  # the trigger alone


def test_a_target_does_not_take_the_object_of_a_block_that_it_leaves_out(folder):
    folder.write(config_map()).apply()
    folder.write(config_map("twin", "web"), "twin.tf")
    assert "already exists" in folder.refusal(targets=("kubernetes_config_map_v1.twin",))


def test_destroy_needs_no_valid_block(folder, live):
    folder.write(config_map()).apply()
    folder.write("").apply(mode=Mode.DESTROY)
    assert live("configmap") is None
