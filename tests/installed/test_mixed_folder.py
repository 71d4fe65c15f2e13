"""Installed outside the checkout, hclk8s runs a mixed folder. `make installs` makes the environments."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.commands import environment, run
from tests.support.plugins import HELM_3, SMALL, plugin_flags

CHART = Path(__file__).parents[2] / "examples" / "helm" / "chart"
MIXED = """
variable "namespace" {}
variable "image" { default = "nginx:1.27" }

resource "random_password" "session" {
  length  = 24
  special = false
}

resource "kubernetes_secret_v1" "session" {
  metadata {
    name      = "session"
    namespace = var.namespace
  }
  data = { key = random_password.session.result }
}

module "worker" {
  source    = "hclk8s/deployment"
  name      = "worker"
  namespace = var.namespace
  image     = var.image
  env_from  = [{ secret = kubernetes_secret_v1.session.metadata[0].name }]
}

resource "helm_release" "web" {
  name          = "web"
  namespace     = var.namespace
  chart         = "${path.module}/chart"
  set           = [{ name = "image", value = var.image }]
  set_sensitive = [{ name = "sessionKey", value = random_password.session.result }]
}
"""


@pytest.fixture
def installed(tmp_path, kubeconfig, namespace):
    """`installed(origin)` gives a function that runs that environment's hclk8s in an initialised mixed folder."""
    (tmp_path / "main.tf").write_text(MIXED)
    shutil.copytree(CHART, tmp_path / "chart")

    def choose(origin, **variables):
        program = Path(os.environ["HCLK8S_TEST_INSTALLS"]) / origin / "bin" / "hclk8s"
        env = environment({"PYTHONPATH": None, "KUBECONFIG": kubeconfig, "TF_VAR_namespace": namespace}, variables)

        def hclk8s(*arguments):
            return run([program, *arguments], folder=tmp_path, env=env)

        hclk8s("init", *plugin_flags(SMALL, HELM_3)).checked()
        return hclk8s

    return choose


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_mixed_folder_is_applied_changed_and_destroyed(origin, installed, live):
    hclk8s = installed(origin)
    assert "Plan: 4 to add" in hclk8s("plan").checked().out
    hclk8s("apply", "-auto-approve").checked()
    hclk8s("plan", "-detailed-exitcode").checked()

    assert "nginx:1.27 -> nginx:1.28" in hclk8s("apply", "-auto-approve", "-var=image=nginx:1.28").checked().out
    for name in ("web", "worker"):
        assert live("deployment", name)["spec"]["template"]["spec"]["containers"][0]["image"] == "nginx:1.28"

    hclk8s("destroy", "-auto-approve").checked()
    assert [live("deployment", "web"), live("deployment", "worker"), live("secret", "session")] == [None] * 3


def test_the_sandbox_extra_is_enough_to_rehearse(installed, unstarted_sandbox):
    hclk8s = installed("git", HCLK8S_SANDBOX=unstarted_sandbox.folder)
    rehearsal = hclk8s("--sandbox", "apply", "-auto-approve").checked()
    assert "The rehearsal passed." in rehearsal.out + rehearsal.err
