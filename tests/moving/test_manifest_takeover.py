"""Taking over manifests, and what the kubectl provider lets through."""

import json

import pytest

from tests.support.blocks import manifest, widget_definition
from tests.support.terraform_states import resource, terraform_state


def config_map_yaml(name="web", rest="data: {a: one}"):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: NS}}\n{rest}\n"


def block(body, extra=""):
    return f'resource "kubectl_manifest" "web" {{\n yaml_body = <<-EOT\n{body}EOT\n{extra}\n}}\n'


@pytest.fixture
def taken(folder, kubectl):
    """Makes the body's first object as the provider would, and a state of Terraform's that holds it."""

    def make(body, **attributes):
        first = body.partition("---")[0].replace("NS", folder.namespace)
        made = json.loads(kubectl("create", "--field-manager=HashiCorp", "-o=json", "-f", "-", stdin=first))
        names = {name: made["metadata"].get(name) for name in ("name", "namespace", "uid")}
        known = {"yaml_body": body, "api_version": made["apiVersion"], "kind": made["kind"], **names, **attributes}
        folder.write(terraform_state(resource("kubectl_manifest.web", known)), "terraform.tfstate")
        return names["uid"]

    return make


@pytest.mark.parametrize("how", ["destroy", "drop", "rename"])
def test_apply_only_survives_a_takeover(folder, taken, live, how):
    uid = taken(config_map_yaml(), apply_only=True)
    texts = {"destroy": block(config_map_yaml(), "apply_only = true"), "rename": block(config_map_yaml("new"))}
    folder.write(texts.get(how, "locals {}"))
    (folder.destroy if how == "destroy" else folder.settle)()
    assert live("configmap")["metadata"]["uid"] == uid


def test_a_late_value_in_a_manifest_that_is_taken_over_updates_it_in_place(folder, taken, live):
    uid = taken(config_map_yaml())
    late = 'resource "terraform_data" "x" { input = "two" }\n'
    folder.write(late + block(config_map_yaml(rest="data: {a: ${terraform_data.x.output}}")))
    assert folder.actions()["kubectl_manifest.web"] == "update"
    folder.settle()
    assert (live("configmap")["metadata"]["uid"], live("configmap")["data"]) == (uid, {"a": "two"})


def test_only_the_first_document_is_managed_and_the_rest_are_warned_of(folder, taken, live):
    body = config_map_yaml() + "---\n" + config_map_yaml("second")
    taken(body)
    assert folder.write(block(body)).plan().is_empty
    assert "holds 2 documents" in folder.warnings()
    folder.edit("one", "two").settle()
    assert (live("configmap")["data"], live("configmap", "second")) == ({"a": "two"}, None)


def test_an_unknown_field_is_left_out_unless_the_apply_is_server_side(folder, live):
    folder.write(block(config_map_yaml(rest="data: {a: one}\ncolour: {shade: red}"), "validate_schema = true"))
    assert "no field colour" in folder.warnings()
    folder.edit("= true", "= false").settle()
    assert "no field colour" in folder.warnings()
    folder.edit("one", "two").settle()
    assert live("configmap")["data"] == {"a": "two"}
    assert "Unknown field" in folder.edit("= false", "= false\nserver_side_apply = true").refusal()


@pytest.mark.parametrize(("scope", "written"), [("Namespaced", None), ("Cluster", "NS")])
def test_the_cluster_says_whether_a_custom_kind_has_a_namespace(folder, taken, kubectl, scope, written):
    folder.write(widget_definition().replace(', namespace = "NS"', "").replace("Namespaced", scope)).apply()
    (folder.path / "state").rename(folder.path / "definition")
    where = f", namespace: {written}" if written else ""
    body = f"apiVersion: NS.example.test/v1\nkind: Widget\nmetadata: {{name: web{where}}}\nspec: {{size: 1}}\n"
    taken(body, namespace=written)
    assert folder.write(block(body)).plan().is_empty
    assert folder.destroy().counts.destroyed == 1
    assert kubectl.get(f"widgets.{folder.namespace}.example.test", "web", "-n", "default") is None


@pytest.mark.parametrize("is_pulled", [False, True])
def test_every_deposed_manifest_is_destroyed(folder, by_hand, live, run, is_pulled):
    def instance(name, **rest):
        by_hand("create", "configmap", name)
        value = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "NS"}}
        return {"attributes": {"manifest": {"value": value, "type": "dynamic"}}, **rest}

    instances = [instance("web"), instance("older", deposed="00000001"), instance("oldest", deposed="00000002")]
    folder.write(terraform_state(resource("kubernetes_manifest.web", *instances)), "terraform.tfstate")
    folder.write(manifest("web", "v1", "ConfigMap", ""))
    if is_pulled:
        run("state", "import-terraform", "terraform.tfstate").checked()
    assert folder.settle().counts.destroyed == 2
    assert [name for name in ("web", "older", "oldest") if live("configmap", name)] == ["web"]
