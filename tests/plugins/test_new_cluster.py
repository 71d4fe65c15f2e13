"""A cluster that is made and filled in one apply. A resource that writes a kubeconfig stands for the cluster."""

import pytest

from hclk8s.engine.model.events import Finished
from tests.support.blocks import config_map
from tests.support.plugins import SMALL, mirror_of

CONNECTIONS = {
    "an unknown value": (
        'config_path = "${local_sensitive_file.cluster.filename}${substr(local_sensitive_file.cluster.id, 0, 0)}"'
    ),
    "a file that is not there yet": "config_path = local_sensitive_file.cluster.filename",
}
FILLED = """
resource "local_sensitive_file" "cluster" {
  filename = "${path.module}/made.kubeconfig"
  content  = "${file("KUBECONFIG")}# 1"
}
provider "kubernetes" { CONNECTION }
data "kubernetes_namespace_v1" "home" {
  metadata { name = "NS" }
}
resource "kubernetes_manifest" "account" {
  manifest = { apiVersion = "v1", kind = "ServiceAccount", metadata = { name = "web", namespace = "NS" } }
}
resource "kubernetes_secret_v1" "key" {
  metadata {
    name      = "key"
    namespace = "NS"
  }
  data = { key = "first" }
}
"""


@pytest.fixture(params=CONNECTIONS.values(), ids=CONNECTIONS)
def filled(request, folder, kubeconfig, proxy):
    text = FILLED.replace("KUBECONFIG", str(kubeconfig)).replace("CONNECTION", request.param)
    folder.write(text + config_map(data="{ uid = data.kubernetes_namespace_v1.home.metadata[0].uid }"))
    yield folder.use(proxy.kubeconfig).init(mirror_of(SMALL))
    assert proxy.requests == []


def test_a_saved_plan_makes_and_fills_it_and_a_destroy_goes_in_reverse(filled, cli, proxy, live):
    default = {"KUBECONFIG": proxy.kubeconfig}
    assert (
        "provider is configured only during apply" in cli(filled.path, "plan", "-out=saved", env=default).checked().out
    )
    cli(filled.path, "apply", "saved", env=default).checked()
    assert live("configmap")["data"]["uid"]
    assert (filled.plan().is_empty, list(filled.state["hclk8s"]["clusters"])) == (True, ["kubernetes"])
    filled.destroy()
    assert [each.address.name for each in filled.events if isinstance(each, Finished)][-1] == "cluster"
    assert live("serviceaccount") is None


def test_existing_objects_are_unchecked_and_a_new_cluster_is_compared(filled, live, kubeconfig, second_sandbox):
    filled.apply()
    plan = filled.edit("# 1", "# 2").edit("first", "second").plan()
    assert {each.address.name for each in plan.changes if each.unchecked} == {"account", "key", "web"}
    assert plan.counts.added == 1
    filled.settle()
    assert live("secret", "key")["data"] == {"key": "c2Vjb25k"}
    applied = filled.edit(str(kubeconfig), str(second_sandbox.kubeconfig)).attempt()
    assert "This is another cluster" in str(applied.errors)
