"""kubernetes_manifest and kubectl_manifest."""

import json

import pytest

from tests.support.blocks import manifest

WORKLOAD = """spec = {
  replicas = 1
  selector = { matchLabels = { app = "web" } }
  template = {
    metadata = { labels = { app = "web" } }
    spec = { containers = [{ name = "app", image = "web:1", ports = [{ containerPort = 80 }] }] }
  }
}"""

#: Out of order, with comments, empty documents, nulls, a status and a namespace where none belongs.
RELEASE = """\ufeff# An operator's release
---
apiVersion: NS.example.test/v1
kind: Gadget
metadata: {name: web, namespace: NS-own}
spec:
  memory: 1
  values: {nested: {on: yes, empty: {}, list: [1, two]}}
---
---
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Service
  metadata: {name: web, namespace: NS-own, creationTimestamp: null}
  spec:
    ports: [{port: 80}]
  status: {loadBalancer: {}}
- apiVersion: v1
  kind: Secret
  metadata: {name: web, namespace: NS-own, annotations: null}
  stringData: {password: hidden-value}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: NS-own, labels: &labels {app: web}}
spec:
  replicas: 0
  selector: {matchLabels: *labels}
  strategy: {}
  template:
    metadata: {labels: *labels, creationTimestamp: null}
    spec:
      hostNetwork: false
      nodeSelector: {}
      tolerations: []
      containers:
      - name: app
        image: web:1
        args: []
        env: [{name: EMPTY, value: ""}]
        resources: {limits: {cpu: 0.5, memory: 1024Mi}}
        volumeMounts: [{name: scratch, mountPath: /tmp, readOnly: false}]
      volumes: [{name: scratch, emptyDir: {}}, {name: keys, secret: {secretName: web, defaultMode: 0400}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: NS, namespace: NS-own}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: NS}}]}
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: NS-part, labels: {part-of: NS}}
rules: [{apiGroups: [NS.example.test], resources: [gadgets], verbs: [get]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.NS.example.test, creationTimestamp: null}
spec:
  group: NS.example.test
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  preserveUnknownFields: false
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              memory: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
              match: {type: string, enum: [=, "!="], default: =}
              values: {type: object, x-kubernetes-preserve-unknown-fields: true}
status: {acceptedNames: {kind: "", plural: ""}, conditions: [], storedVersions: []}
---
apiVersion: v1
kind: Namespace
metadata: {name: NS-own}
""".replace("\n", "\r\n")


def kubectl_manifest(data, extra=""):
    return yaml_block(f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: web}}\ndata: {data}", extra)


def yaml_block(text, extra=""):
    arguments = f'yaml_body = {json.dumps(text)}\n override_namespace = "NS"\n {extra}'
    return f'resource "kubectl_manifest" "web" {{\n {arguments}\n}}\n'


@pytest.mark.parametrize(
    "wait",
    [
        "rollout = true",
        'fields = { "status.readyReplicas" = "^1$" }',
        'condition {\n type = "Available"\n status = "True"\n }',
    ],
    ids=["rollout", "fields", "condition"],
)
def test_a_manifest_waits_and_its_object_is_the_live_one(folder, live, wait):
    shown = 'output "it" { value = kubernetes_manifest.web.object }'
    folder.write(manifest("web", "apps/v1", "Deployment", WORKLOAD, extra=f"wait {{\n {wait}\n }}") + shown)
    found = folder.outputs()["it"]
    assert live("deployment")["status"]["readyReplicas"] == 1
    assert found["metadata"]["uid"] == live("deployment")["metadata"]["uid"]
    assert found["spec"]["strategy"]["type"] == "RollingUpdate"


def test_a_wait_that_times_out_is_taken_up_again(folder, by_hand):
    extra = 'wait { fields = { "data.done" = "*" } }\n timeouts { create = "1s" }'
    folder.write(manifest("web", "v1", "ConfigMap", "", extra=extra))
    assert "data.done" in str(folder.attempt().errors[0])
    assert folder.actions() == {"kubernetes_manifest.web": "wait"}


