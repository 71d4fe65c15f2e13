"""The commands that edit a state leave what OpenTofu's leave. Each script is run by either tool, on twin folders."""

import json
import shlex
import shutil

import pytest

from tests.support.commands import SharedFolder
from tests.support.plugins import SMALL

APPLY = ("apply", "-auto-approve")
MAIN = """
resource "terraform_data" "one" { input = "one" }
resource "terraform_data" "counted" {
  count = 2
  input = terraform_data.one.output
}
module "inner" {
  source   = "./inner"
  for_each = toset(["a.b", "c"])
}
output "one" { value = terraform_data.one.output }
"""
INNER = 'resource "terraform_data" "deep" { input = { size = 1 } }\n'
OTHER = "-state=terraform.tfstate -state-out=other.tfstate"
#: A line that begins with "!" must fail. One that begins with ">" gives the backend block a path.
SCRIPTS = {
    "mv within a state": """
        state mv terraform_data.counted[1] terraform_data.single
        state mv 'module.inner["a.b"]' module.outer
        state mv terraform_data.one 'module.inner["c"].terraform_data.one'
        ! state mv terraform_data.single terraform_data.counted[0]
    """,
    "mv to another state": f"""
        state mv -dry-run {OTHER} terraform_data.one terraform_data.one
        state mv {OTHER} terraform_data.one terraform_data.first
        state mv {OTHER} 'module.inner["c"]' module.inner
        ! state mv {OTHER} terraform_data.counted[0] terraform_data.first
    """,
    "rm": """
        state rm terraform_data.counted[0] 'module.inner["a.b"]'
        ! state rm terraform_data.absent
    """,
    "taint": """
        taint terraform_data.counted[1]
        taint 'module.inner["c"].terraform_data.deep'
        untaint terraform_data.counted[1]
        ! untaint terraform_data.one
        ! taint terraform_data.absent
        taint -allow-missing terraform_data.absent
    """,
    "push": """
        ! state push older.json
        ! state push foreign.json
        ! state push edited.json
        state push newer.json
        state push -force foreign.json
    """,
    "workspaces": """
        workspace new empty
        workspace new -state=newer.json copy
        ! workspace new copy
        ! workspace delete copy
        workspace select default
        ! workspace delete copy
        workspace delete empty
        ! workspace select empty
        workspace select copy
        state rm terraform_data.one
    """,
    "migrate": """
        workspace new copy
        state push newer.json
        workspace select default
        > moved/main.tfstate
        ! plan
        init -migrate-state -force-copy
        state rm terraform_data.one
    """,
}


@pytest.fixture(scope="module")
def applied(tmp_path_factory):
    """A folder that OpenTofu applied, with some variants of its state to push."""
    folder = SharedFolder(tmp_path_factory.mktemp("applied"), MAIN)
    (folder.path / "inner").mkdir()
    (folder.path / "inner" / "main.tf").write_text(INNER)
    folder.tofu(*APPLY)
    document = folder.document() | {"serial": 5}
    edited = document | {"resources": document["resources"][1:]}
    variants = {
        "terraform.tfstate": document,
        "older.json": edited | {"serial": 4},
        "edited.json": edited,
        "newer.json": edited | {"serial": 9},
        "foreign.json": document | {"serial": 20, "lineage": "5f1c1d7e-0000-4000-8000-000000000000"},
    }
    for name, each in variants.items():
        (folder.path / name).write_text(json.dumps(each))
    return folder


