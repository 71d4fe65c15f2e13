"""Destroying after a run was killed during an install, and after a provider's alias was renamed."""

import json

from hclk8s.engine.model.options import Mode
from tests.helm.test_previews import CLAIM, only
from tests.helm.test_releases import both_versions
from tests.support.clusters import eventually


def releases(folder):
    return {each["name"]: each["status"] for each in json.loads(folder.helm("list", "--all", "--output=json"))}


def kill_when(folder, cli, status):
    with cli.start(folder.path, "apply", "-auto-approve") as process:
        try:
            eventually(lambda: releases(folder) == {"shop": status})
        finally:
            process.kill()


@both_versions
def test_destroy_uninstalls_what_a_killed_install_left(shop, cli, failing_image, live):
    kill_when(shop.release(image=failing_image()), cli, "pending-install")
    assert "prevent_destroy" in shop.release("lifecycle { prevent_destroy = true }").refusal(mode=Mode.DESTROY)
    assert shop.release().destroy().counts.destroyed == 1
    assert (releases(shop), live("deployment"), shop.warnings(mode=Mode.DESTROY)) == ({}, None, "")


def test_a_release_from_before_the_killed_run_stays(shop, cli, failing_image):
    shop.helm("install", "shop", "./chart")
    kill_when(shop.release("upgrade_install = true", image=failing_image()), cli, "pending-upgrade")
    assert "may have been left behind" in shop.warnings(mode=Mode.DESTROY)
    shop.destroy()
    assert list(releases(shop)) == ["shop"]


def test_a_release_that_someone_has_installed_since_stays(shop, cli, failing_image):
    kill_when(shop.release(image=failing_image()), cli, "pending-install")
    shop.helm("uninstall", "shop", "--no-hooks")
    shop.helm("install", "shop", "./chart")
    shop.destroy()
    assert releases(shop) == {"shop": "deployed"}


def through(folder, alias):
    return folder.release(f"provider = helm.{alias}\n wait = false", before=f'provider "helm" {{ alias = "{alias}" }}')


def test_a_renamed_alias_deletes_its_release_only_in_the_recorded_cluster(shop, second_sandbox):
    through(shop, "old").apply()
    through(shop, "new").apply(replace=("helm_release.shop",))
    assert shop.revisions == ["deployed"]
    home = shop.settings
    shop.use(second_sandbox.kubeconfig)
    assert "Provider configuration not present" in through(shop, "newer").refusal(mode=Mode.DESTROY)
    shop.settings = home
    shop.destroy()
    assert releases(shop) == {}


def test_a_run_in_between_does_not_forget_what_a_killed_install_left(shop, cli, failing_image):
    kill_when(shop.release(image=failing_image()), cli, "pending-install")
    assert "is pending-install" in shop.refusal()
    assert shop.edit('"shop"\n namespace', '"other"\n namespace').actions() == {"helm_release.shop": "replace"}
    shop.apply(mode=Mode.REFRESH_ONLY)
    assert shop.destroy().counts.destroyed == 1
    assert releases(shop) == {}


SEEDING = """
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: {{ .Values.port }} }]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: seed, annotations: {helm.sh/hook: post-install}}}
"""


def test_a_failed_install_with_nothing_to_lose_runs_its_hooks_when_it_is_tried_again(shop, live):
    assert only(shop, SEEDING).release("wait = false", port=99999).attempt().errors
    shop.release("wait = false", port=80).settle()
    assert live("configmap", "seed")


def test_a_failed_install_that_holds_data_names_the_hooks_that_will_not_run(shop):
    assert only(shop, SEEDING + CLAIM).release("wait = false", port=99999).attempt().errors
    plan = shop.release("wait = false", port=80).plan()
    assert [each.action for each in plan.changes] == ["update"]
    assert any("ConfigMap" in each.detail and "-replace=" in each.detail for each in plan.warnings)


@both_versions
def test_a_failed_install_is_upgraded_in_place(shop, failing_image, live):
    assert shop.release("timeout = 1", claim=True, image=failing_image()).attempt().errors
    uid = live("pvc", "data")["metadata"]["uid"]
    assert "would delete data" in shop.release("wait = false").refusal()
    shop.release("wait = false", claim=True).settle()
    assert (shop.revisions[1:], live("pvc", "data")["metadata"]["uid"]) == (["deployed"], uid)
