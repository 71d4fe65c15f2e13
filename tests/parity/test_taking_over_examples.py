"""The examples and the benchmark's workload, applied by OpenTofu and then taken over."""

import json
import re
import shutil
from functools import partial
from pathlib import Path

import pytest

from benchmarks import workload
from hclk8s.config.loader import LIBRARY
from tests.support.clusters import eventually
from tests.support.commands import Tofu
from tests.support.plugins import HELM_3, SMALL

EXAMPLES = Path(__file__).parents[2] / "examples"
#: The provider has no typed custom resources.
BEYOND_THE_PROVIDER = {"custom-resources"}
#: For those with Deployments, how many revisions show that the controllers have caught up.
LEAST_REVISIONS = {"library": 2, "safety-net": 1, "web-app": 1, "workload": 20}
#: These make no namespace for their Deployments.
IN_DEFAULT = {"safety-net"}
NAMES = sorted({each.name for each in EXAMPLES.iterdir() if each.is_dir()} - BEYOND_THE_PROVIDER)


def copied(name, folder):
    if name == "workload":
        workload.write(folder, 20)
        return
    shutil.copytree(EXAMPLES / name, folder, ignore=shutil.ignore_patterns("state", ".*"))
    if name == "library":
        shutil.copytree(LIBRARY, folder / "library", ignore=shutil.ignore_patterns("_*"))
    for file in folder.glob("*.tf"):
        file.write_text(file.read_text().replace('"hclk8s/', '"./library/'))


@pytest.mark.parametrize("name", [*NAMES, "workload"])
def test_the_first_plan_is_empty_and_a_change_outside_the_pods_restarts_nothing(name, cli, kubectl, tmp_path):
    def revisions():
        """Other tests share the cluster, so only those in the example's own namespaces count."""
        resources = json.loads((folder / "terraform.tfstate").read_text())["resources"]
        made = (each for resource in resources if "namespace" in resource["type"] for each in resource["instances"])
        namespaces = {each["attributes"]["id"] for each in made} | ({"default"} if name in IN_DEFAULT else set())
        listings = (
            kubectl("get", "replicasets,controllerrevisions", "--output=name", "-n", each) for each in namespaces
        )
        return sorted(line for listing in listings for line in listing.split())

    folder = tmp_path / name
    copied(name, folder)
    Tofu(kubectl.kubeconfig, SMALL, HELM_3)(folder, "apply", "-auto-approve")
    cli = partial(cli, env={"KUBE_CONFIG_PATH": kubectl.kubeconfig})
    try:
        cli(folder, "plan", "-detailed-exitcode").checked()
        has_deployments = name in LEAST_REVISIONS
        before = (
            eventually(lambda: len(found := revisions()) >= LEAST_REVISIONS[name] and found) if has_deployments else []
        )
        # Two spaces in is the Deployment's own spec, and not its pods'.
        workloads = r'(resource "kubernetes_deployment_v1".*?\n  spec \{\n)'
        for file in folder.rglob("*.tf"):
            text = re.sub(r"\n +min_ready_seconds .*", "", file.read_text())
            file.write_text(re.sub(workloads, r"\1    min_ready_seconds = 1\n", text, flags=re.DOTALL))
        applied = cli(folder, "apply", "-auto-approve").checked()
        assert (" 0 changed" in applied.out) == (not has_deployments), applied.out
        assert revisions() == before
        cli(folder, "plan", "-detailed-exitcode").checked()
    finally:
        cli(folder, "destroy", "-auto-approve")
