"""Nothing that holds data, or that another block describes, goes with a release's upgrade, or on another's account."""

import json

import pytest

from hclk8s.base.structs import replace
from hclk8s.engine.model.options import Mode
from tests.helm.test_gate_and_restarts import DELETES_CLAIMS
from tests.support.blocks import config_map

SHOP, PROTECTED = "helm_release.shop", "lifecycle { prevent_destroy = true }"
LATE = 'resource "terraform_data" "late" {{ input = {} }}\n'


def claim(name="data", **metadata):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name, **metadata}, "spec": spec}


def settings(name="web", **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}}


def release(*objects, block="shop", name=None, body=""):
    """A release of just these objects."""
    values = json.dumps(json.dumps({"objects": objects}))
    arguments = f'name = {name or json.dumps(block)}\n namespace = "NS"\n chart = "./chart"\n values = [{values}]'
    return f'resource "helm_release" "{block}" {{\n {arguments}\n wait = false\n {body}\n}}\n'


@pytest.fixture
def bare(shop):
    return shop.write("{{ range .Values.objects }}\n---\n{{ toJson . }}\n{{ end }}", "chart/templates/all.yaml")


def test_an_upgrade_deletes_data_only_when_it_is_allowed_to(bare, cli, live, by_hand):
    bare.write(release(claim())).apply()
    renamed = release(claim("other"))
    assert f"It would delete PersistentVolumeClaim {bare.namespace}/data" in bare.write(renamed).refusal()
    protected = release(claim("other"), body=PROTECTED)
    assert "no flag overrides" in bare.write(protected).refusal(allow_data_loss=(SHOP,))
    hook = claim(annotations={"helm.sh/hook": "pre-upgrade", "helm.sh/resource-policy": "keep"})
    by_hand("annotate", "pvc", "data", "helm.sh/resource-policy=keep")
    assert "would delete data" in bare.write(release(hook)).refusal()
    warnings = bare.write(renamed).warnings(allow_data_loss=("helm_release.shoq",))
    assert ("deletes its data" in warnings, "matches nothing" in warnings) == (False, True)
    assert "Adding that to the live object is not enough" in bare.warnings(mode=Mode.DESTROY)
    by_hand("annotate", "--overwrite", "pvc", "data", "helm.sh/resource-policy=Keep")
    assert f"-allow-data-loss={SHOP}" in bare.refusal()
    cli(bare.path, "plan", f"-allow-data-loss={SHOP}", "-out=saved").checked()
    cli(bare.path, "apply", "saved").checked()
    assert (live("pvc", "data") or {"metadata": {"deletionTimestamp": "gone"}})["metadata"].get("deletionTimestamp")


def test_a_provisional_upgrade_meets_the_gate_before_helm_runs(bare):
    def named_late(name):
        return LATE.format(f'"{name}"') + release(claim("LATE")).replace("LATE", "${terraform_data.late.output}")

    bare.write(named_late("data")).apply()
    assert "would delete PersistentVolumeClaim" in str(bare.write(named_late("other")).attempt().errors)
    assert bare.revisions == ["deployed"]


