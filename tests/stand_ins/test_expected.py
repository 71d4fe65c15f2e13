"""What a folder expects to find in the cluster gets a stand-in in a rehearsal, and a mistake does not."""

import json

import pytest

from hclk8s.hcl.diagnostics import DiagnosticError
from tests.support.plugins import HELM_3, mirror_of, plugin_flags


@pytest.fixture
def rehearse(tmp_path, offline_cli, sandbox, namespace):
    """`NS` stands for a name that is the test's own."""

    def run(text, *words, name="first", **files):
        for path, content in {"main.tf": text, **files}.items():
            (file := tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content.replace("NS", namespace))
        return offline_cli(tmp_path / name, "--sandbox", *words, env={"HCLK8S_SANDBOX": sandbox.folder})

    return run


def typed(type_name, name, namespace="", body="", mode="resource"):
    where = f'namespace = "{namespace}"' if namespace else ""
    return f'{mode} "kubernetes_{type_name}" "{name}" {{\nmetadata {{\nname = "{name}"\n{where}\n}}\n{body}\n}}\n'


def manifest(label, api_object):
    return f'resource "kubernetes_manifest" "{label}" {{ manifest = {json.dumps(api_object)} }}\n'


def custom(kind, api_version="NS.k8s.io/v1", namespace="NS"):
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": "a", "namespace": namespace},
        "spec": {"a": 1},
    }


def definition(kind):
    schema = {
        "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True, "description": "real"}
    }
    plural = f"{kind.lower()}s"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.NS.k8s.io", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": "NS.k8s.io",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


CLAIM = """spec {
  access_modes       = ["ReadWriteOnce"]
  storage_class_name = "NS-cloud"
  resources { requests = { storage = "1Gi" } }
}"""
ENV = """api_version = "apps/v1"
kind      = "DaemonSet"
container = "agent"
env {
  name  = "A"
  value = "b"
}"""
READS = """data = {
  token = data.kubernetes_secret_v1.operators.data["token"]
  host  = data.kubernetes_service_v1.gate.status[0].load_balancer[0].ingress[0].hostname
  ready = data.kubernetes_resource.far.object.status.conditions[0].status
  asked = data.kubernetes_secret_v1.optional.data == null ? "absent" : "present"
}"""
EXPECTING = [
    typed("config_map_v1", "reads", "NS-team", READS),
    manifest("widget", custom("Widget", namespace="NS-team")),
    typed("persistent_volume_claim_v1", "disk", "NS", CLAIM),
    typed("config_map_v1_data", "auth", "NS", 'data = { a = "b" }'),
    typed("env", "network", "NS", ENV),
    typed("secret_v1", "operators", "NS", mode="data"),
    typed("secret_v1", "optional", "NS", mode="data"),
    typed("service_v1", "gate", "NS", mode="data"),
    typed("resource", "far", "NS", 'api_version = "NS.example/v1"\nkind = "Gadget"', mode="data"),
    typed("service_account_v1", "robot", "NS"),
    'import {\nto = kubernetes_service_account_v1.robot\nid = "NS/robot"\n}\n',
]


def test_stand_ins_are_made_at_apply_and_give_way_to_the_real_things(rehearse, kubectl, namespace):
    text, team = "".join(EXPECTING), f"{namespace}-team"
    rehearse(text, "plan").checked()
    assert kubectl.get("namespace", team) is None
    said = rehearse(text, "apply", "-auto-approve").checked().out
    again = rehearse(text, "apply", "-auto-approve").checked().out
    assert "No changes" in again
    for subject in ("Namespace NS-team", "Kind Widget", "StorageClass NS-cloud", "DaemonSet NS/network", "NS/gate"):
        assert subject.replace("NS", namespace) in said.rpartition("Apply complete")[2]
        assert subject.replace("NS", namespace) in again
    data = kubectl.get("configmap", "reads", "-n", team)["data"]
    assert (data["asked"], data["token"][:5]) == ("absent", "mock-")

    owner = typed("namespace_v1", "NS-team") + manifest("kind", definition("Widget"))
    owner += typed("storage_class_v1", "NS-cloud", body='storage_provisioner = "example.com/disk"')
    owner += typed("config_map_v1", "auth", "NS", 'data = { c = "d" }')
    rehearse(owner, "apply", "-auto-approve", name="second").checked()
    rehearse(owner, "plan", "-detailed-exitcode", name="second").checked()
    assert kubectl.get(f"widgets.{namespace}.k8s.io", "a", "-n", team)
    assert kubectl.get("configmap", "auth", "-n", namespace)["data"] == {"a": "b", "c": "d"}
    rehearse(text, "destroy", "-auto-approve").checked()


