"""`render`."""

import base64

import pytest
import yaml

from tests.support.clusters import unique_name

CONFIGURATION = """\
variable "namespace" { default = "shop" }
resource "kubernetes_deployment_v1" "a" {
  metadata {
    name      = "a"
    namespace = var.namespace
  }
  spec {
    replicas = sensitive(2)
    selector { match_labels = { app = "a" } }
    template {
      metadata { labels = { app = "a" } }
      spec {
        service_account_name = "z"
        container {
          name  = "a"
          image = "a:1"
          args  = ["--password", sensitive("hunter2")]
          env {
            name  = "PASSWORD"
            value = sensitive("hunter2")
          }
          resources { limits = { cpu = sensitive("1") } }
        }
      }
    }
  }
}
resource "kubernetes_secret_v1" "pull" {
  metadata {
    name      = "pull"
    namespace = var.namespace
  }
  type = "kubernetes.io/dockerconfigjson"
  data = { ".dockerconfigjson" = jsonencode({ auths = {} }), other = "hunter2" }
}
resource "kubernetes_service_account_v1" "z" {
  metadata {
    name        = "z"
    namespace   = var.namespace
    annotations = { a = "no", b = "1e3", c = "two\\nlines", d = kubernetes_secret_v1.pull.metadata[0].name }
  }
}
resource "kubernetes_namespace_v1" "last" {
  metadata { name = var.namespace }
}
"""
ENCODED = base64.b64encode(b"hunter2").decode()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "main.tf").write_text(CONFIGURATION)
    return tmp_path


def test_secrets_are_withheld_unless_asked_for_and_kubectl_applies_it_in_order(offline_cli, kubectl, folder):
    namespace = unique_name()
    rendered = offline_cli(folder, "render", f"-var=namespace={namespace}").checked()
    kinds = [each["kind"] for each in yaml.safe_load_all(rendered.out)]
    assert kinds == ["Namespace", "Secret", "ServiceAccount", "Deployment"]
    assert [text for text in ("hunter2", ENCODED, "replicas", "cpu") if text in rendered.out] == []
    assert "-show-sensitive" in rendered.err
    whole = offline_cli(folder, "render", f"-var=namespace={namespace}", "-show-sensitive").checked()
    kubectl("apply", "-f", "-", stdin=whole.out)
    annotations = kubectl.get("serviceaccount", "z", "-n", namespace)["metadata"]["annotations"]
    assert annotations.items() >= {"a": "no", "b": "1e3", "c": "two\nlines", "d": "pull"}.items()


def test_json_with_the_secrets(offline_cli, folder):
    rendered = offline_cli(folder, "render", "-json", "-show-sensitive")
    by_kind = {each["kind"]: each for each in rendered.json()["items"]}
    assert (by_kind["Secret"]["data"]["other"], by_kind["Deployment"]["spec"]["replicas"]) == (ENCODED, 2)
    assert rendered.err == ""


def test_a_folder_is_never_left_with_a_stale_object(offline_cli, folder):
    for _ in range(2):
        offline_cli(folder, "render", "-out=out", "-show-sensitive").checked()
    paths = sorted((folder / "out").iterdir())
    assert [path.name for path in paths[:2]] == ["001-namespace-shop.yaml", "002-secret-shop-pull.yaml"]
    assert paths[1].stat().st_mode & 0o777 == 0o600
    refused = offline_cli(folder, "render", "-out=out", "-exclude=kubernetes_deployment_v1.a")
    assert (refused.code, "004-deployment-shop-a.yaml" in refused.err) == (1, True)


def test_a_value_known_only_after_apply_is_named(offline_cli, folder):
    (folder / "main.tf").write_text(CONFIGURATION.replace("pull.metadata[0].name", "pull.metadata[0].uid"))
    refused = offline_cli(folder, "render")
    assert (refused.code, refused.out) == (1, "")
    assert "metadata[0].annotations.d" in refused.err
    assert "kubernetes_service_account_v1.z" in refused.err
    offline_cli(folder, "render", "-exclude=kubernetes_service_account_v1.z").checked()


def test_depends_on_wins_over_what_kubernetes_implies(offline_cli, folder):
    opening = 'resource "kubernetes_service_account_v1" "z" {\n'
    (folder / "main.tf").write_text(
        CONFIGURATION.replace(opening, opening + "depends_on = [kubernetes_deployment_v1.a]\n")
    )
    kinds = [each["kind"] for each in offline_cli(folder, "render", "--format=json").json()["items"]]
    assert kinds.index("Deployment") < kinds.index("ServiceAccount")
