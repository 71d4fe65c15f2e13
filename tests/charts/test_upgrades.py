"""Real charts across an upgrade, with Helm as the witness: `make charts CHARTS=FOLDER`.

FOLDER/NAME/old and FOLDER/NAME/new are two versions of a chart, each with its dependencies.
FOLDER/NAME/values.yaml, if it is there, is given to both.
"""

import json
import os
import socket
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from tests.helm.witness import witnessed
from tests.model.api import Api
from tests.support.commands import Cli
from tests.support.folders import Folder
from tests.support.plugins import HELM_3, mirror_of

CHARTS, PLANS = (Path(os.environ[f"HCLK8S_TEST_{each}"]).resolve() for each in ("CHARTS", "PLANS"))
#: Each step's name, the chart's version, and whether it has -upgrade-crds.
STEPS = (("install", "old", False), ("upgrade", "new", False), ("crds", "new", True))


@pytest.fixture(autouse=True)
def _only_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Use `make charts`, which leaves the network."


def configuration(chart, version):
    values = chart / "values.yaml"
    return f"""
resource "helm_release" "this" {{
  name             = {json.dumps(chart.name)}
  namespace        = {json.dumps(chart.name)}
  create_namespace = true
  chart            = {json.dumps(str(chart / version))}
  values           = [{f"file({json.dumps(str(values))})" if values.exists() else ""}]
  wait             = false
}}
"""


def write_plan(name, project, plan):
    PLANS.mkdir(parents=True, exist_ok=True)
    project.save_plan(plan, project.folder / "saved")
    for suffix, flags in (("txt", []), ("md", ["--format=markdown"])):
        shown = Cli()(project.folder, "show", *flags, "saved").checked()
        (PLANS / f"{name}.{suffix}").write_text(shown.out + (shown.err if suffix == "txt" else ""))


@pytest.mark.parametrize("chart", sorted(each.parent for each in CHARTS.glob("*/old")), ids=lambda each: each.name)
def test_the_plans_of_an_install_and_an_upgrade_come_true(chart, tmp_path, unstarted_sandbox):
    """Each chart has a cluster of its own, so that all that happens there is its doing."""
    unstarted_sandbox.up()
    folder = Folder(tmp_path, unstarted_sandbox.kubeconfig, chart.name)
    with closing(Api(unstarted_sandbox.kubeconfig)) as api:
        for step, version, upgrade_crds in STEPS:
            (tmp_path / "main.tf").write_text(configuration(chart, version))
            folder.init(mirror_of(HELM_3))
            on_plan = partial(write_plan, f"{chart.name}-{step}")
            testimony = witnessed(folder, api, on_plan=on_plan, upgrade_crds=upgrade_crds)
            assert testimony.objects or upgrade_crds
            print(step, dict(Counter(str(each.action) for each in testimony.objects)), len(testimony.hooks), "hooks")
