"""Updates that the server would quietly undo, or refuse over something that it filled in itself."""

import json

import pytest

from tests.support.blocks import config_map, deployment, manifest
from tests.support.clusters import eventually

CONTAINER = '{ name = "app", image = "web:1" }'


def pod_spec(workload):
    return workload["spec"]["template"]["spec"]


def claim(spec):
    size = 'accessModes = ["ReadWriteOnce"], resources = { requests = { storage = "1Gi" } }'
    return manifest("web", "v1", "PersistentVolumeClaim", f"spec = {{ {spec}, {size} }}")


def test_a_dropped_service_account_goes(folder, live):
    folder.write(deployment(spec="replicas = 0", pod='service_account_name = "admin"')).apply()
    folder.edit('service_account_name = "admin"', "").settle()
    assert not {"serviceAccount", "serviceAccountName"} & {*pod_spec(live("deployment"))}


def test_dropping_the_default_service_account_restarts_nothing(folder):
    folder.write(deployment(spec="replicas = 0", pod='service_account_name = "default"')).apply()
    assert folder.edit('service_account_name = "default"', "").actions() == {}


def test_a_service_account_set_by_hand_goes(folder, live, by_hand):
    folder.write(deployment(spec="replicas = 0")).apply()
    by_hand("set", "serviceaccount", "deployment", "web", "admin")
    folder.settle()
    assert "serviceAccountName" not in pod_spec(live("deployment"))


def test_a_service_account_changes_under_its_older_name(folder, live):
    body = f'template = {{ spec = {{ serviceAccount = "one", containers = [{CONTAINER}] }} }}'
    folder.write(manifest("web", "v1", "PodTemplate", body)).apply()
    folder.edit('"one"', '"two"').settle()
    assert live("podtemplate")["template"]["spec"]["serviceAccountName"] == "two"


def test_a_service_that_stops_being_headless_is_replaced(folder, live):
    folder.write(manifest("web", "v1", "Service", 'spec = { clusterIP = "None", ports = [{ port = 80 }] }')).apply()
    assert folder.edit('clusterIP = "None",', "").actions() == {"kubernetes_manifest.web": "replace"}
    folder.settle()
    assert live("service")["spec"]["clusterIP"] != "None"


def test_a_claim_keeps_the_class_that_its_block_no_longer_names(folder):
    folder.write(claim('storageClassName = "standard"')).apply()
    assert folder.edit('storageClassName = "standard",', "").actions() == {}


def test_a_claim_with_a_blank_volume_name_keeps_its_volume(folder, live):
    folder.write(claim('volumeName = ""')).apply()
    eventually(lambda: live("pvc")["spec"].get("volumeName"))
    folder.edit('name = "web",', 'name = "web", labels = { a = "b" },').settle()
    assert live("pvc")["metadata"]["labels"] == {"a": "b"}


def test_an_aggregated_role_keeps_the_rules_that_it_gathers(folder, kubectl, namespace):
    selector = '{ matchLabels = { "rbac.authorization.k8s.io/aggregate-to-view" = "true" } }'
    body = f"rules = [], aggregationRule = {{ clusterRoleSelectors = [{selector}] }}"
    folder.write(manifest("web", "rbac.authorization.k8s.io/v1", "ClusterRole", body, name="NS"))
    folder.edit(f', namespace = "{namespace}"', "").apply()
    eventually(lambda: kubectl.get("clusterrole", namespace).get("rules"))
    assert folder.actions() == {}
    folder.destroy()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('tolerations = [{ key = "a", operator = "Exists" }],', ""),
        ("containers = [", f"containers = [{CONTAINER.replace('app', 'second')}, "),
        ("activeDeadlineSeconds = 500", "activeDeadlineSeconds = 900"),
        ("cpu = 2", "cpu = 1"),
    ],
)
def test_a_pod_that_cannot_change_is_replaced(folder, old, new):
    limited = CONTAINER.replace(" }", ", resources = { limits = { cpu = 2 } } }")
    spec = (
        f'tolerations = [{{ key = "a", operator = "Exists" }}], activeDeadlineSeconds = 500, containers = [{limited}]'
    )
    folder.write(manifest("web", "v1", "Pod", f"spec = {{ {spec} }}")).apply()
    assert folder.edit(old, new).actions() == {"kubernetes_manifest.web": "replace"}


