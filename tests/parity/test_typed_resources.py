"""The types that make one whole object: created, updated and destroyed by each tool in turn."""

import json

import pytest

from tests.parity.cases import BATCHES
from tests.parity.lives import differences, key_of
from tests.support.clusters import unique_name


def configuration(batch, schemas, namespace, **choices):
    blocks = {}
    for resource in batch:
        type_name, body = resource.block(schemas["resource_schemas"], namespace, **choices)
        blocks.setdefault(type_name, {})[str(resource)] = body
    return json.dumps({"resource": blocks}, indent=1)


@pytest.mark.parametrize("batch", BATCHES, ids=lambda batch: f"{batch[0].case}..{batch[-1].case}")
def test_both_tools_leave_the_same_objects(batch, schemas, request):
    peers = request.getfixturevalue("peers" if batch[0].facts.get("controllers") else "quiet_peers")
    namespace = unique_name("parity")
    peers.kubectl("create", "namespace", namespace)
    stubs = {resource: resource.stub(namespace) for resource in batch}

    def life_under(tool):
        stages = {
            stage: configuration(batch, schemas, namespace, updated=stage == "update", for_provider=tool == "tofu")
            for stage in ("create", "update")
        }
        return peers.live(tool, stages, list(stubs.values()), "main.tf.json")

    theirs, ours = life_under("tofu"), life_under("hclk8s")

    problems = [*theirs.failures, *ours.failures, *filter(None, ours.standing.values())]
    problems += [f"{key} outlived its destruction" for life in (theirs, ours) for key in life.objects["destroy"]]
    for resource, stub in stubs.items():
        meant, seen = set(resource.facts.get("differs", ())), set()
        for stage in ("create", "update"):
            their_object, our_object = (life.objects[stage].get(key_of(stub)) for life in (theirs, ours))
            if not (their_object and our_object):
                problems.append(f"{resource} is missing after {stage}")
                continue
            found = differences(their_object, our_object)
            seen |= found.keys()
            problems += [f"{resource}, {stage}: {path} is {found[path]}" for path in found.keys() - meant]
        if resource.variant == "rich":
            problems += [f"{resource} no longer differs in {path}" for path in meant - seen]
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)
