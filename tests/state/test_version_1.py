"""States that the first release wrote, in files and in Secrets, each with the journal of a run that was killed.

That release applied `version_1/main.tf` with `release = 1`, and was killed during `release = 2` just before it deleted
the ConfigMap that had been replaced. The cluster that it ran against has gone.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from hclk8s.state.format.current import load_state, replay
from hclk8s.state.records import ObjectRecord

FIXTURES = Path(__file__).with_name("version_1")


def in_files(folder, kubectl):
    (folder.path / "state").mkdir()
    for name in ("default.json", "default.json.journal"):
        shutil.copy(FIXTURES / name, folder.path / "state")
    return lambda: {each.name: each.read_bytes() for each in (folder.path / "state").glob("default*")}


def in_secrets(folder, kubectl):
    folder.write(
        'terraform {\n backend "kubernetes" {\n secret_suffix = "old"\n namespace = "NS"\n }\n}\n', "backend.tf"
    )
    kubectl.apply(*json.loads((FIXTURES / "secrets.json").read_text()), args=("-n", folder.namespace))
    return lambda: kubectl.get("secrets", "-n", folder.namespace)


def prepared(folder, prefix):
    folder.write((FIXTURES / "main.tf").read_text()).write(f'prefix = "{prefix}"', "terraform.tfvars")
    folder.settings = replace(folder.settings, accept_cluster=True)
    return folder


def stored(folder):
    with folder.project() as project:
        return project.state()


@pytest.mark.parametrize(("prefix", "install"), [("old-local", in_files), ("old-cluster", in_secrets)])
def test_it_opens_whole_and_is_rewritten_only_by_an_apply(folder, kubectl, prefix, install):
    contents = install(prepared(folder, prefix), kubectl)
    before, state = contents(), stored(folder)
    objects = {key: each for key, each in state.records.items() if isinstance(each, ObjectRecord)}
    assert {(each.identity.name.removeprefix(prefix), bool(each.deposed)) for each in objects.values()} == {
        ("-updated", False),
        ("-overlapped-1", True),
        ("-overlapped-2", False),
        ("-password", False),
    }
    assert objects["kubernetes_config_map_v1.updated"].returned["data"] == {"release": "2"}
    assert objects["kubernetes_secret_v1.password"].sensitive == (("f:data", "f:password"),)
    kept = state.records["terraform_data.kept"]
    assert (state.outputs["kept"].value, state.intents, state.is_outdated) == (kept.id, {}, True)

    assert "terraform_data.kept" not in folder.actions()
    assert contents() == before

    folder.settle()
    after = stored(folder)
    assert (after.lineage, after.records[kept.key], after.is_outdated) == (state.lineage, kept, False)
    if install is in_files:
        assert contents()["default.json.backup"] == before["default.json"]
        assert folder.state["version"] == 2
    folder.destroy()


def test_a_version_1_journal_can_remove_a_record_that_awaited_deletion():
    state = load_state((FIXTURES / "default.json").read_bytes(), "state")
    for line in (FIXTURES / "default.json.journal").read_bytes().splitlines()[1:]:
        replay(state, line, 1)
    (old,) = (each for each in state.records.values() if each.deposed)
    replay(state, json.dumps([{"remove": f"{old.address} ({old.uid})"}]).encode(), 1)
    assert old.key not in state.records
    assert str(old.address) in state.records
