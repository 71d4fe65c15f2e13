"""What the gate is told of a release, and the restart of its workloads."""

import json

import pytest

from hclk8s.engine.model.options import Mode
from hclk8s.providers.kubernetes.blocks.workloads import RESTARTED_AT
from tests.support.blocks import config_map, metadata

POD = {"metadata": {"labels": {"app": "reader"}}}
READER = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "reader"},
    "spec": {
        "selector": {"matchLabels": {"app": "reader"}},
        "template": POD
        | {"spec": {"containers": [{"name": "a", "image": "a:1", "envFrom": [{"secretRef": {"name": "own"}}]}]}},
    },
}
DELETES_CLAIMS = READER | {"kind": "StatefulSet"}
DELETES_CLAIMS["spec"] = READER["spec"] | {
    "serviceName": "reader",
    "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
}


def secret(password):
    return f'resource "kubernetes_secret_v1" "own" {{\n {metadata("own")}\n data = {{ password = "{password}" }}\n}}\n'


def test_its_workloads_are_restarted_with_no_new_revision(shop, live):
    def restarted_at():
        return live("deployment", "reader")["spec"]["template"]["metadata"].get("annotations", {}).get(RESTARTED_AT)

    shop.release(before=secret("first-password"), extra=json.dumps(READER)).apply()
    assert "add -restart-consumers" in shop.edit("first-password", "second-password").warnings()
    assert [each.identity.name for each in shop.change(restart_consumers=True).objects if each.restarts_pods] == [
        "reader"
    ]
    shop.apply(restart_consumers=True)
    assert restarted_at()
    assert (shop.revisions, shop.plan().is_empty) == (["deployed"], True)


@pytest.mark.parametrize(
    ("values", "refusal"),
    [
        ({"claim": True}, "would delete what it holds"),
        ({"extra": json.dumps(DELETES_CLAIMS)}, "would delete what it holds"),
    ],
    ids=["claim", "stateful-set"],
)
def test_one_that_holds_data_is_not_renamed_whatever_else_is_unknown(shop, values, refusal):
    shop.release("wait = false", **values).apply()
    shop.release("wait = false", before='resource "terraform_data" "late" {}', **values).edit(
        '"shop"\n namespace', '"other"\n namespace'
    )
    assert refusal in shop.edit("values = [", "values = [terraform_data.late.id, ").refusal()


def test_one_whose_record_cannot_be_read_is_taken_to_hold_data(shop, account):
    shop.release("wait = false").apply()
    shop.use(account([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]}], shop.namespace))
    assert "So it is taken to delete data" in shop.release("wait = false", port=81).warnings()
    refusal = shop.edit('"shop"\n namespace', '"other"\n namespace').refusal()
    assert "which cannot be checked: this account may not list the Secrets" in refusal
    assert shop.actions(replace=("helm_release.shop",)) == {"helm_release.shop": "replace"}


def test_it_does_not_take_along_an_object_that_another_block_has(shop):
    shop.release("wait = false").apply()
    theirs = 'import {\n to = kubernetes_config_map_v1.web\n id = "NS/web"\n}\n'
    theirs += config_map(extra="lifecycle { ignore_changes = all }")
    shop.release("wait = false", before=theirs).apply()
    assert "It is to stay managed" in shop.write(theirs).refusal()
    shop.release("wait = false", before=theirs)
    assert "It is to stay managed" in shop.refusal(mode=Mode.DESTROY, targets=("helm_release.shop",))


def test_a_late_name_that_comes_out_the_same_keeps_the_release(shop):
    def release(turn, name):
        late = f'resource "terraform_data" "late" {{ input = ["{name}", {turn}] }}'
        return shop.release("wait = false", before=late, claim=True).edit(
            '"shop"\n namespace', "terraform_data.late.output[0]\n namespace"
        )

    release(1, "shop").apply()
    release(2, "shop").settle()
    assert "would delete what it holds" in str(release(3, "other").attempt().errors)
    assert shop.revisions == ["deployed"]


def test_a_failed_upgrade_does_not_make_a_tainted_release_worthless(shop, cli, failing_image):
    shop.release("wait = false", claim=True).apply()
    added = json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "added"}})
    assert shop.release("timeout = 1", claim=True, image=failing_image(), extra=added).attempt().errors
    assert "added" in [each.identity.name for each in shop.change(mode=Mode.DESTROY).objects]
    shop.apply(mode=Mode.REFRESH_ONLY)
    cli(shop.path, "taint", "helm_release.shop").checked()
    assert "would delete what it holds" in shop.release("wait = false", claim=True).refusal()
