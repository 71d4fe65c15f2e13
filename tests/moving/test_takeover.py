"""Taking over what the real OpenTofu has applied, and handing it back."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.blocks import config_map, manifest, metadata
from tests.support.clusters import eventually, unique_name
from tests.support.folders import Folder
from tests.support.terraform_states import resource, terraform_state

SECRETS = ("hunter2-in-terraform", "aHVudGVyMi1pbi10ZXJyYWZvcm0", "old-secret-value")
MODULE = """
variable "name" {}
variable "namespace" {}
variable "labels" {}
terraform {
  required_providers {
    kubernetes = { source = "hashicorp/kubernetes" }
  }
}
resource "kubernetes_service" "this" {
  metadata {
    name      = var.name
    namespace = var.namespace
    labels    = var.labels
  }
  spec {
    type = "NodePort"
    port { port = 80 }
  }
}
output "address" {
  value = "${kubernetes_service.this.spec[0].cluster_ip}:${kubernetes_service.this.spec[0].port[0].node_port}"
}
"""
WORKLOADS = "deployments,statefulsets,daemonsets,replicationcontrollers,jobs,cronjobs"


def pod_facts(kubectl, namespace):
    """All that a restart would change."""
    listed = kubectl.get(f"{WORKLOADS},replicasets,controllerrevisions,pods", "-n", namespace)["items"]
    return {
        each["metadata"]["uid"]: each.get("spec", {}).get("template") or each.get("spec", {}).get("jobTemplate")
        for each in listed
        if not each["metadata"]["name"].startswith("patched")
    }


@pytest.fixture(scope="module")
def applied(tofu, kubectl, tmp_path_factory):
    """A folder that OpenTofu has applied, and its namespace. Only one test may change the objects."""
    namespace, path = unique_name(), tmp_path_factory.mktemp("terraform")
    (path / "app").mkdir()
    (path / "app" / "main.tf").write_text(MODULE)
    (path / "main.tf").write_text(
        Path(__file__).with_name("taken_over.tf").read_text().replace('"NS"', f'"{namespace}"')
    )
    tofu(path, "apply", "-auto-approve", "-target=kubernetes_namespace.main")
    kubectl("create", "configmap", "patched", "--from-literal=theirs=1", "-n", namespace)
    kubectl("create", "deployment", "patched", "--image=patched:1", "--replicas=0", "-n", namespace)
    tofu(path, "apply", "-auto-approve")
    eventually(lambda: len(kubectl.get("pods", "-n", namespace)["items"]) == 7)
    return path, namespace


@pytest.fixture
def theirs(applied, kubeconfig, tmp_path):
    path, namespace = applied
    shutil.copytree(path, tmp_path / "copy", symlinks=True)
    return Folder(tmp_path / "copy", kubeconfig, namespace)


def edit_state(folder, change):
    path = folder.path / "terraform.tfstate"
    state = json.loads(path.read_text())
    change(state)
    path.write_text(json.dumps(state))


def instances(state, type_name=""):
    return [each for found in state["resources"] if type_name in ("", found["type"]) for each in found["instances"]]


def test_the_first_plan_is_empty_and_writes_nothing(theirs, cli, proxy):
    before = (theirs.path / "terraform.tfstate").read_bytes()
    result = cli(theirs.path, "plan", "-detailed-exitcode", env={"KUBECONFIG": proxy.kubeconfig}).checked()
    assert "Warning" not in result.out + result.err
    assert not proxy.writes
    assert (theirs.path / "terraform.tfstate").read_bytes() == before


def test_an_output_that_was_edited_is_a_change(theirs):
    theirs.edit("key => app.address", "upper(key) => app.address")
    assert [each.name for each in theirs.plan().outputs if each.action != "no-op"] == ["addresses"]


def test_a_workspace_is_taken_over_too(theirs, cli):
    (theirs.path / "terraform.tfstate.d" / "prod").mkdir(parents=True)
    (theirs.path / "terraform.tfstate").rename(theirs.path / "terraform.tfstate.d" / "prod" / "terraform.tfstate")
    cli(theirs.path, "plan", "-detailed-exitcode", env={"TF_WORKSPACE": "prod"}).checked()


def test_a_tainted_instance_is_replaced(theirs):
    edit_state(theirs, lambda state: instances(state, "kubernetes_role_v1")[0].update(status="tainted"))
    assert theirs.actions() == {"kubernetes_role_v1.reader": "replace"}


def test_another_cluster_is_refused_by_plan_and_import(theirs, cli):
    def from_another_cluster(state):
        for each in instances(state):
            for names in each["attributes"].get("metadata", ()):
                names["uid"] = "another"

    edit_state(theirs, from_another_cluster)
    before = (theirs.path / "terraform.tfstate").read_bytes()
    theirs.write(config_map("patched"), "more.tf")
    for command in (["plan"], ["destroy", "-auto-approve"], ["import", f"{theirs.namespace}/patched"]):
        result = cli(theirs.path, *command)
        assert result.code == 1
        assert "not the cluster that Terraform's state is about" in result.err
    assert (theirs.path / "terraform.tfstate").read_bytes() == before


def test_what_terraform_calls_sensitive_stays_masked_once_its_block_is_gone(theirs, cli):
    for command in (["plan", "-var=stage=after"], ["plan", "-destroy"]):
        shown = cli(theirs.path, *command).checked().out
        assert "doomed" in shown
        assert not [secret for secret in SECRETS if secret in shown]
    cli(theirs.path, "plan", "-var=stage=after", "-out=saved").checked()
    assert SECRETS[0] not in cli(theirs.path, "show", "-json", "saved").checked().out
    assert "plainly-visible" in cli(theirs.path, "plan", "-var=stage=after").out


def test_the_secrets_that_opentofu_stored_leave_the_state_and_its_backup(theirs):
    def holders(name):
        resources = json.loads((theirs.path / name).read_text())["resources"]
        return {each["type"] for each in resources for secret in SECRETS if secret in json.dumps(each)}

    assert len(holders("terraform.tfstate")) > 1
    theirs.settle()
    # Terraform would replace a terraform_data whose trigger it did not find.
    assert holders("terraform.tfstate") == holders("terraform.tfstate.backup") == {"terraform_data"}
    assert not theirs.warnings()


def test_a_pulled_state_is_taken_over(theirs, cli):
    pulled = (theirs.path / "terraform.tfstate").read_text()
    (theirs.path / "terraform.tfstate").unlink()
    assert "Took over 24" in cli(theirs.path, "state", "import-terraform", "-", stdin=pulled).checked().out
    assert theirs.plan().is_empty
    assert not [secret for secret in SECRETS if secret in theirs.state_text]

    kept = theirs.state_text
    unrelated = cli(
        theirs.path, "state", "import-terraform", "-", stdin=json.dumps(json.loads(pulled) | {"lineage": "x"})
    )
    assert (unrelated.code, theirs.state_text) == (1, kept)
    assert "Did" in cli(theirs.path, "state", "import-terraform", "-", stdin="").err


def test_changes_restart_no_pod_and_opentofu_can_take_the_objects_back(theirs, kubectl, cli, tofu):
    def live(kind, name):
        return kubectl.get(kind, name, "-n", theirs.namespace)

    before = pod_facts(kubectl, theirs.namespace)
    theirs.write('stage = "after"', "terraform.tfvars")
    assert not [each.address for each in theirs.plan().changes if each.restarts_pods and each.address.name != "patched"]
    assert theirs.settle().counts[1:4] == (0, 19, 2)

    assert pod_facts(kubectl, theirs.namespace) == before
    everything = kubectl(
        "get", f"{WORKLOADS},pods,configmaps,secrets,services,hpa", "-n", theirs.namespace, "-o", "json"
    )
    assert "dropped" not in everything
    assert "minReadySeconds" not in live("deployment", "web")["spec"] | live("deployment", "worker")["spec"]
    assert live("configmap", "patched")["data"] == {"theirs": "1", "stage": "after"}

    exported = cli(theirs.path, "state", "export-terraform").checked()
    theirs.write(exported.out, "imports.tf")
    assert theirs.plan().is_empty
    for state in theirs.path.glob("terraform.tfstate*"):
        state.unlink()
    tofu(theirs.path, "plan", "-out=plan")
    changes = tofu(theirs.path, "show", "-json", "plan").json()["resource_changes"]
    made = {each["address"] for each in changes if {"create", "delete"} & set(each["change"]["actions"])}
    assert made == {each["address"] for each in changes if f"{each['address']}:" in exported.err}
    assert made == {
        "kubernetes_config_map_v1_data.patched",
        "kubernetes_env.patched",
        "kubernetes_labels.patched",
        "terraform_data.note",
    }


def test_write_only_data_is_sent_only_when_its_revision_differs_from_terraforms(folder, tofu, by_hand):
    def write(value, revision, label):
        names = metadata(extra=f'labels = {{ a = "{label}" }}')
        data = f'data_wo = {{ a = "{value}" }}\n data_wo_revision = {revision}'
        return folder.write(f'resource "kubernetes_secret_v1" "web" {{\n{names}\n{data}\n}}')

    tofu(write("old", 1, "a").path, "apply", "-auto-approve")
    assert write("new", 2, "a").actions() == {"kubernetes_secret_v1.web": "update"}
    write("new", 1, "b").settle()
    assert by_hand("get", "secret", "web", "-o=jsonpath={.data.a}") == "b2xk"


def test_a_state_is_imported_from_a_backend_that_we_cannot_write(folder, run):
    def pulled(result, serial):
        attributes = {"id": "none", "length": 8, "result": result}
        return terraform_state(resource("random_password.db", attributes), serial=serial)

    folder.write('terraform {\n backend "consul" {}\n}\nresource "random_password" "db" { length = 8 }\n')
    own = {"HCLK8S_BACKEND": "local"}
    assert "1 instance" in run("state", "import-terraform", "-", stdin=pulled("first", 1), env=own).checked().out
    refused = run("state", "import-terraform", "-", stdin=pulled("second", 2), env=own)
    assert (refused.code, "random_password.db" in refused.err) == (1, True)
    assert folder.state["resources"][0]["instances"][0]["attributes"]["result"] == "first"


def test_export_names_what_the_provider_cannot_express(folder, run):
    folder.write("""
    resource "kubernetes_secret_v1" "ours" {
      metadata {
        name      = "ours"
        namespace = "NS"
      }
      string_data = { a = "b" }
    }
    resource "kubernetes_lease_v1" "ours" {
      metadata {
        name      = "ours"
        namespace = "NS"
      }
    }""").apply()
    exported = run("state", "export-terraform").checked()
    assert exported.out.count("import {") == 1
    assert "kubernetes_secret_v1.ours: the provider has no string_data" in exported.err
    assert "kubernetes_lease_v1.ours: the provider has no such type" in exported.err

    as_manifest = manifest("lease", "coordination.k8s.io/v1", "Lease", "", "ours")
    folder.write((folder.path / "main.tf").read_text().rpartition("resource ")[0] + as_manifest)
    assert folder.settle().counts.destroyed == 0
    assert "kind=Lease" in run("state", "export-terraform").checked().out
