"""The resources that own a few entries of someone else's object."""

import base64
import json
from typing import NamedTuple

import pytest

from hclk8s.mapping.objects import dig
from tests.support.blocks import config_map, deployment, metadata
from tests.support.commands import Kubectl

OF_CONFIG_MAP = 'api_version = "v1"\n kind = "ConfigMap"'
OF_DEPLOYMENT = 'api_version = "apps/v1"\n kind = "Deployment"'
THEIRS = {"theirs": "0"}


class Case(NamedTuple):
    type: str
    kind: str
    target: str
    argument: str
    path: tuple

    def block(self, entries, label="web", extra=""):
        if self.argument == "env":
            body = "\n".join(f'env {{\n name = "{name}"\n value = "{value}"\n}}' for name, value in entries.items())
        else:
            body = f"{self.argument} = {json.dumps(entries)}"
        return f'resource "{self.type}" "{label}" {{\n {self.target}\n {metadata()}\n {body}\n {extra}\n}}\n'

    def entries(self, api_object):
        found = dig(api_object, *self.path)
        if self.kind == "secret":
            return {name: base64.b64decode(value).decode() for name, value in found.items()}
        if self.argument == "env":
            return {each["name"]: each["value"] for each in found}
        return found

    def holding(self, entries):
        """A strategic merge patch that sets the entries."""
        if self.argument == "env":
            env = [{"name": name, "value": value} for name, value in entries.items()]
            return {"spec": {"template": {"spec": {"containers": [{"name": "app", "env": env}]}}}}
        for step in reversed(("stringData",) if self.kind == "secret" else self.path):
            entries = {step: entries}
        return entries


TEMPLATE = ("spec", "template")
LABELS = Case("kubernetes_labels", "configmap", OF_CONFIG_MAP, "labels", ("metadata", "labels"))
DATA = Case("kubernetes_config_map_v1_data", "configmap", "", "data", ("data",))
SECRET = Case("kubernetes_secret_v1_data", "secret", "", "data", ("data",))
ENV = Case(
    "kubernetes_env",
    "deployment",
    OF_DEPLOYMENT + '\n container = "app"',
    "env",
    (*TEMPLATE, "spec", "containers", 0, "env"),
)
CASES = [
    LABELS,
    Case("kubernetes_annotations", "configmap", OF_CONFIG_MAP, "annotations", ("metadata", "annotations")),
    Case(
        "kubernetes_annotations",
        "deployment",
        OF_DEPLOYMENT,
        "template_annotations",
        (*TEMPLATE, "metadata", "annotations"),
    ),
    DATA,
    SECRET,
    ENV,
]
CREATE = {
    "configmap": ("configmap", "web"),
    "secret": ("secret", "generic", "web"),
    "deployment": ("deployment", "web", "--image=app", "--replicas=0"),
}


@pytest.fixture
def edit(by_hand):
    return lambda case, entries: by_hand("patch", case.kind, "web", "-p", json.dumps(case.holding(entries)))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.kind}-{case.argument}")
def test_a_patch_minds_only_its_own_entries(case, folder, live, by_hand, edit):
    def entries():
        return case.entries(live(case.kind))

    by_hand("create", *CREATE[case.kind])
    edit(case, THEIRS)
    second = case.block({"c": "3"}, "second")
    folder.write(case.block({"a": "1", "b": "2"}) + second).settle()
    assert entries() == THEIRS | {"a": "1", "b": "2", "c": "3"}

    folder.write(case.block({"a": "changed-value"}) + second).settle()
    assert entries() == THEIRS | {"a": "changed-value", "c": "3"}

    edit(case, {"a": "drifted"})
    assert folder.actions() == {f"{case.type}.web": "update"}
    folder.settle()
    assert entries() == THEIRS | {"a": "changed-value", "c": "3"}
    if case is SECRET:
        assert "changed-value" not in folder.state_text
        assert live("secret")["data"]["a"] not in folder.state_text

    folder.destroy()
    assert entries() == THEIRS


