"""The manual's pipeline, run as it is written, on a folder that OpenTofu has applied."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from tests.support.commands import SharedFolder, environment, run
from tests.support.plugins import HELM_3, mirror_of

ROOT = Path(__file__).parents[2]
MAIN = """terraform {
  backend "kubernetes" {
    namespace     = "NS"
    secret_suffix = "shop"
  }
}

resource "helm_release" "shop" {
  name      = "shop"
  namespace = "NS"
  chart     = "./chart"
  values    = [yamlencode({ image = "web:1" })]
  wait      = false
}
"""


def test_the_pipeline_deploys_an_edited_release(tmp_path, kubeconfig, namespace, live):
    laptop = SharedFolder(tmp_path / "laptop", MAIN.replace("NS", namespace), HELM_3, kubeconfig=kubeconfig)
    shutil.copytree(ROOT / "tests" / "model" / "chart", laptop.path / "chart")
    laptop.tofu("apply", "-auto-approve")
    laptop.edit("web:1", "web:2")

    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs" / "ci.md").read_text(), re.DOTALL)[1]
    settings = tmp_path / "runner.tfrc"
    settings.write_text(f'provider_installation {{\nfilesystem_mirror {{ path = "{mirror_of(HELM_3)}" }}\n}}\n')
    variables = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "TF_CLI_CONFIG_FILE": settings}
    for job, actions in (("edited", ["update"]), ("unchanged", ["no-op"])):
        clone = shutil.copytree(laptop.path, tmp_path / job, ignore=shutil.ignore_patterns(".terraform"))
        run(["sh", "-ec", script], folder=clone, env=environment(laptop.env, variables)).checked()
        (release,) = json.loads((clone / "plan.json").read_text())["resource_changes"]
        assert release["change"]["actions"] == actions
        assert live("deployment", "shop")["spec"]["template"]["spec"]["containers"][0]["image"] == "web:2"
    laptop.tofu("plan", "-detailed-exitcode")
