"""Releases under both major versions of the plugin, with the real `helm` as a witness."""

import base64
import json

import pytest

from hclk8s.base.structs import replace
from hclk8s.engine.model.events import Waiting
from hclk8s.engine.model.options import Mode
from hclk8s.sandbox.programs import install
from hclk8s.sandbox.toolsets import CONTROL_PLANE
from tests.support.commands import Tofu, run
from tests.support.web import pages, serving

both_versions = pytest.mark.parametrize("shop", [2, 3], indirect=True)


@both_versions
def test_a_plan_shows_the_objects_of_an_install_an_upgrade_and_a_destroy(shop, cli):
    assert shop.objects() == dict.fromkeys(["ConfigMap web", "Secret web", "Deployment web"], "create")
    shop.settle()
    cli(shop.release(image="web:2", claim=True).path, "plan", "-out=saved").checked()
    text, markdown = (cli(shop.path, "show", *flags, "saved").checked().out for flags in ([], ["--format=markdown"]))
    for expected in (
        '"web:1" -> "web:2"',
        "and its pods restart",
        "pre-upgrade: ConfigMap",
        '"installed" -> "upgraded"',
        "data will be created",
    ):
        assert expected in text
        assert expected in markdown
    release = cli(shop.path, "show", "-json", "saved").json()["resource_changes"][0]["release"]
    assert [(each["kind"], each.get("restarts_pods")) for each in release["objects"]][-1] == ("Deployment", True)
    cli(shop.path, "apply", "saved").checked()
    assert (shop.plan().is_empty, shop.revisions) == (True, ["superseded", "deployed"])

    assert "-allow-data-loss=helm_release.shop" in shop.release().refusal()
    assert "-replace" in shop.release(claim=True).edit('"shop"\n', '"renamed"\n').refusal()
    assert [each.event for each in shop.change(mode=Mode.DESTROY).hooks] == ["post-delete"]
    shop.destroy()
    assert shop.helm("list", "--all", "--short") == ""


@both_versions
def test_an_edited_template_is_an_update(shop, live):
    shop.apply()
    template = shop.path / "chart" / "templates" / "all.yaml"
    template.write_text(template.read_text().replace("@db", "@other"))
    assert shop.change().reason == "the files of its chart have changed"
    shop.settle()
    assert live("configmap")["data"]["url"].endswith("@other")


def test_what_the_server_dislikes_is_a_warning_and_what_helm_refuses_an_error(shop):
    shop.apply()
    assert "The server objects to Deployment" in shop.release(port=99999).warnings()
    assert "The server objects to Deployment" in shop.refusal(strict=True)
    assert "Helm cannot upgrade the release" in shop.release(password={"not": "text"}).refusal()


@both_versions
@pytest.mark.parametrize("way", ["set_sensitive", "values"])
def test_no_secret_is_in_any_output(shop, cli, way):
    def write(password):
        if way == "set_sensitive":
            return shop.release(shop.setting(way, "password", f'"{password}"'))
        return shop.release(password=password).edit("values = [", "values = [sensitive(").edit('"]', '")]')

    said = cli(write("hunter2-old").path, "apply", "-auto-approve").checked().out
    said += cli(write("hunter2-new").path, "plan", "-out=saved").checked().out
    assert "~ password = (sensitive value)" in said
    for words in ("show -json saved", "show --format=markdown saved", "show", "show -json", "plan -destroy"):
        said += cli(shop.path, *words.split()).checked().out
    spellings = [base64.b64encode(each).decode()[:-4] for each in (b"hunter2-", b"shop:hunter2-")]
    assert [line for line in said.splitlines() if any(each in line for each in ("hunter2", *spellings))] == []


def test_an_unknown_value_leaves_the_other_fields_known(shop):
    body = shop.setting("set_sensitive", "password", "random_password.a.result")
    assert (
        len(shop.release(body, before='resource "random_password" "a" {\n length = 12\n special = false\n}').objects())
        == 3
    )
    shop.settle()


