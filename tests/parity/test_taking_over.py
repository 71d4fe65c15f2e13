"""Every case, made by the provider: taken over, changed outside its pod template, imported afresh, and handed back."""

import json

import pytest

from tests.parity.cases import BATCHES, SUCCESSORS
from tests.parity.lives import differences, key_of
from tests.support.clusters import unique_name

#: The provider would replace this one whoever made it: the server fills in attach_required, which the block leaves out.
NEVER_SETTLES = "kubernetes_csi_driver_v1.csi-driver-v1-driver-minimal"


@pytest.mark.parametrize("batch", BATCHES, ids=lambda batch: f"{batch[0].case}..{batch[-1].case}")
def test_a_takeover_changes_only_what_was_edited(batch, schemas, cli, tofu, request, tmp_path):
    kubectl = request.getfixturevalue("peers" if batch[0].facts.get("controllers") else "quiet_peers").kubectl
    env = {"KUBECONFIG": kubectl.kubeconfig, "KUBE_CONFIG_PATH": kubectl.kubeconfig}
    namespace, resources = unique_name("taken"), [each for each in batch if each.type not in SUCCESSORS]
    kubectl("create", "namespace", namespace)
    stubs = json.dumps({"apiVersion": "v1", "kind": "List", "items": [each.stub(namespace) for each in resources]})

    def write(**metadata):
        blocks = {}
        for resource in resources:
            type_name, body = resource.block(schemas["resource_schemas"], namespace, updated=False, for_provider=True)
            blocks.setdefault(type_name, {})[str(resource)] = body | {"metadata": body["metadata"] | metadata}
        (tmp_path / "main.tf.json").write_text(json.dumps({"resource": blocks}))

    def objects():
        found = json.loads(kubectl("get", "--filename=-", "--output=json", stdin=stubs))
        return {key_of(each): each for each in found.get("items", [found])}

    write()
    tofu(tmp_path, "apply", "-auto-approve", env=env)
    before = objects()
    plan = cli(tmp_path, "plan", "-detailed-exitcode", env=env)
    problems = [f"after the takeover:\n{plan.out}{plan.err}"] if plan.code else []

    (fresh := tmp_path / "fresh").mkdir()
    cli(fresh, "import", f"{namespace}/*", f"*{namespace}*", env=env).checked()
    plan = cli(fresh, "plan", "-detailed-exitcode", env=env)
    problems += [f"after importing:\n{plan.out}{plan.err}"] if plan.code else []

    write(annotations={"example.test/added": "1"})
    cli(tmp_path, "apply", "-auto-approve", "-wait=false", env=env).checked()
    for key, after in objects().items():
        changed = differences(before[key], after)
        problems += [f"{key}: {path} is {changed[path]}" for path in changed if "metadata.annotations" not in path[:20]]
        annotations = after["metadata"]["annotations"]
        if "example.test/dropped" in annotations or "example.test/added" not in annotations:
            problems.append(f"{key} has the annotations {annotations}")

    exported = cli(tmp_path, "state", "export-terraform", env=env).checked()
    (tmp_path / "imports.tf").write_text(exported.out)
    set_aside = (tmp_path / "terraform.tfstate").rename(tmp_path / "set-aside")
    tofu(tmp_path, "plan", "-out=plan", env=env)
    for change in tofu(tmp_path, "show", "-json", "plan").json()["resource_changes"]:
        is_foretold = f"{change['address']}:" in exported.err or change["address"] == NEVER_SETTLES
        if {"create", "delete"} & set(change["change"]["actions"]) and not is_foretold:
            problems.append(f"OpenTofu would make {change['address']} anew: {change['change'].get('replace_paths')}")
    set_aside.replace(tmp_path / "terraform.tfstate")
    cli(tmp_path, "destroy", "-auto-approve", env=env).checked()
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)
