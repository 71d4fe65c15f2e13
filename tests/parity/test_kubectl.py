"""The kubectl types, beside alekc's real provider."""

import shutil

import pytest

from tests.support.commands import Tofu
from tests.support.plugins import KUBECTL

# conda-forge installs alekc's provider under this name.
REQUIRED = 'terraform {\nrequired_providers {\nkubectl = { source = "hashicorp/kubectl" }\n}\n}\n'
DOCUMENTS = """---
# The first.
apiVersion: v1
kind: ConfigMap
metadata: {name: one, namespace: NS}
data: {a: "1"}
--- # A remark.

---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: NS}
spec:
  mistyped: true
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1"}]}
"""
FOLDER = """
data "kubectl_file_documents" "a" { content = file("all.yaml") }
data "kubectl_path_documents" "a" { pattern = "*.yaml" }
data "kubectl_filename_list" "a" { pattern = "*.yaml" }
data "kubectl_server_version" "a" {}
resource "kubectl_server_version" "a" { triggers = { a = "1" } }
resource "kubectl_manifest" "a" {
  for_each  = toset(data.kubectl_file_documents.a.documents)
  yaml_body = each.value
  wait      = true
}
output "all" {
  value = {
    file      = data.kubectl_file_documents.a
    path      = [data.kubectl_path_documents.a.documents, data.kubectl_path_documents.a.manifests]
    names     = data.kubectl_filename_list.a.basenames
    version   = [data.kubectl_server_version.a.version, kubectl_server_version.a.version]
    manifests = [for each in kubectl_manifest.a : [each.id, each.kind, each.name, each.namespace, each.api_version]]
  }
}
"""


@pytest.fixture
def written(folder):
    return folder.write(DOCUMENTS, "all.yaml").write(REQUIRED + FOLDER)


@pytest.fixture
def theirs(kubeconfig):
    return Tofu(kubeconfig, KUBECTL)


def test_kubectl_types_give_the_same_values_and_objects(written, theirs, cli, live, tmp_path_factory):
    other, seen = shutil.copytree(written.path, tmp_path_factory.mktemp("theirs") / "a"), []
    for run, path in ((theirs, other), (cli, written.path)):
        run(path, "apply", "-auto-approve").checked()
        seen.append(
            (run(path, "output", "-json", "all").json(), live("configmap", "one")["data"], live("deployment")["spec"])
        )
        run(path, "destroy", "-auto-approve").checked()
        assert live("deployment") is None
    assert seen[1] == seen[0]


def test_kubectl_resources_are_taken_over_with_an_empty_plan(written, theirs, cli):
    theirs(written.path, "apply", "-auto-approve")
    assert written.plan().is_empty
    cli(written.path, "apply", "-auto-approve").checked()
    assert written.plan().is_empty


def test_every_kubectl_type_and_argument_is_known(written, theirs, cli):
    real, ours = (
        next(
            each
            for name, each in run(written.path, "providers", "schema", "-json").json()["provider_schemas"].items()
            if name.endswith("/kubectl")
        )
        for run in (theirs, cli)
    )

    def names(schema):
        types = (
            (section, name, each["block"])
            for section in ("resource_schemas", "data_source_schemas")
            for name, each in schema[section].items()
        )
        return {
            (section, name, member)
            for section, name, block in types
            for member in (*block["attributes"], *block.get("block_types", ()))
        }

    assert names(real) - names(ours) == set()
