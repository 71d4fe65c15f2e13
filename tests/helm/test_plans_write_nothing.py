"""A preview runs the plugin's apply, so the API server's audit log must bear out that a plan writes nothing."""

import pytest

from tests.helm.conftest import Shop
from tests.helm.witness_audit import writes_to
from tests.model.charts import INSTALL, UPGRADE, Scenario, hooks, own_definition
from tests.support.clusters import unique_name
from tests.support.plugins import HELM_2, HELM_3, mirror_of

#: With each of these, Helm writes before it stores a revision, or after it has failed to.
ARGUMENTS = ("atomic", "cleanup_on_fail", "replace", "create_namespace")


@pytest.mark.parametrize("plugins", [HELM_2, HELM_3], ids=lambda each: each.name)
def test_a_plan_sends_the_api_server_no_write(plugins, tmp_path, second_sandbox):
    namespace = unique_name()
    folder, scenario = (
        Shop(tmp_path, second_sandbox.kubeconfig, namespace),
        Scenario(namespace, [own_definition, hooks]),
    )
    folder.kubeconfig = second_sandbox.kubeconfig
    scenario.arguments += [*(f"{each} = true" for each in ARGUMENTS), "max_history = 1"]

    def plan(**options):
        """The action, once it is seen that there was a preview and no write."""
        with writes_to(second_sandbox) as writes:
            change = folder.change(**options)
        assert (writes, bool(change.objects), change.obstacle) == ([], True, "")
        return str(change.action)

    scenario.prepare(INSTALL, folder)
    folder.init(mirror_of(plugins))
    assert plan() == "create"

    # The log does show Helm's writes. Two revisions are one more than `max_history` allows.
    with writes_to(second_sandbox) as writes:
        folder.helm("install", "shop", "chart", "--create-namespace")
    assert any("customresourcedefinitions" in each for each in writes)
    folder.helm("uninstall", "shop", "--keep-history")
    assert plan() == "create"

    folder.helm("install", "shop", "chart", "--replace")
    scenario.blocks.append('import {\n to = helm_release.shop\n id = "NS/shop"\n}')
    scenario.prepare(UPGRADE, folder)
    assert plan() == "update"
    assert folder.revisions == ["superseded", "deployed"]
