"""What native records hold for Terraform, and what is left of our guards once it has dropped our notes."""

import json

import pytest

from hclk8s.engine.model.options import Mode
from hclk8s.state.document.writing import write_document
from tests.parity.turns import BACKEND
from tests.support.certificates import certificate_request

CONFIG_MAP = """
resource "kubernetes_config_map_v1" "web" {
  metadata {
    name      = "web"
    namespace = "NS"
  }
  data = { a = "1" }
}
"""
MANIFEST = """
resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "web", namespace = "NS" }
    data       = { a = "1", b = "2" }
  }
}
"""
KUBECTL = """
resource "kubectl_manifest" "web" {
  yaml_body = "{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: NS}, data: {a: '1', b: '2'}}"
}
"""
WRITE_ONLY = """
resource "kubernetes_secret_v1" "web" {
  metadata {
    name      = "web"
    namespace = "NS"
  }
  data_wo                 = { a = "first" }
  data_wo_revision        = 1
  binary_data_wo          = { b = "AP8=" }
  binary_data_wo_revision = 2
}
"""


def patch(kind, entries, name="web"):
    return f"""
resource "kubernetes_{kind}" "{name}" {{
  api_version = "v1"
  kind        = "ConfigMap"
  metadata {{
    name      = "web"
    namespace = "NS"
  }}
  {kind} = {json.dumps(entries)}
}}
"""


@pytest.fixture
def shared(folder):
    return folder.write(BACKEND, "backend.tf")


def document(folder):
    return json.loads((folder.path / "terraform.tfstate").read_text())


def instance(folder):
    (resource,) = document(folder)["resources"]
    return resource["instances"][0]


def drop_notes(folder, **instance_keys):
    """What any write of Terraform's does."""
    written = document(folder)
    del written["hclk8s"]
    written["resources"][0]["instances"][0] |= instance_keys
    (folder.path / "terraform.tfstate").write_text(json.dumps(written))


def managers(api_object):
    return sorted(each["manager"] for each in api_object["metadata"]["managedFields"])


def test_an_apply_stores_an_argument_that_only_steers_the_run(shared):
    namespace = 'resource "kubernetes_namespace_v1" "a" {\nmetadata { name = "NS-a" }\n}\n'
    shared.write(namespace).apply()
    shared.edit("\n}\n", '\ntimeouts { delete = "7m" }\n}\n')
    assert shared.plan().is_empty
    assert "timeouts" not in instance(shared)["attributes"]
    shared.apply()
    assert instance(shared)["attributes"]["timeouts"] == {"delete": "7m"}
    serial = document(shared)["serial"]
    shared.apply()
    assert document(shared)["serial"] == serial


@pytest.mark.parametrize(
    ("dependent", "effect"),
    [
        ("", None),
        ('resource "terraform_data" "a" { depends_on = [kubernetes_manifest.web] }', None),
        (
            'resource "terraform_data" "a" {\nlifecycle { replace_triggered_by = [kubernetes_manifest.web] }\n}',
            "replace terraform_data.a",
        ),
        (
            'data "kubernetes_all_namespaces" "a" { depends_on = [kubernetes_manifest.web] }',
            "wait for data.kubernetes_all_namespaces.a",
        ),
    ],
)
def test_what_terraforms_update_of_a_blanked_manifest_would_set_off_is_named(shared, dependent, effect):
    shared.write(MANIFEST + dependent)
    assert "Going back" not in shared.warnings()
    shared.edit('a = "1"', 'a = sensitive("1")')
    assert effect in shared.warnings() if effect else "Going back" not in shared.warnings()
    shared.apply()
    assert "Going back" not in shared.warnings()
    drop_notes(shared)
    assert ("Going back" in shared.warnings()) == bool(effect)


@pytest.mark.parametrize("argument", ['computed_fields = ["data"]', "lifecycle { ignore_changes = [manifest.data] }"])
def test_it_is_said_that_terraforms_update_would_overwrite_ignored_fields(shared, argument):
    shared.write(MANIFEST).edit('a = "1"', 'a = sensitive("1")').edit("  manifest =", f"{argument}\nmanifest =")
    assert "overwrite the fields whose changes it ignores" in shared.warnings()


def test_an_edit_of_the_attributes_outranks_our_notes(shared, by_hand):
    shared.write(CONFIG_MAP).apply()
    by_hand("create", "configmap", "other", "--from-literal=a=1")
    edited = document(shared)
    attributes = edited["resources"][0]["instances"][0]["attributes"]
    attributes["id"] = f"{shared.namespace}/other"
    attributes["metadata"][0] |= {"name": "other", "uid": ""}
    (shared.path / "terraform.tfstate").write_text(json.dumps(edited))
    assert shared.edit('"web"\n', '"other"\n').plan().is_empty


