"""A field that the cluster's older definition dropped comes back with -upgrade-crds, as the plan says."""

from contextlib import closing

import pytest

from tests.helm.conftest import Shop
from tests.helm.witness import witnessed
from tests.model.api import Api
from tests.model.charts import INSTALL, UPGRADE, Scenario, manifest, widget_definition
from tests.support.plugins import HELM_3, mirror_of


def growing_definition(scenario):
    for step, names in ((INSTALL, ["size"]), (UPGRADE, ["size", "colour"])):
        schema = {"properties": {name: {"type": "string"} for name in names}}
        scenario.add("crds/widget.yaml", widget_definition(scenario, schema), [step])
    body, version = "spec: {size: large, colour: red}", f"{scenario.namespace}.example.test/v1"
    scenario.template("widget", manifest("Widget", "widget", body, api_version=version))


@pytest.mark.parametrize("runs_helm", [False, True])
def test_upgrading_a_definition_brings_back_what_the_old_one_dropped(runs_helm, tmp_path, kubeconfig, namespace, live):
    folder, scenario = Shop(tmp_path, kubeconfig, namespace), Scenario(namespace, [growing_definition])
    scenario.arguments.append("disable_openapi_validation = true")
    scenario.prepare(INSTALL, folder)
    folder.init(mirror_of(HELM_3)).apply()
    scenario.prepare(UPGRADE, folder)
    if not runs_helm:
        folder.apply()
    with closing(Api(kubeconfig)) as api:
        witnessed(folder, api, namespace, upgrade_crds=True)
    assert live(f"widgets.{namespace}.example.test", "widget")["spec"] == {"size": "large", "colour": "red"}