def test_a_job_that_loses_its_labels_is_replaced_unless_it_is_invalid(folder):
    labels = 'metadata = { labels = { a = "b" } },'
    template = f'{labels} spec = {{ restartPolicy = "Never", containers = [{CONTAINER}] }}'
    folder.write(manifest("web", "batch/v1", "Job", f"spec = {{ template = {{ {template} }} }}")).apply()
    assert folder.edit(labels, "").actions() == {"kubernetes_manifest.web": "replace"}
    assert "restartPolicy" in folder.edit("Never", "Always").refusal()


def test_a_volume_that_named_no_source_can_be_given_one(folder, live):
    folder.write(deployment(spec="replicas = 0", pod='volume {\n name = "files"\n}')).apply()
    folder.edit('name = "files"', 'name = "files"\n secret { secret_name = "files" }').settle()
    assert {*pod_spec(live("deployment"))["volumes"][0]} == {"name", "secret"}


def test_a_data_key_named_labels_is_no_label(folder, live, by_hand):
    folder.write(config_map()).apply()
    by_hand("patch", "configmap", "web", "-p", '{"data": {"labels": "x"}}')
    folder.settle()
    assert live("configmap")["data"] == {"a": "1"}


def test_drift_in_a_roles_rules_names_its_manager(folder, by_hand):
    rules = 'rules = [{ apiGroups = [""], resources = ["pods"], verbs = ["get"] }]'
    folder.write(manifest("web", "rbac.authorization.k8s.io/v1", "Role", rules)).apply()
    operation = {"op": "add", "path": "/rules/0/verbs/-", "value": "delete"}
    by_hand("patch", "role", "web", "--type=json", "-p", json.dumps([operation]))
    [change] = folder.plan().changes
    assert [each.manager for each in change.drift] == ["kubectl-patch"]


def test_a_claim_whose_size_is_unknown_is_updated_and_never_replaced(folder):
    size = 'resource "terraform_data" "size" {\n input = "1Gi"\n triggers_replace = "first"\n}\n'
    folder.write(claim('storageClassName = "standard"').replace('"1Gi"', "terraform_data.size.output") + size).apply()
    assert folder.edit("first", "second").actions()["kubernetes_manifest.web"] == "update"
    folder.settle()


def test_a_blank_ca_bundle_keeps_what_a_controller_injects(folder, kubectl, namespace):
    client = 'clientConfig = { url = "https://127.0.0.1:1/", caBundle = "" }'
    hook = f'name = "a.example.test", admissionReviewVersions = ["v1"], sideEffects = "None", {client}'
    kind = "ValidatingWebhookConfiguration"
    folder.write(manifest("web", "admissionregistration.k8s.io/v1", kind, f"webhooks = [{{ {hook} }}]", name="NS"))
    folder.edit(f', namespace = "{namespace}"', "").apply()
    patch = {"webhooks": [{"name": "a.example.test", "clientConfig": {"caBundle": "YQ=="}}]}
    kubectl("patch", kind, namespace, "--field-manager=injector", "-p", json.dumps(patch))
    assert folder.actions() == {}
    folder.edit("127.0.0.1:1", "127.0.0.1:2").settle()
    assert kubectl.get(kind, namespace)["webhooks"][0]["clientConfig"]["caBundle"] == "YQ=="
    folder.destroy()


def test_data_that_is_not_base64_is_named_and_not_quoted(folder):
    refusal = folder.write(manifest("web", "v1", "Secret", 'data = { a = "plain text" }')).refusal()
    assert "must be base64" in refusal
    assert "plain text" not in refusal


@pytest.mark.parametrize("earlier", ["", "automountServiceAccountToken = false"])
def test_an_edit_by_hand_is_seen_on_an_object_that_has_only_a_name(folder, live, by_hand, earlier):
    folder.write(manifest("web", "v1", "ServiceAccount", earlier)).settle()
    folder.write(manifest("web", "v1", "ServiceAccount", "")).settle()
    patch = {"metadata": {"annotations": {"theirs": "1"}}, "imagePullSecrets": [{"name": "registry"}]}
    by_hand("patch", "serviceaccount", "web", "-p", json.dumps(patch))
    folder.settle()
    assert "imagePullSecrets" not in live("serviceaccount")
    assert live("serviceaccount")["metadata"]["annotations"] == {"theirs": "1"}
