"""States that the first release wrote, in files and in Secrets, each with the journal of a run that was killed.

That release applied `version_1/main.tf` with `release = 1`, and was killed during `release = 2` just before it deleted
the ConfigMap that had been replaced. The cluster that it ran against has gone.
"""

import json
import shutil
from pathlib import Path

import pytest

from hclk8s.base.structs import replace
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.state.legacy.migration import load_earlier
from hclk8s.state.records import ObjectRecord
from tests.legacy.earlier import ENCRYPTION, files_in, write_files

FIXTURES = Path(__file__).with_name("version_1")
FILES = ("default.json", "default.json.journal")


def in_files(folder, kubectl):
    (folder.path / "state").mkdir()
    for name in FILES:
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
    assert (state.outputs["kept"].value, state.intents) == (kept.id, {})

    assert "terraform_data.kept" not in folder.actions()
    assert contents() == before

    folder.settle()
    after = stored(folder)
    assert (after.lineage, after.records[kept.key].id) == (state.lineage, kept.id)
    assert after.records[kept.key].attributes["input"] == {"value": "as it was", "type": "string"}
    if install is in_files:
        assert load_earlier(contents()["default.json.backup"], "the backup").records.keys() == state.records.keys()
        assert folder.state["version"] == 4
    folder.destroy()


def test_its_journal_can_remove_a_record_that_awaited_deletion(new_stack):
    stack = new_stack("local")
    shutil.copytree(FIXTURES, stack.folder / "state")
    (old,) = (each for each in stack.store().read().records.values() if each.deposed)
    with (stack.folder / "state" / "default.json.journal").open("a") as journal:
        print(json.dumps([{"remove": f"{old.address} ({old.uid})"}]), file=journal)
    assert {old.key, str(old.address)} & stack.store().read().records.keys() == {str(old.address)}


@pytest.mark.parametrize("has_state", [True, False], ids=["state", "journal alone"])
def test_enforced_has_no_exception_for_it(new_stack, has_state):
    stack = new_stack("local")
    shutil.copytree(FIXTURES, stack.folder / "state")
    if not has_state:
        (stack.folder / "state" / "default.json").unlink()
        journal = stack.folder / "state" / "default.json.journal"
        header, rest = journal.read_text().split("\n", 1)
        journal.write_text(json.dumps(json.loads(header) | {"serial": 0}) + "\n" + rest)
    stack.environ["TF_ENCRYPTION"] = ENCRYPTION.replace("state {", "state {\nenforced = true\n").replace(
        ".m }", ".m\n}"
    )
    with pytest.raises(DiagnosticError, match="not encrypted"):
        stack.migrate()


def test_without_enforced_it_needs_no_fallback_and_no_plain_copy_stays(new_stack):
    stack = new_stack("local")
    write_files(stack.folder / "state", {name: (FIXTURES / name).read_bytes() for name in FILES})
    stack.environ["TF_ENCRYPTION"] = ENCRYPTION
    assert "terraform_data.kept" in stack.migrate().records
    assert not [name for name, content in files_in(stack.folder).items() if b"as it was" in content]
