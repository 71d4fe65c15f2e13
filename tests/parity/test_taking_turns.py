"""Every resource type, with both tools taking turns on one state. Neither may plan a change after the other's apply."""

import json

import pytest

from hclk8s.sandbox.programs import install
from tests.model.peers import PEERS
from tests.parity.cases import BATCHES, SUCCESSORS
from tests.parity.lives import differences, key_of, stages_of, text_of
from tests.parity.test_typed_resources import configuration
from tests.parity.turns import Turns
from tests.support.certificates import certificate_request
from tests.support.commands import Tofu
from tests.support.plugins import KUBECTL

#: A record does not say which of a Secret's keys are binary_data.
BINARY_AND_IMMUTABLE = "kubernetes_secret_v1.secret-v1-frozen-secret-rich"


@pytest.fixture
def namespace(unmade_namespace):
    return unmade_namespace


@pytest.mark.parametrize("batch", BATCHES, ids=lambda batch: f"{batch[0].case}..{batch[-1].case}")
def test_typed_resources(batch, schemas, cli, tofu, request, tmp_path, namespace):
    kubectl = request.getfixturevalue("peers" if batch[0].facts.get("controllers") else "quiet_peers").kubectl
    kubectl("create", "namespace", namespace)
    turns, resources = Turns(tmp_path, cli, tofu, kubectl.kubeconfig), [x for x in batch if x.type not in SUCCESSORS]
    stubs = json.dumps({"apiVersion": "v1", "kind": "List", "items": [each.stub(namespace) for each in resources]})

    def write(*, updated):
        turns.write(configuration(resources, schemas, namespace, updated=updated, for_provider=True), "main.tf.json")

    def objects():
        found = json.loads(kubectl("get", "--filename=-", "--output=json", stdin=stubs))
        return {key_of(each): each for each in found.get("items", [found])}

    write(updated=False)
    turns.ours("apply", "-auto-approve")
    first, planned = objects(), {"our first apply": turns.their_plan()}

    write(updated=True)
    turns.theirs("apply", "-auto-approve")
    # Some of the provider's plans never settle, whoever applied last: it cannot read ceph_fs back, for one.
    unsettled, problems = turns.their_plan(), list(filter(None, [turns.our_plan()]))

    write(updated=False)
    turns.ours("apply", "-auto-approve")
    planned["our update"] = turns.their_plan()
    for when, changes in planned.items():
        for address, (action, paths) in changes.items():
            own_action, own_paths = unsettled.get(address, (None, {}))
            if action != own_action or (action == "update" and paths.keys() - own_paths.keys()):
                problems.append(f"After {when}, OpenTofu would {action} {address}: {paths}")
    again = objects()
    for resource in resources:
        key = key_of(resource.stub(namespace))
        # What a fault of the provider has made stays, with a warning.
        if (changed := differences(first[key], again[key])).keys() - set(resource.facts.get("differs", ())):
            problems.append(f"{resource} is not as it first was: {changed}")

    replaced = remade(turns) - unsettled.keys() - {BINARY_AND_IMMUTABLE}
    problems += [f"From its record alone, OpenTofu would replace {each}" for each in replaced]
    turns.theirs("destroy", "-auto-approve")
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


def remade(turns):
    """What OpenTofu would replace if only our records described the instances. Our apply then puts that right."""
    turns.describe_by_records()
    changes = turns.their_plan()
    turns.ours("apply", "-auto-approve")
    return {address for address, (action, _) in changes.items() if "delete" in action}


def take_turns(turns, stages):
    turns.write(stages["create"]).ours("apply", "-auto-approve")
    assert turns.their_plan() == {}
    turns.write(stages["update"]).theirs("apply", "-auto-approve")
    assert turns.our_plan() == ""
    turns.write(stages["create"]).ours("apply", "-auto-approve")
    assert turns.their_plan() == {}
    assert remade(turns) == set()
    turns.write(stages["update"]).theirs("apply", "-auto-approve")
    turns.ours("destroy", "-auto-approve")