def test_a_patch_can_follow_an_object_of_the_same_configuration(folder, live):
    after_map, after_deployment = (f"depends_on = [kubernetes_{name}_v1.web]" for name in ("config_map", "deployment"))
    patches = DATA.block({"b": "2"}, extra=after_map) + ENV.block({"B": "2"}, extra=after_deployment)
    folder.write(config_map() + deployment(spec="replicas = 0") + patches).settle()
    assert folder.warnings() == ""
    folder.edit('a = "1"', 'a = "9"').edit("web:1", "web:2").edit('"2"', '"3"').settle()
    assert live("configmap")["data"] == {"a": "9", "b": "3"}
    assert ENV.entries(live("deployment")) == {"B": "3"}

    folder.apply(replace=("kubernetes_config_map_v1.web",))
    assert live("configmap")["data"] == {"a": "9", "b": "3"}
    folder.destroy()
    assert live("configmap") is None


def test_a_patch_needs_no_depends_on_to_follow_its_object(folder, live):
    folder.write(LABELS.block({"b": "2"}) + config_map()).settle()
    assert LABELS.entries(live("configmap")) == {"b": "2"}


def test_a_patch_on_a_namespace_is_not_taken_for_its_creation(folder, kubectl, namespace):
    labels = """
resource "kubernetes_labels" "web" {
  api_version = "v1"
  kind        = "Namespace"
  metadata { name = "NS" }
  labels = { a = "1" }
}
"""
    assert folder.write(labels + config_map()).warnings() == ""
    own = 'resource "kubernetes_namespace_v1" "own" {\n metadata { name = "NS" }\n}\n'
    folder.write((own + labels + config_map()).replace("NS", "NS-own")).settle()
    assert kubectl.get("namespace", f"{namespace}-own")["metadata"]["labels"]["a"] == "1"


def test_force_false_refuses_to_take_an_entry(folder, live, by_hand):
    by_hand("create", "configmap", "web", "--from-literal=a=theirs")
    assert "kubectl-create" in folder.write(DATA.block({"a": "ours"}, extra="force = false")).refusal()
    folder.edit("force = false", "force = true").settle()
    assert live("configmap")["data"] == {"a": "ours"}


def test_an_entry_that_was_there_before_outlives_the_patch_that_repeats_it(folder, live, by_hand):
    by_hand("create", "configmap", "web", "--from-literal=a=1")
    folder.write(DATA.block({"a": "1", "b": "2"})).settle()
    folder.destroy()
    assert live("configmap")["data"] == {"a": "1"}


def test_two_patches_that_disagree_get_a_warning(folder, by_hand):
    by_hand("create", "configmap", "web")
    folder.write(DATA.block({"a": "1"}) + DATA.block({"a": "2"}, "second"))
    assert "Two blocks set one field" in folder.warnings()
    assert folder.edit('"2"', '"1"').warnings() == ""


def test_a_patch_makes_no_object(folder):
    assert "does not exist" in folder.write(DATA.block({"a": "1"})).refusal()


def taints(label, **values):
    blocks = "".join(f'taint {{\n key = "{k}"\n value = "{v}"\n effect = "NoSchedule"\n}}\n' for k, v in values.items())
    return f'resource "kubernetes_node_taint" "{label}" {{\n metadata {{ name = "tainted" }}\n {blocks}}}\n'


def test_taints_leave_those_of_others(quiet_folder, second_sandbox):
    kubectl = Kubectl(second_sandbox.kubeconfig)

    def held():
        found = kubectl.get("node", "tainted")["spec"]["taints"]
        return {each["key"]: each.get("value", "") for each in found if "/" not in each["key"]}

    kubectl.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "tainted"}})
    kubectl("taint", "node", "tainted", "theirs=0:NoSchedule")
    quiet_folder.write(taints("one", a="1", b="") + taints("two", c="3")).settle()
    assert held() == THEIRS | {"a": "1", "b": "", "c": "3"}
    assert quiet_folder.warnings() == ""

    kubectl("taint", "node", "tainted", "later=0:NoSchedule")
    assert quiet_folder.plan().is_empty
    quiet_folder.write(taints("one", a="2") + taints("two", c="3")).settle()
    assert held() == THEIRS | {"later": "0", "a": "2", "c": "3"}

    kubectl("taint", "node", "tainted", "c-")
    assert quiet_folder.actions() == {"kubernetes_node_taint.two": "update"}
    quiet_folder.settle()
    quiet_folder.destroy()
    assert held() == THEIRS | {"later": "0"}
    kubectl("delete", "node", "tainted")