def test_an_instance_of_a_later_schema_is_refused(shared):
    shared.write(CONFIG_MAP).apply()
    drop_notes(shared, schema_version=1)
    assert "written by a newer provider" in shared.refusal()


def test_an_attribute_that_the_provider_lacks_is_there_once_it_is_asked_for(shared):
    shared.write(CONFIG_MAP + 'output "all" { value = kubernetes_config_map_v1.web.metadata[0] }\n')
    assert "self_link" not in shared.apply().outputs["all"]
    link = shared.edit("metadata[0]", "metadata[0].self_link").apply().outputs["all"]
    assert link == f"/api/v1/namespaces/{shared.namespace}/configmaps/web"


def test_without_notes_a_value_may_be_known_only_at_apply(shared, live):
    late = 'resource "terraform_data" "late" { input = "first" }\n'
    shared.write(CONFIG_MAP.replace('"1"', "terraform_data.late.output") + late).apply()
    drop_notes(shared)
    shared.edit("first", "second").settle()
    assert live("configmap")["data"] == {"a": "second"}


def test_a_move_to_another_type_stores_that_types_attributes(shared):
    shared.write(MANIFEST).apply()
    shared.write(CONFIG_MAP.replace('a = "1"', 'a = "1", b = "2"')).settle()
    stored = instance(shared)
    assert (stored["schema_version"], stored["attributes"]["id"]) == (0, f"{shared.namespace}/web")
    assert "manifest" not in stored["attributes"]


def test_what_terraform_stored_and_we_do_not_know_stays(shared):
    shared.write(CONFIG_MAP).apply()
    identity = {"api_version": "v1", "kind": "ConfigMap", "name": "web", "namespace": shared.namespace}
    theirs = {"private": "bnVsbA==", "identity": identity, "identity_schema_version": 1, "later": True}
    drop_notes(shared, attributes=instance(shared)["attributes"] | {"newer": 1}, **theirs)
    shared.edit('"1"', '"2"').settle()
    stored = instance(shared)
    assert {name: stored[name] for name in theirs} == theirs
    assert (stored["attributes"]["newer"], stored["attributes"]["data"]) == (1, {"a": "2"})


def test_the_default_of_a_later_kubectl_provider_is_stored_only_for_that(shared):
    shared.write(KUBECTL).apply()
    assert "upgrade_api_version" not in instance(shared)["attributes"]
    shared.write('provider "registry.opentofu.org/hashicorp/kubectl" { version = "2.2.0" }', ".terraform.lock.hcl")
    shared.apply()
    assert instance(shared)["attributes"]["upgrade_api_version"] is False


@pytest.mark.parametrize("has_notes", [True, False])
@pytest.mark.parametrize(
    ("block", "earlier", "later", "manager"),
    [
        (MANIFEST, 'field_manager { name = "hclk8s" }', "field_manager { force_conflicts = false }", "Terraform"),
        (KUBECTL, "", "server_side_apply = true\nforce_conflicts = false", "kubectl"),
    ],
    ids=["manifest", "kubectl"],
)
def test_an_object_that_we_wrote_as_ourselves_passes_to_the_providers_manager(
    shared, live, block, earlier, later, manager, has_notes
):
    shared.write(block.replace("\n}", f"\n{earlier}\n}}")).apply()
    assert managers(live("configmap")) == ["hclk8s"]
    if not has_notes:
        drop_notes(shared)
    assert shared.write(block.replace("\n}", f"\n{later}\n}}")).plan().is_empty
    shared.edit('1", b = "2' if block is MANIFEST else "1', b: '2", "3").settle()
    assert live("configmap")["data"] == {"a": "3"}
    assert [each for each in managers(live("configmap")) if each != "hclk8s"] == [manager]


def test_the_last_applied_annotation_goes_with_the_first_change_under_another_type(shared, live):
    shared.write(KUBECTL).apply()
    assert live("configmap")["metadata"]["annotations"]
    assert shared.write(MANIFEST).actions() == {}
    shared.edit('"1"', '"3"').settle()
    assert not live("configmap")["metadata"].get("annotations")


@pytest.mark.parametrize("edited", ["sensitive", "late", "removed"])
def test_a_body_that_terraform_stored_is_blank_while_its_change_is_pending(shared, edited):
    shared.write(KUBECTL.replace("'2'", "saltedcaramel")).apply()
    drop_notes(shared)
    values = {"sensitive": '${sensitive("new")}', "late": "${terraform_data.late.id}"}
    shared.write(
        KUBECTL.replace("'2'", values[edited]) + 'resource "terraform_data" "late" {}' if edited in values else ""
    )
    plan = shared.plan().described()
    assert b"saltedcaramel" not in write_document(plan.state)