def test_patches(quiet_peers, cli, tofu, tmp_path, namespace, existing):
    kubectl = quiet_peers.kubectl
    # The provider takes all of a node's taints for its own.
    kubectl("patch", "node", namespace, "--type=json", '--patch=[{"op": "remove", "path": "/spec/taints"}]')
    patched = [each for each in existing if each["kind"] in ("ConfigMap", "Secret", "Deployment", "Node")]
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": patched})
    before = json.loads(kubectl("get", "--filename=-", "--output=json", stdin=listed))["items"]
    stages = {stage: text.replace("force ", "# force ") for stage, text in stages_of("patches.tf", namespace).items()}
    take_turns(Turns(tmp_path, cli, tofu, kubectl.kubeconfig), stages)
    after = json.loads(kubectl("get", "--filename=-", "--output=json", stdin=listed))["items"]
    assert [differences(*pair) for pair in zip(before, after, strict=True)] == [{}] * len(patched)


def test_manifests(quiet_peers, cli, tofu, tmp_path, namespace):
    quiet_peers.kubectl("create", "namespace", namespace)
    stages = stages_of("manifests.tf", namespace)
    stages = {stage: text.replace("force_conflicts = true", "") for stage, text in stages.items()}
    take_turns(Turns(tmp_path, cli, tofu, quiet_peers.kubectl.kubeconfig), stages)


def test_credentials(kubeconfig, cli, tofu, tmp_path, namespace):
    stages = stages_of("credentials.tf", namespace, f"request = {json.dumps(certificate_request('web'))}")
    take_turns(Turns(tmp_path, cli, tofu, kubeconfig), stages)


AWKWARD = """
terraform {
  required_providers {
    kubectl = { source = "hashicorp/kubectl" }
  }
}
locals {
  documents = split("---\\n", file("awkward.yaml"))
  # kubernetes_manifest refuses these, or never settles with them.
  accepted = [for each in local.documents : replace(each, "/.? creationTimestamp: null|args: ../", "")]
}
resource "kubectl_manifest" "all" {
  count             = 2 * length(local.documents)
  yaml_body         = replace(element(local.documents, count.index), "NAME", "kubectl-${count.index}")
  server_side_apply = count.index >= length(local.documents)
  wait_for_rollout  = false
}
resource "kubectl_manifest" "elsewhere" {
  yaml_body          = "{apiVersion: v1, kind: ConfigMap, metadata: {name: elsewhere}, data: {a: b}}"
  override_namespace = "NS"
  ignore_fields      = ["data.a"]
  wait_for {
    field {
      key   = "data.a"
      value = "b"
    }
  }
}
resource "kubectl_manifest" "unplaced" {
  yaml_body = "{apiVersion: v1, kind: ConfigMap, metadata: {name: NS}}"
}
resource "kubernetes_manifest" "all" {
  count           = length(local.documents)
  manifest        = yamldecode(replace(local.accepted[count.index], "NAME", "manifest"))
  computed_fields = ["metadata.labels", "metadata.annotations", "spec.template.metadata.labels"]
  timeouts { create = "1m" }
}
"""


def define_widgets(kubectl, namespace):
    free = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": {"free": free}}}}
    spec = {
        "group": f"{namespace}.example.test",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
    }
    kind = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    kubectl.apply(kind | {"metadata": {"name": f"widgets.{spec['group']}"}, "spec": spec})
    kubectl("wait", "--for=condition=Established", f"crd/widgets.{spec['group']}")


@pytest.mark.parametrize("peer", PEERS)
def test_awkward_manifests(peer, quiet_peers, cli, tmp_path, namespace):
    kubectl, (toolset, program) = quiet_peers.kubectl, PEERS[peer]
    kubectl("create", "namespace", namespace)
    define_widgets(kubectl, namespace)
    theirs = Tofu(kubectl.kubeconfig, KUBECTL)
    theirs.program = install(toolset) / "bin" / program
    turns = Turns(tmp_path, cli, theirs, kubectl.kubeconfig).write(AWKWARD.replace("NS", namespace))
    text = text_of("awkward.yaml", namespace)

    def labelled(value):
        return text.replace("metadata: {name:", f"metadata: {{labels: {{turn: {value}}}, name:")

    turns.write(text, "awkward.yaml").ours("apply", "-auto-approve")
    assert turns.their_plan() == {}
    turns.write(labelled("theirs"), "awkward.yaml").theirs("apply", "-auto-approve")
    assert turns.our_plan() == ""
    turns.write(labelled("ours"), "awkward.yaml").ours("apply", "-auto-approve")
    assert turns.their_plan() == {}
    assert remade(turns) == set()
