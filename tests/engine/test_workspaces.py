"""One object in the states of two workspaces, and a run with no state at all."""

import shutil

from hclk8s.base.structs import replace
from hclk8s.engine.model.options import Mode
from tests.support.blocks import config_map


def in_workspace(folder, name):
    folder.settings = replace(folder.settings, workspace=name)
    return folder


def test_an_object_that_another_workspace_holds_is_named_and_not_deleted(folder, cli, live):
    in_workspace(folder.write(config_map(extra="immutable = true")), "staging").apply()
    assert "Workspace staging holds this object" in in_workspace(folder, "default").refusal()
    result = cli(folder.path, "import", "kubernetes_config_map_v1.web", f"{folder.namespace}/web").checked()
    assert "Workspace staging holds ConfigMap" in result.out + result.err
    assert "Workspace default holds this object too" in in_workspace(folder, "staging").edit('"1"', '"2"').refusal()
    assert folder.destroy().counts.forgotten == 1
    assert live("configmap")
    in_workspace(folder, "default").destroy()
    assert live("configmap") is None


def test_a_copy_of_the_state_is_no_other_workspace(folder, live):
    folder.write(config_map()).apply()
    shutil.copy(folder.path / "state" / "default.json", folder.path / "state" / "saved.json")
    folder.destroy()
    assert live("configmap") is None


def test_a_destroy_with_no_state_says_where_it_looked(folder):
    assert "state/default.json" in folder.write(config_map()).warnings(mode=Mode.DESTROY)
    folder.apply()
    folder.destroy()
    assert folder.warnings(mode=Mode.DESTROY) == ""


def test_a_workspace_that_cannot_be_read_may_hold_the_object(folder, live):
    folder.write(config_map()).apply()
    (folder.path / "state" / "staging.json").write_text("{")
    assert folder.edit('"1"', '"2"').apply().counts.changed == 1
    refusal = folder.write("").refusal()
    assert "Cannot tell whether it is safe to delete ConfigMap" in refusal
    assert "workspace staging" in refusal
    assert "HCLK8S_UNRELATED_WORKSPACES=staging" in folder.refusal(mode=Mode.DESTROY)
    folder.settings = replace(
        folder.settings, environ={**folder.settings.environ, "HCLK8S_UNRELATED_WORKSPACES": "a, staging"}
    )
    folder.destroy()
    assert live("configmap") is None