def test_a_likely_mistake_gets_no_stand_in(rehearse, namespace):
    blocks = [
        typed("namespace_v1", "NS-payments"),
        typed("config_map_v1", "settings", "NS-paymnets"),
        typed("config_map_v1", "limits", "NS"),
        typed("config_map_v1_data", "limit", "NS", 'data = { a = "b" }'),
        manifest("kind", definition("Widget")),
        manifest("misspelt", custom("Widgte")),
        manifest("version", custom("Widget", "NS.k8s.io/v2")),
        manifest("built_in", custom("Deploymnet", "apps/v1")),
        manifest("removed", custom("Ingress", "extensions/v1beta1")),
    ]
    said = " ".join(rehearse("".join(blocks), "plan").err.replace("│", "").replace(namespace, "NS").split())
    for meant in ('"NS-payments"', '"limits"', '"Widget"', "NS.k8s.io/v1", '"Deployment"', "networking.k8s.io/v1"):
        assert f"Did you mean {meant}?" in said


def test_a_clash_between_two_clusters_is_blamed_on_the_one_sandbox(rehearse):
    twin = typed("namespace_v1", "NS-a", body="provider = kubernetes.b").replace('"NS-a" {', '"twin" {')
    said = rehearse(typed("namespace_v1", "NS-a") + twin + 'provider "kubernetes" { alias = "b" }', "plan").err
    assert "HCLK8S_SANDBOX" in said


def test_a_service_can_have_both_ip_families(folder, live):
    spec = 'spec {\nip_family_policy = "RequireDualStack"\nport { port = 80 }\n}'
    folder.write(typed("service_v1", "web", "NS", spec)).apply()
    assert live("service")["spec"]["ipFamilies"] == ["IPv4", "IPv6"]


def release(name, body=""):
    return (
        f'resource "helm_release" "{name}" {{\nname = "{name}"\nnamespace = "NS-apps"\nchart = "./{name}"\n{body}\n}}\n'
    )


def chart(name, **files):
    texts = {f"{name}/{path.replace('_', '/')}.yaml": json.dumps(each) for path, each in files.items()}
    return texts | {f"{name}/Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n"}


def test_a_chart_gets_a_kind_and_a_later_chart_brings_the_real_one_first(rehearse, kubectl, namespace):
    text = release("user")
    charts = chart("user", templates_a=custom("Widget", namespace=""), templates_b=custom("Gadget", namespace=""))
    rehearse(text, "init", *plugin_flags(HELM_3), **charts).checked()
    assert "Kind Widget" in rehearse(text, "apply", "-auto-approve").checked().out.rpartition("Apply complete")[2]

    brought = {"crds_a": definition("Widget"), "templates_b": definition("Gadget"), "crds_c": definition("Thing")}
    charts = chart("operator", **brought) | chart("late", templates_a=custom("Thing", namespace="NS"))
    text += release("operator", "create_namespace = true") + release("late")
    text += manifest("thing", custom("Thing", namespace="NS-apps"))
    assert "Kind Thing" not in rehearse(text, "apply", "-auto-approve", **charts).checked().out
    for plural in ("widgets", "gadgets"):
        assert '"real"' in json.dumps(kubectl.get("crd", f"{plural}.{namespace}.k8s.io")["spec"])
        assert kubectl.get(f"{plural}.{namespace}.k8s.io", "a", "-n", f"{namespace}-apps")
    rehearse(text, "plan", "-detailed-exitcode").checked()


def test_a_real_run_gets_no_stand_in_and_orders_what_a_release_holds(folder, kubectl, namespace):
    folder.plugins = HELM_3
    for path, text in (
        chart("operator", crds_a=definition("Thing")) | chart("late", templates_a=custom("Thing"))
    ).items():
        (folder.path / path).parent.mkdir(parents=True, exist_ok=True)
        (folder.path / path).write_text(text.replace("NS", namespace))
    users = release("late") + manifest("thing", custom("Thing", namespace="NS-apps"))
    folder.write(users).init(mirror_of(HELM_3))
    with pytest.raises(DiagnosticError, match="no matches for kind"):
        folder.plan()
    # As in its provider, a kubectl_manifest updates what the release before it has made.
    body = json.dumps(json.dumps(custom("Thing")))
    users += f'resource "kubectl_manifest" "again" {{\nyaml_body = {body}\ndepends_on = [helm_release.late]\n}}\n'
    folder.write(users + release("operator", "create_namespace = true")).apply()
    assert folder.actions() == {}
    assert len(kubectl("get", f"things.{namespace}.k8s.io", "-A", "-o", "name").split()) == 2
