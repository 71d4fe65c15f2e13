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


def test_terraforms_workspaces_are_honoured_and_never_written(configure, tmp_path):
    configuration = configure()
    (tmp_path / ".terraform").mkdir()
    (tmp_path / ".terraform" / "environment").write_text("staging")
    (tmp_path / "terraform.tfstate.d" / "staging").mkdir(parents=True)
    assert current_workspace(tmp_path, {}) == "staging"
    assert list_workspaces(configuration, environ={}) == ["default", "staging"]
    select_workspace(configuration, "default", environ={})
    assert current_workspace(tmp_path, {}) == "default"
    assert (tmp_path / ".terraform" / "environment").read_text() == "staging"
    with pytest.raises(DiagnosticError, match="is Terraform's"):
        delete_workspace(configuration, "staging", environ={})


def test_the_variable_wins_and_blocks_selecting(configure, tmp_path):
    new_workspace(configure(), "dev", environ={})
    assert current_workspace(tmp_path, {"TF_WORKSPACE": "prod"}) == "prod"
    with pytest.raises(DiagnosticError, match="TF_WORKSPACE"):
        select_workspace(configure(), "dev", environ={"TF_WORKSPACE": "prod"})
