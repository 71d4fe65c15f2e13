import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.places.choosing import open_store
from hclk8s.state.places.workspaces import (
    current_workspace,
    delete_workspace,
    list_workspaces,
    new_workspace,
    select_workspace,
)
from tests.state.samples import record, save


@pytest.mark.parametrize("backend", ["local", "kubernetes"])
def test_a_workspaces_life(configure, in_cluster, environ, tmp_path, backend, kubectl, namespace):
    configuration = configure(in_cluster() if backend == "kubernetes" else "")
    with pytest.raises(DiagnosticError, match="does not exist"):
        select_workspace(configuration, "Dev_1", environ=environ)
    select_workspace(configuration, "Dev_1", or_create=True, environ=environ)
    assert current_workspace(tmp_path, environ) == "Dev_1"
    assert list_workspaces(configuration, environ=environ) == ["default", "Dev_1"]
    with pytest.raises(DiagnosticError, match="already exists"):
        new_workspace(configuration, "Dev_1", environ=environ)
    with pytest.raises(DiagnosticError, match="current one"):
        delete_workspace(configuration, "Dev_1", environ=environ)
    save(open_store(configuration, workspace="Dev_1", environ=environ), record("a"))
    select_workspace(configuration, "default", environ=environ)
    with pytest.raises(DiagnosticError, match="not empty"):
        delete_workspace(configuration, "Dev_1", environ=environ)
    delete_workspace(configuration, "Dev_1", force=True, environ=environ)
    assert list_workspaces(configuration, environ=environ) == ["default"]
    assert kubectl("get", "secrets,leases", "-n", namespace, "-o", "name") == ""


@pytest.mark.parametrize("name", ["../up", "..", "a/b", "a\\b", "a b", "a\n", "x" * 201])
def test_a_name_that_is_no_plain_file_name_is_refused(configure, tmp_path, name):
    with pytest.raises(DiagnosticError, match="Invalid workspace name"):
        new_workspace(configure(), name, environ={})
    with pytest.raises(DiagnosticError, match="Invalid workspace name"):
        current_workspace(tmp_path, {"TF_WORKSPACE": name})


def test_both_tools_have_the_same_workspaces_and_selection(configure, tmp_path):
    configuration, selection = configure(), tmp_path / ".terraform" / "environment"
    selection.parent.mkdir()
    selection.write_text("staging")
    (tmp_path / "terraform.tfstate.d" / "staging").mkdir(parents=True)
    assert current_workspace(tmp_path, {}) == "staging"
    assert list_workspaces(configuration, environ={}) == ["default", "staging"]
    select_workspace(configuration, "default", environ={})
    assert current_workspace(tmp_path, {}) == selection.read_text() == "default"
    delete_workspace(configuration, "staging", environ={})
    assert list((tmp_path / "terraform.tfstate.d").iterdir()) == []


def test_the_selection_of_an_earlier_release_holds_until_another_is_made(configure, tmp_path):
    (tmp_path / ".hclk8s").mkdir()
    (tmp_path / ".hclk8s" / "workspace").write_text("prod\n")
    assert current_workspace(tmp_path, {}) == "prod"
    select_workspace(configure(), "default", environ={})
    assert current_workspace(tmp_path, {}) == "default"


def test_the_variable_wins_and_blocks_selecting(configure, tmp_path):
    new_workspace(configure(), "dev", environ={})
    assert current_workspace(tmp_path, {"TF_WORKSPACE": "prod"}) == "prod"
    with pytest.raises(DiagnosticError, match="TF_WORKSPACE"):
        select_workspace(configure(), "dev", environ={"TF_WORKSPACE": "prod"})