@pytest.mark.parametrize(
    "block",
    [
        manifest("web", "v1", "ConfigMap", 'data = {"a": "1", "b": "2"}', extra='computed_fields = ["data.a"]'),
        kubectl_manifest('{"a": "1", "b": "2"}', 'ignore_fields = ["data.a"]'),
    ],
    ids=["computed_fields", "ignore_fields"],
)
def test_a_computed_field_keeps_its_live_value_until_the_block_changes_it(folder, live, by_hand, block):
    folder.write(block).settle()
    by_hand("patch", "configmap", "web", "-p", '{"data": {"a": "theirs"}}')
    assert folder.plan().is_empty
    folder.write(block.replace("2", "3")).settle()
    assert live("configmap")["data"] == {"a": "theirs", "b": "3"}
    folder.write(block.replace('"1', '"4')).settle()
    assert live("configmap")["data"] == {"a": "4", "b": "2"}


def test_a_field_manager_is_named_and_can_refuse_conflicts(folder, live, by_hand):
    extra = 'field_manager {\n name = "team"\n force_conflicts = false\n }'
    folder.write(manifest("web", "v1", "ConfigMap", 'data = { a = "1", b = "2" }', extra=extra)).settle()
    assert [each["manager"] for each in live("configmap")["metadata"]["managedFields"]] == ["team"]
    by_hand("patch", "configmap", "web", "-p", '{"data": {"a": "theirs"}}')
    assert "kubectl-patch" in folder.refusal()
    folder.edit("false", "true").edit('"team"', '"other"').edit(', b = "2"', "").settle()
    assert live("configmap")["data"] == {"a": "1"}


@pytest.mark.parametrize(
    "block",
    [
        manifest("web", "apps/v1", "Deployment", WORKLOAD.replace("replicas", "replica")),
        yaml_block("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replica: 1}}").replace(
            " yaml_body", " server_side_apply = true\n yaml_body"
        ),
    ],
    ids=["kubernetes_manifest", "kubectl_manifest"],
)
def test_a_misspelt_field_is_an_error_with_a_suggestion(folder, block):
    assert 'Did you mean "replicas"?' in folder.write(block).refusal()


def test_a_release_applies_as_it_is_shipped(folder, kubectl, namespace):
    folder.write(RELEASE, "release.yaml").write("""
data "kubectl_file_documents" "release" { content = file("release.yaml") }
resource "kubectl_manifest" "release" {
  for_each  = data.kubectl_file_documents.release.manifests
  yaml_body = each.value
}
""")
    assert folder.settle().counts.added == 8
    spec = kubectl.get(f"gadgets.{namespace}.example.test", "web", "-n", f"{namespace}-own")["spec"]
    assert spec == {"memory": 1, "match": "=", "values": {"nested": {"true": True, "empty": {}, "list": [1, "two"]}}}
    assert "hidden-value" not in folder.state_text

    folder.write(RELEASE.replace("web:1", "web:2"), "release.yaml")
    assert folder.settle().counts.changed == 1
    assert folder.destroy().counts.destroyed == 8
    assert kubectl.get("crd", f"gadgets.{namespace}.example.test") is None


def test_files_are_templates(folder, live):
    for name in ("one", "two"):
        text = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: NS}}\ndata:\n  a: ${{value}}\n"
        folder.write(text, f"{name}.yaml")
    folder.write("""
data "kubectl_path_documents" "all" {
  pattern = "${path.module}/*.yaml"
  vars    = { value = "filled" }
}
resource "kubectl_manifest" "all" {
  count     = length(data.kubectl_path_documents.all.documents)
  yaml_body = element(data.kubectl_path_documents.all.documents, count.index)
}
""").settle()
    assert live("configmap", "two")["data"] == {"a": "filled"}


def test_force_new_replaces_and_apply_only_leaves(folder, live):
    folder.write(kubectl_manifest("{a: one}", "force_new = true\n apply_only = false")).settle()
    assert folder.edit("one", "two").actions() == {"kubectl_manifest.web": "replace"}
    folder.edit("apply_only = false", "apply_only = true").edit("force_new = true", "").settle()
    folder.destroy()
    assert live("configmap")["data"] == {"a": "two"}


def test_a_body_may_be_unknown_until_apply(folder, live):
    first = manifest("first", "v1", "ConfigMap", "")
    folder.write(first + kubectl_manifest("{uid: ${kubernetes_manifest.first.object.metadata.uid}}")).settle()
    assert live("configmap")["data"] == {"uid": live("configmap", "first")["metadata"]["uid"]}
