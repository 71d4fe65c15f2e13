"""A for_each key that is the text of a Secret is shown and stored by the Secret's name."""

import json

import pytest

from hclk8s.config.addresses import format_key, parse_target
from hclk8s.config.secret_keys import public_key, public_keys
from hclk8s.hcl.diagnostics import DiagnosticError

SECRET = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n  namespace: shop\nstringData:\n  password: hunter2\n"
DOCUMENTS = """
data "kubectl_file_documents" "all" { content = file("all.yaml") }
resource "kubectl_manifest" "all" {
  for_each  = toset(data.kubectl_file_documents.all.documents)
  yaml_body = each.key
}
"""
IN_MODULES = """
locals { texts = toset([file("all.yaml")]) }
module "each" {
  for_each = local.texts
  source   = "./inner"
  text     = each.key
}
resource "terraform_data" "a" {
  for_each = local.texts
  input    = module.each[each.key].size
}
"""
INNER = """
variable "text" {}
resource "terraform_data" "b" { for_each = toset([var.text]) }
output "size" { value = length(var.text) }
"""


@pytest.mark.parametrize(
    ("key", "public"),
    [
        (SECRET, "Secret shop/db"),
        ("\ufeff# note\n---\n" + SECRET.replace("\n", "\r\n"), "Secret shop/db"),
        (SECRET.replace("  namespace: shop\n", ""), "Secret db"),
        ('{"data":{"a":"eA=="},"kind":"Secret","metadata":{"name":"db","namespace":"shop"}}', "Secret shop/db"),
        ('"kind": "Secret"\n"metadata": {labels: {app: &n db}, name: *n}', "Secret db"),
        ("kind: ConfigMap\n---\n" + SECRET + "---\n" + SECRET.replace("db", "b"), "Secret shop/db, Secret shop/b"),
        ("kind: List\nitems:\n- kind: Pod\n- kind: Secret\n  metadata: {name: db}", "Secret db"),
        ("data: [hunter2\nkind: Secret", "Secret"),
        ("kind: Gateway\nspec:\n  refs:\n  - kind: Secret\n    name: db", None),
        ("kind: SealedSecret\nmetadata: {name: db}", None),
        ("Secret shop/kind", None),
        (3, None),
    ],
)
def test_which_keys_give_way_to_a_name(key, public):
    assert public_key(key) == (public or key)


def test_secrets_of_one_name_keep_keys_of_their_own():
    other = SECRET.replace("hunter2", "x")
    assert public_keys([other, "a", SECRET]) == {SECRET: "Secret shop/db (1)", other: "Secret shop/db (2)"}


def test_an_invalid_address_is_not_quoted_with_its_secret():
    with pytest.raises(DiagnosticError) as refused:
        parse_target(f"a.b[{SECRET}]")
    assert "hunter2" not in str(refused.value)


def test_the_text_is_in_no_address_and_an_edit_updates_the_same_instance(folder):
    text = SECRET.replace("shop", folder.namespace)
    address = f'kubectl_manifest.all["Secret {folder.namespace}/db"]'
    folder.write(DOCUMENTS).write(text, "all.yaml")
    assert folder.actions() == {address: "create"}
    folder.settle()
    folder.write(text.replace("hunter2", "hunter3"), "all.yaml")
    assert folder.actions(targets=(address,)) == {address: "update"}
    assert folder.actions(targets=("kubectl_manifest.all" + format_key(text),)) == {address: "update"}
    assert "hunter" not in folder.state_text


@pytest.fixture
def in_modules(folder):
    (folder.path / "inner").mkdir()
    return folder.write(IN_MODULES).write(INNER, "inner/main.tf").write(SECRET, "all.yaml")


def test_a_state_of_our_own_with_the_text_as_its_keys_loses_the_text_and_nothing_else(in_modules):
    in_modules.settle()
    state = in_modules.state
    assert [each["instances"][0]["index_key"] for each in state["resources"]] == ["Secret shop/db"] * 2
    theirs = json.dumps({name: each for name, each in state.items() if name != "hclk8s"})
    (in_modules.path / "state" / "default.json").write_text(theirs.replace('"Secret shop/db"', json.dumps(SECRET)))
    assert in_modules.plan().is_empty
    in_modules.apply()
    assert in_modules.state["resources"] == state["resources"]
    assert "hunter2" not in in_modules.state_text


def test_import_moved_and_triggers_take_the_original_key(folder):
    key = format_key(SECRET)
    block = 'resource "terraform_data" "a" {\n for_each = toset([file("all.yaml")])\n input = 1\n}\n'
    follower = 'resource "terraform_data" "b" {\n lifecycle { replace_triggered_by = [terraform_data.a%s] }\n}\n'
    folder.write(SECRET, "all.yaml").write(f'{block}import {{\n to = terraform_data.a{key}\n id = "old"\n}}')
    assert [each.import_id for each in folder.plan().changes] == ["old"]
    folder.write(block + follower % key).settle()
    assert folder.edit("input = 1", "input = 2").actions()["terraform_data.b"] == "replace"
    moved = f"moved {{\n from = terraform_data.a{key}\n to = terraform_data.a%s\n}}"
    assert folder.write(block + follower % key + moved % key.replace("hunter2", "x")).plan().is_empty
    folder.write(block.replace('file("all.yaml")', '"db"') + moved % '["db"]')
    [change] = [each for each in folder.plan().changes if each.moved_from]
    assert (str(change.moved_from), change.address.key) == ('terraform_data.a["Secret shop/db"]', "db")


@pytest.mark.parametrize(
    "value",
    [
        'terraform_data.a["${file("all.yaml")} "]',
        '{ for text in [file("all.yaml"), file("all.yaml")] : text => 1 }',
    ],
)
def test_an_error_does_not_quote_the_key(in_modules, value):
    refusal = in_modules.write(f'output "x" {{ value = {value} }}', "more.tf").refusal()
    assert "not shown" in refusal
    assert "hunter2" not in refusal


def test_terraforms_file_keeps_the_keys_by_which_it_knows_its_instances(in_modules):
    def resource(name, **module):
        attributes = {"id": name, "input": {"value": len(SECRET), "type": "number"} if name == "a" else None}
        instance = {"index_key": SECRET, "attributes": attributes}
        provider = 'provider["terraform.io/builtin/terraform"]'
        names = {"mode": "managed", "type": "terraform_data", "name": name}
        return names | module | {"provider": provider, "instances": [instance]}

    resources = [resource("a"), resource("b", module="module.each" + format_key(SECRET))]
    state = {"version": 4, "lineage": "old", "serial": 1, "resources": resources}
    assert in_modules.write(json.dumps(state), "terraform.tfstate").actions() == {}
    in_modules.settle()
    written = json.loads((in_modules.path / "terraform.tfstate").read_text())["resources"]
    assert {
        (each.get("module"), instance["index_key"], instance["attributes"]["id"])
        for each in written
        for instance in each["instances"]
    } == {(None, SECRET, "a"), (resources[1]["module"], SECRET, "b")}
    assert "hunter2" not in repr([each.address for each in in_modules.plan().changes])