def test_patches_that_cannot_all_have_the_providers_manager_keep_each_others_entries(shared, by_hand, live):
    by_hand("create", "configmap", "web")
    blocks = [patch("labels", {"a": "1"}), patch("annotations", {"b": "2"}), patch("labels", {"c": "3"}, "more")]
    shared.write("".join(blocks)).settle()
    assert managers(live("configmap")).count("Terraform") == 1
    drop_notes(shared)
    assert shared.plan().is_empty
    for count, left in ((2, {"a", "b"}), (1, {"a"}), (0, set())):
        shared.write("".join(blocks[:count])).settle()
        metadata = live("configmap")["metadata"]
        assert {*metadata.get("labels", ()), *metadata.get("annotations", ())} == left


def test_a_patch_that_was_taken_back_leaves_the_providers_manager_free(shared, by_hand, live):
    by_hand("create", "configmap", "web")
    by_hand("annotate", "configmap", "web", "theirs=1")
    for block in (patch("labels", {"a": "1"}), "", patch("labels", {"a": "1"}, "next")):
        shared.write(block).apply()
    assert [each for each in managers(live("configmap")) if each.startswith(("Terraform", "hclk8s"))] == ["Terraform"]


def test_a_patch_leaves_a_manifest_its_fields(shared, live):
    after_it = patch("labels", {"c": "3"}).replace("\n}", "\ndepends_on = [kubernetes_manifest.web]\n}")
    shared.write(MANIFEST + after_it).settle()
    drop_notes(shared)
    shared.edit('a = "1"', 'a = "4"').settle()
    assert (live("configmap")["data"], live("configmap")["metadata"]["labels"]) == ({"a": "4", "b": "2"}, {"c": "3"})
    drop_notes(shared)
    shared.write(MANIFEST).settle()
    assert (live("configmap")["data"], live("configmap")["metadata"].get("labels")) == ({"a": "1", "b": "2"}, None)


def test_without_notes_a_patch_is_still_taken_back(shared, by_hand, live):
    by_hand("create", "configmap", "web")
    by_hand("label", "configmap", "web", "theirs=1")
    shared.write(patch("labels", {"a": "1", "empty": ""})).apply()
    drop_notes(shared)
    shared.destroy()
    assert live("configmap")["metadata"]["labels"] == {"theirs": "1"}


@pytest.mark.parametrize("block", [CONFIG_MAP, KUBECTL], ids=["typed", "kubectl"])
def test_without_notes_an_object_that_was_made_again_is_not_deleted(shared, by_hand, live, block):
    vouching = CONFIG_MAP.replace('"web"', '"other"')
    shared.write(block + vouching).apply()
    drop_notes(shared)
    by_hand("delete", "configmap", "web")
    by_hand("create", "configmap", "web")
    assert "made another of its name" in shared.refusal()
    shared.write(vouching).apply()
    assert live("configmap")


def test_without_notes_another_cluster_is_refused(shared, second_sandbox):
    shared.write(CONFIG_MAP).apply()
    drop_notes(shared)
    for mode in (Mode.NORMAL, Mode.DESTROY):
        assert "not the cluster" in shared.use(second_sandbox.kubeconfig).refusal(mode=mode)


def test_without_notes_apply_only_still_holds(shared, live):
    shared.write(KUBECTL.replace("\n}", "\napply_only = true\n}")).apply()
    drop_notes(shared)
    shared.write("").apply()
    assert live("configmap")


def test_without_notes_a_new_revision_is_sent_though_the_other_argument_has_that_number(shared, live):
    shared.write(WRITE_ONLY).apply()
    drop_notes(shared)
    assert shared.edit("first", "second").plan().is_empty
    shared.edit("revision        = 1", "revision = 2").settle()
    assert live("secret")["data"]["a"] == "c2Vjb25k"


def test_without_notes_an_edited_request_is_made_again(shared):
    shared.write("""
resource "kubernetes_certificate_signing_request_v1" "web" {
  metadata { name = "NS" }
  spec {
    request     = file("web.csr")
    signer_name = "kubernetes.io/kube-apiserver-client"
    usages      = ["client auth"]
  }
}""")
    (shared.path / "web.csr").write_text(certificate_request("web"))
    shared.apply()
    drop_notes(shared)
    assert shared.plan().is_empty
    (shared.path / "web.csr").write_text(certificate_request("other"))
    assert shared.actions() == {"kubernetes_certificate_signing_request_v1.web": "replace"}