def states_in(folder, lineages):
    """Each state that is in use and not empty: its content, and its lineage unless that is a new one."""
    documents = {name: json.loads(text) for name, text in folder.files().items() if name.endswith(".tfstate") and text}
    if "backend" in (folder.path / "main.tf").read_text():
        # OpenTofu leaves the file that it has migrated from. We keep it as the backup.
        documents.pop("terraform.tfstate", None)
    # OpenTofu drops a dependency on what it moves, until the next apply. We keep it, under its new address.
    for resource in (each for document in documents.values() for each in document.get("resources", ())):
        for instance in resource["instances"]:
            instance.pop("dependencies", None)
    return {
        name: (each["resources"], each["outputs"], each["lineage"] if each["lineage"] in lineages else "new")
        for name, each in documents.items()
        if each.get("resources")
    }


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_a_script_leaves_the_same_states_with_either_tool(script, applied, tmp_path):
    theirs, ours = (SharedFolder(shutil.copytree(applied.path, tmp_path / name), MAIN) for name in ("theirs", "ours"))
    lineages = {applied.document(name)["lineage"] for name in ("terraform.tfstate", "foreign.json")}
    for line in script.strip().splitlines():
        sign, *words = shlex.split(line)
        if sign == ">":
            for folder in (theirs, ours):
                folder.write(f'terraform {{\nbackend "local" {{ path = "{words[0]}" }}\n}}\n{MAIN}')
            continue
        for tool in (theirs.tofu, ours.ours):
            result = tool(*(words if sign == "!" else [sign, *words]), check=False)
            assert result.code == int(sign == "!"), (line, tool.__name__, result)
        assert states_in(ours, lineages) == states_in(theirs, lineages), line

    # OpenTofu carries on in our folder as it does in its own, even if it is told to copy whatever it finds.
    ours.tofu("init", "-force-copy")
    for words in (("workspace", "list"), ("state", "list")):
        assert ours.tofu(*words).out == theirs.tofu(*words).out
        assert ours.ours(*words).out.split() == theirs.tofu(*words).out.split()


def test_a_password_moves_to_another_folder(tmp_path):
    text = 'resource "random_password" "db" { length = 20 }\n'
    output = 'output "db" {\nvalue = random_password.db.result\nsensitive = true\n}\n'
    kept = 'resource "random_pet" "kept" {}\n'
    old, new = SharedFolder(tmp_path / "old", text + kept, SMALL), SharedFolder(tmp_path / "new", kept, SMALL)
    for folder in (old, new):
        folder.tofu(*APPLY)
    password = old.document()["resources"][0]["instances"][0]["attributes"]["result"]

    old.ours(
        "state", "mv", "-state=terraform.tfstate", "-state-out=../new/terraform.tfstate", *["random_password.db"] * 2
    )
    old.write(kept)
    new.write(text + kept + output)
    old.assert_settled()
    assert "0 added, 0 changed, 0 destroyed" in new.ours(*APPLY).out
    assert new.tofu("output", "-raw", "db").out == password


@pytest.mark.parametrize(("tainter", "other"), [("ours", "tofu"), ("tofu", "ours")])
def test_what_one_tool_taints_the_other_replaces(tainter, other, applied, tmp_path):
    folder = SharedFolder(shutil.copytree(applied.path, tmp_path / "folder"), MAIN)
    getattr(folder, tainter)("taint", "terraform_data.counted[1]")
    assert "1 added, 0 changed, 1 destroyed" in getattr(folder, other)(*APPLY).out
    getattr(folder, tainter)("plan", "-detailed-exitcode")


def test_a_workspace_that_we_select_and_apply_is_opentofus(tmp_path):
    text = 'resource "terraform_data" "a" { input = terraform.workspace }\n'
    folder = SharedFolder(tmp_path, 'terraform {\nbackend "local" {}\n}\n' + text)
    folder.tofu("init")
    folder.ours("workspace", "new", "prod")
    folder.ours(*APPLY)
    assert folder.tofu("workspace", "show").out == "prod\n"
    folder.tofu("plan", "-detailed-exitcode")
    folder.tofu("workspace", "select", "default")
    assert folder.ours("workspace", "show").out == "default\n"


def test_we_migrate_every_workspace_to_a_cluster_and_opentofu_migrates_them_back(tmp_path, kubeconfig, namespace):
    text = 'resource "terraform_data" "a" { input = terraform.workspace }\n'
    folder = SharedFolder(tmp_path, text, kubeconfig=kubeconfig)
    folder.tofu(*APPLY)
    folder.tofu("workspace", "new", "prod")
    folder.tofu(*APPLY)
    block = f'terraform {{\nbackend "kubernetes" {{\nnamespace = "{namespace}"\nsecret_suffix = "shop"\n}}\n}}\n'
    folder.write(block + text)
    folder.ours("init", "-migrate-state", "-force-copy")
    # If a local state were left, OpenTofu would ask to copy it over the new one.
    folder.tofu("init", "-input=false")

    clone = SharedFolder(tmp_path / "clone", block + text, kubeconfig=kubeconfig)
    clone.tofu("init")
    for workspace in ("default", "prod"):
        clone.assert_settled(env={"TF_WORKSPACE": workspace})
    clone.write(text)
    clone.tofu("init", "-migrate-state", "-force-copy")
    for workspace in ("default", "prod"):
        clone.ours("plan", "-detailed-exitcode", env={"TF_WORKSPACE": workspace})
