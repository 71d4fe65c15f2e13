"""The examples and the benchmark's workload, applied by OpenTofu and then taken over."""

import re
import shutil
from pathlib import Path

import pytest

from benchmarks import workload
from hclk8s.config.loader import LIBRARY

EXAMPLES = Path(__file__).parents[2] / "examples"
#: The provider has no typed custom resources.
BEYOND_THE_PROVIDER = {"custom-resources"}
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
def test_the_first_plan_is_empty_and_a_change_outside_the_pods_restarts_nothing(name, cli, tofu, kubectl, tmp_path):
    def revisions():
        found = kubectl.get("replicasets,controllerrevisions", "--all-namespaces")["items"]
        return {each["metadata"]["uid"] for each in found}

    folder = tmp_path / name
    copied(name, folder)
    tofu(folder, "apply", "-auto-approve")
    try:
        cli(folder, "plan", "-detailed-exitcode").checked()
        before = revisions()
        # Two spaces in is the Deployment's own spec, and not its pods'.
        workloads = r'(resource "kubernetes_deployment_v1".*?\n  spec \{\n)'
        for file in folder.rglob("*.tf"):
            text = re.sub(r"\n +min_ready_seconds .*", "", file.read_text())
            file.write_text(re.sub(workloads, r"\1    min_ready_seconds = 1\n", text, flags=re.DOTALL))
        applied = cli(folder, "apply", "-auto-approve").checked()
        assert (" 0 changed" in applied.out) == (name in ("autoscaler", "teams")), applied.out
        assert revisions() == before
        cli(folder, "plan", "-detailed-exitcode").checked()
    finally:
        cli(folder, "destroy", "-auto-approve")
