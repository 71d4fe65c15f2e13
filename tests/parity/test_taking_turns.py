"""Every resource type, with both tools taking turns on one state. Neither may plan a change after the other's apply."""

import json

import pytest

from tests.parity.cases import BATCHES, SUCCESSORS
from tests.parity.lives import differences, key_of
from tests.parity.test_other_types import existing, namespace, stages_of  # noqa: F401
from tests.parity.test_typed_resources import configuration
from tests.parity.turns import Turns
from tests.support.certificates import certificate_request


@pytest.mark.parametrize("batch", BATCHES, ids=lambda batch: f"{batch[0].case}..{batch[-1].case}")
def test_typed_resources(batch, schemas, cli, tofu, request, tmp_path, namespace):  # noqa: F811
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
            if action != own_action or paths.keys() - own_paths.keys():
                problems.append(f"After {when}, OpenTofu would {action} {address}: {paths}")
    again = objects()
    for resource in resources:
        key = key_of(resource.stub(namespace))
        # What a fault of the provider has made stays, with a warning.
        if (changed := differences(first[key], again[key])).keys() - set(resource.facts.get("differs", ())):
            problems.append(f"{resource} is not as it first was: {changed}")

    turns.ours("apply", "-auto-approve")
    turns.theirs("destroy", "-auto-approve")
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


def take_turns(turns, stages):
    turns.write(stages["create"]).ours("apply", "-auto-approve")
    assert turns.their_plan() == {}
    turns.write(stages["update"]).theirs("apply", "-auto-approve")
    assert turns.our_plan() == ""
    turns.write(stages["create"]).ours("apply", "-auto-approve")
    assert turns.their_plan() == {}
    turns.write(stages["update"]).theirs("apply", "-auto-approve")
    turns.ours("destroy", "-auto-approve")


def test_patches(quiet_peers, cli, tofu, tmp_path, namespace, existing):  # noqa: F811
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


def test_manifests(quiet_peers, cli, tofu, tmp_path, namespace):  # noqa: F811
    quiet_peers.kubectl("create", "namespace", namespace)
    stages = stages_of("manifests.tf", namespace)
    stages = {stage: text.replace("force_conflicts = true", "") for stage, text in stages.items()}
    take_turns(Turns(tmp_path, cli, tofu, quiet_peers.kubectl.kubeconfig), stages)


def test_credentials(kubeconfig, cli, tofu, tmp_path, namespace):  # noqa: F811
    stages = stages_of("credentials.tf", namespace, f"request = {json.dumps(certificate_request('web'))}")
    take_turns(Turns(tmp_path, cli, tofu, kubeconfig), stages)