def test_the_live_objects_say_what_a_release_made_by_hand_holds(bare, by_hand):
    keeps_claims = DELETES_CLAIMS | {"spec": DELETES_CLAIMS["spec"] | {"persistentVolumeClaimRetentionPolicy": {}}}
    secret = settings() | {"kind": "Secret", "stringData": {"given": "by-the-chart"}}
    bare.helm("install", "shop", "./chart", f"--set-json=objects={json.dumps([keeps_claims, secret])}")
    deleting = {"spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}}
    by_hand("patch", "statefulset", "reader", "--patch", json.dumps(deleting))
    assert "reader with its claims" in bare.write(release(body="upgrade_install = true")).refusal()
    bare.write(release(keeps_claims, secret, body="upgrade_install = true")).apply()
    assert "would delete what it holds" in bare.write(release(name='"other"')).refusal()
    by_hand("delete", "statefulset", "reader")
    assert bare.actions() == {SHOP: "replace"}
    by_hand("patch", "secret", "web", "--patch", json.dumps({"stringData": {"key": "made-by-the-application"}}))
    assert "would delete what it holds" in bare.refusal()


def test_a_release_is_known_by_its_name_and_not_by_its_block(bare):
    bare.write(release(claim(), body=PROTECTED)).apply()
    assert "Two blocks describe" in bare.write(release(claim()) + release(block="twin", name='"shop"')).refusal()
    bare.write(release(claim(), block="store", name='"shop"', body=PROTECTED))
    assert bare.actions(excludes=("helm_release.store",)) == {}
    assert "prevent_destroy" in bare.refusal(mode=Mode.DESTROY)
    assert [str(each.moved_from) for each in bare.plan().changes] == [SHOP]
    bare.apply()
    bare.write(LATE.format('"shop"') + release(claim(), name="terraform_data.late.output")).apply()
    bare.write(release(name='"fresh"') + release(claim(), block="store", name='"shop"')).settle()
    assert bare.revisions == ["deployed"]


def test_a_release_that_another_workspace_holds_is_forgotten(bare, cli):
    bare.write(release(settings(), body="upgrade_install = true")).apply()
    cli(bare.path, "workspace", "new", "second").checked()
    bare.settings = replace(bare.settings, workspace="second")
    bare.apply()
    assert bare.destroy().counts.forgotten == 1
    assert bare.revisions == ["superseded", "deployed"]


def test_a_native_deletion_spares_what_a_release_has(bare, live):
    space = 'resource "kubernetes_namespace_v1" "own" {\n metadata { name = "NS-own" }\n}\n'
    theirs = 'import {\n to = kubernetes_config_map_v1.web\n id = "NS/web"\n}\n'
    theirs += config_map(extra="lifecycle { ignore_changes = all }")
    both = release(settings(), settings(namespace="NS-own"))
    bare.write(space + both).apply()
    own = "kubernetes_namespace_v1.own"
    assert f"of Release {bare.namespace}/shop would be deleted with its Namespace" in bare.refusal(replace=(own,))
    assert "is to stay managed" in bare.refusal(mode=Mode.DESTROY, targets=(own,))
    assert "is to stay managed" in bare.write(space + theirs).refusal(excludes=("kubernetes_config_map_v1.web",))
    bare.write(space + both + theirs).apply()
    assert "what another block describes" in bare.write(space + release() + theirs).refusal()
    assert bare.write(space + both).apply().counts.forgotten == 1
    assert live("configmap", "web")


def test_a_namespace_is_replaced_only_together_with_its_release(bare, kubectl):
    own, home = "kubernetes_namespace_v1.own", f"{bare.namespace}-own"
    space = 'resource "kubernetes_namespace_v1" "own" {\n metadata { name = "NS-own" }\n}\n'

    def inside(body=""):
        kept = settings("kept", annotations={"helm.sh/resource-policy": "keep"})
        return bare.write(space + release(settings(), kept, body=body).replace('"NS"', '"NS-own"'))

    inside().apply()
    assert "prevent_destroy" in inside(body=PROTECTED).refusal(replace=(own,))
    assert f"add -replace={SHOP}" in inside().refusal(replace=(own,))
    bare.apply(replace=(own, SHOP))
    assert kubectl.get("configmap", "web", "-n", home)
    assert "It holds 1 ConfigMap (kept)." in bare.warnings(mode=Mode.DESTROY)


def test_a_dropped_definition_is_refused_while_it_has_objects(bare):
    group = f"{bare.namespace}.example.com"
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": group, "names": {"kind": "Toy", "plural": "toys"}, "scope": "Namespaced", "versions": [version]}
    kind = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    defining = release(kind | {"metadata": {"name": f"toys.{group}"}, "spec": spec})
    toy = json.dumps({"apiVersion": f"{group}/v1", "kind": "Toy", "metadata": {"name": "a", "namespace": "NS"}})
    toy = f'resource "kubernetes_manifest" "toy" {{\n manifest = {toy}\n}}\n'
    bare.write(defining).apply()
    assert bare.write(release()).actions() == {SHOP: "update"}
    bare.write(defining + toy).apply()
    assert "(kubernetes_manifest.toy)" in bare.write(release() + toy).refusal(allow_data_loss=(SHOP,), targets=(SHOP,))
    assert "is to stay managed" in bare.write(toy).refusal()
    assert "with its objects" in bare.write(release()).refusal()
    bare.destroy()


def test_an_object_moves_between_releases_but_is_not_taken_from_one(bare, live):
    def other(*objects, body="take_ownership = true"):
        return release(*objects, block="other", body=body)

    bare.write(release(settings(), claim())).apply()
    assert "of Release" in bare.write(other(claim())).refusal()
    bare.write(release(claim()) + other(settings())).apply()
    assert "is in the release's way" in bare.write(release(settings(), claim()) + other(settings())).refusal()
    changes = bare.write(release(settings(), claim()) + other()).plan().changes
    assert [[str(each.action) for each in one.objects] for one in changes] == [["delete"], ["create"]]
    bare.apply()
    assert live("configmap", "web")["metadata"]["annotations"]["meta.helm.sh/release-name"] == "shop"
    bare.write(release(settings(), claim()) + other(settings())).apply()
    assert "(helm_release.other)" in bare.write(release(claim()) + other(settings())).refusal(targets=(SHOP,))