@both_versions
def test_a_release_that_cannot_be_reached_never_leaves_state(shop, sandbox, account):
    shop.apply()
    server = json.loads(
        run(
            [install(CONTROL_PLANE) / "bin" / "kubectl", "config", "view", "-ojson", f"--kubeconfig={shop.kubeconfig}"]
        ).out
    )["clusters"][0]["cluster"]["server"]
    connection = (
        f'kubernetes {"=" * (shop.major == 3)} {{\n host = "{server}"\n token = "expired"\n insecure = true\n}}'
    )
    shop.release(before=f'provider "helm" {{\n{connection}\n}}')
    assert "credentials" in shop.refusal()
    assert "credentials" in shop.refusal(mode=Mode.DESTROY)
    shop.settings = replace(shop.settings, kubeconfig=str(shop.kubeconfig))
    assert shop.plan().is_empty
    shop.settings = replace(shop.settings, kubeconfig=str(account([], shop.namespace)))
    change = shop.change()
    assert (change.action, change.unchecked, "may not list the Secrets" in change.obstacle) == ("no-op", True, True)


def test_another_cluster_is_refused(shop, second_sandbox):
    shop.apply()
    assert "This is another cluster" in shop.use(second_sandbox.kubeconfig).refusal()


def test_a_driver_that_cannot_be_read_leaves_the_plugins_plan(shop):
    change = shop.release(before='provider "helm" { helm_driver = "memory" }').change()
    assert (change.action, change.unchecked) == ("create", True)
    shop.release(before='provider "helm" { helm_driver = "configmap" }').settle()
    assert not shop.change().unchecked


@both_versions
def test_a_failed_install_says_why_and_a_fixed_value_recovers(shop, failing_image):
    image = failing_image()
    assert image in str(shop.release("timeout = 5", image=image, claim=True).attempt().errors)
    assert any(isinstance(each, Waiting) and image in each.reason for each in shop.events)
    shop.release(claim=True).settle()


def test_a_pending_release_gets_the_command_that_recovers(shop, by_hand):
    shop.apply()
    shop.release(image="web:2").apply()
    by_hand("label", "secret/sh.helm.release.v1.shop.v2", "status=pending-upgrade", "--overwrite")
    assert f"helm rollback shop 1 --namespace {shop.namespace}" in shop.release(image="web:3").refusal()


def test_a_manifest_may_be_of_a_kind_that_the_chart_installs(shop, kubectl):
    group = f"{shop.namespace}.example.test"
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": "Cart", "plural": "carts"}, "versions": [version]}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"carts.{group}"},
        "spec": spec,
    }
    cart = f'manifest = {{ apiVersion = "{group}/v1", kind = "Cart", metadata = {{ name = "a", namespace = "NS" }} }}'
    shop.release(
        before=f'resource "kubernetes_manifest" "cart" {{\n {cart}\n depends_on = [helm_release.shop]\n}}',
        extra=json.dumps(definition),
    ).settle()
    assert shop.destroy().counts.destroyed == 2


def test_write_only_values_outlive_an_upgrade(shop):
    def release(password, revision, image):
        return shop.release(
            shop.setting("set_wo", "password", f'"{password}"') + f"\nset_wo_revision = {revision}", image=image
        )

    for arguments, expected in (
        (("first", 1, "web:1"), "first"),
        (("second", 1, "web:2"), "first"),
        (("third", 2, "web:2"), "third"),
    ):
        release(*arguments).settle()
        assert json.loads(shop.helm("get", "values", "shop", "--output=json"))["password"] == expected
    assert "third" not in shop.state_text


@both_versions
def test_a_chart_from_a_repository_is_taken_over_from_opentofu(shop, cli):
    served = {}
    with serving(pages(served)) as url:
        shop.helm("package", "chart", "--destination=repository")
        (shop.path / "chart" / "values.yaml").write_text("image: web:2\npassword: none\nport: 80\nextra: ''\n")
        shop.helm("package", "chart", "--destination=repository", "--version=1.1.0")
        shop.helm("repo", "index", "repository", f"--url={url}")
        served |= {f"/{each.name}": each.read_bytes() for each in (shop.path / "repository").iterdir()}
        shop.release(f'repository = "{url}"\n version = "1.0.0"').edit("./chart", "shop")
        Tofu(shop.kubeconfig, shop.plugins)(shop.path, "apply", "-auto-approve")
        cli(shop.path, "apply", "-auto-approve").checked()
        assert shop.revisions == ["deployed"]
        assert '"web:1" -> "web:2"' in cli(shop.edit("1.0.0", "1.1.0").path, "plan").checked().out
